//! `inctx why`: where an instruction lives, and what brings it or stops it on each harness.

use inctx_context::{Piece, Reason, Via};
use inctx_files::{Cause, World, paths};
use inctx_harness::trace::{Place, Trace, Traced};

use inctx_rules::Rulebook;

use super::page::{BAD, DIM, GOOD, PLAIN, Page, STRONG, WARN, padded, width};
use super::words;

const MAX_PLACES: usize = 12;
const MAX_QUOTED_CHARS: usize = 300;

pub(crate) fn write_not_instructions(page: &mut Page, name: &str) {
    let line = format!(
        "{name} is no instruction file here: none of these harnesses loads it, and nothing imports it. \
         `inctx explain {name}` shows the rules that cover it."
    );
    page.paragraph(0, &line, PLAIN);
}

pub(crate) fn write_not_found(page: &mut Page, what: &str, files: usize) {
    let searched = words::count(files, "instruction file", "instruction files");
    page.paragraph(
        0,
        &format!("\"{what}\" is not a file, and was not found in the {searched} here."),
        PLAIN,
    );
}

/// The line that a place starts on, with its number.
pub(super) fn line_of(world: &World, place: &Place) -> Option<(usize, String)> {
    let document = world.read(&place.path)?;
    let start = place.range.as_ref()?.start;
    let line_start = document.text[..start].rfind('\n').map_or(0, |at| at + 1);
    // In a very long line, the quote starts shortly before the words.
    let from = line_start.max(
        document
            .text
            .floor_char_boundary(start.saturating_sub(MAX_QUOTED_CHARS / 2)),
    );
    let line = document.text[from..].lines().next().unwrap_or_default();
    Some((
        document.line_at(start),
        line.trim().chars().take(MAX_QUOTED_CHARS).collect(),
    ))
}

pub(crate) fn write(
    page: &mut Page,
    world: &World,
    book: &Rulebook,
    traced: &[(Place, Vec<Trace>)],
) {
    for (place, traces) in traced.iter().take(MAX_PLACES) {
        page.blank();
        match line_of(world, place) {
            Some((line, text)) => {
                let rule = book
                    .id_at(world, &place.path, line)
                    .map(|id| format!("  rule {id}"));
                let place = format!("{}:{line}", world.show(&place.path));
                page.paragraph(0, &(place + &rule.unwrap_or_default()), STRONG);
                page.labelled(&[("  > ", DIM)], &text.replace('\t', " "), PLAIN);
            }
            None => page.paragraph(0, &world.show(&place.path), STRONG),
        }
        let column = traces
            .iter()
            .map(|trace| width(&words::harness(trace.selected)))
            .max()
            .unwrap_or_default()
            + 2;
        for trace in traces {
            let (word, style) = match &trace.fate {
                Traced::AtStart => ("at start", GOOD),
                Traced::OnDemand
                | Traced::OnRequest(_)
                | Traced::WithSkill
                | Traced::AfterSkill => ("on demand", GOOD),
                Traced::Cut(..) => ("cut", WARN),
                Traced::Absent(absence) if absence.cause == Cause::Unknown => ("unknown", DIM),
                Traced::Absent(absence) if absence.cause == Cause::Excluded => ("off", DIM),
                Traced::Absent(_) if trace.is_loss => ("never", BAD),
                Traced::Absent(_) => ("not sent", DIM),
            };
            let (why, fix) = reasons(world, place, trace);
            let name = padded(&words::harness(trace.selected), column);
            page.labelled(
                &[("  ", PLAIN), (&name, PLAIN), (&padded(word, 11), style)],
                &why,
                PLAIN,
            );
            if let Some(fix) = &fix {
                page.labelled(
                    &[(&padded("", column + 2), PLAIN), (&padded("fix", 11), DIM)],
                    fix,
                    PLAIN,
                );
            }
        }
    }
    if let [
        (
            Place {
                path, range: None, ..
            },
            _,
        ),
    ] = traced
    {
        page.blank();
        page.paragraph(
            0,
            &format!("`inctx why {}:LINE` follows one line.", world.show(path)),
            DIM,
        );
    }
    if traced.len() > MAX_PLACES {
        page.blank();
        let more = traced.len() - MAX_PLACES;
        page.paragraph(
            0,
            &format!("It is in {more} more places. Give more words, or use --format json."),
            DIM,
        );
    }
}

/// What brings a place or stops it, and the fix if it is lost.
pub(super) fn reasons(world: &World, place: &Place, trace: &Trace) -> (String, Option<String>) {
    let chain = || {
        trace
            .carrier
            .map(|piece| chain(world, place, piece))
            .unwrap_or_default()
    };
    match &trace.fate {
        Traced::AtStart | Traced::OnDemand => (chain(), None),
        Traced::WithSkill => (
            format!(
                "{} It is only listed; its body arrives if it is called.",
                chain()
            ),
            None,
        ),
        Traced::AfterSkill => (
            "It arrives only if the skill is called, and the model then reads this file.".into(),
            None,
        ),
        Traced::Cut(lost, remedy) => {
            let document = match trace.carrier {
                Some(piece) if place.range.is_none() => piece.document(),
                _ => None,
            };
            let lost = document
                .map(|document| format!(" Lost: {}.", words::lost_text(document, lost)))
                .unwrap_or_default();
            (remedy.why.clone() + &lost, remedy.fix.clone())
        }
        Traced::OnRequest(absence) => (absence.why.clone(), None),
        Traced::Absent(absence) => (absence.why.clone(), absence.fix.clone()),
    }
}

/// Returns the links from the file that the harness finds by itself to this one.
fn chain(world: &World, place: &Place, piece: &Piece) -> String {
    let mut links = Vec::new();
    let is_scoped = piece.via.iter().any(|via| matches!(via, Via::Globs(_)));
    if piece.reason == Reason::Nested
        && !is_scoped
        && let Some(file) = &piece.trigger
    {
        let holder = piece
            .path()
            .and_then(|path| file.ancestors().find(|folder| path.starts_with(folder)));
        links.push(format!(
            "comes with a file under {}/",
            world.show(holder.unwrap_or(paths::parent(file)))
        ));
    }
    links.extend(piece.via.iter().map(|via| match via {
        Via::Import { by, line } => format!("imported by {}:{line}", world.show(by)),
        Via::Globs(patterns) => format!(
            "comes with a file that matches {}",
            words::some_of(patterns, 4)
        ),
        Via::Setting { file, key } => format!("named by `{key}` in {}", world.show(file)),
    }));
    if let Some(document) = piece.document() {
        let own = world.real(place.skill.as_ref().unwrap_or(&place.path));
        if document.real != own {
            links.push(format!(
                "the same text is in {}",
                world.show(&document.path)
            ));
        } else if document.path != document.real {
            links.push(format!(
                "through the link {} -> {}",
                world.show(&document.path),
                world.show(&document.real)
            ));
        }
    }
    let sentence = if links.is_empty() {
        "found by its name and place".into()
    } else {
        links.join("; ")
    };
    sentence[..1].to_uppercase() + &sentence[1..] + "."
}
