//! Sorts what the proxy saw into threads, and keeps the ledger up with them. No request waits for this.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use inctx_context::matcher::Matcher;
use inctx_files::{Document, Host, World, sha256};
use inctx_harness::launch::Wire;
use inctx_harness::transcript::{Conversation, Exchange, MAIN, Thread};
use inctx_harness::{HARNESSES, Harness, REFERENCE};
use inctx_ledger::Ledger;
use inctx_session::request::events;
use jiff::Timestamp;
use serde_json::Value;

use crate::exchange::{CopiedExchange, CopiedMessage, ProxyEvent};
use crate::sources::instruction_files;

const SAVE_EVERY: Duration = Duration::from_millis(500);
const SEARCH_EVERY: Duration = Duration::from_secs(5);
/// Each conversation holds its last request. One that wakes after so many others becomes a new session.
const MAX_CONVERSATIONS: usize = 256;

struct Tracked {
    conversation: Conversation,
    /// Whether the ledger has all of the conversation.
    is_saved: bool,
}

#[derive(Default)]
pub struct Recorded {
    /// The number of turns in each session.
    pub sessions: BTreeMap<String, usize>,
    pub faults: BTreeSet<String>,
}

pub(crate) struct Recording {
    host: Arc<dyn Host>,
    ledger: PathBuf,
    /// The harness that the program's name stands for. It is used where a request does not name its own.
    harness: Option<&'static Harness>,
    /// The conversation with the latest request comes last.
    conversations: Vec<Tracked>,
    /// Every version of each instruction file that has been seen, the newest first.
    files: Vec<Arc<Document>>,
    matcher: Matcher,
    searched: Option<Instant>,
    /// Whether the last request was no turn.
    was_aside: bool,
    recorded: Recorded,
}

/// Returns the harness whose signature a request's headers carry.
fn signing_harness(request: &CopiedMessage) -> Option<&'static Harness> {
    HARNESSES.into_iter().find(|harness| {
        let Some((name, start)) = harness.launcher.and_then(|launcher| launcher.wire.sign) else {
            return false;
        };
        request
            .header(name)
            .is_some_and(|value| value.starts_with(start))
    })
}

fn version_in_user_agent(request: &CopiedMessage) -> Option<String> {
    let version = request.header("user-agent")?.split(['/', ' ']).nth(1)?;
    Some(version.into())
}

impl Recording {
    pub(crate) fn new(
        host: Arc<dyn Host>,
        ledger: PathBuf,
        harness: Option<&'static Harness>,
    ) -> Self {
        let mut recording = Self {
            host,
            ledger,
            harness,
            conversations: Vec::new(),
            files: Vec::new(),
            matcher: Matcher::new([]),
            searched: None,
            was_aside: false,
            recorded: Recorded::default(),
        };
        recording.read_files(harness.unwrap_or(&REFERENCE));
        recording
    }

    /// Records until the proxy closes.
    pub(crate) fn run(mut self, events: &Receiver<ProxyEvent>) -> Recorded {
        let mut saved = Instant::now();
        let mut ledger = None;
        loop {
            match events.recv_timeout(SAVE_EVERY) {
                Ok(ProxyEvent::Exchange(copied)) => {
                    if copied.status < 300
                        && let Err(cause) = self.add(&copied)
                    {
                        self.recorded
                            .faults
                            .insert(format!("A request passed and was not recorded: {cause}."));
                    }
                }
                Ok(ProxyEvent::Unreachable(why)) => {
                    self.recorded.faults.insert(why);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Ok(ProxyEvent::Closed) | Err(RecvTimeoutError::Disconnected) => break,
            }
            if saved.elapsed() >= SAVE_EVERY {
                self.save(&mut ledger);
                saved = Instant::now();
            }
        }
        self.save(&mut ledger);
        self.recorded
    }

    fn save(&mut self, ledger: &mut Option<Ledger>) {
        for tracked in &mut self.conversations {
            if tracked.is_saved {
                continue;
            }
            let open = ledger.take().map_or_else(|| Ledger::open(&self.ledger), Ok);
            let thread = tracked.conversation.thread();
            match open.and_then(|open| ledger.insert(open).put_recorded(thread)) {
                Ok(()) => {
                    tracked.is_saved = true;
                    if thread.name == MAIN {
                        self.recorded
                            .sessions
                            .insert(thread.session.clone(), thread.turns.len());
                    }
                }
                Err(error) => {
                    let cause = std::error::Error::source(&error)
                        .map(ToString::to_string)
                        .unwrap_or_default();
                    self.recorded.faults.insert(format!(
                        "Requests passed and were not recorded: {error}: {cause}."
                    ));
                }
            }
        }
        self.conversations
            .drain(..self.conversations.len().saturating_sub(MAX_CONVERSATIONS));
    }

    fn read_files(&mut self, harness: &'static Harness) {
        let world = World::new(self.host.clone());
        let known: BTreeSet<_> = self.files.iter().map(|file| &file.path).collect();
        let mut now: Vec<_> = known
            .into_iter()
            .filter(|path| world.is_file(path))
            .filter_map(|path| world.read(path))
            .collect();
        if self
            .searched
            .is_none_or(|time| time.elapsed() > SEARCH_EVERY)
        {
            now = instruction_files(&world, &harness.into(), &[]);
            self.searched = Some(Instant::now());
        }
        now.retain(|new| {
            !self
                .files
                .iter()
                .any(|old| old.path == new.path && old.sha256() == new.sha256())
        });
        if !now.is_empty() {
            self.files.splice(..0, now);
            self.matcher = Matcher::new(self.files.iter().cloned());
        }
    }

    /// Returns the conversations of one harness, with their positions.
    fn conversations_of(
        &self,
        harness: &Harness,
    ) -> impl DoubleEndedIterator<Item = (usize, &Conversation)> {
        let all = self
            .conversations
            .iter()
            .map(|tracked| &tracked.conversation);
        all.enumerate()
            .filter(move |(_, one)| one.thread().harness == harness.name)
    }

    fn add(&mut self, copied: &CopiedExchange) -> std::io::Result<()> {
        let body: Value = serde_json::from_str(&copied.take_request()?)?;
        let reply = events(&copied.take_reply());
        let exchange = Exchange::new(copied.time, copied.api, &copied.path, &body, &reply);
        let signer = signing_harness(&copied.request);
        let harness = signer.or(self.harness).unwrap_or(&REFERENCE);
        let wire = harness
            .launcher
            .map_or(Wire::PLAIN, |launcher| launcher.wire);
        let header = |name: &&str| copied.request.header(name);
        let session = wire.session.iter().find_map(header);
        let name = wire
            .thread
            .iter()
            .find_map(header)
            .filter(|name| Some(*name) != session)
            .unwrap_or(MAIN);

        let is_turn = harness
            .launcher
            .is_none_or(|launcher| (launcher.is_turn)(&body));
        // A harness's request after a summary may have nothing else of the history.
        let is_after_summary = self.was_aside && is_turn;
        self.was_aside = !is_turn;
        let found = if let Some(id) = session {
            self.conversations_of(harness)
                .rfind(|(_, one)| one.thread().session.starts_with(id) && one.thread().name == name)
        } else if exchange.has_history() || is_after_summary {
            self.conversations_of(harness)
                .max_by_key(|(_, one)| one.likeness(&exchange))
        } else {
            None
        };
        let position = found.map(|(at, _)| at);
        if !is_turn {
            if let Some(at) = position {
                self.conversations[at].conversation.add_calls(&exchange);
            }
            return Ok(());
        }
        let mut conversation = if let Some(at) = position {
            self.conversations.remove(at).conversation
        } else {
            // The last search was for another harness's files.
            if self.conversations_of(harness).next().is_none() {
                self.searched = None;
            }
            let thread = Thread {
                harness: harness.name.into(),
                session: self.session_for(session, name, &exchange, copied.time),
                name: name.into(),
                version: if signer.is_some() {
                    version_in_user_agent(&copied.request)
                } else {
                    None
                },
                folder: self.host.working_folder().into(),
                ..Thread::default()
            };
            Conversation::new(thread, wire)
        };
        self.read_files(harness);
        conversation.add_turn(exchange, &self.matcher);
        self.conversations.push(Tracked {
            conversation,
            is_saved: false,
        });
        Ok(())
    }

    /// Returns the harness's own id, so that its transcript is known for the same session. A recording that starts in the
    /// middle of one has other turn numbers, and so gets an ending.
    fn session_for(
        &self,
        id: Option<&str>,
        name: &str,
        first: &Exchange,
        time: Timestamp,
    ) -> String {
        let fresh = sha256(
            format!("{time} {} {}", std::process::id(), self.conversations.len()).as_bytes(),
        );
        let mut known = self
            .conversations
            .iter()
            .map(|tracked| &tracked.conversation.thread().session);
        match id {
            Some(id) if name != MAIN => known
                .rfind(|session| session.starts_with(id))
                .map_or(id, String::as_str)
                .into(),
            Some(id) if first.has_history() => format!("{id}-{fresh:.6}"),
            Some(id) => id.into(),
            None => format!("{fresh:.16}"),
        }
    }
}
