//! What git's index says of a working tree: which paths are tracked, and which are links that this clone has as text.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::bstr::ByteSlice;
use gix::index::entry::Mode;
use inctx_files::paths;

use crate::{Draft, Error, Node, disk};

/// A folder that is no repository, or has no index yet, tracks nothing.
#[derive(Default)]
pub struct Checkout {
    root: PathBuf,
    index: Option<gix::index::File>,
    can_not_link: bool,
    /// Git takes any file at one of these paths as a link's target, whatever it holds.
    links_as_text: BTreeSet<PathBuf>,
}

impl Checkout {
    pub fn read(root: &Path) -> Self {
        let mut checkout = Self {
            root: root.to_owned(),
            ..Self::default()
        };
        let Ok(repository) = gix::open_opts(root, gix::open::Options::isolated()) else {
            return checkout;
        };
        checkout.can_not_link =
            repository.config_snapshot().boolean("core.symlinks") == Some(false);
        let Ok(index) = repository.open_index() else {
            return checkout;
        };

        let mut links = BTreeSet::new();
        for entry in index
            .entries()
            .iter()
            .filter(|entry| entry.mode == Mode::SYMLINK)
        {
            let path = root.join(&*entry.path(&index).to_str_lossy());
            match disk::read(&path) {
                Some(Node::Link(_)) => continue,
                // The setting may be in the user's own configuration, which is not read. This shows its effect.
                Some(Node::File { bytes, .. }) => {
                    let id = gix::objs::compute_hash(
                        repository.object_hash(),
                        gix::objs::Kind::Blob,
                        &bytes,
                    );
                    checkout.can_not_link |= id.is_ok_and(|id| id == entry.id);
                }
                _ => {}
            }
            links.insert(path);
        }
        if checkout.lacks_links() {
            checkout.links_as_text = links;
        }
        checkout.index = Some(index);
        checkout
    }

    /// Whether links are off in this clone. On Windows a link needs rights that most users lack.
    pub fn lacks_links(&self) -> bool {
        self.can_not_link || cfg!(windows)
    }

    pub fn has_link_as_text(&self, path: &Path) -> bool {
        self.links_as_text.contains(path)
    }

    /// Whether git tracks the file at `path`, or any file below it.
    pub fn tracks(&self, path: &Path) -> bool {
        let Some(index) = &self.index else {
            return false;
        };
        let Some(name) = paths::relative(&self.root, path) else {
            return false;
        };
        index.entry_by_path(name.as_str().into()).is_some()
            || index
                .prefixed_entries(format!("{name}/").as_str().into())
                .is_some()
    }

    /// Has git's index take these links as ordinary files, as `git add` does in a clone with links. Without this, git
    /// would commit a file's text as a link's target, and nobody could clone the repository.
    pub(crate) fn turn_into_files(&self, links: &[&Path]) -> Result<(), Error> {
        let Some(index_path) = self.index.as_ref().map(|index| index.path().to_owned()) else {
            return Ok(());
        };
        let failed = |cause: String| Error::Unusable {
            path: index_path.clone(),
            cause,
        };
        // It is read again, since git may have run while the plan was made.
        let mut index = Self::read(&self.root)
            .index
            .ok_or_else(|| failed("it cannot be read".into()))?;
        for (entry, name) in index.entries_mut_with_paths() {
            if entry.mode == Mode::SYMLINK
                && links.contains(&self.root.join(&*name.to_str_lossy()).as_path())
            {
                entry.mode = Mode::FILE;
                entry.stat = Default::default();
            }
        }
        // Git would build the next commit from its cache of trees, which still has the links.
        index.remove_tree();
        index
            .write(Default::default(), Default::default())
            .map_err(|cause| failed(cause.to_string()))
    }

    /// The draft's files as a clone with links has them, so that a plan is the same on every system.
    pub fn with_links(&self, draft: Draft) -> Draft {
        if self.links_as_text.is_empty() {
            return draft;
        }
        let mut linked = draft.clone();
        for path in &self.links_as_text {
            if let Some(target) = draft
                .text(path)
                .filter(|text| !text.is_empty() && !text.contains('\n'))
            {
                linked.put(path, Some(Node::Link(target.into())));
            }
        }
        Draft::new(Arc::new(linked))
    }
}
