//! One path's change: shown as a diff, or written.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;
use inctx_core::internal::paths;
use similar::TextDiff;

use crate::Error;

/// What is at a path.
#[derive(Clone, Debug)]
pub enum Node {
    File {
        bytes: Arc<[u8]>,
        /// The file whose permissions it takes, so that a copied script still runs.
        like: Option<PathBuf>,
    },
    Link(PathBuf),
    /// A folder, a device, or a file that is unreadable or too large. It is never replaced.
    Other,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { bytes, .. }, Self::File { bytes: others, .. }) => bytes == others,
            (Self::Link(target), Self::Link(others)) => target == others,
            _ => false,
        }
    }
}

impl Node {
    pub fn file(bytes: impl Into<Vec<u8>>) -> Self {
        Self::File { bytes: bytes.into().into(), like: None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::File { bytes, .. } = self { str::from_utf8(bytes).ok() } else { None }
    }

    fn shown(&self) -> Cow<'_, str> {
        match self {
            Self::Link(target) => format!("(a link to {})\n", target.display()).into(),
            _ => self.text().unwrap_or("(not text)\n").into(),
        }
    }
}

#[derive(Debug)]
pub struct Change {
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl Change {
    /// A unified diff, with the file called `name`.
    pub fn diff(&self, name: &str) -> String {
        let [(old_name, old), (new_name, new)] = [&self.before, &self.after]
            .map(|node| node.as_ref().map_or(("/dev/null", "".into()), |node| (name, node.shown())));
        TextDiff::from_lines(&*old, &*new).unified_diff().header(old_name, new_name).to_string()
    }
}

/// Writes all the changes or, if one fails, takes back the earlier ones.
pub fn commit(changes: &[Change]) -> Result<(), Error> {
    for (done, change) in changes.iter().enumerate() {
        if let Err(source) = place(&change.path, change.after.as_ref()) {
            // Taking back stops at its own first failure, so that moved text is always in one place or the other.
            let mut touched = changes[..=done].iter().rev();
            touched.next().map(|failed| place(&failed.path, failed.before.as_ref()));
            touched.try_for_each(|earlier| place(&earlier.path, earlier.before.as_ref())).ok();
            return Err(Error::Write { path: change.path.clone(), source });
        }
    }
    Ok(())
}

/// Replaces the file at `path` in one step, with its permissions kept.
pub fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(paths::parent(path))?;
    let mut file = AtomicWriteFile::open(path)?;
    file.write_all(bytes)?;
    file.commit()
}

fn place(path: &Path, node: Option<&Node>) -> io::Result<()> {
    // A file that replaced a link would take on the link's permissions.
    if path.is_symlink() || (path.is_file() && !matches!(node, Some(Node::File { .. }))) {
        fs::remove_file(path)?;
    }
    match node {
        Some(Node::File { bytes, like }) => {
            write_file(path, bytes)?;
            like.iter().try_for_each(|like| fs::set_permissions(path, fs::metadata(like)?.permissions()))
        }
        Some(Node::Link(target)) => fs::create_dir_all(paths::parent(path)).and_then(|()| link(target, path)),
        Some(Node::Other) => Err(io::Error::other("it is not a file that inctx can read")),
        None => {
            remove_empty_folders(paths::parent(path));
            Ok(())
        }
    }
}

/// Up to the nearest hidden folder, such as `.claude`. A project's ordinary folders stay, empty or not.
fn remove_empty_folders(folder: &Path) {
    let depth = folder.ancestors().take(8).position(|above| paths::name(above).starts_with('.'));
    folder.ancestors().take(depth.map_or(0, |depth| depth + 1)).try_for_each(fs::remove_dir).ok();
}

#[cfg(unix)]
fn link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(not(unix))]
fn link(_target: &Path, _path: &Path) -> io::Result<()> {
    Err(io::Error::other("inctx makes no links on this system; use --copy"))
}
