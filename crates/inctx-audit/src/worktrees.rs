//! Which folders on this machine are, or were, checkouts of the repository.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use inctx_files::{World, paths};
use inctx_harness::transcript::Thread;
use inctx_ledger::{Error, Ledger};

use crate::history::History;
use crate::roots::{Roots, checkouts};

/// Every repository may have a branch of such a name.
const USUAL_BRANCHES: [&str; 7] = [
    "HEAD", "main", "master", "trunk", "dev", "develop", "staging",
];

pub(crate) struct Worktrees {
    main: PathBuf,
    present: Vec<PathBuf>,
    /// For folders that are gone, this says whether each was one.
    past: HashMap<PathBuf, bool>,
}

impl Worktrees {
    pub(crate) fn new(world: &World, ledger: &Ledger) -> Result<Self, Error> {
        let present = checkouts(world);
        let main = present.last().cloned().unwrap_or_default();
        let mut past = ledger.worktrees(&main)?;
        for folder in &present {
            if *folder != main && past.get(folder) != Some(&true) {
                ledger.keep_worktree(&main, folder, true)?;
            }
        }
        // Another project may have taken the name.
        past.retain(|folder, _| !world.exists(folder));
        Ok(Self {
            main,
            present,
            past,
        })
    }

    pub(crate) fn hold(&self, folder: &Path) -> bool {
        self.present.iter().any(|root| folder.starts_with(root))
            || folder
                .ancestors()
                .any(|above| self.past.get(above) == Some(&true))
    }

    /// Whether only the sessions that ran in this folder can tell if it was a worktree.
    pub(crate) fn is_undecided(&self, world: &World, folder: &Path) -> bool {
        folder.is_absolute()
            && !self.hold(folder)
            && !self.past.contains_key(folder)
            && !world.exists(folder)
    }

    /// Whether a session in a folder that is gone shows that it was a worktree.
    pub(crate) fn is_shown_by(
        &self,
        world: &World,
        history: Option<&History>,
        threads: &[Thread],
    ) -> bool {
        let (Some(history), Some(main)) = (history, threads.first()) else {
            return false;
        };
        let likeness = Roots::of(world, threads).likeness;
        let revision = main.revision.as_deref().unwrap_or(USUAL_BRANCHES[0]);
        let has_revision = !USUAL_BRANCHES.contains(&revision) && history.tip(revision).is_some();
        // Tools name a worktree, or a folder above it, after the repository.
        let name = paths::name(&self.main);
        let mut has_name = false;
        let mut has_similar_name = false;
        for folder in main.folder.ancestors() {
            if self.main.starts_with(folder) {
                break;
            }
            if let Some(rest) = paths::name(folder).strip_prefix(name) {
                has_name |= rest.is_empty() || rest.contains("worktree");
                // `shop-fix` may be a worktree of `shop`, and `shop-admin` another project.
                has_similar_name = true;
            }
        }
        if has_revision {
            let is_commit = revision.len() >= 40;
            return is_commit || has_similar_name || likeness.is_mostly_alike();
        }
        // Files alone prove nothing, because projects of one kind have the same ones.
        (has_name && likeness.is_mostly_alike()) || (has_similar_name && likeness.is_convincing())
    }

    pub(crate) fn decide(
        &mut self,
        ledger: &Ledger,
        folder: &Path,
        belongs: bool,
    ) -> Result<(), Error> {
        self.past.insert(folder.to_owned(), belongs);
        ledger.keep_worktree(&self.main, folder, belongs)
    }
}
