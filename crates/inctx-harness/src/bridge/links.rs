//! Keeps a text's relative links working where it is copied or moved.

use std::path::{Path, PathBuf};

use inctx_files::{Document, World, links, paths};

use crate::inventory::is_ignored_by_all;

/// Returns the file or folder that a relative link in `source` leads to.
///
/// A link that leads nowhere is often written from the repository's root, so it is best left alone. A target that git
/// ignores is there in some clones only, and every clone must make the same copy.
pub fn link_target(world: &World, source: &Document, link: &str) -> Option<PathBuf> {
    let mut targets = [&source.real, &source.path]
        .into_iter()
        .map(|file| paths::resolve(paths::parent(file), link));
    targets.find(|target| {
        world.exists(target) && !world.is_bridge(target) && !is_ignored_by_all(world, target)
    })
}

/// Rewrites the links in `text`, which comes from `source`, for a file at `place`.
pub fn relinked(world: &World, source: &Document, text: &str, place: &Path) -> String {
    links::relinked(text, paths::parent(place), |link| {
        link_target(world, source, link)
    })
}
