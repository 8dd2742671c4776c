//! A host's files, each looked at once. Whatever is wrong with one becomes a sentence, never a failure.

use std::cell::{OnceCell, RefCell};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Document;
use crate::{FileKind, Host, Memo, Metadata};

/// Twice the largest file that any modelled harness has a rule about. Only this much of a larger one is read.
pub const MAX_FILE_BYTES: u64 = 8 << 20;

/// Something that exists at a path.
pub(super) struct Node {
    pub real: PathBuf,
    pub is_link: bool,
    /// What it is once links are followed, or why they cannot be.
    pub target: Result<Metadata, String>,
}

impl Node {
    pub(super) fn kind(&self) -> Option<FileKind> {
        self.target.as_ref().ok().map(|metadata| metadata.kind)
    }
}

type Cache<T> = RefCell<FxHashMap<OsString, T>>;

pub(super) struct Disk {
    pub host: Arc<dyn Host>,
    pub memo: OnceCell<Memo>,
    nodes: Cache<Option<Rc<Node>>>,
    documents: Cache<Result<Arc<Document>, String>>,
    listings: Cache<Rc<Vec<OsString>>>,
}

fn cached<T: Clone>(cache: &Cache<T>, path: &Path, load: impl FnOnce() -> T) -> T {
    if let Some(known) = cache.borrow().get(path.as_os_str()) {
        return known.clone();
    }
    let loaded = load();
    cache.borrow_mut().insert(path.into(), loaded.clone());
    loaded
}

impl Disk {
    pub(super) fn new(host: Arc<dyn Host>) -> Self {
        Self {
            host,
            memo: OnceCell::new(),
            nodes: Cache::default(),
            documents: Cache::default(),
            listings: Cache::default(),
        }
    }

    pub(super) fn node(&self, path: &Path) -> Option<Rc<Node>> {
        // No system has longer paths, and each part of one costs a level of recursion below.
        if path.as_os_str().len() > 4096 {
            return None;
        }
        cached(&self.nodes, path, || self.look_at(path).map(Rc::new))
    }

    fn look_at(&self, path: &Path) -> Option<Node> {
        let real = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => self
                .node(parent)
                .filter(|node| node.kind() == Some(FileKind::Folder))?
                .real
                .join(name),
            _ => path.to_owned(),
        };
        if self.is_unlisted(path) {
            return None;
        }
        let metadata = self.host.metadata(path).ok()?;
        if metadata.kind != FileKind::Link {
            return Some(Node {
                real,
                is_link: false,
                target: Ok(metadata),
            });
        }
        Some(
            match self
                .host
                .resolve(path)
                .and_then(|real| Ok((self.host.metadata(&real)?, real)))
            {
                Ok((metadata, real)) => Node {
                    real,
                    is_link: true,
                    target: Ok(metadata),
                },
                Err(error) if error.kind() == io::ErrorKind::NotFound => Node {
                    real,
                    is_link: true,
                    target: Err("It is a link to nothing.".into()),
                },
                Err(error) => Node {
                    real,
                    is_link: true,
                    target: Err(format!("It is a link that cannot be followed: {error}.")),
                },
            },
        )
    }

    /// Whether the listing of a small folder already shows that nothing is at `path`, which saves asking the host.
    fn is_unlisted(&self, path: &Path) -> bool {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else {
            return false;
        };
        let listings = self.listings.borrow();
        let Some(names) = listings.get(folder.as_os_str()) else {
            return false;
        };
        // A folder that cannot be listed seems empty, and a file system may ignore case.
        (1..=64).contains(&names.len())
            && name.is_ascii()
            && !names.iter().any(|other| other.eq_ignore_ascii_case(name))
    }

    pub(super) fn document(&self, path: &Path, node: &Node) -> Result<Arc<Document>, String> {
        cached(&self.documents, path, || {
            let metadata = node.target.clone()?;
            if metadata.kind != FileKind::File {
                return Err(
                    "It is a pipe, socket or device, not a file, and was not opened.".into(),
                );
            }
            // Asking for no more than the stated size also keeps kernel files, which state none, from blocking.
            let bytes = self.host.read(path, metadata.size.min(MAX_FILE_BYTES));
            let bytes = bytes.map_err(|error| format!("It cannot be read: {error}."))?;
            Ok(Arc::new(Document::new(
                path.to_owned(),
                node.real.clone(),
                bytes,
                metadata.size,
            )))
        })
    }

    /// The names in a folder, sorted by their bytes.
    pub(super) fn list(&self, folder: &Path) -> Rc<Vec<OsString>> {
        cached(&self.listings, folder, || {
            let mut names: Vec<_> = self
                .host
                .list(folder)
                .unwrap_or_default()
                .into_iter()
                .map(|entry| entry.0)
                .collect();
            names.sort();
            Rc::new(names)
        })
    }
}
