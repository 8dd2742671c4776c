//! The steps that touch the disk. Each replaces one path at once, so a reader or a kill never sees half a file.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use inctx_files::{MAX_FILE_BYTES, paths};

use crate::Node;

/// A new file has this name until it is whole. The name is fixed so that the run after a kill can find it.
const UNFINISHED: &str = ".inctx-unfinished";

/// Replaces one of inctx's own files in one step. A user's file goes through a [`Transaction`](crate::Transaction).
pub fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(paths::parent(path))?;
    let mut file = AtomicWriteFile::open(path)?;
    file.write_all(bytes)?;
    file.commit()
}

/// Creates a folder, and those above it, that only the user can read.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Returns the link among the folders above `path`, if there is one.
pub(crate) fn link_above(path: &Path) -> Option<&Path> {
    path.ancestors().skip(1).find(|folder| folder.is_symlink())
}

/// Reads what is at `path` now. The folders of a changed path are real ones, so what lies behind a link is elsewhere.
pub(crate) fn read(path: &Path) -> Option<Node> {
    if link_above(path).is_some() {
        return None;
    }
    let metadata = path.symlink_metadata().ok()?;
    let node = if metadata.is_symlink() {
        path.read_link().map(Node::Link)
    } else if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES {
        fs::read(path).map(Node::file)
    } else {
        Ok(Node::Other)
    };
    Some(node.unwrap_or(Node::Other))
}

/// Who may do what with a file. Only Unix has these.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Access {
    mode: u32,
    user: u32,
    group: u32,
}

#[cfg(unix)]
impl Access {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let metadata = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Self {
            mode: metadata.mode() & 0o777,
            user: metadata.uid(),
            group: metadata.gid(),
        })
    }

    fn give_to(self, file: &File) -> io::Result<()> {
        // Only root may give a file away. Anyone else becomes the owner of what they write, as with an editor.
        std::os::unix::fs::fchown(file, Some(self.user), Some(self.group)).ok();
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(self.mode))
    }
}

#[cfg(not(unix))]
impl Access {
    pub(crate) fn of(_path: &Path) -> Option<Self> {
        None
    }

    fn give_to(self, _file: &File) -> io::Result<()> {
        Ok(())
    }
}

/// A new file or link that waits beside its place.
pub(crate) struct Prepared<'a> {
    path: &'a Path,
    /// There is none when the path is to be removed.
    unfinished: Option<PathBuf>,
}

/// Does the slow part of a replacement, so that the caller can look at `path` once more just before the swap.
pub(crate) fn prepare<'a>(
    path: &'a Path,
    node: Option<&Node>,
    access: Option<Access>,
) -> io::Result<Prepared<'a>> {
    let Some(node) = node else {
        return Ok(Prepared {
            path,
            unfinished: None,
        });
    };
    if let Some(link) = link_above(path) {
        return Err(io::Error::other(format!("{} is a link", link.display())));
    }
    fs::create_dir_all(paths::parent(path))?;
    let unfinished = path.with_file_name(UNFINISHED);
    remove_if_there(&unfinished)?;
    match node {
        Node::File { bytes, .. } => {
            let mut file = File::create_new(&unfinished)?;
            if let Some(access) = access {
                access.give_to(&file)?;
            }
            file.write_all(bytes)?;
            file.sync_data()?;
        }
        Node::Link(target) => link(target, &unfinished)?,
        Node::Other => return Err(io::Error::other("it is not a file that inctx can read")),
    }
    Ok(Prepared {
        path,
        unfinished: Some(unfinished),
    })
}

impl Prepared<'_> {
    pub(crate) fn swap(self) -> io::Result<()> {
        match self.unfinished {
            Some(unfinished) => fs::rename(unfinished, self.path),
            None => {
                remove_if_there(self.path)?;
                remove_empty_folders(paths::parent(self.path));
                Ok(())
            }
        }
    }
}

/// Removes what [`prepare`] left beside `path` if the swap never came.
pub(crate) fn clear_unfinished(path: &Path) -> io::Result<()> {
    if link_above(path).is_none() && paths::parent(path).is_dir() {
        remove_if_there(&path.with_file_name(UNFINISHED))?;
        remove_empty_folders(paths::parent(path));
    }
    Ok(())
}

pub(crate) fn remove_if_there(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        done => done,
    }
}

/// This goes up to the nearest hidden folder, such as `.claude`. A project's ordinary folders stay, empty or not.
fn remove_empty_folders(folder: &Path) {
    let Some(depth) = folder
        .ancestors()
        .take(8)
        .position(|above| paths::name(above).starts_with('.'))
    else {
        return;
    };
    for above in folder.ancestors().take(depth + 1) {
        if fs::remove_dir(above).is_err() {
            break;
        }
    }
}

#[cfg(unix)]
fn link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(not(unix))]
fn link(_target: &Path, _path: &Path) -> io::Result<()> {
    Err(io::Error::other(
        "inctx makes no links on this system; use --copy",
    ))
}
