//! `inctx explain --step` and `--text`: what enters and leaves at each request, and what is wrong there.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use inctx_context::{Delivery, Fate, Piece, Reason, Request, Source, Step};
use inctx_files::{Absence, Cause, Remedy, World, paths};
use inctx_harness::prediction::Prediction;

use super::losses::{self, Loss};
use super::page::{BAD, DIM, GOOD, PLAIN, Page, STRONG, WARN, padded};
use super::words;

const INDENT: usize = 3;
/// More entries than this in a list of skills are counted, not named.
const MAX_NAMED_ENTRIES: usize = 8;

pub(crate) fn write(page: &mut Page, world: &World, prediction: &Prediction, with_text: bool) {
    let selected = &prediction.survey.selected;
    page.blank();
    page.line(&[
        (selected.harness.name, STRONG),
        (&format!(" {}", words::basis(selected)), DIM),
    ]);
    let mut last_main: Option<usize> = None;
    for (number, request) in prediction.requests.iter().enumerate() {
        let tokens: usize = request.pieces.iter().map(|piece| piece.tokens()).sum();
        let label = request
            .after
            .as_ref()
            .map_or("start".into(), |step| describe(world, step));
        page.blank();
        let heading = format!("{label} (~{} tokens)", words::number(tokens));
        page.labelled(
            &[(&padded(&format!("{}", number + 1), INDENT), DIM)],
            &heading,
            STRONG,
        );

        // A subagent starts from nothing.
        let before = if request.thread == 0 { last_main } else { None };
        let changed = write_changes(
            page,
            world,
            before.map(|at| &prediction.requests[at]),
            request,
            with_text,
        );
        let problems = losses::grouped(new_problems(world, prediction, last_main, number));
        losses::write(page, INDENT, &problems);
        if !changed && problems.is_empty() {
            page.paragraph(
                INDENT,
                if before.is_some() {
                    "no change"
                } else {
                    "no instructions"
                },
                DIM,
            );
        }
        last_main = if request.thread == 0 {
            Some(number)
        } else {
            last_main
        };
    }
    write_unused_skills(page, world, prediction);
}

pub(super) fn describe(world: &World, step: &Step) -> String {
    match (step, step.target()) {
        (Step::Change(path, _), _) => format!("change {}", world.show(path)),
        (_, Some(path)) => format!(
            "{} {}",
            step.to_string().split(' ').next().unwrap_or_default(),
            world.show(path)
        ),
        (_, None) => step.to_string(),
    }
}

fn name(world: &World, piece: &Piece) -> String {
    let path = piece
        .path()
        .map_or_else(|| piece.text().into_owned(), |path| world.show(path));
    match piece.source {
        Source::File => path,
        Source::Unattributed => format!("{path} (the user's message)"),
        source => format!("{path} ({})", words::name_of(source).replace('-', " ")),
    }
}

/// Returns whether anything entered or left. A piece that is sent again as it was has not changed.
fn write_changes(
    page: &mut Page,
    world: &World,
    before: Option<&Request>,
    now: &Request,
    with_text: bool,
) -> bool {
    let mut left: Vec<&Arc<Piece>> = before.iter().flat_map(|request| &request.pieces).collect();
    let mut entered = Vec::new();
    for piece in &now.pieces {
        let same = |old: &&Arc<Piece>| {
            Arc::ptr_eq(old, piece)
                || (old.path() == piece.path()
                    && old.source == piece.source
                    && old.text() == piece.text())
        };
        match left.iter().position(same) {
            Some(at) => {
                left.remove(at);
            }
            None => entered.push(piece),
        }
    }
    let margin = " ".repeat(INDENT);
    for (pieces, sign, style) in [(&left, "- ", BAD), (&entered, "+ ", GOOD)] {
        let shows_text = with_text && style == GOOD;

        let entries = pieces.iter().filter(|piece| piece.is_entry()).count();
        let counts_entries = entries > MAX_NAMED_ENTRIES && !shows_text;
        for piece in pieces
            .iter()
            .filter(|piece| !(counts_entries && piece.is_entry()))
        {
            let mut line = name(world, piece);
            if style == GOOD && piece.reason != Reason::Start {
                line += &format!(", {}", words::name_of(piece.reason));
            }
            page.labelled(&[(&margin, PLAIN), (sign, style)], &line, PLAIN);
            if shows_text {
                page.blank();
                page.quote(&piece.text());
                page.blank();
            }
        }
        if counts_entries {
            page.labelled(
                &[(&margin, PLAIN), (sign, style)],
                &format!("{entries} entries in lists of skills, agents and rules"),
                PLAIN,
            );
        }
    }
    !left.is_empty() || !entered.is_empty()
}

/// What is wrong at request `number` and was not at the session's request before it.
fn new_problems(
    world: &World,
    prediction: &Prediction,
    before: Option<usize>,
    number: usize,
) -> Vec<Loss> {
    let key = |delivery: &'_ Delivery| {
        (
            delivery.intended.path().map(Path::to_owned),
            delivery.intended.source,
            delivery.fate,
        )
    };
    let known: HashSet<_> = before
        .iter()
        .flat_map(|at| &prediction.deliveries[*at])
        .map(key)
        .collect();
    let absent = prediction.absent(world, number);
    let absence_of = |piece: &Piece| {
        absent
            .iter()
            .find(|absence| Some(world.real(&absence.path).as_path()) == piece.real_path())
    };
    let title = prediction.survey.selected.harness.title;

    let problem = |delivery: &Delivery| {
        let meant = &delivery.intended;
        match delivery.fate {
            Fate::Late => {
                let why =
                    "It came with the result of the write, so the file was written without it.";
                let fix = "Tell the agent, in a file that loads at the start, to read a file there before it writes one.";
                Some(Loss::new(world, "late", "", meant, Remedy::new(why, fix)))
            }
            Fate::Stale => {
                let why = format!("It has been edited, and {title} still has only the old text.");
                Some(Loss::new(
                    world,
                    "stale",
                    "",
                    meant,
                    Remedy::new(why, "Start a new session."),
                ))
            }
            Fate::Cut => Loss::cut(world, "", delivery.actual.as_ref()?, &delivery.lost),
            Fate::Missing => Some(missing(world, meant, absence_of(meant)?)),
            _ => None,
        }
    };
    let mut problems: Vec<_> = prediction.deliveries[number]
        .iter()
        .filter(|delivery| !known.contains(&key(delivery)))
        .filter_map(problem)
        .collect();
    // What a subagent lacks is not all due to it yet, but it is what its parent would assume that it has.
    let parents = absent
        .iter()
        .filter(|absence| absence.cause == Cause::NotInherited)
        .map(|absence| Loss::absent(world, "missing", "", None, absence));
    let parents: Vec<_> = parents
        .filter(|loss| problems.iter().all(|known| known.path != loss.path))
        .collect();
    problems.extend(parents);
    if number == 0 {
        let outer = prediction
            .survey
            .outcomes
            .values()
            .filter(|outcome| outcome.is_outer && outcome.is_loss());
        let absences = outer.filter_map(|outcome| outcome.absence.as_ref());
        problems.extend(absences.map(|absence| Loss::absent(world, "missing", "", None, absence)));
    }
    problems
}

fn missing(world: &World, meant: &Piece, absence: &Absence) -> Loss {
    let kind = match absence.cause {
        Cause::Compacted => "dropped",
        Cause::Shadowed => "hidden",
        Cause::Unknown => "unknown",
        _ => "missing",
    };
    Loss::absent(world, kind, "", Some(meant), absence)
}

fn write_unused_skills(page: &mut Page, world: &World, prediction: &Prediction) {
    let of = |source| {
        let pieces = prediction
            .requests
            .iter()
            .flat_map(|request| &request.pieces)
            .filter(move |piece| piece.source == source);
        pieces
            .filter_map(|piece| piece.path())
            .collect::<BTreeSet<_>>()
    };
    let name = |path: &&Path| {
        if paths::name(path) == "SKILL.md" {
            paths::name(paths::parent(path)).to_owned()
        } else {
            world.show(path)
        }
    };
    let unused: Vec<_> = of(Source::SkillEntry)
        .difference(&of(Source::SkillBody))
        .map(name)
        .collect();
    if !unused.is_empty() && prediction.requests.len() > 1 {
        page.blank();
        page.labelled(
            &[("Skills listed, whose body never loaded: ", WARN)],
            &words::some_of(&unused, 6),
            PLAIN,
        );
    }
}
