//! Skills, Claude Code's commands, and custom agents.

use std::path::{Path, PathBuf};

use inctx_context::Piece;
use inctx_context::skill::{Skill, first_of_each_name};
use inctx_files::frontmatter::{self, Repair};
use inctx_files::{Absence, Cause, Excerpt, Remedy, Unit, Walk, World, paths};

use super::home;
use crate::common::{skill_files, upward};

const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1_024;
const LISTING_CHARS: usize = 15_000;
/// The tags around each entry.
const ENTRY_CHARS: usize = 93;

/// `.github`, `.agents` and `.claude`, each from the working folder up; then the user's. The first place wins a name.
pub(super) fn discover(world: &World) -> Vec<Skill> {
    let levels = upward(world);
    let project = [".github/skills", ".agents/skills", ".claude/skills"];
    let mut folders: Vec<_> = project
        .iter()
        .flat_map(|name| levels.iter().map(move |level| level.join(name)))
        .collect();
    // Without git the search passes the home folder, whose `.claude` it still leaves out.
    let claudes = world.home.join(".claude/skills");
    folders.extend([
        home(world).join("skills"),
        world.home.join(".agents/skills"),
    ]);
    let found = folders
        .iter()
        .filter(|folder| **folder != claudes)
        .flat_map(|folder| outermost(skill_files(world, folder, Walk::VISIBLE)));
    let mut skills = first_of_each_name(world, found.filter_map(|path| load(world, &path)));

    // Neighbours of one origin are sorted by name: the working folder, those above it, or one of the user's two.
    let origin = |skill: &Skill| match folders
        .iter()
        .position(|folder| skill.path().starts_with(folder))
    {
        Some(at) if at < project.len() * levels.len() => (at % levels.len()).min(1),
        personal => personal.unwrap_or_default(),
    };
    for run in skills.chunk_by_mut(|one, other| origin(one) == origin(other)) {
        run.sort_by(|one, other| one.name.cmp(&other.name));
    }

    let commands = levels
        .iter()
        .flat_map(|level| world.files_under(&level.join(".claude/commands"), Walk::FLAT));
    let command = |path: PathBuf| {
        let name = paths::name(&path).strip_suffix(".md")?.to_owned();
        Some(Skill {
            name,
            ..Skill::lenient(world.read(&path)?, Repair::None)
        })
    };
    first_of_each_name(
        world,
        skills.into_iter().chain(commands.filter_map(command)),
    )
}

/// The search stops at a folder that has a `SKILL.md`.
fn outermost(files: Vec<PathBuf>) -> Vec<PathBuf> {
    let folders: rustc_hash::FxHashSet<_> = files.iter().map(|path| paths::parent(path)).collect();
    files
        .iter()
        .filter(|path| {
            !path
                .ancestors()
                .skip(2)
                .any(|above| folders.contains(above))
        })
        .cloned()
        .collect()
}

fn load(world: &World, path: &Path) -> Option<Skill> {
    let skill = Skill::strict(world, path, Repair::None, &[])?;
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || " ._:-".contains(letter);
    let name = &skill.name;
    let remedy = if name.len() > MAX_NAME_CHARS
        || !name.chars().all(is_plain)
        || !name.starts_with(char::is_alphanumeric)
    {
        Remedy::new(
            "Copilot CLI drops a skill whose name is not up to 64 plain ASCII characters.",
            "Change its `name`.",
        )
    } else if skill.description().count(Unit::Utf16) > MAX_DESCRIPTION_CHARS {
        Remedy::new(
            "Copilot CLI drops a skill whose description is over 1,024 characters.",
            "Shorten it.",
        )
    } else if skill
        .fields
        .get("argument-hint")
        .is_some_and(|hint| !hint.is_string() && !hint.is_null())
    {
        Remedy::new(
            "Copilot CLI drops a skill whose `argument-hint` is not text, as `[NAME]` is not.",
            "Put it in quotes.",
        )
    } else {
        return Some(skill);
    };
    world
        .diagnostics
        .absent(Absence::with_remedy(path, Cause::Invalid, remedy));
    None
}

/// Returns the description or, without one, the first three lines of the body that are no headings.
fn description(skill: &Skill) -> Excerpt {
    skill.fields.excerpt("description").unwrap_or_else(|| {
        let body = frontmatter::body(&skill.document);
        let text = body.text();
        let lines = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
        let range = body.ranges().pop().unwrap_or_default();
        Excerpt::rendered(
            &skill.document,
            &lines.take(3).collect::<Vec<_>>().join(" "),
            range,
        )
        .head(MAX_DESCRIPTION_CHARS, Unit::Utf16)
    })
}

/// Once the list is full, the remaining skills are listed by name only.
pub(super) fn listing(world: &World, skills: &[Skill]) -> Vec<Piece> {
    let mut used = 0;
    let entry = |skill: &Skill| {
        if skill.is_manual() {
            skill.left_to_the_user(world);
            return None;
        }
        let text = description(skill);
        let escapes: usize = text.text().chars().map(escaped_extra).sum();
        used += ENTRY_CHARS + skill.name.len() + text.count(Unit::Utf16) + escapes;
        let entry = skill.entry_with(text);
        let name_only = skill.entry_with(Excerpt::of(&skill.document, [])).excerpt;
        let why = "Copilot CLI's list of skills is full at about 15,000 characters, so it is listed by name only.";
        Some(if used > LISTING_CHARS {
            entry.cut_to(name_only, || {
                Remedy::new(why, "Shorten descriptions, or remove skills.")
            })
        } else {
            entry
        })
    };
    skills.iter().filter_map(entry).collect()
}

/// What escaping a character for XML adds to its length.
fn escaped_extra(character: char) -> usize {
    match character {
        '<' | '>' => 3,
        '&' => 4,
        '"' | '\'' => 5,
        _ => 0,
    }
}

/// Custom agents are described in the definition of the tool that starts them.
pub(super) fn agents(world: &World) -> Vec<Skill> {
    let levels = upward(world).into_iter();
    let project =
        levels.flat_map(|level| [level.join(".github/agents"), level.join(".claude/agents")]);
    let files = [home(world).join("agents")]
        .into_iter()
        .chain(project)
        .flat_map(|folder| world.files_under(&folder, Walk::FLAT));
    let agent = |path: PathBuf| {
        let stem = paths::name(&path)
            .strip_suffix(".md")?
            .trim_end_matches(".agent")
            .to_owned();
        let agent = Skill::strict(world, &path, Repair::None, &["description"])?;
        Some(Skill {
            name: agent.fields.text("name").map_or(stem, str::to_owned),
            ..agent
        })
    };

    first_of_each_name(world, files.filter_map(agent))
}
