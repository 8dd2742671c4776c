//! Runs the guards on a harness's event, in each enrolled checkout that it concerns.

use std::path::{Path, PathBuf};

use inctx_files::World;
use inctx_guard::{Activity, Call, Enforcement, Engine, Fault, Guards, Judgement, Mode};
use inctx_harness::hook::{Event, Moment, Verdict};

use crate::activity::ActivityFile;
use crate::record::Record;
use crate::switches::guards_off;

const BLOCKED: &str = "This call was blocked, and changed nothing.";

/// What the guards make of one event.
#[derive(Default)]
pub(crate) struct Guarded {
    enforcement: Option<Enforcement>,
    report: String,
    /// The agent is sent back with this.
    reminder: String,
    /// The user is told these.
    pub notices: Vec<String>,
    pub records: Vec<Record>,
}

pub(crate) struct Guarding<'a> {
    pub event: &'a Event,
    /// The session started in this world's working folder.
    pub world: &'a World,
    pub activity_file: PathBuf,
}

/// Returns the guards that bear on a call, or with none on the end of a turn.
fn guards_in(checkout: &World, activity: &Activity, call: Option<&Call>) -> Guards {
    let actions = call.map_or(&[][..], |call| &call.actions);
    switched_on(checkout, Guards::concerning(checkout, activity, actions))
}

/// Leaves out the guards that this user has turned off.
pub(crate) fn switched_on(checkout: &World, mut guards: Guards) -> Guards {
    if guards.count() > 0 {
        let off = guards_off(checkout);
        guards.keep(|guard| !off.contains(&guard.id));
    }
    guards
}

pub(crate) fn report_faults(world: &World, faults: &[Fault]) {
    for fault in faults {
        world.diagnostics.fault(
            &fault.file,
            format!("Line {}: {}", fault.line, fault.message),
        );
    }
}

impl Guarding<'_> {
    pub(crate) fn before(&self, call: &Call, checkouts: &[World]) -> Guarded {
        let mut guarded = Guarded::default();
        let mut file = ActivityFile::open(&self.activity_file);
        for checkout in checkouts {
            let activity = file
                .checkouts
                .entry(checkout.root().to_owned())
                .or_default();
            let guards = guards_in(checkout, activity, Some(call));
            let mut judgement = Engine {
                world: checkout,
                guards: &guards,
                activity,
                mode: Mode::Live,
            }
            .before(call);
            if guards.have_steps() && !file.save() {
                // With no record of what was run, `first` could never be met.
                self.note_lost_activity();
                for violation in judgement
                    .violations
                    .iter_mut()
                    .filter(|violation| violation.guard.is_of(inctx_guard::Kind::First))
                {
                    violation.enforcement = Enforcement::Warn;
                }
            }
            guarded.add(&judgement);
            report_faults(self.world, guards.unread());
        }
        guarded
    }

    pub(crate) fn after(&self, call: &Call, checkouts: &[World]) {
        let mut file = ActivityFile::open(&self.activity_file);
        for checkout in checkouts {
            let activity = file
                .checkouts
                .entry(checkout.root().to_owned())
                .or_default();
            // Only a command needs the guards, to tell whether one of them requires it.
            let runs_commands = inctx_actions::commands(&call.actions).next().is_some();
            let guards = if runs_commands {
                guards_in(checkout, activity, Some(call))
            } else {
                Guards::default()
            };
            Engine {
                world: checkout,
                guards: &guards,
                activity,
                mode: Mode::Live,
            }
            .after(call, self.event.has_failed);
        }
        file.save();
    }

    pub(crate) fn prompt(&self) {
        let mut file = ActivityFile::open(&self.activity_file);
        for activity in file.checkouts.values_mut() {
            activity.prompt();
        }
        file.save();
    }

    pub(crate) fn finish(&self, is_enrolled: impl Fn(&Path) -> bool) -> Guarded {
        let mut guarded = Guarded::default();
        let mut file = ActivityFile::open(&self.activity_file);
        let mut unmet = Vec::new();
        for (root, activity) in file
            .checkouts
            .iter_mut()
            .filter(|(root, _)| is_enrolled(root))
        {
            let checkout = self.world.starting_in(root);
            let guards = guards_in(&checkout, activity, None);
            let judgement = Engine {
                world: &checkout,
                guards: &guards,
                activity,
                mode: Mode::Live,
            }
            .finish();
            if let Some(reminder) = judgement.reminder() {
                guarded.reminder += &(reminder + "\n");
            }
            unmet.extend(judgement.unmet());
            guarded.add_records(&judgement);
        }
        // An agent that is sent back with no record of it would be sent back for ever.
        let can_send_back = file.save()
            && matches!(
                self.event.moment,
                Moment::Finish {
                    can_send_back: true
                }
            );
        if !can_send_back || guarded.reminder.is_empty() {
            guarded.reminder.clear();
            guarded.notices = unmet;
        }
        guarded
    }

    fn note_lost_activity(&self) {
        let message = "It cannot be written, so guards with `first` only warn, and those with `then` do not run.";
        self.world.diagnostics.fault(&self.activity_file, message);
    }
}

impl Guarded {
    fn add(&mut self, judgement: &Judgement) {
        if judgement.strictest() > self.enforcement {
            self.enforcement = judgement.strictest();
            self.report = judgement.report();
        }
        self.add_records(judgement);
        if judgement.strictest() == Some(Enforcement::Warn) {
            self.records.push(Record::Warning {
                text: format!("Warning: {}", judgement.report()),
            });
        }
    }

    fn add_records(&mut self, judgement: &Judgement) {
        for violation in judgement.deciding().into_iter().take(5) {
            self.records.push(Record::Guard {
                id: violation.guard.id.clone(),
                path: violation.guard.file.path.clone(),
                file: violation.path.clone(),
                action: violation.enforcement.name().to_owned(),
            });
        }
    }

    pub(crate) fn verdict(&self, can_ask: bool) -> Verdict {
        let report = &self.report;
        match self.enforcement {
            _ if !self.reminder.is_empty() => {
                Verdict::SendBack(self.reminder.trim_end().to_owned())
            }
            Some(Enforcement::Deny) => Verdict::Deny(format!(
                "{BLOCKED}\n{report}Change it so that it keeps the rule."
            )),
            Some(Enforcement::Ask) if can_ask => Verdict::Ask(report.trim_end().to_owned()),
            Some(Enforcement::Ask) => Verdict::Deny(format!(
                "{BLOCKED}\n{report}It needs a person's approval, which cannot be given here. Ask the user to do it."
            )),
            Some(Enforcement::Warn) | None => Verdict::Pass,
        }
    }
}
