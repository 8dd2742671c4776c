//! What git's history says of a repository's files. A history that cannot be read says nothing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gix::ObjectId;
use gix::object::tree::EntryKind;
use inctx_files::{FileKind, MAX_FILE_BYTES};
use jiff::Timestamp;

/// How far back a version is looked for.
const MAX_COMMITS: usize = 5_000;

pub(crate) struct History(Mutex<State>);

struct State {
    repository: gix::Repository,
    /// From each tip, the first parents that were walked so far, with their times in seconds.
    lines: HashMap<ObjectId, Vec<(ObjectId, i64)>>,
    folders: HashMap<(ObjectId, PathBuf), Vec<Entry>>,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub name: String,
    pub kind: FileKind,
    pub id: ObjectId,
}

impl State {
    /// The commit that is `steps` first parents before `tip`.
    fn ancestor(&mut self, tip: ObjectId, steps: usize) -> Option<(ObjectId, i64)> {
        let line = self.lines.entry(tip).or_default();
        while line.len() <= steps {
            let parent = |(last, _): &(ObjectId, _)| {
                Some(
                    self.repository
                        .find_commit(*last)
                        .ok()?
                        .parent_ids()
                        .next()?
                        .detach(),
                )
            };
            let id = line.last().map_or(Some(tip), parent)?;
            line.push((
                id,
                self.repository.find_commit(id).ok()?.time().ok()?.seconds,
            ));
        }
        line.get(steps).copied()
    }

    fn list(&mut self, commit: ObjectId, folder: &Path) -> &[Entry] {
        let read = || {
            let root = self.repository.find_commit(commit).ok()?.tree().ok()?;
            let tree = if folder.as_os_str().is_empty() {
                root
            } else {
                root.lookup_entry_by_path(folder)
                    .ok()??
                    .object()
                    .ok()?
                    .try_into_tree()
                    .ok()?
            };
            let entries = tree.iter().flatten().map(|entry| {
                let kind = match entry.mode().kind() {
                    EntryKind::Tree | EntryKind::Commit => FileKind::Folder,
                    EntryKind::Link => FileKind::Link,
                    _ => FileKind::File,
                };
                Entry {
                    name: entry.filename().to_string(),
                    kind,
                    id: entry.object_id(),
                }
            });
            Some(entries.collect())
        };
        self.folders
            .entry((commit, folder.to_owned()))
            .or_insert_with(|| read().unwrap_or_default())
    }
}

impl History {
    pub(crate) fn open(root: &Path) -> Option<Self> {
        let mut repository = gix::open_opts(root, gix::open::Options::isolated()).ok()?;
        repository.object_cache_size(Some(8 << 20));
        Some(Self(Mutex::new(State {
            repository,
            lines: HashMap::new(),
            folders: HashMap::new(),
        })))
    }

    pub(crate) fn commit(&self, name: &str) -> Option<ObjectId> {
        let state = self.0.lock().ok()?;
        Some(
            state
                .repository
                .rev_parse_single(name)
                .ok()?
                .object()
                .ok()?
                .peel_to_commit()
                .ok()?
                .id,
        )
    }

    /// Returns the commit that a transcript names, or the latest of the branch that it names.
    pub(crate) fn tip(&self, revision: &str) -> Option<ObjectId> {
        self.commit(revision)
            .or_else(|| self.commit(&format!("origin/{revision}")))
    }

    /// The newest commit from `tip` that is certainly older than `time`, and when the one after it was made.
    pub(crate) fn at(
        &self,
        tip: ObjectId,
        time: Timestamp,
    ) -> (Option<ObjectId>, Option<Timestamp>) {
        let Ok(mut state) = self.0.lock() else {
            return (None, None);
        };
        let mut next = None;
        for (id, seconds) in (0..).map_while(|steps| state.ancestor(tip, steps)) {
            // Git's times are whole seconds.
            if seconds < time.as_second() {
                return (Some(id), next);
            }
            next = Timestamp::from_second(seconds + 1).ok();
        }
        (None, next)
    }

    /// Paths are from the root.
    pub(crate) fn list(&self, commit: ObjectId, folder: &Path) -> Vec<Entry> {
        self.0
            .lock()
            .map(|mut state| state.list(commit, folder).to_vec())
            .unwrap_or_default()
    }

    pub(crate) fn entry(&self, commit: ObjectId, path: &Path) -> Option<Entry> {
        let name = path.file_name()?;
        self.0
            .lock()
            .ok()?
            .list(commit, path.parent()?)
            .iter()
            .find(|entry| *entry.name == *name)
            .cloned()
    }

    /// Whether `earlier` has this blob somewhere under `folder` where `later` has no file.
    pub(crate) fn has_lost(
        &self,
        earlier: ObjectId,
        later: ObjectId,
        folder: &Path,
        blob: ObjectId,
    ) -> bool {
        let now = self.list(later, folder);
        self.list(earlier, folder).iter().any(|old| {
            match now.iter().find(|new| new.name == old.name) {
                Some(new) if new.id == old.id => false,
                _ if old.kind == FileKind::Folder => {
                    self.has_lost(earlier, later, &folder.join(&old.name), blob)
                }
                new => new.is_none() && old.id == blob,
            }
        })
    }

    pub(crate) fn bytes(&self, blob: ObjectId) -> Option<Vec<u8>> {
        let state = self.0.lock().ok()?;
        (state.repository.find_header(blob).ok()?.size() <= MAX_FILE_BYTES).then_some(())?;
        Some(state.repository.find_blob(blob).ok()?.take_data())
    }

    /// Each version of a file, newest first: the commit that brought it, and its blob.
    pub(crate) fn versions(&self, tip: ObjectId, path: &Path) -> Vec<(ObjectId, ObjectId)> {
        let Ok(mut state) = self.0.lock() else {
            return Vec::new();
        };
        let mut versions = Vec::<(ObjectId, ObjectId)>::new();
        for steps in 0..MAX_COMMITS {
            let Some((commit, _)) = state.ancestor(tip, steps) else {
                break;
            };
            let blob = state
                .repository
                .find_commit(commit)
                .ok()
                .and_then(|commit| {
                    Some(
                        commit
                            .tree()
                            .ok()?
                            .lookup_entry_by_path(path)
                            .ok()??
                            .object_id(),
                    )
                });
            match (blob, versions.last_mut()) {
                (Some(blob), Some(last)) if last.1 == blob => last.0 = commit,
                (Some(blob), _) => versions.push((commit, blob)),
                (None, _) => {}
            }
        }
        versions
    }
}
