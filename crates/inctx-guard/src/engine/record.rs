//! Notes what a call did, once its result is in.

use inctx_actions::shell::{self, Certainty, Command};
use inctx_actions::{Action, Extent, commands, names_in_repository};

use super::{Call, Engine, Mode};
use crate::activity::{OpenCall, Run, ScriptRun, Tick};
use crate::scripts::{is_a_checkout, may_change_any_file};

/// A script does not fail in one of these.
const CANNOT_FAIL: [&str; 4] = ["echo", "printf", "true", "sleep"];

impl Engine<'_, '_> {
    /// `has_failed` is set if the harness says that the call failed. A call that was denied has no result.
    pub fn after(&mut self, call: &Call, has_failed: bool) {
        let open = self.activity.close(&call.key);
        let script: Vec<_> = commands(&call.actions).collect();
        if has_failed && script.is_empty() {
            return;
        }
        // In `a && b` either may have failed, but `b` has certainly not succeeded.
        let failed = script.iter().rposition(|command| {
            has_failed && command.decides_status && !CANNOT_FAIL.contains(&command.program())
        });
        let mut index = 0;
        let mut is_required = false;
        let mut last_script_tick = None;
        for action in &call.actions {
            let tick = self.activity.tick();
            let change_tick = if is_required { None } else { Some(tick) };
            match action {
                Action::Run(command) => {
                    let counts = failed != Some(index) && command.certainty != Certainty::Maybe;
                    let run = Run {
                        tick,
                        is_verified: command.decides_status && !has_failed,
                    };
                    is_required = self.note_run(command, counts.then_some(run));
                    if counts && !has_failed {
                        self.note_runs_by_gits_hook(command, tick);
                    }
                    if !is_required && may_change_any_file(command) {
                        last_script_tick = Some(tick);
                    }
                    index += 1;
                }
                Action::Read(read) if read.is_certain && read.extent != Extent::Matches => {
                    if !has_failed || self.world.is_file(&read.path) {
                        let names = self.names(&read.path);
                        self.activity.reads.extend(names);
                    }
                }
                Action::Read(_) => {}
                Action::Write(write) => {
                    for name in self.names(&write.path) {
                        let is_created = open.created.contains(&name);
                        self.activity.change(name, change_tick, is_created);
                    }
                }
                Action::Remove(path) => {
                    for name in self.names(path) {
                        self.activity.remove(name, change_tick);
                    }
                }
            }
        }
        self.note_triggers(&open, call);
        if let Some(started) = open.started
            && self.mode == Mode::Live
            && script.iter().any(|command| may_change_any_file(command))
            && !script.iter().any(|command| is_a_checkout(command))
        {
            self.activity.scripts.push(ScriptRun {
                started,
                ended: call.time,
                tick: last_script_tick,
            });
        }
    }

    fn names(&self, path: &std::path::Path) -> Vec<String> {
        names_in_repository(self.world, path)
            .iter()
            .filter_map(|path| self.name(path))
            .collect()
    }

    /// Returns whether some guard requires this command. With no `run` it is known not to have succeeded.
    fn note_run(&mut self, command: &Command, run: Option<Run>) -> bool {
        let root = self.world.root();
        if command
            .folder
            .as_ref()
            .is_some_and(|folder| !folder.starts_with(root) && !self.world.inside(root, folder))
        {
            return false;
        }
        let mut is_required = false;
        for required in self.guards.required_commands() {
            if required.is_run_by(command) {
                is_required = true;
                if let Some(run) = run {
                    self.activity.runs.insert(required.source.clone(), run);
                }
            }
        }
        is_required
    }

    /// A commit that went through has run what the repository's pre-commit hook spells out.
    fn note_runs_by_gits_hook(&mut self, command: &Command, tick: Tick) {
        let is_a_commit = command.program() == "git"
            && command
                .arguments()
                .operands()
                .next()
                .is_some_and(|word| word.text == "commit");
        if !is_a_commit
            || command.arguments().has("-n --no-verify --dry-run")
            || !self.guards.have_steps()
        {
            return;
        }
        let root = self.world.root();
        let mut hooks = vec![root.join(".git/hooks/pre-commit")];
        // Husky makes that folder when it is set up. Of a past session's checkout nothing is known.
        if self.mode == Mode::Replay || self.world.is_folder(&root.join(".husky/_")) {
            hooks.push(root.join(".husky/pre-commit"));
        }
        hooks.retain(|path| self.world.is_file(path));
        for hook in hooks.iter().filter_map(|path| self.world.read(path)) {
            for run in shell::parse(&hook.text) {
                if run.certainty != Certainty::Maybe {
                    let inside = Command {
                        folder: command.folder.clone(),
                        ..run
                    };
                    self.note_run(
                        &inside,
                        Some(Run {
                            tick,
                            is_verified: false,
                        }),
                    );
                }
            }
        }
    }

    /// A trigger dates from the start of its call, so that `pnpm add zod && pnpm dedupe` owes nothing.
    fn note_triggers(&mut self, open: &OpenCall, call: &Call) {
        let start = self.activity.tick() - call.actions.len() as u64 - 1;
        for key in &open.triggers {
            self.activity.triggers.insert(key.clone(), start);
        }
    }
}
