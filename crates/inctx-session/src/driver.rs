//! A session's own steps: events in, requests out.

use std::sync::Arc;

use crate::builder::Options;
use crate::clean::escaped;
use crate::log::{Row, Writer};
use crate::request::Usage;
use crate::state::{Awaiting, Stage, State};
use crate::{Api, Builder, Call, Error, Load, Note, Tool, Verdict, replies, supply};
use inctx_files::{Host, World};

const SUMMARY_REQUEST: &str = "<system-reminder>\nThe conversation will now be replaced by your summary of it. Call no tool. \
    Write what is needed to go on: what the user asked for and ruled out, what was decided, the files that were read and \
    changed, what failed, and what is left to do. Leave out the project's instructions, which will be sent again.\n</system-reminder>";

/// One thread of an agent: what it has been told, and what it is to be told next.
pub struct Session {
    pub(super) state: State,
    pub(super) options: Options,
    pub(super) log: Writer,
    pub(super) unfinished: Vec<String>,
}

/// What the caller is to do.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Next {
    /// Send this JSON body, and give the answer to [`Session::reply`]. Until then it stays the same, for a retry.
    Request(String),
    /// Run this call, and give its output to [`Session::result`]. To run several at once, advance again first.
    Run(Call),
    /// Ask a person, and give the decision to [`Session::answer`]. That may be in another process.
    Ask {
        /// The call that waits.
        call: Call,
        /// What the gates said.
        reason: String,
    },
    /// This call was running when an earlier process ended, and may have had its effect. Give it a result.
    Interrupted(Call),
    /// Calls are running, and nothing can happen before their results.
    Wait,
    /// The model has ended its turn with this text, and waits for the user.
    Done(String),
}

/// What a reply held.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// Its words, without thinking.
    pub text: String,
    /// The tokens that the usage shows were paid for again, though the request only appended. With a clock, an
    /// expiry is not counted.
    pub cache_break: Option<u64>,
    /// The provider's reason, such as `max_tokens`, if it stopped the model. A call that was cut off is never run.
    pub ended_early: Option<String>,
}

impl Session {
    /// Begins to set up a session that finds its instruction files through `host`.
    pub fn builder(api: Api, host: Arc<dyn Host>) -> Builder {
        Builder::new(api, host)
    }

    pub(super) fn world(&self) -> World {
        self.options.world()
    }

    pub(super) fn add(&mut self, row: Row) -> Result<(), Error> {
        let line = self.log.write(row)?;
        self.options.tell_gates(&self.state, &line.row);
        self.state.apply(line.row, line.time);
        Ok(())
    }

    /// Asks the gates whether the model may end its turn. A subagent's parent answers for its work.
    fn check_finish(&mut self) -> Result<(), Error> {
        self.unfinished.clear();
        if self.state.header.thread.is_some() || self.state.turn == 0 {
            return Ok(());
        }
        for gate in self.options.gates.clone() {
            match gate.check_finish().map_err(Error::Extension)? {
                Verdict::Allow => {}
                Verdict::Ask(reason) => self.unfinished.push(reason),
                Verdict::Deny(reason) => {
                    self.add(Row::Reminder {
                        text: format!(
                            "<system-reminder>\n{}\n</system-reminder>",
                            escaped(&reason)
                        ),
                    })?;
                }
            }
        }
        Ok(())
    }

    /// After [`Next::Done`], this has what the gates say that the model left undone. Show it to the user.
    pub fn unfinished(&self) -> &[String] {
        &self.unfinished
    }

    /// Adds the user's message to the next request. One that starts with `/name` loads that skill.
    pub fn user(&mut self, text: &str) -> Result<(), Error> {
        if text.trim().is_empty() {
            Err(Error::EmptyText)
        } else {
            self.add(Row::User { text: text.into() })
        }
    }

    /// Adds a note that you have retrieved to the next request.
    pub fn note(&mut self, note: Note) -> Result<(), Error> {
        self.add(Row::Note(note))
    }

    /// Adds a tool without changing the list of tools. It is announced in the next request, and called through a
    /// dispatcher.
    pub fn add_tool(&mut self, tool: Tool) -> Result<(), Error> {
        tool.check()?;
        if self.state.tool(&tool.name).is_some() {
            Err(Error::NameTaken(tool.name))
        } else {
            self.add(Row::Tool(tool))
        }
    }

    /// Goes on until there is something for you to do.
    pub fn advance(&mut self) -> Result<Next, Error> {
        if let Some(next) = self.next_call()? {
            return Ok(next);
        }
        if self.state.is_idle() {
            self.check_finish()?;
        }
        let state = &self.state;
        let row = match state.awaiting {
            Awaiting::Reply | Awaiting::Summary => return Ok(Next::Request(state.request())),
            Awaiting::Nothing if state.wants_compaction => Row::SummaryRequest {
                text: SUMMARY_REQUEST.into(),
            },
            Awaiting::Nothing if state.is_idle() => {
                return Ok(Next::Done(state.last_text.clone()));
            }
            Awaiting::Nothing => supply::next_request(
                &self.world(),
                state,
                &self.options.sources,
                self.options.listing_bytes,
            )?,
        };
        self.add(row)?;
        Ok(Next::Request(self.state.request()))
    }

    /// Takes the provider's answer to the open request: its whole JSON body, not a stream's events.
    pub fn reply(&mut self, body: &str) -> Result<Reply, Error> {
        if self.state.awaiting == Awaiting::Nothing {
            return Err(Error::NoRequest);
        }
        let replies::Parsed {
            items,
            calls,
            text,
            usage,
            goes_on,
            ended_early,
            has_cut_call,
        } = replies::parse(self.state.header.api, body)?;
        let before = self.state.window.usage;
        if self.state.awaiting == Awaiting::Summary {
            let fault = match ended_early {
                Some(reason) => format!("it ended early (`{reason}`)"),
                None if !calls.is_empty() => "it calls a tool".into(),
                None if text.trim().is_empty() => "it has no text".into(),
                None => {
                    return self.compact_with(&text).map(|()| Reply {
                        text,
                        cache_break: None,
                        ended_early,
                    });
                }
            };
            return Err(Error::MalformedReply(format!(
                "a summary was asked for, and {fault}"
            )));
        }
        let mut calls = self.calls_of(calls)?;
        if let Some(last) = calls.last_mut() {
            last.is_cut = has_cut_call;
        }
        self.add(Row::Reply {
            items,
            calls,
            text: text.clone(),
            usage,
            goes_on,
        })?;
        let now = self.state.window.usage.and_then(|(_, time)| time);
        let minutes = if self.state.header.caches_long { 60 } else { 5 };
        let is_live = |then: Option<u64>| {
            now.zip(then)
                .is_none_or(|(now, then)| now.saturating_sub(then) <= minutes * 60_000_000)
        };
        let unread = before
            .filter(|(_, then)| self.state.has_seen_cache && is_live(*then))
            .map(|(before, _)| usage.unread(&before));
        Ok(Reply {
            text,
            cache_break: unread.filter(|tokens| *tokens >= Usage::MIN_MISS),
            ended_early,
        })
    }

    /// Whether the next request would fill four fifths of the context window.
    pub fn is_compaction_due(&self) -> bool {
        self.state.window.usage.is_some()
            && !self.state.wants_compaction
            && self.state.tokens() >= self.options.window / 5 * 4
    }

    /// Makes the next request, once every call has its result, one for a summary. Its reply takes the history's place.
    pub fn compact(&mut self) -> Result<(), Error> {
        if self.state.is_fresh() {
            Ok(())
        } else {
            self.add(Row::Compact)
        }
    }

    /// Puts your own summary in the history's place at once, as when a request has proved too long. Resident files
    /// are read afresh, and the rules and skills still in use come back.
    pub fn compact_with(&mut self, summary: &str) -> Result<(), Error> {
        if let Some(open) = self
            .state
            .calls
            .iter()
            .find(|open| !matches!(open.stage, Stage::Ended { .. }))
        {
            return Err(Error::OpenCall(open.call.id.clone()));
        }
        if summary.trim().is_empty() {
            return Err(Error::EmptyText);
        }
        let task = self.state.is_mid_turn.then(|| {
            format!(
                "\n\nGo on with the user's last message, which was:\n{}",
                self.state.last_prompt
            )
        });
        let opening = format!(
            "This summary stands for the conversation so far:\n{}{}",
            escaped(summary.trim()),
            task.unwrap_or_default()
        );
        self.add(Row::Summary { opening })
    }

    /// The number of requests so far. One for a summary does not count.
    pub fn turns(&self) -> usize {
        self.state.turn
    }

    /// Every piece of instruction text that has entered the context, in order.
    pub fn loads(&self) -> &[Load] {
        &self.state.loads
    }

    /// Returns the loads that a request held. Turns count from 1.
    pub fn in_context(&self, turn: usize) -> impl Iterator<Item = &Load> {
        self.loads().iter().filter(move |load| {
            (load.first_turn..=load.last_turn.unwrap_or(self.turns())).contains(&turn)
        })
    }

    /// Begins to set up a subagent, with this session's settings and none of its history. It starts with `task`, the
    /// resident files, and the rules and skills of the paths and skills that `task` names.
    pub fn subagent(&self, task: &str) -> Builder {
        Builder::below(self, task)
    }
}
