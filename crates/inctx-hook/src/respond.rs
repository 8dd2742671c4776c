//! From a harness's event to the answer.

use std::path::Path;

use inctx_context::label::on_one_line;
use inctx_context::{Step, reads_of};
use inctx_edit::Draft;
use inctx_files::{Diagnostic, Host, World};
use inctx_guard::Fault;
use inctx_harness::hook::{Answer, Dialect, Event, Moment, Tool, Verdict};
use inctx_harness::{Harness, Selected};
use serde_json::Value;

use crate::Error;
use crate::enrolment::{self, Enrolment};
use crate::guarding::guards_above;
use crate::journal::{self, Journal, Record, Route};
use crate::supply::Thread;
use inctx_actions::{actions_of, names_in_repository};

#[derive(Default)]
pub struct Response {
    /// For the harness. It is empty where there is nothing to say.
    pub output: String,
    /// For the user, in case the harness shows them standard error.
    pub notice: String,
}

fn response(world: &World, dialect: &Dialect, input: &Value, answer: &Answer) -> Response {
    let output = (dialect.answer)(world, input, answer);
    let is_empty = output.as_object().is_none_or(|fields| fields.is_empty());
    Response {
        output: if is_empty {
            String::new()
        } else {
            format!("{output}\n")
        },
        notice: answer.notice.clone(),
    }
}

/// Lets the call through, and tells the user why inctx did nothing.
pub fn fault(draft: &Draft, harness: &Harness, input: &Value, cause: &str) -> Response {
    let (world, notice) = (
        draft.world(),
        on_one_line(&format!(
            "inctx delivered no rules and ran no guards: {cause}"
        )),
    );
    enrolment::note_fault(&world, harness, &notice);
    match harness.hook {
        Some(dialect) => response(
            &world,
            dialect,
            input,
            &Answer {
                notice,
                ..Answer::default()
            },
        ),
        None => Response {
            notice,
            ..Response::default()
        },
    }
}

/// `index` gives the memory's index for a session, if a memory is in use.
pub fn respond(
    draft: &Draft,
    harness: &'static Harness,
    input: &Value,
    index: &dyn Fn(&World) -> Option<String>,
) -> Result<Response, Error> {
    let dialect = harness.hook.ok_or(Error::NoHook(harness.name))?;
    let here = draft.untrusted_world();
    let Some(event) = (dialect.read)(&here, input) else {
        return Ok(Response::default());
    };
    let enrolment = Enrolment::read(draft)?;
    let admits = |folder: &Path| enrolment.admits(&here.starting_in(folder), harness);
    let path = |agent: &str| journal::path(&here, harness.name, &event.session, agent);
    // A session may have left its repository with `cd`.
    if !admits(&event.folder) && draft.metadata(&path("")).is_err() {
        return Ok(Response::default());
    }
    let mut journal = Journal::open(&path(""))?;
    let folder = journal
        .state
        .folder
        .clone()
        .filter(|first| admits(first))
        .unwrap_or_else(|| event.folder.clone());
    if !admits(&folder) {
        return Ok(Response::default());
    }
    let mut parents = None;
    if let Some(agent) = subagent(&mut journal, &event) {
        parents = Some(std::mem::take(&mut journal.state.start_files));
        journal.close()?;
        journal = Journal::open(&path(&agent))?;
    }

    let versioned = event
        .version
        .as_ref()
        .and_then(|version| format!("{}@{version}", harness.name).parse().ok());
    let selected: Selected = versioned.unwrap_or_else(|| harness.into());
    let mut thread = Thread {
        world: here.starting_in(&folder),
        draft,
        selected,
        dialect,
        event: &event,
        journal,
    };
    thread.follow();
    let is_new = thread.journal.state.folder.as_ref() != Some(&folder);
    let reloads =
        matches!(event.moment, Moment::Compact) && dialect.capabilities.reloads_at_compaction;
    if is_new || reloads || matches!(event.moment, Moment::Start) {
        thread.start(parents.as_ref());
        journal::prune(&journal::folder(&here, harness.name));
    }
    let answer = thread.answer(index);
    enrolment::note_run(&thread.world, harness);
    thread.journal.close()?;
    Ok(response(&here, dialect, input, &answer))
}

/// The subagent whose event this is. Where events do not say, it is the newest one whose call has not returned.
fn subagent(session: &mut Journal, event: &Event) -> Option<String> {
    let running = session.state.running_children;
    match &event.moment {
        Moment::Before(Tool::Delegate, _) => session.add(Record::Child { is_running: true }),
        Moment::After(Tool::Delegate) => session.add(Record::Child { is_running: false }),
        Moment::Start | Moment::Prompt if running > 0 => session.add(Record::ChildrenGone),
        _ if running > 0 => return Some(format!("child-{}", session.state.children)),
        _ => {}
    }
    event
        .agent
        .as_ref()
        .map(|agent| agent.id.clone())
        .filter(|id| !id.is_empty())
}

impl Thread<'_> {
    /// Notes what the event shows of requests and compaction.
    fn follow(&mut self) {
        let (event, state) = (self.event, &self.journal.state);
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
            let gone = state
                .loads
                .iter()
                .filter(|load| !load.lasts && !shown.contains(&load.probe));
            records.extend(gone.map(|load| Record::Lost {
                probe: load.probe.clone(),
            }));
        }
        records
            .into_iter()
            .for_each(|record| self.journal.add(record));
    }

    fn answer(&mut self, index: &dyn Fn(&World) -> Option<String>) -> Answer {
        let (event, mut room) = (self.event, self.event.room);
        let mut answer = Answer::default();
        let (mut files, mut steps) = (Vec::new(), Vec::new());
        match &event.moment {
            Moment::Request => return answer,
            Moment::Before(tool, _) => {
                answer = self.gate(&actions_of(&self.world, &event.folder, tool, &[]))
            }
            Moment::After(tool) => {
                let effects = actions_of(&self.world, &event.folder, tool, &[]);
                let written = inctx_actions::writes(&effects).map(|write| &write.path);
                files.extend(
                    inctx_actions::reads(&effects)
                        .map(|read| &read.path)
                        .chain(written)
                        .flat_map(|path| names_in_repository(&self.world, path)),
                );
                // A read of part of an instruction file does not deliver it.
                let is_partial = matches!(
                    tool,
                    Tool::Read {
                        is_whole: false,
                        ..
                    }
                );
                let is_instruction = |step: &Step| !reads_of(&self.world, step).is_empty();
                let place = |path: &str| self.world.expand(&event.folder, path);
                let step = match tool {
                    Tool::Read { path, .. } => Some(Step::Read(place(path))),
                    Tool::Write { path, .. } => Some(Step::Write(place(path))),
                    Tool::Edit { path, .. } => Some(Step::Edit(place(path))),
                    // The models take a command to run where the session started.
                    Tool::Shell { script, folder }
                        if place(folder.as_deref().unwrap_or_default()) == self.world.cwd =>
                    {
                        Some(Step::Bash(script.clone()))
                    }
                    _ => None,
                };
                steps.extend(step.filter(|step| !(is_partial && is_instruction(step))));
            }
            Moment::Start | Moment::Compact | Moment::Prompt => {
                self.report_faults(guards_above(&self.world, std::iter::empty()).unread());
            }
        }
        let warnings: String = self.journal.state.warnings.concat();
        if room > 0 && !warnings.is_empty() && !matches!(answer.verdict, Verdict::Deny(_)) {
            answer.context = warnings[..warnings.floor_char_boundary(room / 2)].to_owned() + "\n";
            room -= answer.context.len();
            self.journal.add(Record::Warned);
        }
        if !matches!(event.moment, Moment::Before(..)) {
            if matches!(event.moment, Moment::Prompt) {
                files.extend(self.journal.state.owed.iter().cloned());
            }
            let due = self.due(&files, &steps);
            let rules = self.send(&due, Route::Context, room, false);
            answer.context += &rules;
            answer.context += &self.send_index(index, room.saturating_sub(rules.len()));
        }
        Answer {
            notice: self.notices(),
            context: answer.context.trim_end().into(),
            ..answer
        }
    }

    pub(crate) fn report_faults(&self, faults: &[Fault]) {
        faults.iter().for_each(|fault| {
            self.world.diagnostics.fault(
                &fault.rule,
                format!("Line {}: {}", fault.line, fault.message),
            )
        });
    }

    /// What is wrong, each thing once in a thread.
    fn notices(&mut self) -> String {
        let notes = self
            .world
            .diagnostics
            .notes()
            .into_iter()
            .filter(|note| note.is_fault);
        let text = |note: Diagnostic| {
            let place = note
                .path
                .map(|path| format!("{}: ", path.display()))
                .unwrap_or_default();
            on_one_line(&format!("inctx: {place}{}", note.message))
        };
        let new: Vec<_> = notes
            .map(text)
            .filter(|text| !self.journal.state.told.contains(text))
            .take(3)
            .collect();
        if self.event.can_tell {
            new.iter()
                .for_each(|text| self.journal.add(Record::Told { text: text.clone() }));
        }
        new.join("\n")
    }
}
