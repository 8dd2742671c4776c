//! What a probe saw, and where that differs from the prediction.

use inctx_context::{Evidence, Source, Step, tokens};
use inctx_files::{Cause, World};
use inctx_run::probe::{Observed, Probed};
use inctx_run::replay::{ReplayResult, Replayed};
use serde_json::{Value, json};

use super::json::{document, path};
use super::page::{BAD, DIM, GOOD, PLAIN, Page, STRONG, WARN, padded};
use super::{notes, session, words};

fn after(probed: &Probed, request: usize, step: impl Fn(&Step) -> String) -> String {
    request
        .checked_sub(1)
        .map_or("start".into(), |at| step(&probed.steps[at]))
}

fn name(world: &World, piece: &Observed) -> Option<String> {
    let kind = if piece.source == Source::File {
        String::new()
    } else {
        format!(" ({})", words::name_of(piece.source).replace('-', " "))
    };
    let cut = piece.cut.map(|(kept, total)| {
        format!(
            ", cut to {} of {} bytes",
            words::number(kept),
            words::number(total)
        )
    });
    Some(format!(
        "{}{kind}{}",
        world.show(piece.path.as_ref()?),
        cut.unwrap_or_default()
    ))
}

fn write_requests(page: &mut Page, world: &World, probed: &Probed, with_text: bool) {
    for (number, pieces) in probed.requests.iter().enumerate() {
        let count = |is_ours: bool| {
            words::number(
                pieces
                    .iter()
                    .filter(|piece| piece.path.is_some() == is_ours)
                    .map(|piece| tokens(&piece.text))
                    .sum(),
            )
        };
        let title = format!(
            "{} (~{} tokens, and ~{} unattributed)",
            after(probed, number, |step| session::describe(world, step)),
            count(true),
            count(false)
        );
        page.blank();
        page.labelled(
            &[(&padded(&(number + 1).to_string(), 3), DIM)],
            &title,
            STRONG,
        );
        let before = number
            .checked_sub(1)
            .map_or(&[][..], |at| &probed.requests[at]);
        for (sign, style, these, others) in [
            ("   - ", BAD, before, &pieces[..]),
            ("   + ", GOOD, pieces, before),
        ] {
            let mut named = Vec::new();
            for piece in these.iter().filter(|piece| {
                !others
                    .iter()
                    .any(|other| (&other.path, &other.text) == (&piece.path, &piece.text))
            }) {
                let shows_text = with_text && style == GOOD;
                let name = name(world, piece).or(shows_text.then(|| "unattributed".into()));
                if let Some(name) = name.filter(|name| shows_text || !named.contains(name)) {
                    page.labelled(&[(sign, style)], &name, PLAIN);
                    page.quote(if shows_text { &piece.text } else { "" });
                    named.push(name);
                }
            }
        }
        for one in probed
            .differences
            .iter()
            .filter(|one| one.request == number)
        {
            let text = format!(
                "{}{} is {}, and was predicted to be {}.",
                if one.is_entry { "The entry of " } else { "" },
                world.show(&one.path),
                one.observed,
                one.predicted
            );
            page.labelled(&[("   differs  ", WARN)], &text, PLAIN);
        }
    }
}

pub(crate) fn text(world: &World, all: &[Probed], with_text: bool) -> String {
    let mut page = Page::default();
    for probed in all {
        let installed = probed
            .installed
            .as_deref()
            .unwrap_or("of an unknown version");
        page.blank();
        page.line(&[
            (probed.selected.harness.name, STRONG),
            (&format!(" {installed}, observed"), DIM),
        ]);
        write_requests(&mut page, world, probed, with_text);
        page.blank();
        let absent: Vec<_> = probed
            .absent
            .iter()
            .filter(|absence| absence.cause != Cause::Duplicate)
            .map(|absence| {
                format!(
                    "{} ({})",
                    world.show(&absence.path),
                    words::name_of(absence.cause)
                )
            })
            .collect();
        absent
            .first()
            .iter()
            .for_each(|_| page.labelled(&[("absent  ", DIM)], &words::some_of(&absent, 6), PLAIN));
        for path in &probed.unreproduced {
            page.labelled(
                &[("not reproduced  ", WARN)],
                &format!(
                    "{} would load, and the copy cannot have it.",
                    world.show(path)
                ),
                PLAIN,
            );
        }
        let basis = words::basis(&probed.selected);
        match probed.differences.len() {
            0 => page.paragraph(0, &format!("It agrees with the prediction for {basis}."), GOOD),
            many => page.paragraph(
                0,
                &format!(
                    "{} from the prediction for {basis}. `--save-case FILE` writes a bug report's case.",
                    words::count(many, "difference", "differences")
                ),
                WARN,
            ),
        }
    }
    notes::write(&mut page, world);
    page.finish()
}

pub(crate) fn json(world: &World, all: &[Probed], with_text: bool) -> String {
    let piece = |piece: &Observed| {
        json!({
            "source": piece.source,
            "path": piece.path.as_ref().map(path),
            "sha256": piece.sha256,
            "reason": piece.reason,
            "trigger": piece.trigger.as_ref().map(path),
            "evidence": Evidence::Observed,
            "bytes": piece.text.len(),
            "tokens": tokens(&piece.text),
            "cut": piece.cut.map(|(kept, total)| json!({"kept_bytes": kept, "total_bytes": total})),
            "text": with_text.then_some(&piece.text),
        })
    };
    let harness = |probed: &Probed| {
        let after = |request| after(probed, request, ToString::to_string);
        let requests = probed
            .requests
            .iter()
            .enumerate()
            .map(|(at, pieces)| json!({"after": after(at), "pieces": pieces.iter().map(piece).collect::<Value>()}));
        let absent = probed.absent.iter().map(|one| json!({"path": path(&one.path), "cause": one.cause, "by": one.by.as_ref().map(path), "why": one.why, "fix": one.fix}));
        let differences = probed.differences.iter().map(|one| {
            json!({"request": one.request + 1, "after": after(one.request), "path": path(&one.path), "is_entry": one.is_entry, "predicted": one.predicted, "observed": one.observed})
        });
        json!({
            "name": probed.selected.harness.name,
            "version": probed.installed,
            "predicted_version": probed.selected.version,
            "evidence": Evidence::Observed,
            "requests": requests.collect::<Value>(),
            "absent": absent.collect::<Value>(),
            "differences": differences.collect::<Value>(),
            "unreproduced": probed.unreproduced.iter().map(path).collect::<Value>(),
        })
    };
    document(
        world,
        json!({"cwd": path(&world.cwd), "harnesses": all.iter().map(harness).collect::<Value>()}),
    )
}

fn told(outcome: &ReplayResult) -> (&'static str, Option<String>) {
    match outcome {
        ReplayResult::Same => ("same", None),
        ReplayResult::Recorded => ("recorded", None),
        ReplayResult::Drift(drift) => (
            "drift",
            Some(format!(
                "After {}, recorded: {}. Seen: {}.",
                drift.after,
                drift.recorded.join(" "),
                drift.seen.join(" ")
            )),
        ),
        ReplayResult::Skipped(why) => ("skipped", Some(why.clone())),
        ReplayResult::Failed(why) => ("failed", Some(why.clone())),
    }
}

pub(crate) fn replay_text(world: &World, all: &[Replayed]) -> String {
    let mut page = Page::default();
    for one in all {
        if let (word @ ("drift" | "failed"), Some(detail)) = told(&one.outcome) {
            page.line(&[
                (word, BAD),
                (
                    &format!(" {} on {}", world.show(&one.case), one.harness),
                    STRONG,
                ),
            ]);
            page.paragraph(2, &detail, PLAIN);
        }
    }
    page.blank();
    let more = if all
        .iter()
        .any(|one| matches!(one.outcome, ReplayResult::Skipped(_)))
    {
        " `--format json` says why each was skipped."
    } else {
        ""
    };
    let count = |word: &str| {
        format!(
            "{} {word}",
            all.iter()
                .filter(|one| told(&one.outcome).0 == word)
                .count()
        )
    };
    page.paragraph(
        0,
        &format!(
            "{}.{more}",
            ["same", "drift", "failed", "skipped", "recorded"]
                .map(count)
                .join(", ")
        ),
        STRONG,
    );
    page.finish()
}

pub(crate) fn replay_json(world: &World, all: &[Replayed]) -> String {
    let case = |one: &Replayed| json!({"path": path(&one.case), "harness": one.harness, "outcome": told(&one.outcome).0, "detail": told(&one.outcome).1});
    document(
        world,
        json!({"cases": all.iter().map(case).collect::<Value>()}),
    )
}
