//! What an experiment counts beside success, and whether a run shows it.

use inctx_files::{World, sha256};
use inctx_guard::{Change, Guards};
use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::record::Record;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Behaviour {
    pub name: String,
    /// A regular expression that one of the agent's commands must match.
    pub ran: Option<String>,
    /// A guard that must match no change and no command.
    pub guard: Option<toml::Table>,
}

impl Behaviour {
    /// As if it were a rule at the root.
    fn guards(&self, world: &World) -> Guards {
        let (mut world, mut guards, mut fields) =
            (world.fresh(), Guards::default(), json!(self.guard));
        let path = world.root().join("AGENTS.md");
        fields["id"] = "behaviour".into();
        world.change(&path, Some(format!("---\nguards: [{fields}]\n---\n")));
        guards.add_file(&world, &path);
        guards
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

    /// It changes with what is looked for, and not with the name.
    pub(super) fn key(&self) -> String {
        sha256(json!([self.ran, self.guard]).to_string().as_bytes())[..20].into()
    }

    pub(super) fn judge<'a>(&self, world: &'a World) -> impl Fn(&Record) -> bool + use<'a> {
        let pattern = self.ran.as_ref().and_then(|text| Regex::new(text).ok());
        let (guards, key) = (self.guard.as_ref().map(|_| self.guards(world)), self.key());
        move |run| {
            let change = |(name, before, after)| Change {
                path: world.root().join::<String>(name),
                before,
                after,
            };
            let is_kept = guards.iter().all(|guards| {
                run.changes
                    .iter()
                    .cloned()
                    .all(|one| guards.judge(&change(one)).is_empty())
                    && run.commands.iter().all(|script| {
                        guards
                            .judge_script(
                                &inctx_actions::shell::parse(script)
                                    .iter()
                                    .collect::<Vec<_>>(),
                            )
                            .is_empty()
                    })
            });
            let has_run = pattern
                .iter()
                .all(|pattern| run.commands.iter().any(|command| pattern.is_match(command)));
            run.before_redaction
                .get(&key)
                .copied()
                .unwrap_or(is_kept && has_run)
        }
    }
}
