//! What the guards say of a call, for the hook and for a `Session`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use inctx_context::label::on_one_line;
use inctx_files::{Host, World, paths};
use inctx_guard::{Action, Change, Guards, Violation};
use inctx_harness::hook::Tool;
use inctx_session::{Call, Failure, Gate, Verdict};

use inctx_actions::{actions_of, names_in_repository};

const MAX_LISTED_VIOLATIONS: usize = 5;

/// A project's guards as a gate. One that only warns lets the call pass.
pub struct GuardGate(pub Arc<dyn Host>);

impl Gate for GuardGate {
    fn check(&self, call: &Call) -> Result<Verdict, Failure> {
        let world = World::new(self.0.clone());
        let verdict = |tool: &Tool| {
            let effects = actions_of(&world, &world.cwd, tool, &[]);
            let guards = guards_for(&world, &effects);
            let (action, report, _) = judge(&world, &guards, &effects);
            (action, report.trim_end().to_owned())
        };
        let tools: Vec<_> = match &call.command {
            Some(script) => vec![Tool::Shell {
                script: script.clone(),
                folder: None,
            }],
            None => call
                .writes
                .iter()
                .map(|path| Tool::writing(&path.to_string_lossy(), &call.arguments))
                .collect(),
        };
        Ok(match tools.iter().map(verdict).max() {
            Some((Some(Action::Deny), report)) => Verdict::Deny(report),
            Some((Some(Action::Ask), report)) => Verdict::Ask(report),
            _ => Verdict::Allow,
        })
    }
}

/// The guards of the user, and of each folder down to these.
pub(crate) fn guards_above<'a>(
    world: &'a World,
    folders: impl Iterator<Item = &'a Path>,
) -> Guards {
    let mut guards = Guards::default();
    guards.add_personal(world);
    folders
        .chain([&*world.cwd])
        .for_each(|folder| guards.add_above(world, folder));
    guards
}

fn violations<'a>(
    world: &World,
    guards: &'a Guards,
    effects: &[inctx_actions::Action],
) -> Vec<Violation<'a>> {
    let (mut found, mut written) = (
        guards.judge_script(&inctx_actions::commands(effects).collect::<Vec<_>>()),
        BTreeMap::new(),
    );
    for action in effects {
        let inctx_actions::Action::Remove(top) = action else {
            continue;
        };
        for path in world
            .files_under(top, inctx_files::Walk::ALL)
            .iter()
            .chain([top])
            .flat_map(|path| names_in_repository(world, path))
        {
            found.extend(guards.judge(&Change {
                path,
                before: String::new(),
                after: None,
            }));
        }
    }
    for write in inctx_actions::writes(effects) {
        for path in names_in_repository(world, &write.path)
            .into_iter()
            .filter(|path| guards.cover(path))
        {
            let before = write.text_before(world, written.remove(&path));
            let after = write.text_after(world, &before);
            let change = Change {
                path,
                before,
                after,
            };
            found.extend(guards.judge(&change));
            written.extend(change.after.map(|text| (change.path, text)));
        }
    }
    found
}

fn describe(violation: &Violation) -> String {
    let Violation {
        guard,
        path,
        line,
        quote,
    } = violation;
    let line = line
        .map(|line| format!(", line {line}"))
        .unwrap_or_default();
    let place = path.as_ref().map_or("The command".into(), |path| {
        format!("{}{line}", path.display())
    });
    let quote = quote
        .as_ref()
        .map(|quote| format!(" (`{quote}`)"))
        .unwrap_or_default();
    let message: String = guard.message.chars().take(600).collect();
    on_one_line(&format!(
        "{place}{quote} breaks the guard `{}` in {}: {message}",
        guard.id,
        guard.rule.display()
    )) + "\n"
}

pub(crate) fn guards_for(world: &World, effects: &[inctx_actions::Action]) -> Guards {
    let files: Vec<_> = inctx_actions::writes(&effects)
        .flat_map(|write| names_in_repository(world, &write.path))
        .collect();
    guards_above(
        world,
        files.iter().map(|file| paths::parent(file)).chain(
            inctx_actions::commands(effects).filter_map(|command| command.folder.as_deref()),
        ),
    )
}

/// The strictest action among the guards that a call breaks, and the first of those that have it, with a line on each.
pub(crate) fn judge<'a>(
    world: &World,
    guards: &'a Guards,
    effects: &[inctx_actions::Action],
) -> (Option<Action>, String, Vec<Violation<'a>>) {
    let mut found = violations(world, guards, effects);
    let action = found.iter().map(|violation| violation.guard.action).max();
    found.retain(|violation| Some(violation.guard.action) == action);
    let more = found
        .drain(found.len().min(MAX_LISTED_VIOLATIONS)..)
        .count();
    let ending = (more > 0).then(|| format!("There are {more} more like these.\n"));
    (
        action,
        found.iter().map(describe).chain(ending).collect(),
        found,
    )
}
