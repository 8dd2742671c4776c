//! Changes to files, and the conflicts that stop them.

use inctx_edit::{Change, Conflict};
use inctx_files::World;

use super::page::{BAD, DIM, GOOD, PLAIN, Page, STRONG, WARN};

const MAX_CONFLICT_LINES: usize = 40;

pub(super) fn action(change: &Change) -> &'static str {
    match (&change.before, &change.after) {
        (None, _) => "create",
        (_, None) => "remove",
        _ => "update",
    }
}

/// Writes one line for the change, and below it what it is for.
pub(super) fn write(page: &mut Page, world: &World, change: &Change, about: &str) {
    let style = if change.after.is_some() { GOOD } else { WARN };
    page.line(&[
        (action(change), style),
        ("  ", PLAIN),
        (&world.show(&change.path), STRONG),
    ]);
    if !about.is_empty() {
        page.paragraph(8, about, DIM);
    }
}

pub(super) fn write_diffs(page: &mut Page, world: &World, changes: &[&Change]) {
    page.blank();
    for change in changes {
        page.quote(&change.diff(&world.show(&change.path)));
    }
}

pub(super) fn write_conflict(
    page: &mut Page,
    world: &World,
    Conflict { change, why }: &Conflict,
    way_out: &str,
) {
    page.blank();
    page.line(&[("conflict ", BAD), (&world.show(&change.path), STRONG)]);
    page.paragraph(2, &format!("{why} It is left as it is."), PLAIN);
    page.labelled(&[("  fix: ", DIM)], way_out, PLAIN);
    let diff = change.diff(&world.show(&change.path));
    for line in diff.lines().take(MAX_CONFLICT_LINES) {
        page.quote(&format!("  {line}"));
    }
    if diff.lines().count() > MAX_CONFLICT_LINES {
        page.paragraph(2, "The rest of the difference is in --format json.", DIM);
    }
}
