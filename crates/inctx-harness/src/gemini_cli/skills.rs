//! Skills: one level deep, in the home folder and the working folder only. The later place wins a name.

use std::path::{Path, PathBuf};

use inctx_context::skill::Skill;
use inctx_files::frontmatter::Repair;
use inctx_files::{Absence, Cause, World, paths};

use super::setup::Setup;

pub(super) fn discover(world: &World, setup: &Setup) -> Vec<Skill> {
    if setup.settings.flag("/skills/enabled") == Some(false) {
        return Vec::new();
    }
    let extensions = setup.extensions(world);
    let personal = extensions
        .iter()
        .map(|manifest| paths::parent(manifest.path()).join("skills"));
    let personal = personal.chain([
        setup.folder.join("skills"),
        setup.home.join(".agents/skills"),
    ]);
    let mut files: Vec<_> = personal
        .flat_map(|folder| files_in(world, &folder))
        .collect();
    if world.cwd != setup.home {
        let project = [".gemini/skills", ".agents/skills"]
            .into_iter()
            .flat_map(|name| files_in(world, &world.cwd.join(name)));
        files.extend(project.filter(|path| setup.admits(world, path)));
    }

    let mut skills: Vec<Skill> = Vec::new();
    for mut skill in files
        .iter()
        .filter_map(|path| Skill::strict(world, path, Repair::Scalars, &["name", "description"]))
    {
        skill.name = skill
            .name
            .replace([':', '\\', '/', '<', '>', '*', '?', '"', '|'], "-");
        let disabled = setup
            .settings
            .merged("/skills/disabled")
            .find(|(name, _)| name.eq_ignore_ascii_case(&skill.name));
        if let Some((_, layer)) = disabled {
            let why = format!(
                "`skills.disabled` in {} names it.",
                world.show(layer.path())
            );
            world
                .diagnostics
                .absent(Absence::new(skill.path(), Cause::Excluded, why).by(layer.path()));
        } else if let Some(earlier) = skills.iter_mut().find(|earlier| earlier.name == skill.name) {
            earlier.lost_to(world, &skill);
            *earlier = skill;
        } else {
            skills.push(skill);
        }
    }
    skills
}

/// The folder's own `SKILL.md`, then its subfolders' by descending name.
fn files_in(world: &World, folder: &Path) -> Vec<PathBuf> {
    let inner = world
        .list(folder)
        .into_iter()
        .rev()
        .filter(|path| !paths::name(path).starts_with('.'));
    let files = [folder.to_owned()]
        .into_iter()
        .chain(inner)
        .map(|path| path.join("SKILL.md"));
    files.filter(|path| world.holds_file(path)).collect()
}
