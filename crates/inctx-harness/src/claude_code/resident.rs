//! The files in the first request, and the choice between `CLAUDE.md` and `AGENTS.md`.

use std::path::{Path, PathBuf};

use inctx_context::Piece;
use inctx_files::{Absence, Cause, Walk, World, paths};

use super::files::{AGENTS_NAMES, CLAUDE_NAMES, Loader, Owner};
use super::memory;
use super::settings::{Mode, Setup};
use crate::common::git;

pub(super) struct Resident {
    pub pieces: Vec<Piece>,
    /// How many of the first pieces are the organisation's.
    pub managed: usize,
    /// The file that turns off every `AGENTS.md`, if one does.
    pub agents_off: Option<PathBuf>,
}

impl Resident {
    /// A file is known by the path that it was found at, which is why a link to a resident file repeats it.
    pub(super) fn has(&self, path: Option<&Path>) -> bool {
        self.pieces
            .iter()
            .any(|piece| piece.path().map(Path::as_os_str) == path.map(Path::as_os_str))
    }
}

/// Managed files, the user's, those of every folder from the top down to the working one, then auto memory.
pub(super) fn load(world: &World, setup: &Setup) -> Resident {
    let mut loader = Loader::new(world, setup);
    let mut pieces = loader.file(&setup.managed_folder.join("CLAUDE.md"), Owner::Managed);
    pieces.extend(setup.managed.instructions("claudeMd"));
    pieces.extend(
        loader.plain(&loader.rules(&setup.managed_folder.join(".claude/rules"), Owner::Managed)),
    );
    let managed = pieces.len();

    pieces.extend(loader.file(&setup.user_folder.join("CLAUDE.md"), Owner::User));
    pieces.extend(loader.plain(&loader.rules(&setup.user_folder.join("rules"), Owner::User)));

    let folders: Vec<_> = world.cwd.ancestors().collect();
    let agents_off = match setup.mode {
        Mode::Both => None,
        Mode::Either => folders
            .iter()
            .find_map(|folder| claude_file_in(world, setup, folder)),
        Mode::ClaudeMd | Mode::ManagedOnly => setup.mode_file.clone(),
    };
    for folder in folders.into_iter().rev() {
        let [main, hidden, local] = CLAUDE_NAMES.map(|name| folder.join(name));
        if is_main_checkout(world, setup, folder) {
            skip_main_checkout(world, folder);
            pieces.extend(loader.file(&local, Owner::Project));
            continue;
        }
        pieces.extend(loader.file(&main, Owner::Project));
        pieces.extend(loader.file(&hidden, Owner::Project));
        pieces.extend(loader.plain(&loader.rules(&folder.join(".claude/rules"), Owner::Project)));
        pieces.extend(loader.file(&local, Owner::Project));
        for path in AGENTS_NAMES.map(|name| folder.join(name)) {
            match &agents_off {
                Some(by) => hide_agents_file(world, &path, by),
                None => pieces.extend(loader.file(&path, Owner::Project)),
            }
        }
    }

    if setup.mode == Mode::ManagedOnly
        && let Some(settings) = &setup.mode_file
    {
        for path in pieces.split_off(managed).iter().filter_map(Piece::path) {
            let why = format!(
                "`instructionFiles` is `managed-only` in {}.",
                world.show(settings)
            );
            world
                .diagnostics
                .absent(Absence::new(path, Cause::Excluded, why).by(settings));
        }
    }
    pieces.extend(memory::load(world, setup));
    Resident {
        pieces,
        managed,
        agents_off,
    }
}

pub(super) fn is_main_checkout(world: &World, setup: &Setup, folder: &Path) -> bool {
    setup
        .enclosing_checkout
        .as_ref()
        .is_some_and(|main| folder.starts_with(main) && !folder.starts_with(world.root()))
}

fn skip_main_checkout(world: &World, folder: &Path) {
    if git::is_bare(world, folder) {
        return skip_bare_repository(world, folder);
    }
    for name in CLAUDE_NAMES[..2]
        .iter()
        .chain(&AGENTS_NAMES)
        .filter(|name| world.is_file(&folder.join(name)))
    {
        let why = "In a worktree, Claude Code skips the files of the main checkout around it.";
        world.diagnostics.absent(
            Absence::new(&folder.join(name), Cause::Shadowed, why).by(&world.root().join(name)),
        );
    }
}

/// The folder of a bare repository is no checkout, so the worktree has no copy of what is skipped there.
fn skip_bare_repository(world: &World, folder: &Path) {
    let why = "Claude Code takes the folder of the bare repository for a main checkout, and skips its files.";
    let fix = "Move it into the worktree, or put its text in a CLAUDE.local.md in that folder, which does load.";
    let mut files: Vec<_> = CLAUDE_NAMES[..2]
        .iter()
        .chain(&AGENTS_NAMES)
        .map(|name| folder.join(name))
        .collect();
    files.extend(world.files_under(&folder.join(".claude/rules"), Walk::ALL));
    for path in files.iter().filter(|path| world.is_file(path)) {
        world
            .diagnostics
            .absent(Absence::new(path, Cause::NotRead, why).fix(fix));
    }
}

/// A CLAUDE file of `folder` that loads: not empty, only a comment, excluded, skipped or the user's own.
fn claude_file_in(world: &World, setup: &Setup, folder: &Path) -> Option<PathBuf> {
    let names = &CLAUDE_NAMES[if is_main_checkout(world, setup, folder) {
        2
    } else {
        0
    }..];
    names
        .iter()
        .map(|name| folder.join(name))
        .filter(|path| world.is_file(path))
        .find(|path| {
            *path != setup.user_folder.join("CLAUDE.md")
                && !Loader::new(world, setup)
                    .file(path, Owner::Project)
                    .is_empty()
        })
}

pub(super) fn hide_agents_file(world: &World, path: &Path, by: &Path) {
    if !world.is_file(path) {
        return;
    }
    let shown = world.show(by);
    let absence = if paths::name(by).ends_with(".json") {
        Absence::new(
            path,
            Cause::Excluded,
            format!("`instructionFiles` in {shown} turns off AGENTS.md."),
        )
    } else {
        Absence::new(
            path,
            Cause::Shadowed,
            format!("Claude Code reads no AGENTS.md while {shown} loads."),
        )
        .fix("Make CLAUDE.md or .claude/CLAUDE.md beside it a link to it.")
    };
    world.diagnostics.absent(absence.by(by));
}
