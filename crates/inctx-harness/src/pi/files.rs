//! Instruction files, which are sent whole and as written. Nothing below the working folder ever loads.

use std::path::{Path, PathBuf};

use inctx_context::{Piece, Reason};
use inctx_files::{Absence, Cause, World, paths};

use super::{Setup, TITLE};
use crate::common::{duplicate, first_file, git, verbatim};

const NAMES: [&str; 5] = [
    "AGENTS.override.md",
    "AGENTS.md",
    "AGENTS.MD",
    "CLAUDE.md",
    "CLAUDE.MD",
];

/// `SYSTEM.md`, `APPEND_SYSTEM.md`, the global file, then one for each folder from the top down.
pub(super) fn at_start(world: &World, setup: &Setup) -> Vec<Piece> {
    let prompt = |name: &str| {
        let path = world.cwd.join(".pi").join(name);
        let is_loaded = world.is_file(&path) && setup.admits(world, &path);
        let project = is_loaded.then_some(path);
        first_file(
            world,
            TITLE,
            project.into_iter().chain([setup.folder.join(name)]),
        )
    };
    let files = ["SYSTEM.md", "APPEND_SYSTEM.md"]
        .into_iter()
        .filter_map(prompt)
        .chain(context_files(world, setup));
    files
        .filter_map(|path| verbatim(world, &path, Reason::Start))
        .collect()
}

/// One real file loads once: at the global place, or else at the deepest.
fn context_files(world: &World, setup: &Setup) -> Vec<PathBuf> {
    let first_in = |folder: &Path| first_file(world, TITLE, NAMES.map(|name| folder.join(name)));
    let in_worktree =
        git::enclosing_checkout(world).and_then(|main| Some((main, first_in(world.root())?)));
    let mut files: Vec<_> = first_in(&setup.folder).into_iter().collect();
    let global = files.len();
    for path in world.cwd.ancestors().filter_map(first_in) {
        if let Some((_, own)) = in_worktree
            .as_ref()
            .filter(|(main, own)| path == main.join(paths::name(own)))
        {
            let why = "In a worktree, Pi skips the main checkout's file of the same name.";
            world
                .diagnostics
                .absent(Absence::new(&path, Cause::Shadowed, why).by(own));
        } else if let Some(first) = files
            .iter()
            .find(|first| world.real(first) == world.real(&path))
        {
            duplicate(world, &path, first);
        } else {
            files.insert(global, path);
        }
    }
    files
}
