//! How some files have changed from commit to commit.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use gix::ObjectId;
use inctx_files::MAX_FILE_BYTES;
use jiff::Timestamp;

/// What is older than this many commits has no known date.
const MAX_COMMITS: usize = 2_000;

/// A commit that changed some of the files.
pub struct Revision {
    /// There is none for the oldest commit that was looked at, if the history goes on before it.
    pub time: Option<Timestamp>,
    /// Each file that it changed is here with its new text, which is empty for one that it removed.
    pub changed: Vec<(PathBuf, String)>,
}

type Blobs = BTreeMap<PathBuf, ObjectId>;

struct Search<'a> {
    repository: &'a gix::Repository,
    files: &'a [PathBuf],
    /// Most folders are the same in most commits.
    known: HashMap<(PathBuf, ObjectId), Blobs>,
}

impl Search<'_> {
    fn blobs(&mut self, folder: &Path, tree: ObjectId) -> Blobs {
        let key = (folder.to_owned(), tree);
        if let Some(blobs) = self.known.get(&key) {
            return blobs.clone();
        }
        let mut blobs = Blobs::new();
        let Ok(tree) = self.repository.find_tree(tree) else {
            return blobs;
        };
        let mut names = Vec::new();
        for file in self.files {
            names.extend(
                file.strip_prefix(folder)
                    .ok()
                    .and_then(|rest| rest.iter().next()),
            );
        }
        names.sort();
        names.dedup();
        for entry in tree.iter().flatten() {
            let Some(name) = names
                .iter()
                .find(|name| entry.filename() == name.as_encoded_bytes())
            else {
                continue;
            };
            if entry.mode().is_tree() {
                blobs.extend(self.blobs(&folder.join(name), entry.object_id()));
            } else if entry.mode().is_blob() {
                blobs.insert(folder.join(name), entry.object_id());
            }
        }
        self.known.insert(key, blobs.clone());
        blobs
    }

    fn text(&self, blob: ObjectId) -> Option<String> {
        if self.repository.find_header(blob).ok()?.size() > MAX_FILE_BYTES {
            return None;
        }
        Some(String::from_utf8_lossy(&self.repository.find_blob(blob).ok()?.data).into_owned())
    }
}

/// Returns the commits on the first-parent line of `HEAD` that changed any of `files`, the oldest first.
pub fn revisions(root: &Path, files: &[PathBuf]) -> Vec<Revision> {
    let Ok(repository) = gix::open_opts(root, gix::open::Options::isolated()) else {
        return Vec::new();
    };
    let mut search = Search {
        repository: &repository,
        files,
        known: HashMap::new(),
    };
    let mut states = Vec::new();
    let mut next = repository.head_id().ok().map(gix::Id::detach);
    while let Some(commit) = next.and_then(|id| repository.find_commit(id).ok())
        && let (Ok(tree), Ok(time)) = (commit.tree_id(), commit.time())
        && states.len() < MAX_COMMITS
    {
        states.push((
            Timestamp::from_second(time.seconds).ok(),
            search.blobs(root, tree.detach()),
        ));
        next = commit.parent_ids().next().map(gix::Id::detach);
    }
    if next.is_some()
        && let Some((time, _)) = states.last_mut()
    {
        *time = None;
    }
    let mut revisions = Vec::new();
    let mut before = Blobs::new();
    for (time, blobs) in states.into_iter().rev() {
        let mut changed = Vec::new();
        for file in files {
            if blobs.get(file) != before.get(file) {
                let text = blobs.get(file).and_then(|blob| search.text(*blob));
                changed.push((file.clone(), text.unwrap_or_default()));
            }
        }
        if !changed.is_empty() {
            revisions.push(Revision { time, changed });
        }
        before = blobs;
    }
    revisions
}
