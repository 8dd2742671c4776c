//! `inctx explain FILE`: the rules that cover a file, and when each arrives.

use std::collections::BTreeSet;
use std::path::Path;

use inctx_check::Finding;
use inctx_files::{Remedy, World};
use inctx_harness::survey::{FileFate, Survey, Timing};

use super::losses::{self, Loss};
use super::overview::{loss_cell, shown_path, write_legend};
use super::page::{BAD, DIM, GOOD, PLAIN, Page, STRONG, WARN};
use super::table::{self, Cell, cell};
use super::words;

/// A file that exists is taken to be read before it is edited. A new one cannot be.
fn timing_cell(outcome: &FileFate, timing: Timing, exists: bool) -> Cell {
    match timing {
        Timing::ReadOrAfter | Timing::ReadOnly if exists => {
            loss_cell(outcome).unwrap_or(cell("on read", GOOD))
        }
        Timing::ReadOrAfter | Timing::After => cell("after", WARN),
        Timing::ReadOnly if outcome.meant.is_some() => cell("never", BAD),
        Timing::ReadOnly => cell("-", DIM),
        Timing::Before | Timing::Never => loss_cell(outcome).unwrap_or(cell("before", GOOD)),
    }
}

fn lateness(
    world: &World,
    survey: &Survey,
    outcome: &FileFate,
    timing: Timing,
    exists: bool,
) -> Option<Loss> {
    let title = survey.selected.harness.title;
    let (kind, why) = match timing {
        Timing::ReadOrAfter if !exists => (
            "after",
            format!("{title} attaches it to the result of the write, once the file is written."),
        ),
        Timing::After => (
            "after",
            format!("{title} attaches it to the result of the write, and refuses a read here."),
        ),
        Timing::ReadOnly if !exists => (
            "never",
            format!("{title} attaches it only when a file that it covers is read, not on a write."),
        ),
        _ => return None,
    };
    let fix = match survey.selected.harness.hook {
        Some(_) => "`inctx install` delivers it before the write.",
        None => {
            "Tell the agent, in a file that loads at the start, to read a file there before it writes one."
        }
    };
    Some(Loss::new(
        world,
        kind,
        &words::harness(&survey.selected),
        outcome.meant.as_ref()?,
        Remedy::new(why, fix),
    ))
}

pub(crate) fn write(
    page: &mut Page,
    world: &World,
    surveys: &[Survey],
    slips: &[Finding],
    file: &Path,
) {
    let exists = world.is_file(file);
    let timings: Vec<_> = surveys
        .iter()
        .map(|survey| survey.timings(world, file))
        .collect();
    let reals: BTreeSet<_> = timings.iter().flat_map(|timings| timings.keys()).collect();
    let shown = world.show(file);
    if reals.is_empty() {
        page.paragraph(
            0,
            &format!(
                "No instruction file covers {shown}. `inctx` alone lists those that there are."
            ),
            PLAIN,
        );
        return;
    }
    page.paragraph(
        0,
        &format!(
            "When each rule arrives for {} {shown}",
            if exists { "an edit to" } else { "the new file" }
        ),
        STRONG,
    );

    let mut losses: Vec<_> = slips.iter().map(|slip| Loss::slip(world, slip)).collect();
    let mut files = Vec::new();
    for real in reals {
        let mut cells = Vec::new();
        for (survey, timings) in surveys.iter().zip(&timings) {
            let Some((outcome, timing)) = survey.outcomes.get(real).zip(timings.get(real)) else {
                cells.push(cell("-", DIM));
                continue;
            };
            cells.push(timing_cell(outcome, *timing, exists));
            losses.extend(lateness(world, survey, outcome, *timing, exists));
            if *timing != Timing::After {
                losses.extend(Loss::of(world, &words::harness(&survey.selected), outcome));
            }
        }
        files.push((shown_path(world, surveys, real), cells));
    }
    let marks = files
        .iter()
        .flat_map(|(_, cells)| cells)
        .map(|(text, _)| text.clone())
        .collect();
    table::write(page, "Rule", surveys, &table::file_rows(world, files));
    page.blank();
    write_legend(page, &marks, surveys);
    losses::write_all(page, losses, "No losses found.");
}
