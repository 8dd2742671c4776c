//! One call of a tool, and how it runs on the memory.

use inctx_memory::reads::Reads;
use inctx_memory::tool::{Command, Tool, ToolReply};
use inctx_memory::{Memory, Result};
use serde::Deserialize;
use serde_json::{Value, json};

const DEFAULT_HITS: usize = 10;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
enum Request {
    MemorySearch {
        query: String,
        limit: Option<usize>,
    },
    MemoryRead {
        path: String,
        from_line: Option<i64>,
    },
    MemoryWrite {
        path: String,
        text: String,
    },
    MemoryEdit {
        path: String,
        old: String,
        new: String,
    },
    MemoryMove {
        path: String,
        to: String,
    },
    MemoryRemove {
        path: String,
    },
    RulesFor {
        path: String,
    },
    RulesAdd(NewRule),
    SessionSearch(SessionSearch),
    SessionRead {
        position: String,
    },
}

#[derive(Deserialize)]
pub struct NewRule {
    pub text: String,
    pub paths: Option<String>,
}

#[derive(Deserialize)]
pub struct SessionSearch {
    pub query: String,
    pub file: Option<String>,
    pub since: Option<String>,
    pub harness: Option<String>,
    pub limit: Option<usize>,
}

/// A call about past sessions, which only the user's own machine can answer.
pub enum SessionRequest<'a> {
    Search(&'a SessionSearch),
    Read { position: &'a str },
}

pub struct Call {
    /// The name that the client gives itself.
    pub client: String,
    pub reason: Option<String>,
    request: Request,
}

fn search(memory: &dyn Memory, query: &str, limit: usize) -> Result<ToolReply> {
    let hits = memory.search(None, query, limit)?;
    if hits.is_empty() {
        return Ok(ToolReply::success("No note matches."));
    }
    let lines = hits
        .iter()
        .map(|hit| format!("{}: {}\n", hit.path, hit.snippet));
    Ok(ToolReply::success(lines.collect::<String>()))
}

impl Call {
    pub(super) fn parse(client: String, tool: &str, arguments: &Value) -> serde_json::Result<Self> {
        Ok(Self {
            client,
            reason: arguments["reason"].as_str().map(str::to_owned),
            request: serde_json::from_value(json!({"name": tool, "arguments": arguments}))?,
        })
    }

    /// Returns the file whose rules the call asks for. Any other call is for [`Call::run`].
    pub fn rules_for(&self) -> Option<&str> {
        if let Request::RulesFor { path } = &self.request {
            Some(path)
        } else {
            None
        }
    }

    /// Returns the rule that the call proposes.
    pub fn new_rule(&self) -> Option<&NewRule> {
        if let Request::RulesAdd(rule) = &self.request {
            Some(rule)
        } else {
            None
        }
    }

    pub fn session_request(&self) -> Option<SessionRequest<'_>> {
        match &self.request {
            Request::SessionSearch(search) => Some(SessionRequest::Search(search)),
            Request::SessionRead { position } => Some(SessionRequest::Read { position }),
            _ => None,
        }
    }

    pub fn run(self, memory: &dyn Memory, reads: &dyn Reads) -> Result<ToolReply> {
        let command = match self.request {
            Request::MemorySearch { query, limit } => {
                return search(memory, &query, limit.unwrap_or(DEFAULT_HITS));
            }
            Request::RulesFor { .. }
            | Request::RulesAdd(_)
            | Request::SessionSearch(_)
            | Request::SessionRead { .. } => {
                return Ok(ToolReply::refusal(
                    "This server does not have the repository; `inctx mcp` does.",
                ));
            }
            Request::MemoryRead { path, from_line } => Command::View {
                path,
                view_range: from_line.map(|first| [first, -1]),
            },
            Request::MemoryWrite { path, text } => Command::Create {
                path,
                file_text: text,
            },
            Request::MemoryEdit { path, old, new } => Command::StrReplace {
                path,
                old_str: old,
                new_str: Some(new),
            },
            Request::MemoryMove { path, to } => Command::Rename {
                old_path: path,
                new_path: to,
            },
            Request::MemoryRemove { path } => Command::Delete { path },
        };
        Tool {
            memory,
            reads,
            root: "",
        }
        .run(&command)
    }
}
