//! Decides on a call before it runs: by the guards, and by whether the model has seen the rules for what it writes.

use std::path::PathBuf;

use inctx_guard::{Action, Violation};
use inctx_harness::config::{Config, Deliver};
use inctx_harness::hook::{Answer, Verdict};

use crate::guarding::{guards_for, judge};
use crate::journal::{Record, Route};
use crate::supply::Thread;
use inctx_actions::names_in_repository;

/// From this many denied replies on, what does not fit is pointed to.
const MAX_PARTS: usize = 4;
/// After this many, the write goes through.
const MAX_DENIED_REPLIES: usize = 7;
/// The same within what looks like one reply, in case the event for a new request does not come.
const MAX_DENIALS: usize = 20;
const MAX_DENIALS_WITHOUT_REQUESTS: usize = 2;

const WITH_RULES: &str = "Nothing was written. These instructions apply here, and you had not seen them. \
    This is no refusal: read them, then make the call again, changed if they require it.\n\n";
const WITHOUT_RULES: &str = "Nothing was written. Instructions for this file came with another result of this same reply. \
    This is no refusal: read them, then make the call again, changed if they require it.\n";

impl Thread<'_> {
    pub(crate) fn gate(&mut self, effects: &[inctx_actions::Action]) -> Answer {
        let written = inctx_actions::writes(&effects);
        let files: Vec<_> = written
            .flat_map(|write| names_in_repository(&self.world, &write.path))
            .collect();
        let (action, report) = self.guard(effects);
        let refusal = match action {
            Some(Action::Deny) => {
                format!(
                    "This call was blocked, and changed nothing.\n{report}Change it so that it keeps the rule.\n\n"
                )
            }
            Some(Action::Ask) if !self.event.can_ask => {
                format!(
                    "This call was blocked, and changed nothing.\n{report}It needs a person's approval, which cannot be given here. Ask the user to do it.\n\n"
                )
            }
            _ => String::new(),
        };
        let reason = refusal.clone() + &self.hold(&files, &refusal).unwrap_or_default();
        let verdict = match action {
            _ if !reason.is_empty() => Verdict::Deny(reason.trim_end().into()),
            Some(Action::Ask) => Verdict::Ask(report.trim_end().into()),
            Some(_) => {
                self.journal.add(Record::Warning {
                    text: format!("Warning: {report}"),
                });
                Verdict::Pass
            }
            None => Verdict::Pass,
        };
        Answer {
            verdict,
            ..Answer::default()
        }
    }

    /// The strictest action among the guards that the call breaks, and a line on each of those that have it.
    fn guard(&mut self, effects: &[inctx_actions::Action]) -> (Option<Action>, String) {
        let guards = guards_for(&self.world, effects);
        let (action, report, found) = judge(&self.world, &guards, effects);
        for Violation {
            guard, path: file, ..
        } in found
        {
            let action = format!("{:?}", guard.action).to_lowercase();
            self.journal.add(Record::Guard {
                id: guard.id.clone(),
                path: guard.rule.clone(),
                file,
                action,
            });
        }
        // Finding out whether a pattern parses takes a parser, so that waits for a write.
        self.report_faults(&if inctx_actions::writes(effects).next().is_none() {
            guards.unread().to_vec()
        } else {
            guards.faults()
        });
        (action, report)
    }

    /// The reason to hold back a write to `files`, if the model has not seen all their rules.
    fn hold(&mut self, files: &[PathBuf], refusal: &str) -> Option<String> {
        let file = files.first()?.clone();
        let due = self.due(files, &[]);
        let state = &self.journal.state;
        let is_unseen = due
            .iter()
            .any(|piece| !piece.is_entry() && !state.lacks(piece, |load| !load.waits).is_empty());
        let [denials, replies] = [&state.denials, &state.denied_replies]
            .map(|counts| counts.get(&file).copied().unwrap_or(0));
        let most = if state.has_seen_request {
            MAX_DENIALS
        } else {
            MAX_DENIALS_WITHOUT_REQUESTS
        };
        let is_stuck = denials >= most || replies >= MAX_DENIED_REPLIES;
        if is_unseen && !is_stuck && Config::read(&self.world).hook.deliver == Deliver::BeforeWrite
        {
            self.journal.add(Record::Denied { file });
            let opening = if refusal.is_empty() {
                WITH_RULES
            } else {
                "These instructions apply here too:\n\n"
            };
            let room = self
                .dialect
                .denial_room
                .saturating_sub(refusal.len() + opening.len());
            let rules = self.send(&due, Route::Denial, room, replies >= MAX_PARTS);
            return if rules.is_empty() {
                refusal.is_empty().then(|| WITHOUT_RULES.into())
            } else {
                Some(format!("{opening}{rules}"))
            };
        }
        if is_unseen && is_stuck {
            self.world.diagnostics.fault(
                &file,
                "A write to it was let through, though its rules may not have arrived.",
            );
            self.journal.add(Record::Request { id: None });
        }
        if is_unseen {
            files
                .iter()
                .for_each(|file| self.journal.add(Record::Owed { file: file.clone() }));
        }
        if denials + replies > 0 {
            self.journal.add(Record::Passed { file });
        }
        None
    }
}
