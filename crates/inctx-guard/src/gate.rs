//! A project's guards as a gate of a `Session`.

use std::sync::{Arc, Mutex, PoisonError};

use inctx_actions::Tool;
use inctx_files::{Host, World};
use inctx_harness::config::Config;
use inctx_session::{Call, Failure, Gate, Progress, Verdict};

use crate::activity::Activity;
use crate::engine::{self, Engine, Mode};
use crate::set::Guards;
use crate::written::Enforcement;

/// Runs the user's and the project's guards in a session. One that only warns lets the call pass.
///
/// It remembers what the session and its subagents have done, so each session needs its own.
pub struct GuardGate {
    host: Arc<dyn Host>,
    activity: Mutex<Activity>,
}

impl GuardGate {
    /// Makes a gate that finds its guards through `host`.
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self {
            host,
            activity: Mutex::default(),
        }
    }

    fn with_engine<T>(&self, tool: &Tool, work: impl FnOnce(&mut Engine, &engine::Call) -> T) -> T {
        let world = World::new(Arc::clone(&self.host));
        let mut activity = self.activity.lock().unwrap_or_else(PoisonError::into_inner);
        let call = engine::Call::new(
            &world,
            &world.cwd,
            tool,
            &Config::read(&world).guards.runners,
        );
        let guards = Guards::for_actions(&world, &activity, &call.actions);
        work(
            &mut Engine {
                world: &world,
                guards: &guards,
                activity: &mut activity,
                mode: Mode::Live,
            },
            &call,
        )
    }
}

impl Gate for GuardGate {
    fn check(&self, call: &Call) -> Result<Verdict, Failure> {
        let mut verdict = Verdict::Allow;
        for tool in call.as_tools() {
            let (enforcement, report) = self.with_engine(&tool, |engine, call| {
                let judgement = engine.before(call);
                (
                    judgement.strictest(),
                    judgement.report().trim_end().to_owned(),
                )
            });
            match enforcement {
                Some(Enforcement::Deny) => return Ok(Verdict::Deny(report)),
                Some(Enforcement::Ask) => verdict = Verdict::Ask(report),
                Some(Enforcement::Warn) | None => {}
            }
        }
        Ok(verdict)
    }

    fn observe(&self, progress: Progress<'_>) {
        match progress {
            Progress::Prompt => self
                .activity
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .prompt(),
            Progress::Result { call, is_error } => {
                for tool in call.as_tools() {
                    self.with_engine(&tool, |engine, call| {
                        // A resumed session is told only of results, so the folders with guards are noted here too.
                        engine
                            .activity
                            .folders
                            .extend(engine.guards.folders_with_steps());
                        engine.after(call, is_error);
                    });
                }
            }
            _ => {}
        }
    }

    fn check_finish(&self) -> Result<Verdict, Failure> {
        Ok(self.with_engine(&Tool::Other, |engine, _| {
            let judgement = engine.finish();
            match judgement.reminder() {
                Some(reminder) => Verdict::Deny(reminder),
                None if judgement.violations.is_empty() => Verdict::Allow,
                None => Verdict::Ask(judgement.unmet().join("\n")),
            }
        }))
    }
}
