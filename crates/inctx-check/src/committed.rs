//! A host that shows a repository as one commit has it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use inctx_files::{FileKind, Host, Metadata, paths};
use inctx_guard::git::{Error, Files, Git};

/// The system gives up on a path after this many links too.
const MAX_LINKS: usize = 40;

pub(crate) struct Committed {
    git: Mutex<Git>,
    root: PathBuf,
    nowhere: PathBuf,
    files: Files,
    folders: BTreeMap<PathBuf, BTreeMap<OsString, FileKind>>,
}

impl Committed {
    /// Shows the commit at which the present branch left `revision`.
    pub(crate) fn at_fork_point(root: &Path, revision: &str) -> Result<Self, Error> {
        let git = Git::open(root)?;
        let files = git.committed(git.fork_point(revision)?)?;
        let mut folders = BTreeMap::<_, BTreeMap<_, _>>::new();
        let mut add = |path: &Path, mut kind| {
            for entry in path.ancestors() {
                let Some(name) = entry.file_name() else { break };
                let entries = folders.entry(paths::parent(entry).to_owned()).or_default();
                if entries.insert(name.to_owned(), kind).is_some() {
                    break;
                }
                kind = FileKind::Folder;
            }
        };
        add(&root.join(".git"), FileKind::Folder);
        for (path, tracked) in &files {
            add(
                path,
                if tracked.is_link {
                    FileKind::Link
                } else {
                    FileKind::File
                },
            );
        }
        Ok(Self {
            git: Mutex::new(git),
            root: root.to_owned(),
            nowhere: root.join(".git/inctx-no-such-folder"),
            files,
            folders,
        })
    }

    /// No link is followed.
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        let Some(name) = path.file_name() else {
            return Ok(FileKind::Folder);
        };
        let entries = self.folders.get(paths::parent(path));
        Ok(*entries
            .and_then(|entries| entries.get(name))
            .ok_or(ErrorKind::NotFound)?)
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let tracked = self.files.get(path).ok_or(ErrorKind::NotFound)?;
        let git = self.git.lock().map_err(|_| ErrorKind::Other)?;
        Ok(git
            .bytes(tracked.blob)
            .map_err(io::Error::other)?
            .unwrap_or_default())
    }

    /// Resolves every link but a final one.
    fn in_real_folder(&self, path: &Path) -> io::Result<PathBuf> {
        match path.file_name() {
            Some(name) => Ok(self.resolve(paths::parent(path))?.join(name)),
            None => Ok(path.to_owned()),
        }
    }
}

impl Host for Committed {
    fn working_folder(&self) -> &Path {
        &self.root
    }

    fn home(&self) -> &Path {
        &self.nowhere
    }

    fn system_root(&self) -> &Path {
        &self.nowhere
    }

    fn variable(&self, _name: &str) -> Option<String> {
        None
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let path = self.in_real_folder(path)?;
        let size = self.bytes(&path).map_or(0, |bytes| bytes.len() as u64);
        Ok(Metadata::new(
            self.kind(&path)?,
            size,
            SystemTime::UNIX_EPOCH,
        ))
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let is_link =
                |part: &&Path| self.files.get(*part).is_some_and(|tracked| tracked.is_link);
            let Some(link) = path.ancestors().find(is_link) else {
                return self.kind(&path).map(|_| path);
            };
            let target = paths::resolve(
                paths::parent(link),
                &*String::from_utf8_lossy(&self.bytes(link)?),
            );
            path = paths::resolve(&target, path.strip_prefix(link).map_err(io::Error::other)?);
        }
        Err(io::Error::other("its links lead in a circle"))
    }

    fn link_target(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(
            String::from_utf8_lossy(&self.bytes(&self.in_real_folder(path)?)?)
                .into_owned()
                .into(),
        )
    }

    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = self.bytes(&self.resolve(path)?)?;
        bytes.truncate(usize::try_from(limit).unwrap_or(usize::MAX));
        Ok(bytes)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        Ok(self
            .folders
            .get(&self.resolve(folder)?)
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .collect())
    }
}
