use std::path::Path;

use inctx_files::frontmatter::{Frontmatter, Repair};
use inctx_files::globs::{self, Dialect, Globs};
use inctx_files::layout::{Activation, Found};
use inctx_files::{FileKind, World, paths};
use inctx_harness::inventory::is_ignored_by_all;

use super::Rule;
use crate::Finding;
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "dead-glob",
    summary: "A rule's globs can match nothing.",
    about: "Each of them starts with a folder that does not exist, as after a rename. A glob for a kind of file that the \
        repository does not have yet, or for ignored build output, is no finding.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let world = project.world;
    let is_used = |found: &&Found| project.documents.iter().any(|file| file.path == found.path);
    let finding = |found: &Found| {
        let Activation::Paths(patterns) = &found.activation else {
            return None;
        };
        let base = paths::parent(
            found
                .path
                .ancestors()
                .skip(1)
                .find(|folder| paths::name(folder).starts_with('.'))?,
        );
        // Some harnesses start a nested rule's globs at the root.
        if !is_dead(world, base, patterns)
            || !is_dead(world, world.root(), patterns)
            || !is_used(&found)
        {
            return None;
        }
        let file = world.read(&found.path)?;
        let fields = Frontmatter::or_empty(&file, Repair::Everything);
        let line = ["paths", "applyTo", "globs"]
            .iter()
            .find(|key| fields.get(key).is_some())
            .map(|key| file.line_at(fields.range_of(key).start));
        let message = format!(
            "It never applies: no folder is there for `{}`.",
            patterns.join("`, `")
        );
        Some(Finding::warning(
            &RULE,
            &file.real,
            line,
            message,
            "Correct the globs, or remove the rule.",
        ))
    };
    project.inventory.found.iter().filter_map(finding).collect()
}

fn is_dead(world: &World, base: &Path, patterns: &[String]) -> bool {
    let Ok(mut expanded) = globs::expand_braces(patterns) else {
        return false;
    };
    expanded.retain(|pattern| !pattern.starts_with('!'));
    let lacks_folder = |pattern: &String| {
        let is_missing = |folder: String| !world.exists(&base.join(folder));
        globs::fixed_start(pattern).is_some_and(is_missing)
            && !is_ignored_by_all(world, &paths::resolve(base, globs::sample(pattern)))
    };
    // Claude Code's reading is the widest: it ignores case, and finds `src/**` at any depth.
    let widest: Vec<_> = expanded
        .iter()
        .map(|pattern| pattern.strip_suffix("/**").unwrap_or(pattern).to_owned())
        .collect();
    let covers_a_file = || {
        Globs::new(&widest, Dialect::Gitignore)
            .is_ok_and(|globs| any_file(world, base, |file| globs.cover(base, file)))
    };
    !expanded.is_empty() && expanded.iter().all(lacks_folder) && !covers_a_file()
}

pub(super) fn any_file(world: &World, top: &Path, mut test: impl FnMut(&Path) -> bool) -> bool {
    let mut pending = vec![top.to_owned()];
    while let Some(folder) = pending.pop() {
        let mut entries = world.host().list(&folder).unwrap_or_default();
        entries.sort_by(|(one, _), (other, _)| one.cmp(other));
        for (name, kind) in entries {
            match kind {
                FileKind::Folder if name == ".git" || name == "node_modules" => {}
                FileKind::Folder => pending.push(folder.join(name)),
                _ if test(&folder.join(name)) => return true,
                _ => {}
            }
        }
    }
    false
}
