//! What runs a harness: against a scripted model for `inctx probe`, through a proxy for `inctx record`, and many times
//! over for `inctx eval`.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod copy;
mod driver;
mod process;
mod sources;
mod upstream;

pub mod eval;
pub mod probe;
pub mod proxy;
mod recording;
pub mod replay;
pub mod saved_case;
pub mod script;

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("inctx cannot run {0}; it is known only from its vendor's pages")]
    NoLauncher(&'static str),
    #[error("{title} is not installed: there is no `{program}` on the path")]
    Absent {
        title: &'static str,
        program: &'static str,
    },
    #[error("{title} cannot be made to take the step `{step}`")]
    Step { title: &'static str, step: String },
    #[error("the step `{0}` would run a command; add --run-code to allow that")]
    Command(String),
    #[error("the step `{0}` would write outside the repository")]
    Outside(String),
    #[error(
        "{title} {what} after {seen} of {wanted} requests. It may be asking for a login. Its last output: {output}"
    )]
    Stopped {
        title: &'static str,
        what: String,
        seen: usize,
        wanted: usize,
        output: String,
    },
    #[error("it was interrupted")]
    Interrupted,
    #[error("cannot use {path}: {cause}")]
    File { path: PathBuf, cause: String },
    #[error("cannot listen on loopback: {0}")]
    Listen(String),
    #[error("{0} is not an http or https address without a query")]
    Upstream(&'static str),
    #[error("{path}:{line}: {message}")]
    Experiment {
        path: PathBuf,
        line: usize,
        message: String,
    },
    /// No fault of the agent's, and another run would end the same way.
    #[error("{what}. Its last output: {output}")]
    Run { what: String, output: String },
}

impl Error {
    fn file(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self::File {
            path: path.into(),
            cause: cause.to_string(),
        }
    }
}

pub use process::{Interrupt, is_installed};
