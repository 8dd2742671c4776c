//! The record of what a transaction is about to write. It outlives a kill, and the next run takes the writes back by it.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use inctx_files::{paths, sha256};
use serde::{Deserialize, Serialize};

use crate::disk::{self, Access};
use crate::{Error, Node};

const VERSION: u32 = 1;
const WAY_OUT: &str =
    "It records a run that was cut short. Look at your files with `git status`, and then remove it";

#[derive(Serialize, Deserialize)]
pub(crate) struct Intent {
    version: u32,
    /// These are in the order in which they are written.
    pub writes: Vec<Write>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Write {
    /// The path starts at the scope's top if it lies there, so that a repository can be moved.
    pub path: PathBuf,
    before: Option<Saved>,
    /// The digest of what is written. A removal has none.
    after: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Saved {
    File {
        base64: String,
        access: Option<Access>,
    },
    Link {
        to: PathBuf,
    },
}

fn digest(node: &Node) -> String {
    match node {
        Node::File { bytes, .. } => sha256(bytes),
        Node::Link(target) => format!("-> {}", target.display()),
        Node::Other => "other".into(),
    }
}

impl Write {
    pub(crate) fn new(
        top: &Path,
        path: &Path,
        before: Option<&Node>,
        after: Option<&Node>,
    ) -> Self {
        let before = match before {
            Some(Node::File { bytes, .. }) => Some(Saved::File {
                base64: BASE64.encode(bytes),
                access: Access::of(path),
            }),
            Some(Node::Link(target)) => Some(Saved::Link { to: target.clone() }),
            Some(Node::Other) | None => None,
        };
        Self {
            path: path.strip_prefix(top).unwrap_or(path).to_owned(),
            before,
            after: after.map(digest),
        }
    }

    fn is_made(&self, top: &Path) -> bool {
        disk::read(&top.join(&self.path)).as_ref().map(digest) == self.after
    }

    /// Puts back what was there. If someone has changed the path since, this leaves it and returns the earlier bytes.
    fn take_back(&self, top: &Path) -> io::Result<Option<Node>> {
        let path = top.join(&self.path);
        disk::clear_unfinished(&path)?;
        let (before, access) = match &self.before {
            Some(Saved::File { base64, access }) => (
                Some(Node::file(BASE64.decode(base64).map_err(io::Error::other)?)),
                *access,
            ),
            Some(Saved::Link { to }) => (Some(Node::Link(to.clone())), None),
            None => (None, None),
        };
        if disk::read(&path) == before {
            return Ok(None);
        }
        if !self.is_made(top) {
            return Ok(before);
        }
        disk::prepare(&path, before.as_ref(), access)?.swap()?;
        Ok(None)
    }
}

/// A file that a person changed after a write that had to be taken back.
pub(crate) struct Rescued {
    pub path: PathBuf,
    /// This file has the bytes from before the write.
    pub copy: PathBuf,
}

impl Intent {
    pub(crate) fn new(writes: Vec<Write>) -> Self {
        Self {
            version: VERSION,
            writes,
        }
    }

    pub(crate) fn read(file: &Path) -> Result<Option<Self>, Error> {
        let damaged = |cause: String| Error::Damaged {
            path: file.to_owned(),
            cause,
            way_out: WAY_OUT,
        };
        let bytes = match fs::read(file) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(damaged(error.to_string())),
        };
        let intent: Self =
            serde_json::from_slice(&bytes).map_err(|cause| damaged(cause.to_string()))?;
        if intent.version != VERSION {
            return Err(damaged("it is from a newer inctx".into()));
        }
        Ok(Some(intent))
    }

    /// The record holds the earlier bytes of files that may be private, so `file` belongs in a private folder.
    pub(crate) fn save(&self, file: &Path) -> io::Result<()> {
        let bytes = Node::file(serde_json::to_vec(self)?);
        disk::prepare(file, Some(&bytes), None)?.swap()
    }

    /// Whether the run got as far as its last write. Then only the removal of this record was left to do.
    pub(crate) fn is_carried_out(&self, top: &Path) -> bool {
        self.writes.last().is_none_or(|write| write.is_made(top))
    }

    /// Takes back the writes, the last first, so that moved text is in one place or the other at every moment.
    pub(crate) fn take_back(&self, top: &Path, rescue_folder: &Path) -> io::Result<Vec<Rescued>> {
        let mut rescued = Vec::new();
        for write in self.writes.iter().rev() {
            if let Some(Node::File { bytes, .. }) = write.take_back(top)? {
                let copy = rescue_folder.join(format!(
                    "{}-{}",
                    &sha256(&bytes)[..8],
                    paths::name(&write.path)
                ));
                disk::write_file(&copy, &bytes)?;
                rescued.push(Rescued {
                    path: top.join(&write.path),
                    copy,
                });
            }
        }
        Ok(rescued)
    }
}
