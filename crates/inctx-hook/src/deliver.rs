//! Sends the rules that an event calls for.

use std::path::PathBuf;

use inctx_actions::{Action, Tool, names_in_repository};
use inctx_context::label::on_one_line;
use inctx_context::{Step, reads_of};
use inctx_files::World;
use inctx_harness::hook::{Answer, Moment, Verdict};

use crate::record::{Record, Route};
use crate::supply::{MemoryCopy, Thread};

/// A user who is told more than this at once reads none of it.
const MAX_NOTICES: usize = 3;

impl Thread<'_> {
    /// Notes what the event shows of requests and compaction.
    pub(crate) fn follow(&mut self) {
        let event = self.event;
        let state = &self.journal.state;
        let is_request = match event.moment {
            Moment::Request => state.is_waiting() || !state.has_seen_request,
            Moment::Start | Moment::Prompt => state.is_waiting(),
            _ => false,
        };
        let mut records = Vec::new();
        if is_request || (event.request.is_some() && event.request != state.request) {
            records.push(Record::Request {
                id: event.request.clone(),
            });
        }
        if matches!(event.moment, Moment::Compact)
            || (event.compaction.is_some() && event.compaction != state.compaction)
        {
            records.push(Record::Compact {
                id: event.compaction.clone(),
            });
        }
        if let Some(shown) = &event.shown {
            for load in state
                .loads
                .iter()
                .filter(|load| !load.lasts && !shown.contains(&load.probe))
            {
                records.push(Record::Lost {
                    probe: load.probe.clone(),
                });
            }
        }
        for record in records {
            self.journal.add(record);
        }
    }

    /// `verdict` is the guards'. `index` gives the memory's index for a session, if a memory is in use.
    pub(crate) fn answer(
        &mut self,
        actions: &[Action],
        verdict: Verdict,
        index: &dyn Fn(&World) -> Option<MemoryCopy>,
    ) -> Answer {
        let mut answer = Answer {
            verdict,
            ..Answer::default()
        };
        let mut files = Vec::new();
        let mut steps = Vec::new();
        match &self.event.moment {
            Moment::Request | Moment::Finish { .. } | Moment::Spawn { .. } => return answer,
            Moment::Before(..) => {
                let refusal = if let Verdict::Deny(reason) = &answer.verdict {
                    reason.clone()
                } else {
                    String::new()
                };
                let written = self.in_checkout(inctx_actions::written_files(actions));
                if let Some(reason) = self.hold(&written, &refusal) {
                    answer.verdict = Verdict::Deny((refusal + &reason).trim_end().to_owned());
                }
            }
            Moment::After(_) if self.event.has_failed => {}
            Moment::After(tool) => {
                let read = inctx_actions::reads(actions)
                    .filter(|read| read.extent != inctx_actions::Extent::Matches);
                files = self.in_checkout(
                    read.map(|read| read.path.clone())
                        .chain(inctx_actions::written_files(actions))
                        .collect(),
                );
                steps.extend(self.step_of(tool));
            }
            Moment::Prompt => files.extend(self.journal.state.owed.iter().cloned()),
            Moment::Start | Moment::Compact => {}
        }
        let mut room = self.event.room;
        let warnings = self.journal.state.warnings.concat();
        if room > 0 && !warnings.is_empty() && !matches!(answer.verdict, Verdict::Deny(_)) {
            answer.context = warnings[..warnings.floor_char_boundary(room / 2)].to_owned() + "\n";
            room -= answer.context.len();
            self.journal.add(Record::Warned);
        }
        if !matches!(self.event.moment, Moment::Before(..)) {
            let due = self.due(&files, &steps);
            let rules = self.send(&due, Route::Context, room, false);
            answer.context += &rules;
            answer.context += &self.send_index(index, room.saturating_sub(rules.len()));
            if matches!(self.event.moment, Moment::After(_)) {
                answer.context += &self.send_notes(actions, room.saturating_sub(rules.len()));
            }
        }
        answer.context.truncate(answer.context.trim_end().len());
        answer
    }

    fn in_checkout(&self, paths: Vec<PathBuf>) -> Vec<PathBuf> {
        paths
            .iter()
            .flat_map(|path| names_in_repository(self.checkout, path))
            .collect()
    }

    /// Returns a call as the step that the harness's model is to play.
    fn step_of(&self, tool: &Tool) -> Option<Step> {
        let place = |path: &str| self.world.expand(&self.event.folder, path);
        match tool {
            Tool::Read { path, is_whole } => {
                let step = Step::Read(place(path));
                // A read of part of an instruction file does not deliver it.
                (*is_whole || reads_of(self.world, &step).is_empty()).then_some(step)
            }
            Tool::Write { path, .. } => Some(Step::Write(place(path))),
            Tool::Edit { path, .. } => Some(Step::Edit(place(path))),
            // The models take a command to run where the session started.
            Tool::Shell { script, folder }
                if place(folder.as_deref().unwrap_or_default()) == self.world.cwd =>
            {
                Some(Step::Bash(script.clone()))
            }
            _ => None,
        }
    }

    /// Returns what is wrong, each thing once in a thread.
    pub(crate) fn notices(&mut self) -> Vec<String> {
        let mut notices = Vec::new();
        for diagnostic in self
            .world
            .diagnostics
            .notes()
            .into_iter()
            .filter(|diagnostic| diagnostic.is_fault)
        {
            let place = diagnostic
                .path
                .map(|path| format!("{}: ", path.display()))
                .unwrap_or_default();
            let text = on_one_line(&format!("inctx: {place}{}", diagnostic.message));
            if notices.len() < MAX_NOTICES && !self.journal.state.told.contains(&text) {
                if self.event.can_tell {
                    self.journal.add(Record::Told { text: text.clone() });
                }
                notices.push(text);
            }
        }
        notices
    }
}
