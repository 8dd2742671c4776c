//! A session's log: a row of JSON for each thing that happened. All that a request holds is in it to the byte, so a
//! resumed session needs no file to render one again.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::request::Usage;
use crate::{Api, Call, Error, Note, Tool};
use inctx_context::{Cut, Reason, Source};

pub const VERSION: u32 = 1;
pub const FIRST_ROW: &str = "inctx-session";

#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub id: String,
    /// The name of the thread, if it is a subagent's.
    pub thread: Option<String>,
    pub cwd: PathBuf,
    pub api: Api,
    pub system: String,
    pub parameters: Map<String, Value>,
    /// The session's own tools come first.
    pub tools: Vec<Tool>,
    pub rules_in_system_prompt: bool,
    pub caches_long: bool,
    /// The first request is to have the rules of these files, and the bodies of these skills.
    pub files: Vec<PathBuf>,
    pub skills: Vec<String>,
}

/// Text as the model sees it, and the instructions in it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Passage {
    pub text: String,
    pub loads: Vec<Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub source: Source,
    pub path: PathBuf,
    pub name: Option<String>,
    pub reason: Reason,
    pub trigger: Option<PathBuf>,
    pub sha256: Option<String>,
    /// The bytes that arrived, and those of the whole.
    pub cut: Option<(usize, usize)>,
    /// The entry's bytes in the passage.
    pub range: Range<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Called {
    pub call: Call,
    /// The tool as the model named it, which may be the dispatcher.
    pub name: String,
    /// Whether the id is the provider's own.
    pub has_id: bool,
    /// Whether the reply ended early in it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

/// A row is applied whole or not at all.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Row {
    #[serde(rename = "inctx-session")]
    Header(Box<Header>),
    User {
        text: String,
    },
    Note(Note),
    /// A gate has sent the model back at the end of its turn.
    Reminder {
        text: String,
    },
    /// A tool that is called through the dispatcher.
    Tool(Tool),
    /// A request was made, which appends `late`. `scopes` are the files whose rules are in the context, if they have changed.
    Request {
        late: Passage,
        withdrawn: Vec<(Source, PathBuf)>,
        scopes: Option<Vec<PathBuf>>,
    },
    /// `items` have the reply's own bytes.
    Reply {
        items: Vec<String>,
        calls: Vec<Called>,
        text: String,
        usage: Usage,
        goes_on: bool,
    },
    Asked {
        id: String,
        reason: String,
    },
    Allowed {
        id: String,
    },
    Started {
        id: String,
    },
    /// `whole` is there if the result was cut.
    Result {
        id: String,
        is_error: bool,
        shown: Passage,
        whole: Option<String>,
        skill: Option<String>,
    },
    Compact,
    SummaryRequest {
        text: String,
    },
    /// `opening` takes the history's place.
    Summary {
        opening: String,
    },
    /// The line before it was torn.
    Mended,
}

#[derive(Serialize, Deserialize)]
pub struct Line {
    #[serde(flatten)]
    pub row: Row,
    /// In microseconds since 1970, if the caller gave a clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<u64>,
}

impl Entry {
    pub(super) fn cut(&self) -> Option<Cut> {
        let remedy = inctx_files::Remedy::unfixable("It did not fit the session's limit.");
        self.cut
            .map(|(kept_bytes, total_bytes)| Cut::new(kept_bytes, total_bytes, remedy))
    }
}

pub(super) struct Writer {
    pub out: Box<dyn Write + Send>,
    pub clock: Option<fn() -> SystemTime>,
    /// Whether what is there may end in the middle of a line.
    pub is_torn: bool,
}

impl Writer {
    pub(super) fn write(&mut self, row: Row) -> Result<Line, Error> {
        let time = self
            .clock
            .and_then(|clock| clock().duration_since(UNIX_EPOCH).ok())
            .map(|time| time.as_micros() as u64);
        let line = Line { row, time };
        // The `!` spoils a row that lacks only its line end, and that was not applied.
        let mut bytes = if self.is_torn {
            b"!\n{\"type\":\"mended\"}\n".to_vec()
        } else {
            Vec::new()
        };
        serde_json::to_writer(&mut bytes, &line).map_err(|cause| Error::Write(cause.into()))?;
        bytes.push(b'\n');
        self.is_torn = true;
        self.out
            .write_all(&bytes)
            .and_then(|()| self.out.flush())
            .map_err(Error::Write)?;
        self.is_torn = false;
        Ok(line)
    }
}

/// Returns a log's whole rows. A line that cannot be read must be the last, or have been mended.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<Line>, Error> {
    let opening = format!("{{\"type\":\"{FIRST_ROW}\"");
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // Nothing is to be appended to another program's file.
    if bytes
        .iter()
        .take_while(|byte| **byte != b'!')
        .zip(opening.bytes())
        .any(|(one, other)| *one != other)
    {
        return Err(Error::DamagedLog {
            line: 1,
            cause: "it is not a session's log".into(),
        });
    }
    let mut lines = Vec::new();
    let mut fault = None;
    for (at, text) in bytes
        .split_inclusive(|byte| *byte == b'\n')
        .enumerate()
        .filter(|(_, text)| text.ends_with(b"\n"))
    {
        let version =
            || u32::try_from(serde_json::from_slice::<Value>(text).ok()?["version"].as_u64()?).ok();
        if lines.is_empty()
            && let Some(newer) = version()
            && newer > VERSION
        {
            return Err(Error::NewerLog(newer));
        }
        match serde_json::from_slice::<Line>(text) {
            Ok(Line {
                row: Row::Mended, ..
            }) => fault = None,
            Ok(line) => match fault {
                Some(fault) => return Err(fault),
                None => lines.push(line),
            },
            Err(cause) => {
                fault = fault.or(Some(Error::DamagedLog {
                    line: at + 1,
                    cause: cause.to_string(),
                }))
            }
        }
    }
    // Only the mending itself can have been cut short after a whole line.
    let is_mending = bytes
        .rsplit(|byte| *byte == b'\n')
        .nth(1)
        .is_some_and(|line| line.ends_with(b"!"));
    match fault {
        Some(fault) if !is_mending => Err(fault),
        _ => Ok(lines),
    }
}
