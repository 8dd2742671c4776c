//! What was wrong with the input, at the end of every answer.

use inctx_check::Finding;
use inctx_files::World;

use super::findings::advice;
use super::page::{DIM, PLAIN, Page, WARN};

const MAX_NOTES: usize = 20;

/// Adds a finding of `check` to the notes.
pub(crate) fn add(world: &World, finding: &Finding) {
    world.diagnostics.note(&finding.path, advice(finding));
}

pub(crate) fn write(page: &mut Page, world: &World) {
    let notes = world.diagnostics.notes();
    page.blank();
    for note in notes.iter().take(MAX_NOTES) {
        let path = note
            .path
            .as_ref()
            .map(|path| world.show(path) + ": ")
            .unwrap_or_default();
        page.labelled(&[("note  ", WARN)], &(path + &note.message), PLAIN);
    }
    if notes.len() > MAX_NOTES {
        page.paragraph(
            0,
            &format!(
                "{} more notes are in --format json.",
                notes.len() - MAX_NOTES
            ),
            DIM,
        );
    }
}
