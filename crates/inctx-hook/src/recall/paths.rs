//! Paths as cues. A cue is a file or a folder anywhere in the repository, or from its root if it starts with `/`.

/// A folder of such a name holds too much to be a note's subject.
const BROAD_FOLDERS: [&str; 18] = [
    "app",
    "apps",
    "backend",
    "client",
    "components",
    "crates",
    "docs",
    "frontend",
    "internal",
    "lib",
    "main",
    "packages",
    "pkg",
    "server",
    "source",
    "src",
    "test",
    "tests",
];
/// Many folders have a file that starts so, so the name alone means the one at the root.
const COMMON_FILES: [&str; 15] = [
    "AGENTS", "CLAUDE", "Cargo", "README", "SKILL", "__init__", "index", "lib", "main", "mod",
    "package", "page", "route", "types", "utils",
];
const MAX_EXTENSION_BYTES: usize = 6;

fn is_file_name(name: &str) -> bool {
    let Some((stem, extension)) = name.rsplit_once('.') else {
        return matches!(name, "Dockerfile" | "Makefile");
    };
    let is_extension = extension.starts_with(|mark: char| mark.is_ascii_lowercase())
        && (stem.is_empty() || extension.len() <= MAX_EXTENSION_BYTES);
    is_extension && name.len() > "e.g".len()
}

pub(super) fn cue(word: &str) -> Option<String> {
    if word.starts_with(['/', '~', '-', '$']) || word.contains("://") {
        return None;
    }
    // A line's number may follow, and a glob stands for the folder that it starts in.
    let mut path = word.split(':').next()?.trim_start_matches("./");
    if let Some(at) = path.find(['*', '{', '<']) {
        path = &path[..=path[..at].rfind('/')?];
    }
    let has_folder = path.contains('/');
    let path = path.trim_end_matches('/');
    let name = path.rsplit('/').next()?;
    if name.is_empty() || BROAD_FOLDERS.contains(&name) || !(has_folder || is_file_name(name)) {
        return None;
    }
    let stem = name.split('.').next()?;
    if !has_folder && COMMON_FILES.contains(&stem) {
        return Some(format!("/{path}"));
    }
    Some(path.to_owned())
}

/// `path` is from the root, with a slash at each end.
pub(super) fn matches(cue: &str, path: &str) -> bool {
    let is_whole_names = |(at, _): (usize, &str)| {
        let starts_a_name = if cue.starts_with('/') {
            at == 0
        } else {
            path[..at].ends_with('/')
        };
        starts_a_name && path[at + cue.len()..].starts_with('/')
    };
    path.contains(cue) && path.match_indices(cue).any(is_whole_names)
}
