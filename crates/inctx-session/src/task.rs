//! The files and skills that a subagent's task names.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::supply::reference;
use inctx_files::World;

fn words(task: &str) -> impl Iterator<Item = &str> {
    let all = task
        .split(|mark: char| mark.is_whitespace() || "`'\"(),;:<>，。：；、（）“”".contains(mark));
    all.map(|word| {
        word.trim_end_matches(['.', '?', '!', '*'])
            .trim_start_matches(['*', '@'])
    })
    .filter(|word| !word.is_empty())
}

pub(super) fn files(world: &World, task: &str) -> Vec<PathBuf> {
    let exists = |word: &&str| !word.is_empty() && world.exists(&world.cwd.join(word));
    let quoted = ['`', '"', '\'']
        .into_iter()
        .flat_map(|mark| task.split(mark).skip(1).step_by(2))
        .filter(exists);
    // Chinese and Japanese put no space around a path.
    let bare =
        words(task).flat_map(|word| [word, word.trim_matches(|mark: char| !mark.is_ascii())]);
    let names = bare
        .filter(|word| word.contains('/') || exists(word))
        .chain(quoted);
    let mut seen = BTreeSet::new();
    names
        .map(|name| world.expand(&world.cwd, name))
        .filter(|path| path.starts_with(world.root()) && seen.insert(path.clone()))
        .collect()
}

/// A folder stands for one of each kind of the files that lie directly in it.
pub(super) fn samples(world: &World, path: PathBuf) -> Vec<PathBuf> {
    let mut kinds = BTreeSet::new();
    let mut files = world.list(&path);
    files.retain(|file| {
        world.is_file(file) && kinds.insert(file.extension().map(ToOwned::to_owned))
    });
    if files.is_empty() { vec![path] } else { files }
}

/// A skill's name is often a plain word, so it counts only if it is `in_use`, as `/name`, or next to "skill".
pub(super) fn skills(
    world: &World,
    task: &str,
    files: &[PathBuf],
    in_use: &[String],
) -> Vec<String> {
    let words: Vec<_> = words(task).collect();
    let is_named = |name: &String| {
        words.iter().any(|word| {
            word.strip_prefix('/') == Some(name) || (word == name && in_use.contains(name))
        }) || words
            .windows(2)
            .any(|pair| pair == [name, "skill"] || pair == ["skill", name])
    };
    let found = reference(world, files).0;
    found
        .skills()
        .iter()
        .filter(|skill| !skill.is_manual())
        .map(|skill| skill.name.clone())
        .filter(is_named)
        .collect()
}
