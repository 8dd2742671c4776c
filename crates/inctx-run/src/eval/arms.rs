//! The places where the same text can be put, and how an experiment's file names them.

use std::path::{Path, PathBuf};

use inctx_files::{World, paths};
use serde::{Deserialize, Serialize};

use super::git::{commit_of, git};
use super::instructions;

/// The text under test, with what each place needs to hold it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Rules {
    #[serde(skip_serializing)]
    pub file: Option<PathBuf>,
    pub text: String,
    /// The name of the skill, the path rule and the indexed page.
    pub name: String,
    pub description: String,
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Place {
    None,
    AgentsMd,
    SystemPrompt,
    PathRule,
    Skill,
    SkillReminder,
    Index,
}

#[derive(Serialize)]
pub(super) enum Kind {
    Placed(Place),
    Commit(String),
    /// A file of the project, which gets the arm's text.
    Rewritten(String),
    /// The project's instruction files have the text already.
    With,
    /// This text is cut from the project's instruction files.
    Without(String),
}

#[derive(Serialize)]
pub struct Arm {
    pub name: String,
    pub(super) kind: Kind,
    /// The text that should reach the model.
    pub text: Option<String>,
}

impl Rules {
    pub(super) fn read(mut self, world: &World, folder: &Path) -> Result<Self, String> {
        if let Some(name) = &self.file {
            let file = world
                .read(&paths::resolve(folder, name))
                .filter(|file| file.is_utf8() && self.text.is_empty());
            self.text = file
                .ok_or(format!(
                    "{} must be a file in UTF-8, and stands in place of `text`",
                    name.display()
                ))?
                .text
                .clone();
        }
        self.text = self
            .text
            .trim_start_matches('\u{feff}')
            .trim()
            .replace("\r\n", "\n");
        if self.name.is_empty() {
            self.name = "conventions".into();
        }
        let is_name = self
            .name
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
        if !is_name {
            return Err("`name` may have lower-case letters, digits and `-`".into());
        }
        Ok(self)
    }
}

/// Returns an arm with the whole file, and then one without each section. A section ends at the next heading.
fn ablations(world: &World, project: &Path, name: &str) -> Result<Vec<Arm>, String> {
    let file = world
        .read(&project.join(name))
        .filter(|file| world.inside(project, &file.path) && Path::new(name).is_relative())
        .ok_or(format!("the project has no {name}"))?;
    let arm = |label: String, text: String| Arm {
        name: label,
        kind: Kind::Rewritten(name.into()),
        text: Some(text),
    };
    let headings = &file.outline().headings;
    let mut arms = vec![arm(name.into(), file.text.clone())];
    for (at, heading) in headings.iter().enumerate() {
        let end = headings
            .get(at + 1)
            .map_or(file.text.len(), |next| next.offset);
        let has_body = file.text[heading.offset..end].trim().contains('\n');
        if !has_body {
            continue;
        }
        let mut label = format!("without \"{}\"", heading.title);
        let namesakes = arms
            .iter()
            .filter(|arm| arm.name.starts_with(&label))
            .count();
        if namesakes > 0 {
            label += &format!(" {}", namesakes + 1);
        }
        arms.push(arm(
            label,
            [&file.text[..heading.offset], &file.text[end..]].concat(),
        ));
    }
    if arms.len() > 1 {
        Ok(arms)
    } else {
        Err(format!("{name} has no sections"))
    }
}

pub(super) fn parse(
    world: &World,
    entry: &toml::Value,
    rules: &Rules,
    project: Option<&Path>,
) -> Result<Vec<Arm>, String> {
    let field = |key: &str| match entry.as_table() {
        Some(table) if table.len() == 1 => table.get(key)?.as_str(),
        _ => None,
    };
    let project = || project.ok_or("this arm needs `project`");
    if let Some(name) = field("each_section_of") {
        return ablations(world, project()?, name);
    }
    if let Some(name) = field("ref") {
        let commit = commit_of(project()?, name)?;
        let text = git(
            project()?,
            None,
            &["show", &format!("{commit}:./AGENTS.md")],
        )
        .ok();
        return Ok(vec![Arm {
            name: name.into(),
            kind: Kind::Commit(commit),
            text,
        }]);
    }
    if let Some(name @ ("with" | "without")) = entry.as_str() {
        if !instructions::have(project()?, &rules.text) {
            return Err(format!(
                "the arm `{name}` needs a text under [rules] that one of the project's instruction files has, in whole lines"
            ));
        }
        let is_with = name == "with";
        return Ok(vec![Arm {
            name: name.into(),
            kind: if is_with {
                Kind::With
            } else {
                Kind::Without(rules.text.clone())
            },
            text: is_with.then(|| rules.text.clone()),
        }]);
    }
    let all = "none, agents-md, system-prompt, path-rule, skill, skill-reminder, index, with, without, { ref = \"NAME\" } or { each_section_of = \"FILE\" }";
    let (name, place) = entry
        .as_str()
        .zip(Place::deserialize(entry.clone()).ok())
        .ok_or(format!("an arm is one of {all}"))?;
    let missing = match place {
        Place::None => None,
        _ if rules.text.is_empty() => Some("`file` or `text`"),
        Place::PathRule if rules.paths.is_empty() => Some("`paths`"),
        Place::Skill | Place::SkillReminder if rules.description.is_empty() => {
            Some("`description`")
        }
        _ => None,
    };
    if let Some(missing) = missing {
        return Err(format!("the arm `{name}` needs {missing} under [rules]"));
    }
    Ok(vec![Arm {
        name: name.into(),
        kind: Kind::Placed(place),
        text: (place != Place::None).then(|| rules.text.clone()),
    }])
}

impl Arm {
    pub fn is_skill(&self) -> bool {
        matches!(self.kind, Kind::Placed(Place::Skill | Place::SkillReminder))
    }

    pub(super) fn system_prompt(&self) -> Option<&str> {
        match self.kind {
            Kind::Placed(Place::SystemPrompt) => self.text.as_deref(),
            _ => None,
        }
    }
}
