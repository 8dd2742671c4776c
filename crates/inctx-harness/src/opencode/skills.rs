//! Skills: at any depth, from its own folders, `.agents` and `.claude`, listed by name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use inctx_context::skill::Skill;
use inctx_files::globs::{Dialect, Globs};
use inctx_files::{Absence, Cause, Walk, World};
use serde_json::Value;

use super::Flavour;
use super::config::Config;
use crate::common::settings::texts;
use crate::common::{skill_files, upward};

pub(super) fn discover(world: &World, flavour: &Flavour, config: &Config) -> Vec<Skill> {
    let mut skills: BTreeMap<(String, String), Skill> = BTreeMap::new();
    for path in folders(world, flavour, config)
        .iter()
        .flat_map(|folder| skill_files(world, folder, Walk::ALL))
    {
        let in_hidden_folder = |rest: &Path| rest.to_string_lossy().starts_with('.');
        let is_users = path.strip_prefix(&world.home).is_ok_and(in_hidden_folder)
            || path.starts_with(&config.global)
            || flavour
                .extra_folder(world)
                .is_some_and(|folder| path.starts_with(folder));
        if flavour.confines_skills && !is_users && !world.inside(world.root(), &path) {
            let why = format!(
                "{} takes no skill of a project's from outside the project.",
                flavour.title
            );
            world
                .diagnostics
                .absent(Absence::new(&path, Cause::Outside, why).fix("Copy it into the project."));
            continue;
        }
        let Some(skill) = Skill::strict(world, &path, flavour.skill_repair, &["name"]) else {
            continue;
        };
        if let Some(settings) = denied_by(world, config, &skill.name) {
            let why = format!("`permission.skill` in {} denies it.", world.show(settings));
            world
                .diagnostics
                .absent(Absence::new(&path, Cause::Excluded, why).by(settings));
            continue;
        }
        if skill.fields.text("description").is_none() {
            let why = format!(
                "{} does not list a skill that has no `description`.",
                flavour.title
            );
            world.diagnostics.absent(
                Absence::new(&path, Cause::Invalid, why)
                    .fix("Add `description:` to its frontmatter."),
            );
        }
        let key = (skill.name.to_lowercase(), skill.name.clone());
        if let Some(earlier) = skills.get(&key) {
            earlier.lost_to(world, &skill);
            if earlier.document.text != skill.document.text {
                let title = flavour.title;
                let other = world.show(earlier.path());
                world.diagnostics.note(
                    &path,
                    format!(
                        "{other} has the same name. Which one {title} takes varies between runs."
                    ),
                );
            }
        }
        skills.insert(key, skill);
    }
    skills.into_values().collect()
}

fn folders(world: &World, flavour: &Flavour, config: &Config) -> Vec<PathBuf> {
    let names: &[&str] = match flavour.reads_claude(world, "SKILLS") {
        _ if flavour.disables(world, "EXTERNAL_SKILLS") => &[],
        true => &[".claude/skills", ".agents/skills"],
        false => &[".agents/skills"],
    };
    let holders = [world.home.as_path()].into_iter().chain(upward(world));
    let mut folders: Vec<_> = holders
        .flat_map(|folder| names.iter().map(|name| folder.join(name)))
        .collect();
    folders.extend(
        config
            .folders
            .iter()
            .flat_map(|folder| [folder.join("skill"), folder.join("skills")]),
    );
    let added = config
        .settings
        .last("/skills/paths")
        .into_iter()
        .flat_map(|(list, _)| texts(list));
    folders.extend(added.map(|path| world.expand(&world.cwd, path)));
    let mut distinct = rustc_hash::FxHashSet::default();
    folders.retain(|folder| distinct.insert(folder.clone()));
    folders
}

/// The last rule whose pattern matches decides.
fn denied_by<'a>(world: &World, config: &'a Config, name: &str) -> Option<&'a Path> {
    let mut decided = None;
    for (rules, layer) in config.settings.each("/permission/skill") {
        let matches = |pattern: &String| {
            pattern == name
                || Globs::of(
                    world,
                    layer.path(),
                    std::slice::from_ref(pattern),
                    Dialect::Path,
                )
                .matches(Path::new(name))
        };
        let action = match rules {
            Value::Object(rules) => rules
                .iter()
                .rfind(|(pattern, _)| matches(pattern))
                .map(|(_, action)| action),
            all => Some(all),
        };
        decided = action
            .map(|action| (action == "deny", layer.path()))
            .or(decided);
    }
    decided.filter(|(denied, _)| *denied).map(|(_, path)| path)
}
