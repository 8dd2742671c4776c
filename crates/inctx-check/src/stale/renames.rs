//! What git's history says has become of a name. A history that cannot be read says nothing.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use inctx_files::{World, paths};
use inctx_guard::git::{CommitId, Files, Git, Tracked};
use similar::TextDiff;

use super::Repository;
use super::names::Name;
use crate::tasks::{Kind, Tasks, scripts_of};

const MAX_COMMITS: usize = 10_000;
const MAX_RENAMES: usize = 8;
/// This many new files are compared with one that is gone.
const MAX_CANDIDATES: usize = 50;
/// Git takes two files for one if they share this much.
const MIN_LIKENESS: f32 = 0.5;

/// Nothing is read until a question is asked.
pub(super) struct History<'a> {
    world: &'a World,
    git: OnceCell<Option<Git>>,
    /// The first parents, from the newest commit.
    commits: OnceCell<Vec<CommitId>>,
    not_checked_out: OnceCell<Files>,
    fates: RefCell<BTreeMap<PathBuf, Option<Fate>>>,
}

#[derive(Clone)]
enum Fate {
    Renamed(PathBuf),
    /// There is no commit if the removal is not yet committed.
    Removed(Option<CommitId>),
}

impl<'a> History<'a> {
    pub(super) fn new(world: &'a World) -> Self {
        Self {
            world,
            git: OnceCell::new(),
            commits: OnceCell::new(),
            not_checked_out: OnceCell::new(),
            fates: RefCell::default(),
        }
    }

    fn git(&self) -> Option<&Git> {
        self.git
            .get_or_init(|| Git::open(self.world.root()).ok())
            .as_ref()
    }

    fn commits(&self) -> &[CommitId] {
        self.commits.get_or_init(|| {
            self.git()
                .map(|git| git.first_parents(MAX_COMMITS))
                .unwrap_or_default()
        })
    }

    /// Whether a sparse checkout leaves out one of these paths.
    pub(super) fn is_not_checked_out(&self, readings: &[PathBuf]) -> bool {
        let read = || {
            self.git()
                .and_then(|git| git.not_checked_out().ok())
                .unwrap_or_default()
        };
        let left_out = self.not_checked_out.get_or_init(read);
        readings
            .iter()
            .any(|path| under(left_out, path).next().is_some())
    }

    pub(super) fn advice(
        &self,
        repository: &Repository,
        folder: &Path,
        name: &Name,
    ) -> Option<String> {
        let written = match name {
            Name::Task { kind, name, .. } => {
                return self.advice_on_task(repository, folder, *kind, name);
            }
            Name::Path(path) | Name::Link(path) => path,
        };
        let fate = repository
            .readings(folder, written)
            .into_iter()
            .find_map(|path| {
                let mut fates = self.fates.borrow_mut();
                fates
                    .entry(path.clone())
                    .or_insert_with(|| self.fate(path))
                    .clone()
            })?;
        Some(match fate {
            Fate::Renamed(path) => {
                let start = if matches!(name, Name::Link(_)) {
                    folder
                } else {
                    self.world.root()
                };
                let slash = if written.ends_with('/') { "/" } else { "" };
                format!(
                    "Git shows that it was renamed. Write `{}{slash}`.",
                    paths::route(start, &path)
                )
            }
            Fate::Removed(Some(commit)) => format!(
                "Commit {} removed it. Correct the rule, or remove it.",
                commit.to_hex_with_len(7)
            ),
            Fate::Removed(None) => {
                "The last commit still has it. Restore it, or correct the rule.".into()
            }
        })
    }

    fn advice_on_task(
        &self,
        repository: &Repository,
        folder: &Path,
        kind: Kind,
        name: &str,
    ) -> Option<String> {
        if kind == Kind::Script
            && let Some(new) = paths::down(self.world.root(), folder)
                .into_iter()
                .rev()
                .find_map(|folder| self.renamed_script(folder, name))
        {
            return Some(format!("Git shows that it was renamed. Write `{new}`."));
        }
        let near = repository.defined_near(folder, kind);
        let names = near.iter().flat_map(|defined| &defined.names);
        let (distance, nearest) = names
            .map(|other| (strsim::damerau_levenshtein(name, other), other))
            .min()?;
        (distance <= name.len() / 4).then(|| {
            format!("The nearest name is `{nearest}`. Correct the name, or remove the rule.")
        })
    }

    /// Returns the script that now runs what this one last ran, and that was not there then.
    fn renamed_script(&self, folder: &Path, name: &str) -> Option<String> {
        let git = self.git()?;
        let present = Tasks::of(self.world, folder).scripts;
        let mut last = None;
        for commit in self.commits() {
            let blob = git.object_at(*commit, &folder.join("package.json"))?;
            if last.replace(blob) == Some(blob) {
                continue;
            }
            let old = scripts_of(&String::from_utf8_lossy(&git.bytes(blob).ok()??));
            if let Some(script) = old.get(name) {
                return present
                    .into_iter()
                    .find(|(new, runs)| runs == script && !old.contains_key(new))
                    .map(|(new, _)| new);
            }
        }
        None
    }

    fn fate(&self, mut path: PathBuf) -> Option<Fate> {
        let git = self.git()?;
        let mut commits = self.commits();
        for _ in 0..MAX_RENAMES {
            let last = newest_with(git, commits, &path)?;
            let removal = last.checked_sub(1).map(|next| commits[next]);
            let old = git.committed(commits[last]).ok()?;
            let new = removal
                .map_or_else(|| git.staged(None), |commit| git.committed(commit))
                .ok()?;
            let Some(renamed) = successor(git, &old, &new, &path) else {
                return Some(Fate::Removed(removal));
            };
            if self.world.exists(&renamed) {
                return Some(Fate::Renamed(renamed));
            }
            path = renamed;
            commits = &commits[..last];
        }
        None
    }
}

/// Returns the index of the newest commit that has the path.
///
/// The steps grow with age, so a long history costs a few hundred looks. An old file of a short life may be missed.
fn newest_with(git: &Git, commits: &[CommitId], path: &Path) -> Option<usize> {
    let has_it = |index: &usize| git.object_at(commits[*index], path).is_some();
    let steps = std::iter::successors(Some(0), |index| Some(index + 1 + index / 50));
    let found = steps
        .take_while(|index| *index < commits.len())
        .find(has_it)?;
    (0..=found).rev().take_while(has_it).last()
}

/// Returns the file at `path`, or the files in that folder.
fn under<'a>(files: &'a Files, path: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a Tracked)> {
    files
        .range(path.to_owned()..)
        .take_while(move |(file, _)| file.starts_with(path))
}

/// Returns what one change has renamed a file or a folder to.
fn successor(git: &Git, old: &Files, new: &Files, path: &Path) -> Option<PathBuf> {
    let added: Vec<_> = new
        .iter()
        .filter(|(file, _)| !old.contains_key(*file))
        .collect();
    let Some(gone) = old.get(path) else {
        // A folder went where most of its files did.
        let mut votes = BTreeMap::<&Path, usize>::new();
        for (file, _) in under(old, path) {
            let inner = file.strip_prefix(path).ok()?;
            for (moved, _) in added.iter().filter(|(moved, _)| moved.ends_with(inner)) {
                *votes
                    .entry(moved.ancestors().nth(inner.iter().count())?)
                    .or_default() += 1;
            }
        }
        let (folder, count) = votes.into_iter().max_by_key(|(_, count)| *count)?;
        return (count * 2 > under(old, path).count()).then(|| folder.to_owned());
    };
    let mut candidates: Vec<_> = added
        .into_iter()
        .filter(|(file, tracked)| {
            *tracked == gone
                || file.extension() == path.extension()
                || file.file_stem() == path.file_stem()
        })
        .collect();
    candidates
        .sort_by_key(|(file, tracked)| (*tracked != gone, file.file_name() != path.file_name()));
    let text = |tracked: &Tracked| String::from_utf8(git.bytes(tracked.blob).ok()??).ok();
    let mut best = None;
    let mut best_likeness = MIN_LIKENESS;
    for (file, tracked) in candidates.into_iter().take(MAX_CANDIDATES) {
        if tracked == gone {
            return Some(file.clone());
        }
        if let Some((before, after)) = text(gone).zip(text(tracked)) {
            let likeness = TextDiff::from_lines(&before, &after).ratio();
            if likeness > best_likeness {
                best = Some(file.clone());
                best_likeness = likeness;
            }
        }
    }
    best
}
