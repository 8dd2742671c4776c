//! What can go wrong in a session.

use std::path::PathBuf;

/// What a gate or a source may fail with.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// After any of these the session can be used again: the step that failed has not happened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A result or an answer for a call that awaits none.
    #[error("no call `{0}` is waiting for that")]
    UnknownCall(String),
    /// A reply, when no request is open.
    #[error("no request is waiting for a reply")]
    NoRequest,
    /// The history was to be replaced while a call has no result.
    #[error("the call `{0}` has no result yet")]
    OpenCall(String),
    /// The reply is not one of this format, or is the provider's error.
    #[error("the reply cannot be used: {0}")]
    MalformedReply(String),
    /// A message or a summary with no text, which providers refuse.
    #[error("the text is empty")]
    EmptyText,
    /// A second tool of one name, or a parameter that the session writes itself.
    #[error("the name `{0}` is taken")]
    NameTaken(String),
    /// A tool is said to read, write or run an argument that its schema lacks, so that no rule would arrive for it.
    #[error("the tool `{tool}` has no argument `{argument}`")]
    UnknownArgument {
        /// The tool's name.
        tool: String,
        /// The name that is not among the schema's `properties`.
        argument: String,
    },
    /// A session was to start with a skill that is not there.
    #[error("there is no skill `{0}`")]
    UnknownSkill(String),
    /// A subagent was given the log of a session that began with another message.
    #[error("the log is of a session with another task")]
    OtherTask,
    /// The log was written by a later release.
    #[error("the log has version {0}, which is newer than this release reads")]
    NewerLog(u32),
    /// The log is no session's, or a line in its middle is damaged.
    #[error("line {line} of the log cannot be read: {cause}")]
    DamagedLog {
        /// Counted from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// The log is of a session in this other format.
    #[error("the log is of a session in the format {0:?}")]
    OtherApi(crate::Api),
    /// The log's file cannot be opened, or another session has it.
    #[error("cannot open the log {path}")]
    Open {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: std::io::Error,
    },
    /// The log cannot be written.
    #[error("cannot write the log")]
    Write(#[source] std::io::Error),
    /// One of your gates or sources failed.
    #[error("a gate or a source failed")]
    Extension(#[source] Failure),
}
