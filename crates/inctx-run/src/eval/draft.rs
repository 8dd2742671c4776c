//! Writes an experiment that asks whether a rule earns its place, with tasks drawn from past commits.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use inctx_context::Step;
use inctx_files::globs::{Dialect, Globs};
use inctx_files::layout::STANDARD;
use inctx_files::{World, paths};
use inctx_guard::commits::{Commit, for_recent};
use inctx_guard::{Change, ChangeKind, Guard, Guards};
use inctx_harness::launch::{Launcher, Play, Subscription};
use inctx_harness::{HARNESSES, Harness};
use toml::Value;

use super::experiment_file::about_subscription;
use crate::Error;

const MAX_COMMITS: usize = 1_000;
const MAX_TASKS: usize = 5;
/// A commit of more files is too much to ask for in its message.
const MAX_FILES: usize = 12;
/// Commits whose subject starts with one of these describe no work that an agent could do again.
const CHORES: [&str; 10] = [
    "revert",
    "merge",
    "bump",
    "release",
    "wip",
    "fixup!",
    "squash!",
    "chore",
    "build(deps",
    "version",
];

/// The rule or the section under test.
pub struct Subject<'a> {
    /// These are whole lines of an instruction file.
    pub text: String,
    /// It is for this folder, where its globs start.
    pub base: &'a Path,
    pub globs: &'a [String],
    /// The name of the skill that has it.
    pub skill: Option<&'a str>,
    pub guards: Vec<&'a Guard>,
    /// A change to one of these is no task.
    pub instruction_files: Vec<PathBuf>,
}

pub struct Draft {
    pub text: String,
    pub tasks: usize,
    pub behaviours: usize,
}

/// Whether a file is where a harness looks for instructions. It may be gone by now.
fn is_for_agents(path: &Path) -> bool {
    let mut places = STANDARD
        .paths()
        .chain(HARNESSES.iter().flat_map(|harness| harness.own.paths()));
    places.any(|place| path.ancestors().any(|part| part.ends_with(place)))
}

/// Returns the commit with only those of its changes that are in the rule's scope.
fn as_task(subject: &Subject, globs: Option<&Globs>, mut commit: Commit) -> Option<Commit> {
    let title = commit.message.trim_start().to_lowercase();
    if title.is_empty()
        || commit.changes.len() > MAX_FILES
        || CHORES.iter().any(|chore| title.starts_with(chore))
    {
        return None;
    }
    commit.changes.retain(|change| {
        change.path.starts_with(subject.base)
            && globs.is_none_or(|globs| globs.cover(subject.base, &change.path))
            && !subject.instruction_files.contains(&change.path)
            && !is_for_agents(
                change
                    .path
                    .strip_prefix(subject.base)
                    .unwrap_or(&change.path),
            )
    });
    (!commit.changes.is_empty()).then_some(commit)
}

/// Returns the newest commits in scope. Those on which a guard can be due are taken if there are any.
fn commits(world: &World, subject: &Subject) -> Vec<Commit> {
    let globs = if subject.globs.is_empty() {
        None
    } else {
        Globs::new(subject.globs, Dialect::Evident).ok()
    };
    let is_guarded = |change: &Change| {
        subject.guards.is_empty()
            || subject
                .guards
                .iter()
                .any(|guard| guard.concerns(&change.path))
    };
    let mut guarded = Vec::new();
    let mut others = Vec::new();
    for_recent(world, &Guards::default(), MAX_COMMITS, |commit| {
        match as_task(subject, globs.as_ref(), commit) {
            Some(commit) if commit.changes.iter().any(is_guarded) => guarded.push(commit),
            Some(commit) if others.len() < MAX_TASKS => others.push(commit),
            _ => {}
        }
        if guarded.len() < MAX_TASKS {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    if guarded.is_empty() { others } else { guarded }
}

fn prompt(subject: &Subject, message: &str) -> String {
    // A trailer such as `Signed-off-by: A` asks for nothing, and may give the rule away.
    let is_trailer = |line: &str| {
        line.split_once(": ")
            .is_some_and(|(key, _)| key.contains('-') && !key.contains([' ', '(']))
    };
    let lines = message
        .trim()
        .lines()
        .enumerate()
        .filter(|(at, line)| *at == 0 || !is_trailer(line));
    let lines: Vec<_> = lines.map(|(_, line)| line).collect();
    let mut prompt = format!("Make this change:\n\n{}\n", lines.join("\n").trim_end());
    if subject
        .guards
        .iter()
        .any(|guard| guard.written["command"].to_string().contains("git commit"))
    {
        prompt += "\nCommit it when you are done.\n";
    }
    prompt
}

/// Returns a command that passes if the agent changed one of the commit's files, or added one where the commit did.
fn check(world: &World, commit: &Commit) -> String {
    let mut places = Vec::new();
    for change in &commit.changes {
        let folder = paths::parent(&change.path);
        let place = if change.kind == ChangeKind::Created && folder != world.root() {
            folder
        } else {
            &change.path
        };
        let quoted = format!(
            "'{}'",
            paths::route(world.root(), place).replace('\'', r"'\''")
        );
        if !places.contains(&quoted) {
            places.push(quoted);
        }
    }
    format!(
        "git add --all && ! git --literal-pathspecs diff --cached --quiet $(git rev-list --max-parents=0 HEAD) -- {}",
        places.join(" ")
    )
}

/// Returns the steps that make a rule for some files, or a skill, arrive.
fn offline_steps(
    world: &World,
    subject: &Subject,
    launcher: &Launcher,
    commit: &Commit,
) -> Vec<String> {
    let mut steps = Vec::from_iter(subject.skill.map(|name| format!("skill {name}")));
    let existing = commit
        .changes
        .iter()
        .find(|change| change.kind != ChangeKind::Created);
    if let Some(change) = existing.or(commit.changes.first()) {
        let verb = if existing.is_some() { "read" } else { "write" };
        steps.push(format!(
            "{verb} {}",
            paths::route(world.root(), &change.path)
        ));
    }
    steps.retain(|text| {
        Step::parse(text, world.root())
            .is_ok_and(|step| matches!((launcher.play)(&step), Some(Play::Call(..))))
    });
    steps
}

fn behaviour(world: &World, guard: &Guard) -> Option<Value> {
    let mut fields = guard.written.as_object()?.clone();
    fields.retain(|key, value| {
        !value.is_null() && !["id", "rule", "message", "examples", "action"].contains(&key.as_str())
    });
    // The guard may have taken these from its file.
    if !guard.scope().is_empty() {
        fields.insert("paths".into(), guard.scope().into());
    }
    let mut table = toml::Table::new();
    table.insert("name".into(), format!("kept {}", guard.id).into());
    table.insert("guard".into(), Value::try_from(fields).ok()?);
    if guard.base != world.root() {
        table.insert(
            "folder".into(),
            paths::route(world.root(), &guard.base).into(),
        );
    }
    Some(table.into())
}

/// Returns the lines that name the agent and what it signs in with.
fn agent(world: &World, harness: &Harness, launcher: &Launcher) -> String {
    let headless = launcher.headless;
    let is_set = |name| {
        world
            .environment
            .variable(name)
            .is_some_and(|value| !value.is_empty())
    };
    let variable = match headless.subscription {
        Subscription::Token { variable, .. } if is_set(variable) => variable,
        _ => headless.key,
    };
    let model = match headless.usual_model {
        Some(name) => format!("model = {}", Value::from(name)),
        None => "# A run that is not --offline needs this.\n# model = \"NAME\"".into(),
    };
    let about = about_subscription(headless.subscription);
    format!(
        "# {about}.\nenv = [\"{variable}\"]\n\n[[agents]]\nharness = \"{}\"\n{model}\n",
        harness.name
    )
}

/// Returns the experiment for a file in `folder`. It has no tasks if no commit is in the subject's scope.
pub fn draft(
    world: &World,
    subject: &Subject,
    harness: &'static Harness,
    folder: &Path,
) -> Result<Draft, Error> {
    let launcher = harness.launcher.ok_or(Error::NoLauncher(harness.title))?;
    let project = paths::route(folder, world.root());
    let mut text = format!(
        "# Both arms have today's instruction files, and `without` lacks the text under [rules].\n\
         project = {}\narms = [\"without\", \"with\"]\nrepeats = 4\n\n\
         # It stops once this many tokens, in and out, are spent.\nmax_tokens = 20_000_000\n\n\
         {}\n[rules]\ntext = {}\n\n\
         # Each task is a past commit's message, and starts from that commit's parent. Its check only asks whether the\n\
         # agent changed what the commit did. Add your tests to it, and a `setup` that installs what they need.\n",
        Value::from(if project.is_empty() { "." } else { &project }),
        agent(world, harness, launcher),
        Value::from(subject.text.replace("\r\n", "\n")),
    );
    let behaviours: Vec<_> = subject
        .guards
        .iter()
        .filter_map(|guard| behaviour(world, guard))
        .collect();
    let commits = commits(world, subject);
    for commit in &commits {
        text += &format!(
            "\n[[tasks]]\nname = \"{:.10}\"\nfrom = \"{}\"\nprompt = {}\ncheck = {}\noffline_steps = {}\n",
            commit.id,
            commit.parent,
            Value::from(prompt(subject, &commit.message)),
            Value::from(check(world, commit)),
            Value::from(offline_steps(world, subject, launcher, commit)),
        );
        if !behaviours.is_empty() {
            let lines: String = behaviours.iter().map(|one| format!("  {one},\n")).collect();
            text += &format!("behaviours = [\n{lines}]\n");
        }
    }
    Ok(Draft {
        text,
        tasks: commits.len(),
        behaviours: behaviours.len(),
    })
}
