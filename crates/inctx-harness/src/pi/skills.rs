//! Skills. They need valid YAML and a description, and the first of a name wins.

use std::path::{Path, PathBuf};

use inctx_context::skill::{Skill, first_of_each_name};
use inctx_files::frontmatter::{Frontmatter, Repair};
use inctx_files::{Absence, Cause, Walk, World, paths};

use super::Setup;
use crate::common::git::Ignores;
use crate::common::settings::texts;
use crate::common::upward;

/// Where a Markdown file of any name is a skill.
#[derive(Clone, Copy, PartialEq)]
enum Loose {
    AtTheTop,
    BelowTheTop,
}

/// The working folder's `.pi/skills`; `.agents/skills` up to the git root; then the user's two folders.
pub(super) fn discover(world: &World, setup: &Setup) -> Vec<Skill> {
    let users = world.home.join(".agents/skills");
    let listed_in = |folder: &Path| -> Vec<PathBuf> {
        let lists = setup
            .settings
            .each("/skills")
            .filter(|(_, layer)| paths::parent(layer.path()) == folder);
        let paths = lists
            .flat_map(|(list, _)| texts(list))
            .map(|path| world.expand(folder, path));
        paths
            .flat_map(|path| {
                if world.is_file(&path) {
                    vec![path]
                } else {
                    files_in(world, &path, Loose::AtTheTop)
                }
            })
            .collect()
    };

    let mut files = listed_in(&world.cwd.join(".pi"));
    files.extend(files_in(
        world,
        &world.cwd.join(".pi/skills"),
        Loose::AtTheTop,
    ));
    let shared = upward(world)
        .into_iter()
        .map(|folder| folder.join(".agents/skills"))
        .filter(|folder| *folder != users);
    files.extend(shared.flat_map(|folder| files_in(world, &folder, Loose::BelowTheTop)));
    files.retain(|path| setup.admits(world, path));

    files.extend(listed_in(&setup.folder));
    files.extend(files_in(
        world,
        &setup.folder.join("skills"),
        Loose::AtTheTop,
    ));
    files.extend(files_in(world, &users, Loose::BelowTheTop));
    first_of_each_name(
        world,
        files
            .iter()
            .filter_map(|path| Skill::strict(world, path, Repair::None, &["description"])),
    )
}

/// The search is recursive, obeys the ignore files that it meets, and stops at a folder with a `SKILL.md`.
fn files_in(world: &World, top: &Path, loose: Loose) -> Vec<PathBuf> {
    let mut ignores = Ignores::named(&[".gitignore", ".ignore", ".fdignore"]);
    let is_skill = |path: &PathBuf| {
        let is_named = paths::name(path) == "SKILL.md";
        let mut above = path
            .ancestors()
            .skip(if is_named { 2 } else { 1 })
            .take_while(|folder| folder.starts_with(top));
        let may_be_loose = paths::name(path).ends_with(".md")
            && (paths::parent(path) == top) == (loose == Loose::AtTheTop);
        let is_described = || {
            world.read(path).is_some_and(|file| {
                Frontmatter::or_empty(&file, Repair::None)
                    .text("description")
                    .is_some()
            })
        };
        (is_named || may_be_loose)
            && !above.any(|folder| world.is_file(&folder.join("SKILL.md")))
            && (is_named || is_described())
    };
    let mut files: Vec<_> = world
        .files_under(top, Walk::VISIBLE)
        .into_iter()
        .filter(is_skill)
        .collect();
    files.retain(|path| {
        let is_ignored = ignores.cover(world, top, path);
        if is_ignored {
            world.diagnostics.absent(Absence::new(
                path,
                Cause::Excluded,
                "Pi obeys ignore files inside a folder of skills, and one covers it.",
            ));
        }
        !is_ignored
    });
    files
}
