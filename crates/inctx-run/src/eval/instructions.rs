//! A project's own instruction files: carrying them to an older copy of it, and cutting a text out of them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_check::{Confined, world_of};
use inctx_edit::Draft;
use inctx_files::layout::FoundKind;
use inctx_files::{OsHost, Walk, World, paths};
use inctx_harness::inventory::Inventory;

use super::placement::copy;
use crate::Error;
use crate::driver::write;

/// Whether to count the files that `inctx sync` wrote. It writes them again from the others, unless they were edited.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bridges {
    Included,
    LeftOut,
}

fn world_in(project: &Path) -> World {
    world_of(&Draft::new(Arc::new(Confined::new(OsHost::new(
        project, project,
    )))))
}

/// Returns the instruction files with those that they import, the other files of skills, and the links that lead to them.
fn files(world: &World, bridges: Bridges) -> BTreeSet<PathBuf> {
    let mut pending = Vec::new();
    for found in Inventory::of_project(world).found {
        if found.kind == FoundKind::Skill {
            pending.extend(world.files_under(paths::parent(&found.path), Walk::ALL));
        }
        pending.push(found.path);
    }
    let mut all = BTreeSet::new();
    while let Some(path) = pending.pop() {
        if bridges == Bridges::LeftOut && world.is_bridge(&path) {
            continue;
        }
        all.extend(
            paths::down(&world.cwd, &path)
                .into_iter()
                .find(|part| world.is_link(part))
                .map(Path::to_owned),
        );
        let real = world.real(&path);
        if !real.starts_with(&world.cwd) || !all.insert(real.clone()) {
            continue;
        }
        // A rule may import `package.json`, which belongs to the code.
        if is_prose(&real)
            && let Some(file) = world.read(&real)
        {
            let imports = file
                .outline()
                .mentions
                .iter()
                .filter_map(|mention| mention.target(world, &real));
            pending.extend(imports.filter(|import| is_prose(import)));
        }
    }
    all
}

fn is_prose(path: &Path) -> bool {
    path.extension().is_none_or(|ending| {
        ["md", "mdc", "mdx", "txt"]
            .iter()
            .any(|known| ending == *known)
    })
}

/// Gives `repo`, which is an older copy of `project`, the instruction files of today in place of its own.
pub(super) fn carry(project: &Path, repo: &Path, hidden: &[PathBuf]) -> Result<(), Error> {
    for path in files(&world_in(repo), Bridges::LeftOut) {
        fs::remove_file(&path).map_err(|cause| Error::file(&path, cause))?;
    }
    let present = files(&world_in(project), Bridges::LeftOut);
    // What was a folder or a bridge then may be a link or a file now.
    for path in &present {
        let place = repo.join(path.strip_prefix(project).unwrap_or(path));
        for part in paths::down(repo, &place).into_iter().skip(1) {
            let removed = match part.symlink_metadata() {
                Ok(metadata) if !metadata.is_dir() => fs::remove_file(part),
                Ok(_) if part == place => fs::remove_dir_all(part),
                _ => Ok(()),
            };
            removed.map_err(|cause| Error::file(part, cause))?;
        }
    }
    let wanted: BTreeSet<_> = present
        .iter()
        .flat_map(|path| path.ancestors())
        .map(Path::to_owned)
        .collect();
    let hidden = hidden.to_vec();
    copy(project, repo, move |path| {
        wanted.contains(path) && !hidden.iter().any(|other| other == path)
    })
}

/// A copy of a rule may have another list's marker.
fn plain(line: &str) -> &str {
    line.trim_start_matches(['\u{feff}', '-', '*', '+', ' ', '\t'])
        .trim_end()
}

/// Returns the file's text without each run of lines that `text` has, or none if there is no such run.
fn without(file: &str, text: &str) -> Option<String> {
    let unwanted: Vec<_> = text.lines().map(plain).collect();
    let lines: Vec<_> = file.split_inclusive('\n').collect();
    let mut kept = String::new();
    let mut at = 0;
    while at < lines.len() && !unwanted.is_empty() {
        if lines[at..]
            .iter()
            .take(unwanted.len())
            .map(|line| plain(line))
            .eq(unwanted.iter().copied())
        {
            at += unwanted.len();
        } else {
            kept += lines[at];
            at += 1;
        }
    }
    (!unwanted.is_empty() && kept.len() < file.len()).then_some(kept)
}

/// Returns each instruction file that has the text, and what is left of it without.
fn cuts(project: &Path, text: &str, bridges: Bridges) -> Vec<(PathBuf, String)> {
    let world = world_in(project);
    let mut cuts = Vec::new();
    for path in files(&world, bridges) {
        if !world.is_link(&path)
            && let Some(rest) = world.read(&path).and_then(|file| without(&file.text, text))
        {
            cuts.push((path, rest));
        }
    }
    cuts
}

pub(super) fn have(project: &Path, text: &str) -> bool {
    !cuts(project, text, Bridges::Included).is_empty()
}

pub(super) fn cut(repo: &Path, text: &str, bridges: Bridges) -> Result<(), Error> {
    for (path, rest) in cuts(repo, text, bridges) {
        write(&path, rest)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::without;

    #[test]
    fn only_whole_lines_are_cut_and_the_rest_keeps_its_bytes() {
        let file = "# 规则\r\n* Use tabs.\r\n  Always.\r\n- Use tabs.\r\n";
        assert_eq!(
            without(file, "- Use tabs.\nAlways.").unwrap(),
            "# 规则\r\n- Use tabs.\r\n"
        );
        assert_eq!(without(file, "Use"), None);
        assert_eq!(without(file, ""), None);
    }
}
