//! The places where the same text can be put, and making a copy of the project so.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use inctx_check::{Confined, index, sync};
use inctx_files::{Document, OsHost, World, paths};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::experiment::{Agent, Experiment};
use crate::Error;
use crate::driver::write;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Rules {
    #[serde(skip_serializing)]
    pub file: Option<PathBuf>,
    text: String,
    /// Of the skill, the path rule and the indexed page.
    pub name: String,
    description: String,
    paths: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Place {
    None,
    AgentsMd,
    SystemPrompt,
    PathRule,
    Skill,
    SkillReminder,
    Index,
}

#[derive(Serialize)]
enum Kind {
    Placed(Place),
    Commit(String),
    /// A file of the project, which gets the arm's text.
    Rewritten(String),
}

#[derive(Serialize)]
pub struct Arm {
    pub name: String,
    kind: Kind,
    /// What should reach the model.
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
        self.name = Some(self.name)
            .filter(|name| !name.is_empty())
            .unwrap_or("conventions".into());
        let is_name = self
            .name
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
        is_name
            .then_some(self)
            .ok_or("`name` may have lower-case letters, digits and `-`".into())
    }
}

/// With the user's own settings of git left out, and fixed dates, so that every copy is the same.
pub(super) fn git(
    folder: &Path,
    index: Option<&Path>,
    arguments: &[&str],
) -> Result<String, String> {
    let mut command = Command::new("git");
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .envs(index.map(|file| ("GIT_INDEX_FILE", file)));
    command
        .envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2000-01-01T00:00:00Z")))
        .current_dir(folder);
    let output = command
        .args(["-c", "user.name=inctx", "-c", "user.email=inctx@localhost"])
        .args(arguments)
        .output()
        .map_err(|cause| format!("cannot run git: {cause}"))?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().into())
    }
}

/// The whole file, and then the file without each section. A section ends at the next heading.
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
    let (headings, mut arms) = (
        &file.outline().headings,
        vec![arm(name.into(), file.text.clone())],
    );
    for (heading, end) in headings.iter().zip(
        headings
            .iter()
            .skip(1)
            .map(|next| next.offset)
            .chain([file.text.len()]),
    ) {
        let twins = arms
            .iter()
            .filter(|arm| {
                arm.name
                    .starts_with(&format!("without \"{}\"", heading.title))
            })
            .count();
        let label = format!(
            "without \"{}\"{}",
            heading.title,
            if twins > 0 {
                format!(" {}", twins + 1)
            } else {
                String::new()
            }
        );
        let has_body = file.text[heading.offset..end].trim().contains('\n');
        arms.extend(has_body.then(|| {
            arm(
                label,
                [&file.text[..heading.offset], &file.text[end..]].concat(),
            )
        }));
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
    let field = |key: &str| {
        entry
            .get(key)
            .and_then(toml::Value::as_str)
            .filter(|_| entry.as_table().is_some_and(|table| table.len() == 1))
    };
    let project = || project.ok_or("this arm needs `project`");
    if let Some(name) = field("each_section_of") {
        return ablations(world, project()?, name);
    }
    if let Some(name) = field("ref") {
        let commit = git(
            project()?,
            None,
            &[
                "rev-parse",
                "--verify",
                "--end-of-options",
                &format!("{name}^{{commit}}"),
            ],
        )
        .map_err(|why| format!("`{name}` is no git ref of the project: {why}"))?;
        let text = git(
            project()?,
            None,
            &["show", &format!("{}:./AGENTS.md", commit.trim())],
        )
        .ok();
        return Ok(vec![Arm {
            name: name.into(),
            kind: Kind::Commit(commit.trim().into()),
            text,
        }]);
    }
    let all = "none, agents-md, system-prompt, path-rule, skill, skill-reminder, index, { ref = \"NAME\" } or { each_section_of = \"FILE\" }";
    let (name, place) = entry
        .as_str()
        .zip(Place::deserialize(entry.clone()).ok())
        .ok_or(format!("an arm is one of {all}"))?;
    let lack = match place {
        Place::None => None,
        _ if rules.text.is_empty() => Some("`file` or `text`"),
        Place::PathRule if rules.paths.is_empty() => Some("`paths`"),
        Place::Skill | Place::SkillReminder if rules.description.is_empty() => {
            Some("`description`")
        }
        _ => None,
    };
    let arm = Arm {
        name: name.into(),
        kind: Kind::Placed(place),
        text: (place != Place::None).then(|| rules.text.clone()),
    };
    lack.map_or(Ok(vec![arm]), |lack| {
        Err(format!("the arm `{name}` needs {lack} under [rules]"))
    })
}

/// All but what git ignores. A link that leads out is left out, since a write through it would reach the user's files.
fn copy(from: &Path, to: &Path, hidden: &[PathBuf]) -> Result<(), Error> {
    let hidden = hidden.to_vec();
    let is_kept = move |entry: &ignore::DirEntry| {
        entry.file_name() != ".git" && !hidden.iter().any(|path| path == entry.path())
    };
    for entry in ignore::WalkBuilder::new(from)
        .hidden(false)
        .ignore(false)
        .require_git(false)
        .git_global(false)
        .filter_entry(is_kept)
        .build()
    {
        let entry = entry.map_err(|cause| Error::file(from, cause))?;
        let (path, place) = (
            entry.path(),
            to.join(entry.path().strip_prefix(from).unwrap_or(Path::new(""))),
        );
        match path.read_link() {
            Ok(target)
                if target.is_absolute()
                    || !paths::resolve(paths::parent(path), &target).starts_with(from) =>
            {
                Ok(())
            }
            #[cfg(unix)]
            Ok(target) => std::os::unix::fs::symlink(target, &place),
            _ if path.is_dir() => fs::create_dir_all(&place),
            _ if path.is_file() => fs::copy(path, &place).map(drop),
            _ => Ok(()),
        }
        .map_err(|cause| Error::file(path, cause))?;
    }
    Ok(())
}

impl Arm {
    pub(super) fn suits(&self, agent: &Agent) -> bool {
        match self.kind {
            Kind::Placed(Place::SystemPrompt) => agent.launcher.errand.takes_system,
            Kind::Placed(Place::PathRule) => agent.harness.can_have_path_rules(),
            _ => !self.is_skill() || agent.harness.can_have_project_skills(),
        }
    }

    pub fn is_skill(&self) -> bool {
        matches!(self.kind, Kind::Placed(Place::Skill | Place::SkillReminder))
    }

    pub(super) fn system_prompt(&self) -> Option<&str> {
        self.text
            .as_deref()
            .filter(|_| matches!(self.kind, Kind::Placed(Place::SystemPrompt)))
    }

    /// Fills `repo`, which is in a folder of the run's own, with the project.
    pub(super) fn copy_project(&self, experiment: &Experiment, repo: &Path) -> Result<(), Error> {
        let Some(project) = &experiment.project else {
            return Ok(());
        };
        let Kind::Commit(commit) = &self.kind else {
            return copy(project, repo, &experiment.hidden);
        };
        let old = tempfile::tempdir().map_err(|cause| Error::file(repo, cause))?;
        let (index, files) = (old.path().join("index"), old.path().join("files"));
        let run = |arguments: &[&str]| {
            git(project, Some(&index), arguments).map_err(|cause| Error::file(project, cause))
        };
        let top = files.join(run(&["rev-parse", "--show-prefix"])?.trim_end_matches('\n'));
        run(&["read-tree", commit])?;
        run(&[
            "checkout-index",
            "--all",
            &format!("--prefix={}/", files.display()),
        ])?;
        copy(
            &top,
            repo,
            &experiment
                .hidden
                .iter()
                .filter_map(|path| Some(top.join(path.strip_prefix(project).ok()?)))
                .collect::<Vec<_>>(),
        )
    }

    /// Puts the text in its place, with the bridges that `inctx sync` would write for this harness.
    pub(super) fn place(&self, rules: &Rules, agent: &Agent, host: &OsHost) -> Result<(), Error> {
        let (
            world,
            Rules {
                text,
                name,
                description,
                paths,
                ..
            },
        ) = (World::new(Arc::new(host.clone())), rules);
        let (root, file) = (&world.cwd, world.cwd.join("AGENTS.md"));
        let old = world
            .read(&file)
            .map(|file| file.text.trim_end().to_owned() + "\n\n")
            .unwrap_or_default();
        let skill = || {
            write(
                &root.join(format!(".agents/skills/{name}/SKILL.md")),
                format!(
                    "---\nname: {name}\ndescription: {}\n---\n{text}\n",
                    json!(description)
                ),
            )
        };
        match &self.kind {
            Kind::Commit(_) => return Ok(()),
            Kind::Rewritten(name) => {
                return write(&root.join(name), self.text.as_deref().unwrap_or_default());
            }
            Kind::Placed(Place::None | Place::SystemPrompt) => {}
            Kind::Placed(Place::AgentsMd) => write(&file, old + text)?,
            Kind::Placed(Place::PathRule) => write(
                &root.join(format!(".agents/rules/{name}.md")),
                format!("---\npaths: {}\n---\n{text}\n", json!(paths)),
            )?,
            Kind::Placed(Place::Skill) => skill()?,
            Kind::Placed(Place::SkillReminder) => skill().and_then(|()| {
                write(
                    &file,
                    format!("{old}Use the skill `{name}` before you start.\n"),
                )
            })?,
            Kind::Placed(Place::Index) => {
                let (folder, size) = (root.join(".agents/docs"), old.len() as u64);
                write(&folder.join(format!("{name}.md")), format!("{text}\n"))?;
                let indexed = index::updated(
                    &world.fresh(),
                    &Document::new(file.clone(), file.clone(), old.into(), size),
                    &folder,
                    None,
                );
                write(&file, indexed.map_err(|cause| Error::file(&file, cause))?.0)?;
            }
        }
        let request = sync::Request {
            harnesses: vec![agent.harness.into()],
            ..sync::Request::default()
        };
        let report = sync::plan(
            inctx_edit::Draft::new(Arc::new(Confined::new(host.clone()))),
            &request,
        )
        .map_err(|cause| Error::file(root, cause))?;
        let state = tempfile::tempdir().map_err(|cause| Error::file(root, cause))?;
        let state = state
            .path()
            .canonicalize()
            .map_err(|cause| Error::file(root, cause))?;
        let scope = inctx_edit::Scope {
            top: root.to_owned(),
            state,
            is_personal: false,
        };
        let transaction = inctx_edit::Transaction::begin(None, &scope)
            .map_err(|cause| Error::file(root, cause))?;
        transaction
            .commit(&report.changes)
            .map_err(|cause| Error::file(root, cause))
    }
}
