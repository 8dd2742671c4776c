//! What a probe saw, and where that differs from the prediction.

use inctx_context::{Source, tokens};
use inctx_files::{Cause, World};
use inctx_run::probe::{Observed, Probed};
use inctx_run::replay::{ReplayResult, Replayed};

use super::page::{BAD, DIM, GOOD, PLAIN, Page, STRONG, WARN, padded};
use super::{notes, session, words};

fn name(world: &World, piece: &Observed) -> Option<String> {
    let kind = if piece.source == Source::File {
        String::new()
    } else {
        format!(" ({})", words::name_of(piece.source).replace('-', " "))
    };
    let cut = piece.cut.map(|cut| {
        format!(
            ", cut to {} of {} bytes",
            words::number(cut.kept_bytes),
            words::number(cut.total_bytes)
        )
    });
    Some(format!(
        "{}{kind}{}",
        world.show(piece.path.as_ref()?),
        cut.unwrap_or_default()
    ))
}

/// Returns the pieces that `others` lacks.
fn not_in<'a>(pieces: &'a [Observed], others: &[Observed]) -> Vec<&'a Observed> {
    let is_lacking = |piece: &&Observed| {
        !others
            .iter()
            .any(|other| other.path == piece.path && other.text == piece.text)
    };
    pieces.iter().filter(is_lacking).collect()
}

/// Names each source once.
fn write_names(page: &mut Page, world: &World, sign: (&str, anstyle::Style), pieces: &[&Observed]) {
    let mut named = Vec::new();
    for piece in pieces {
        if let Some(name) = name(world, piece)
            && !named.contains(&name)
        {
            page.labelled(&[sign], &name, PLAIN);
            named.push(name);
        }
    }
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
            probed
                .step_before(number)
                .map_or("start".into(), |step| session::describe(world, step)),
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
        write_names(page, world, ("   - ", BAD), &not_in(before, pieces));
        let added = not_in(pieces, before);
        if with_text {
            for piece in added {
                let name = name(world, piece).unwrap_or("unattributed".into());
                page.labelled(&[("   + ", GOOD)], &name, PLAIN);
                page.quote(&piece.text);
            }
        } else {
            write_names(page, world, ("   + ", GOOD), &added);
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
        if !absent.is_empty() {
            page.labelled(&[("absent  ", DIM)], &words::some_of(&absent, 6), PLAIN);
        }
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

pub(super) fn told(outcome: &ReplayResult) -> (&'static str, Option<String>) {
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
