//! Mechanisms that several harnesses share. The rules themselves are in each harness's folder.

pub(crate) mod documented;
pub(crate) mod git;
pub(crate) mod history;
pub(crate) mod inline;
pub(crate) mod settings;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::skill::Skill;
use inctx_context::{Piece, Pieces, Reason, refreshed};
use inctx_files::frontmatter::{self, Repair};
use inctx_files::{Absence, Cause, Excerpt, Remedy, Walk, World, paths};

pub(crate) fn shared(pieces: impl IntoIterator<Item = Piece>) -> Pieces {
    pieces.into_iter().map(Arc::new).collect()
}

/// Returns the folders from the working folder up to the git root; without git, through every parent.
pub(crate) fn upward(world: &World) -> Vec<&Path> {
    let inside = |folder: &&Path| {
        world
            .git_root
            .as_ref()
            .is_none_or(|root| folder.starts_with(root))
    };
    world.cwd.ancestors().take_while(inside).collect()
}

/// A file as it is written, unless it is blank.
pub(crate) fn verbatim(world: &World, path: &Path, reason: Reason) -> Option<Piece> {
    world
        .read(path)
        .filter(|document| !document.is_blank())
        .map(|document| Piece::file(Excerpt::whole(&document), reason))
}

/// The first of `candidates` that is a file. The later ones are recorded as hidden by it.
pub(crate) fn first_file(
    world: &World,
    title: &str,
    candidates: impl IntoIterator<Item = PathBuf>,
) -> Option<PathBuf> {
    let mut present = candidates
        .into_iter()
        .filter(|path| world.read(path).is_some());
    let winner = present.next()?;
    for loser in present {
        hidden(world, title, &loser, &winner);
    }
    Some(winner)
}

/// Records that a harness reads `winner` in place of `loser`.
pub(crate) fn hidden(world: &World, title: &str, loser: &Path, winner: &Path) {
    if world.real(loser) != world.real(winner) {
        let name = paths::name(loser);
        let other = paths::name(winner);
        let absence = Absence::new(
            loser,
            Cause::Shadowed,
            format!("{title} reads {} in its place.", world.show(winner)),
        );
        world.diagnostics.absent(absence.by(winner).fix(format!(
            "Move what {other} needs into {name} and remove it, or copy the text there."
        )));
    }
}

/// Records that `path` is passed over because the same text comes from `first`.
pub(crate) fn duplicate(world: &World, path: &Path, first: &Path) {
    if path != first {
        let why = format!("The same text arrives as {}.", world.show(first));
        world
            .diagnostics
            .absent(Absence::new(path, Cause::Duplicate, why).by(first));
    }
}

/// The files named `SKILL.md` under a folder.
pub(crate) fn skill_files(world: &World, folder: &Path, walk: Walk) -> Vec<PathBuf> {
    let mut files = world.files_under(folder, walk);
    files.retain(|path| paths::name(path) == "SKILL.md");
    files
}

/// Marks an entry as cut, if a harness that reads with `repair` ends the frontmatter before the description's end.
pub(crate) fn cut_at_dashes(entry: Piece, title: &str, repair: Repair) -> Piece {
    if entry.cut.is_some() {
        return entry;
    }
    let Some(document) = entry.document() else {
        return entry;
    };
    let Some(end) = frontmatter::early_end(&document.text, repair) else {
        return entry;
    };
    let meant = Skill::lenient(Arc::clone(document), Repair::Everything).description();
    if meant.ranges().iter().all(|range| range.end <= end) {
        return entry;
    }
    let why = format!(
        "{title} ends the frontmatter at the `---` on line {}.",
        document.line_at(end)
    );
    let sent = entry.excerpt.clone();
    let mut whole = entry;
    whole.excerpt = meant;
    whole.cut_to(sent, || {
        Remedy::new(why, "Reword that line without three dashes in a row.")
    })
}

/// The files under a folder of rules that end in `suffix`. Those with another Markdown ending are recorded as unread.
pub(crate) fn rule_files(
    world: &World,
    title: &str,
    folder: &Path,
    suffix: &str,
    walk: Walk,
) -> Vec<PathBuf> {
    let (rules, others): (Vec<_>, Vec<_>) = world
        .files_under(folder, walk)
        .into_iter()
        .partition(|path| paths::name(path).ends_with(suffix));
    for path in others.iter().filter(|path| {
        [".md", ".mdc"]
            .iter()
            .any(|ending| paths::name(path).ends_with(ending))
    }) {
        let why = format!("{title} reads only files there that end in `{suffix}`.");
        world.diagnostics.absent(
            Absence::new(path, Cause::NotRead, why).fix(format!("Rename it to end in `{suffix}`.")),
        );
    }
    rules
}

/// The name in a prompt such as `/deploy now`.
pub(crate) fn slash_command(prompt: &str) -> Option<&str> {
    prompt.strip_prefix('/')?.split_whitespace().next()
}

/// The start of a resumed session, in which what has not changed is still the piece that it was.
pub(crate) fn restarted(before: &Pieces, now: &Pieces) -> Pieces {
    refreshed(
        before,
        now.iter().map(|piece| Piece::clone(piece)).collect(),
        Reason::Resume,
    )
}
