//! Path arithmetic that does not touch the disk.

use std::path::{Component, Path, PathBuf};

/// `path` from `base`, with `.` and `..` worked out by name as the harnesses do.
pub fn resolve(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in base.join(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            other => resolved.push(other),
        }
    }
    resolved
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

/// The folders from `top` down to `bottom`, both included. None if `bottom` is not under `top`.
pub fn down<'a>(top: &Path, bottom: &'a Path) -> Vec<&'a Path> {
    let depth = bottom
        .strip_prefix(top)
        .map_or(0, |rest| rest.components().count() + 1);
    let mut folders: Vec<_> = bottom.ancestors().take(depth).collect();
    folders.reverse();
    folders
}

/// Whether `path` is `folder` or lies in it. This is `starts_with`, but quick for the usual answer.
pub fn is_within(folder: &Path, path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    match bytes.strip_prefix(folder.as_os_str().as_encoded_bytes()) {
        Some([] | [b'/', ..]) => true,
        _ => path.starts_with(folder),
    }
}

/// `path` below `base`, with `/` between its parts on every system.
pub fn relative(base: &Path, path: &Path) -> Option<String> {
    Some(slashed(path.strip_prefix(base).ok()?))
}

pub fn slashed(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// The way from `folder` to `path`, with `..` where it must go up.
pub fn route(folder: &Path, path: &Path) -> String {
    let mut ways = folder
        .ancestors()
        .enumerate()
        .filter_map(|(up, top)| Some("../".repeat(up) + &relative(top, path)?));
    ways.next().unwrap_or_else(|| slashed(path))
}
