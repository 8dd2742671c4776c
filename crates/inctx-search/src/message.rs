//! What is kept of a thread's talk: the messages, the calls and their errors, without secrets.
//!
//! The text of files and the ordinary output of commands are left out. They are most of a transcript, and the
//! repository has the files.

use std::collections::HashSet;

use inctx_files::secrets::redacted;
use inctx_harness::transcript::{MAIN, Said, Speech, Thread};
use jiff::Timestamp;

const MAX_CALL_BYTES: usize = 2_000;
const MAX_ERROR_BYTES: usize = 2_000;
/// A pipe hides a command's failure, so a line of its output that has one of these counts as an error too.
const ERROR_SIGNS: [&str; 9] = [
    "error:",
    "Error:",
    "error[",
    "error TS",
    "ERROR ",
    "Exception:",
    "fatal:",
    "panicked at",
    "command not found",
];
/// The output of these programs is a file's text, in which an error is only code.
const VIEWERS: [&str; 10] = [
    "cat ", "sed ", "head ", "tail ", "nl ", "grep ", "rg ", "git diff", "git show", "git log",
];
/// A call with one of these is a search, which would be the best hit for its own words.
const SEARCHES: [&str; 3] = ["inctx search", "session_search", "memory_search"];
/// A prompt that is shorter, such as "yes", needs the one before it to be understood.
const MIN_TELLING_BYTES: usize = 40;
const MAX_PROMPTS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    Person,
    Agent,
    /// The agent called a tool.
    Call,
    /// A call gave this error.
    Error,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub speaker: Speaker,
    pub turn: usize,
    pub time: Timestamp,
    pub text: String,
}

impl Speaker {
    pub fn name(self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Agent => "agent",
            Self::Call => "call",
            Self::Error => "error",
        }
    }
}

fn error_of(call: &Said) -> String {
    if call.is_ok == Some(false) {
        // Some harnesses give an error twice.
        let mut seen = HashSet::new();
        let lines: Vec<_> = call
            .output
            .lines()
            .filter(|line| seen.insert(*line))
            .collect();
        return lines.join("\n");
    }
    if call.kind != Speech::Shell || VIEWERS.iter().any(|name| call.text.starts_with(name)) {
        return String::new();
    }
    let is_error = |line: &&str| ERROR_SIGNS.iter().any(|sign| line.contains(sign));
    let mut lines: Vec<_> = call.output.lines().filter(is_error).collect();
    lines.dedup();
    lines.join("\n")
}

/// Keeps the start and the end of a long text, since a command's error may stand at either.
fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(bytes / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - bytes / 2)..];
    format!("{start}\n…\n{end}")
}

pub(crate) fn messages_of(thread: &Thread) -> Vec<Message> {
    let folder = format!("{}/", thread.folder.display());
    let mut messages = Vec::new();
    for said in &thread.talk {
        // A secret is taken out before the text is cut, or half of it might stay.
        let mut add = |speaker, text: &str, max_bytes| {
            let text = shortened(&redacted(text.trim()), max_bytes);
            if !text.is_empty() {
                messages.push(Message {
                    speaker,
                    turn: said.turn,
                    time: said.time,
                    text,
                });
            }
        };
        let path = said.text.strip_prefix(&folder).unwrap_or(&said.text);
        let call = match &said.kind {
            Speech::Prompt if thread.name == MAIN => {
                add(
                    Speaker::Person,
                    &said.typed().unwrap_or_default(),
                    usize::MAX,
                );
                continue;
            }
            Speech::Prompt | Speech::Reply => {
                add(Speaker::Agent, &said.text, usize::MAX);
                continue;
            }
            Speech::Shell => said.text.clone(),
            Speech::Read => format!("read {path}"),
            Speech::Write => format!("write {path}"),
            Speech::Other(tool) => format!("{tool} {}", said.text),
        };
        if !SEARCHES.iter().any(|search| call.contains(search)) {
            add(Speaker::Call, &call, MAX_CALL_BYTES);
            add(Speaker::Error, &error_of(said), MAX_ERROR_BYTES);
        }
    }
    messages
}

/// Returns the last of the person's messages, with those before it if it is too short to say anything alone.
pub(crate) fn last_prompts(messages: impl DoubleEndedIterator<Item = Message>) -> Vec<Message> {
    let mut prompts = Vec::new();
    for message in messages.rev() {
        if message.speaker != Speaker::Person {
            continue;
        }
        let is_telling = message.text.len() >= MIN_TELLING_BYTES;
        prompts.insert(0, message);
        if is_telling || prompts.len() == MAX_PROMPTS {
            break;
        }
    }
    prompts
}

/// Returns what the person had last asked for at some moment of a session. `main` is its own thread, with its talk.
///
/// `turn` is that thread's turn, and is none for a moment in a subagent's.
pub fn prompts_before(main: &Thread, turn: Option<usize>, time: Timestamp) -> Vec<Message> {
    let is_before = |message: &Message| match turn {
        Some(turn) => message.turn <= turn,
        None => message.time <= time,
    };
    last_prompts(messages_of(main).into_iter().filter(is_before))
}
