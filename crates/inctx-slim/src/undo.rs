//! The record of each plan that was applied, from which its bytes are restored.

use std::io;
use std::path::{Path, PathBuf};

use inctx_edit::{Change, Draft, Node};
use serde::{Deserialize, Serialize};

use crate::Error;

const FILE_NAME: &str = "slim.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Text(String),
    Bytes(Vec<u8>),
    Link(PathBuf),
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// It starts at the root, so that the repository may move.
    path: PathBuf,
    before: Option<Content>,
    after: Option<Content>,
}

/// The runs in one checkout, the latest last.
pub struct Record {
    path: PathBuf,
    runs: Vec<Vec<Entry>>,
}

fn content(node: Option<&Node>) -> Option<Content> {
    match node? {
        Node::Link(target) => Some(Content::Link(target.clone())),
        Node::File { bytes, .. } => Some(node?.text().map_or_else(
            || Content::Bytes(bytes.to_vec()),
            |text| Content::Text(text.to_owned()),
        )),
        Node::Other => Some(Content::Bytes(Vec::new())),
    }
}

fn node(content: Content) -> Node {
    match content {
        Content::Text(text) => Node::file(text),
        Content::Bytes(bytes) => Node::file(bytes),
        Content::Link(target) => Node::Link(target),
    }
}

impl Record {
    /// `state` is the folder in which inctx keeps what it knows of this checkout.
    pub fn read(state: &Path) -> Result<Self, Error> {
        let path = state.join(FILE_NAME);
        let runs = match std::fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        match runs {
            Ok(runs) => Ok(Self { path, runs }),
            Err(source) => Err(Error::Record { path, source }),
        }
    }

    pub fn save(&self) -> Result<(), Error> {
        let write = || inctx_edit::write_file(&self.path, &serde_json::to_vec(&self.runs)?);
        write().map_err(|source| Error::Record {
            path: self.path.clone(),
            source,
        })
    }

    pub fn add(&mut self, root: &Path, changes: &[Change]) {
        let entry = |change: &Change| Entry {
            path: change
                .path
                .strip_prefix(root)
                .unwrap_or(&change.path)
                .to_owned(),
            before: content(change.before.as_ref()),
            after: content(change.after.as_ref()),
        };
        self.runs.push(changes.iter().map(entry).collect());
    }

    /// Takes the latest run back in the draft, and drops it from the record. Text that a person wrote since is never lost.
    pub fn take_back(&mut self, draft: &mut Draft) -> Result<(), Error> {
        let root = draft.world().root().to_owned();
        // A run that was killed, or that git has already taken back, changed nothing.
        while draft.changes().is_empty() {
            for entry in self
                .runs
                .pop()
                .ok_or(Error::NothingToUndo)?
                .into_iter()
                .rev()
            {
                let path = root.join(&entry.path);
                let now = content(draft.node(&path).as_ref());
                if now == entry.after {
                    draft.put(&path, entry.before.map(node));
                } else if now != entry.before {
                    return Err(Error::ChangedSince(path));
                }
            }
        }
        Ok(())
    }
}
