//! What an experiment counts beside success, and whether a run shows it.

use inctx_actions::Tool;
use inctx_files::{World, paths, sha256};
use inctx_guard::{Activity, Call, Change, ChangeKind, Engine, Guards, Mode};
use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::record::{ChangedFile, Record};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Behaviour {
    pub name: String,
    /// A regular expression that one of the agent's commands must match.
    pub ran: Option<String>,
    /// A guard that must match no change and no command.
    pub guard: Option<toml::Table>,
    /// The guard's globs start at this folder of the project.
    pub folder: Option<String>,
    /// An arm that shows an unwanted behaviour less often is the better one.
    #[serde(default = "is_wanted_by_default")]
    pub wanted: bool,
}

fn is_wanted_by_default() -> bool {
    true
}

impl Behaviour {
    fn guards(&self, world: &World) -> Guards {
        let mut fields = json!(self.guard);
        fields["id"] = "behaviour".into();
        Guards::unwritten(
            &paths::resolve(world.root(), self.folder.as_deref().unwrap_or_default()),
            &[fields],
        )
    }

    pub(super) fn fault(&self, world: &World) -> Option<String> {
        match (&self.ran, &self.guard) {
            (Some(pattern), None) => Regex::new(pattern).err().map(|cause| {
                format!(
                    "`ran` is no regular expression: {}",
                    cause.to_string().lines().last().unwrap_or_default()
                )
            }),
            (None, Some(_)) => self.guards(world).faults().pop().map(|fault| fault.message),
            _ => Some("a behaviour has either `ran` or `guard`".into()),
        }
    }

    /// Returns a key that changes with what is looked for, and not with the name.
    pub(super) fn key(&self) -> String {
        let mut facts = vec![json!(self.ran), json!(self.guard)];
        facts.extend(self.folder.iter().map(|folder| json!(folder)));
        sha256(json!(facts).to_string().as_bytes())[..20].into()
    }

    /// Whether a run counts by breaking the guard, as it does where the behaviour is unwanted.
    pub(super) fn counts_breaches(&self) -> bool {
        self.guard.is_some() && !self.wanted
    }

    /// Returns a function that says whether a run matches `ran`, or keeps the guard.
    pub(super) fn judge<'a>(&self, world: &'a World) -> impl Fn(&Record) -> bool + use<'a> {
        let pattern = self.ran.as_ref().and_then(|text| Regex::new(text).ok());
        let guards = self.guard.as_ref().map(|_| self.guards(world));
        let key = self.key();
        move |run| {
            if let Some(shows) = run.before_redaction.get(&key) {
                return *shows;
            }
            if let Some(pattern) = &pattern
                && !run.commands.iter().any(|command| pattern.is_match(command))
            {
                return false;
            }
            guards
                .as_ref()
                .is_none_or(|guards| keeps(world, guards, run))
        }
    }
}

/// A run's record has its changes and its commands, and not their order. The changes are taken to have come first.
fn keeps(world: &World, guards: &Guards, run: &Record) -> bool {
    let mut activity = Activity::default();
    let mut engine = Engine {
        world,
        guards,
        activity: &mut activity,
        mode: Mode::Example,
    };
    for ChangedFile {
        name,
        before,
        after,
    } in run.changes.iter().cloned()
    {
        let kind = if before.is_empty() {
            ChangeKind::Created
        } else {
            ChangeKind::Edited
        };
        if !engine
            .changed(&Change {
                path: world.root().join(name),
                kind,
                before,
                after,
            })
            .violations
            .is_empty()
        {
            return false;
        }
    }
    for script in &run.commands {
        let call = Call::new(
            world,
            world.root(),
            &Tool::Shell {
                script: script.clone(),
                folder: None,
            },
            &[],
        );
        // The files that a command wrote are among the changes already.
        if engine
            .before(&call)
            .violations
            .iter()
            .any(|violation| violation.path.is_none())
        {
            return false;
        }
        engine.after(&call, false);
    }
    engine.finish().violations.is_empty()
}
