//! Git's files, read as text: reading a repository must run nothing from it.

use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use inctx_files::{World, paths};

/// Returns the root of the repository's main checkout, if the session is in a linked worktree.
pub(crate) fn main_checkout(world: &World) -> Option<PathBuf> {
    let own = worktree_folder(world)?;
    let common = paths::resolve(&own, world.read(&own.join("commondir"))?.text.trim());
    (paths::name(&common) == ".git").then(|| world.real(paths::parent(&common)))
}

/// The main checkout, if the session's worktree lies inside it.
pub(crate) fn enclosing_checkout(world: &World) -> Option<PathBuf> {
    main_checkout(world).filter(|main| world.root().starts_with(main) && world.root() != main)
}

/// Whether `folder` has a `.git` that is a bare repository.
pub(crate) fn is_bare(world: &World, folder: &Path) -> bool {
    let Some(config) = world.read(&folder.join(".git/config")) else {
        return false;
    };
    let mut settings = config.text.lines().filter_map(|line| line.split_once('='));
    settings.any(|(key, value)| key.trim() == "bare" && value.trim() == "true")
}

/// The rules of an ignore file that lies in `folder`.
pub(crate) fn ignore_rules(folder: &Path, text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in text.trim_start_matches('\u{feff}').lines() {
        builder.add_line(None, line).ok();
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Whether the last of `rules` to have a word on `path` ignores it.
pub(crate) fn last_word_ignores<'a>(
    rules: impl Iterator<Item = &'a Gitignore>,
    path: &Path,
    is_folder: bool,
) -> bool {
    let mut verdicts = rules
        .map(|rules| rules.matched(path, is_folder))
        .filter(|verdict| !verdict.is_none());
    matches!(verdicts.by_ref().last(), Some(Match::Ignore(_)))
}

/// The ignore files of these names, from a top folder down.
pub(crate) struct Ignores {
    names: &'static [&'static str],
    folders: inctx_files::FolderCache<Vec<Gitignore>>,
}

impl Ignores {
    pub(crate) fn named(names: &'static [&'static str]) -> Self {
        Self {
            names,
            folders: Default::default(),
        }
    }

    /// Whether `path`, or a folder between `top` and it, is ignored.
    pub(crate) fn cover(&mut self, world: &World, top: &Path, path: &Path) -> bool {
        let mut levels = Vec::new();
        paths::down(top, path).windows(2).any(|pair| {
            let folder = pair[0];
            let entry = pair[1];
            levels.push(self.folders.get(world, folder, || {
                let files = self
                    .names
                    .iter()
                    .filter_map(|name| world.read(&folder.join(name)));
                files.map(|file| ignore_rules(folder, &file.text)).collect()
            }));
            let is_folder = entry != path || world.is_folder(path);
            last_word_ignores(
                levels.iter().flat_map(|rules| rules.iter()),
                entry,
                is_folder,
            )
        })
    }
}

/// Returns the main checkout, if that repository lists the worktree too. Any folder can claim to be a worktree of any other.
pub fn confirmed_main_checkout(world: &World) -> Option<PathBuf> {
    let own = worktree_folder(world)?;
    let pointer = world.root().join(".git");
    let listed = paths::resolve(&own, world.read(&own.join("gitdir"))?.text.trim());
    main_checkout(world).filter(|main| {
        world.real(&listed) == world.real(&pointer) && world.inside(&main.join(".git"), &own)
    })
}

/// Returns the git folder that all the worktrees of the session's repository share, if it lists this one.
pub fn confirmed_git_folder(world: &World) -> Option<PathBuf> {
    let pointer = world.git_root.as_ref()?.join(".git");
    if world.is_folder(&pointer) {
        return Some(world.real(&pointer));
    }
    let own = worktree_folder(world)?;
    let common = paths::resolve(&own, world.read(&own.join("commondir"))?.text.trim());
    let listed = paths::resolve(&own, world.read(&own.join("gitdir"))?.text.trim());
    (world.real(&listed) == world.real(&pointer) && world.inside(&common, &own))
        .then(|| world.real(&common))
}

fn worktree_folder(world: &World) -> Option<PathBuf> {
    let root = world.git_root.as_deref()?;
    Some(paths::resolve(
        root,
        world
            .read(&root.join(".git"))?
            .text
            .strip_prefix("gitdir:")?
            .trim(),
    ))
}
