//! Sorts what the proxy saw into threads, and keeps the ledger up with them. No request waits for this.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use inctx_context::matcher::Matcher;
use inctx_files::secrets::MARK;
use inctx_files::{Document, Host, World, sha256, well_formed};
use inctx_harness::launch::Wire;
use inctx_harness::transcript::{Conversation, Exchange, MAIN, Thread};
use inctx_harness::{HARNESSES, Harness, REFERENCE};
use inctx_ledger::Ledger;
use inctx_session::request::{Api, events};
use jiff::Timestamp;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::sources::instruction_files;

/// Of a body, before and after it is decompressed. A larger one passes, and is not recorded.
const MAX_BODY_BYTES: usize = 64 << 20;
const KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
/// A shorter one is a stand-in for a local server, and may be any word.
const MIN_KEY_BYTES: usize = 16;
const SAVE_EVERY: Duration = Duration::from_millis(500);
const SEARCH_EVERY: Duration = Duration::from_secs(5);
/// Each holds its last request. One that wakes after so many others becomes a new session.
const MAX_CONVERSATIONS: usize = 256;

/// It is filled as the body passes.
#[derive(Clone, Default)]
pub(crate) struct BodyCopy(Arc<Mutex<Vec<u8>>>);

impl BodyCopy {
    pub(crate) fn add(&self, chunk: &[u8]) {
        self.0
            .lock()
            .iter_mut()
            .filter(|bytes| bytes.len() <= MAX_BODY_BYTES)
            .for_each(|bytes| bytes.extend_from_slice(chunk));
    }
}

/// A request and its reply, as they passed.
pub(crate) struct Passed {
    pub time: Timestamp,
    pub api: Api,
    pub status: u16,
    pub path: String,
    pub request: (HeaderMap, BodyCopy),
    pub reply: (HeaderMap, BodyCopy),
}

#[derive(Default)]
pub struct Recorded {
    /// The turns of each session.
    pub sessions: BTreeMap<String, usize>,
    pub faults: BTreeSet<String>,
}

pub(crate) struct Recording {
    host: Arc<dyn Host>,
    ledger: PathBuf,
    /// By the name of the program, for a harness that does not name itself.
    harness: Option<&'static Harness>,
    /// The latest last, each with whether the ledger has all of it.
    conversations: Vec<(Conversation, bool)>,
    /// Every version of each instruction file that has been seen, the newest first.
    files: Vec<Arc<Document>>,
    matcher: Matcher,
    searched: Option<Instant>,
    /// Whether the last request was no turn.
    was_aside: bool,
    recorded: Recorded,
}

impl Passed {
    /// One of its bodies, without the request's own key, which may have a form that no pattern knows.
    pub(crate) fn text(&self, side: &(HeaderMap, BodyCopy)) -> std::io::Result<String> {
        let values = KEY_HEADERS
            .iter()
            .filter_map(|name| self.request.0.get(*name)?.to_str().ok()?.rsplit(' ').next());
        let keys = values.filter(|key| key.len() >= MIN_KEY_BYTES);
        Ok(
            keys.fold(well_formed(&decoded(side)?).into(), |text: String, key| {
                text.replace(key, MARK)
            }),
        )
    }
}

fn decoded((headers, copy): &(HeaderMap, BodyCopy)) -> std::io::Result<String> {
    let bytes = &copy
        .0
        .lock()
        .map(|mut bytes| std::mem::take(&mut *bytes))
        .unwrap_or_default()[..];
    let reader: Box<dyn Read> = match headers.get("content-encoding").map(|name| name.as_bytes()) {
        Some(b"gzip") => Box::new(flate2::read::GzDecoder::new(bytes)),
        Some(b"deflate") => Box::new(flate2::read::ZlibDecoder::new(bytes)),
        Some(b"zstd") => Box::new(zstd::Decoder::new(bytes)?),
        Some(b"br") => Box::new(brotli_decompressor::Decompressor::new(bytes, 4096)),
        _ => Box::new(bytes),
    };
    let text = std::io::read_to_string(reader.take(MAX_BODY_BYTES as u64))?;
    if text.len() < MAX_BODY_BYTES {
        Ok(text)
    } else {
        Err(std::io::Error::other(format!(
            "it is over {} MiB",
            MAX_BODY_BYTES >> 20
        )))
    }
}

impl Recording {
    pub(crate) fn new(
        host: Arc<dyn Host>,
        ledger: PathBuf,
        harness: Option<&'static Harness>,
    ) -> Self {
        let (conversations, files, searched, recorded) = Default::default();
        let mut recording = Self {
            host,
            ledger,
            harness,
            conversations,
            files,
            matcher: Matcher::new([]),
            searched,
            was_aside: false,
            recorded,
        };
        recording.read_files(harness.unwrap_or(&REFERENCE));
        recording
    }

    /// Until it is sent none.
    pub(crate) fn run(mut self, passed: &Receiver<crate::proxy::Copied>) -> Recorded {
        let (mut saved, mut ledger) = (Instant::now(), None);
        loop {
            match passed.recv_timeout(SAVE_EVERY) {
                Ok(Some(one)) => {
                    let fault = one
                        .and_then(|one| {
                            if one.status < 300 {
                                self.add(&one)
                            } else {
                                Ok(())
                            }
                        })
                        .err();
                    self.recorded.faults.extend(fault);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Ok(None) | Err(RecvTimeoutError::Disconnected) => break,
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
        for (conversation, is_saved) in self
            .conversations
            .iter_mut()
            .filter(|(_, is_saved)| !is_saved)
        {
            let open = ledger.take().map_or_else(|| Ledger::open(&self.ledger), Ok);
            let thread = conversation.thread();
            match open.and_then(|open| ledger.insert(open).put_recorded(thread)) {
                Ok(()) => {
                    *is_saved = true;
                    self.recorded.sessions.extend(
                        (thread.name == MAIN).then(|| (thread.session.clone(), thread.turns.len())),
                    );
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
                .any(|old| (&old.path, old.sha256()) == (&new.path, new.sha256()))
        });
        if !now.is_empty() {
            self.files.splice(..0, now);
            self.matcher = Matcher::new(self.files.iter().cloned());
        }
    }

    fn add(&mut self, passed: &Passed) -> Result<(), String> {
        let body = passed
            .text(&passed.request)
            .and_then(|text| Ok(serde_json::from_str::<Value>(&text)?));
        let body =
            body.map_err(|cause| format!("A request passed and was not recorded: {cause}."))?;
        let exchange = Exchange::new(
            passed.time,
            passed.api,
            &passed.path,
            &body,
            &events(&passed.text(&passed.reply).unwrap_or_default()),
        );
        let header = |name: &&str| passed.request.0.get(*name)?.to_str().ok();
        let is_signed = |harness: &&Harness| {
            let sign = harness.launcher.and_then(|launcher| launcher.wire.sign);
            sign.is_some_and(|(name, start)| {
                header(&name).is_some_and(|value| value.starts_with(start))
            })
        };
        let harness = HARNESSES
            .into_iter()
            .find(is_signed)
            .or(self.harness)
            .unwrap_or(&REFERENCE);
        let wire = harness
            .launcher
            .map_or(Wire::PLAIN, |launcher| launcher.wire);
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
        let is_after_summary = std::mem::replace(&mut self.was_aside, !is_turn) && is_turn;
        let mut threads = self
            .conversations
            .iter()
            .map(|(one, _)| one)
            .enumerate()
            .filter(|(_, one)| one.thread().harness == harness.name);
        let found = match session {
            Some(id) => threads.rfind(|(_, one)| {
                one.thread().session.starts_with(id) && one.thread().name == name
            }),
            None => threads
                .filter(|_| exchange.has_history() || is_after_summary)
                .max_by_key(|(_, one)| one.likeness(&exchange)),
        }
        .map(|(at, _)| at);
        if !is_turn {
            found
                .iter()
                .for_each(|at| self.conversations[*at].0.add_calls(&exchange));
            return Ok(());
        }
        let mut conversation = match found {
            Some(at) => self.conversations.remove(at).0,
            None => {
                let thread = Thread {
                    harness: harness.name.into(),
                    session: self.session_for(session, name, &exchange, passed.time),
                    name: name.into(),
                    version: harness
                        .launcher
                        .and_then(|_| {
                            Some(header(&"user-agent")?.split(['/', ' ']).nth(1)?.to_owned())
                        })
                        .filter(|_| is_signed(&harness)),
                    folder: self.host.working_folder().into(),
                    ..Thread::default()
                };
                self.searched = self.searched.filter(|_| {
                    self.conversations
                        .iter()
                        .any(|(one, _)| one.thread().harness == harness.name)
                });
                Conversation::new(thread, wire)
            }
        };
        self.read_files(harness);
        conversation.add_turn(exchange, &self.matcher);
        self.conversations.push((conversation, false));
        Ok(())
    }

    /// The harness's own id, so that its transcript is known for the same session. A recording that starts in the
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
            .map(|(one, _)| &one.thread().session);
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
