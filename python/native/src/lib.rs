//! `Session` for Python. Values cross as JSON; the package's Python files give them their types.

mod setup;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use inctx_core::session::{Error, Gate, Guards, Next, Note, Verdict};
use inctx_core::{OsHost, Session};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The session, which is taken out when it is closed.
#[pyclass(frozen, name = "Session")]
struct Native(Mutex<Option<Session>>);

fn parsed<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(|cause| PyValueError::new_err(cause.to_string()))
}

/// A gate's or a source's own exception comes out as it was raised.
fn raised(error: Error) -> PyErr {
    let class = match error {
        Error::Extension(cause) => {
            return cause.downcast::<PyErr>().map_or_else(
                |other| PyRuntimeError::new_err(other.to_string()),
                |own| *own,
            );
        }
        Error::UnknownCall(_) => "UnknownCallError",
        Error::MalformedReply(_) => "MalformedReplyError",
        Error::NewerLog(_) => "NewerLogError",
        Error::DamagedLog { .. }
        | Error::OtherApi(_)
        | Error::OtherTask
        | Error::Open { .. }
        | Error::Write(_) => "LogError",
        _ => "UsageError",
    };
    let text = std::error::Error::source(&error)
        .map_or(error.to_string(), |cause| format!("{error}: {cause}"));
    Python::attach(|py| {
        py.import("inctx")?
            .getattr(class)?
            .call1((text,))
            .map(PyErr::from_value)
    })
    .unwrap_or_else(|other| other)
}

impl Native {
    fn with<T>(&self, work: impl FnOnce(&mut Session) -> Result<T, Error>) -> PyResult<T> {
        // Waiting could be for ever, if a gate calls back.
        let mut session = self
            .0
            .try_lock()
            .map_err(|_| PyRuntimeError::new_err("the session is in use"))?;
        work(
            session
                .as_mut()
                .ok_or_else(|| PyRuntimeError::new_err("the session is closed"))?,
        )
        .map_err(raised)
    }

    fn opened(builder: inctx_core::session::Builder, log: Option<PathBuf>) -> PyResult<Self> {
        let session = match log {
            Some(path) => builder.open(path),
            None => builder.start(std::io::sink()),
        };
        Ok(Self(Mutex::new(Some(session.map_err(raised)?))))
    }
}

#[pymethods]
impl Native {
    #[new]
    fn new(
        settings: &str,
        gates: Vec<Py<PyAny>>,
        sources: Vec<Py<PyAny>>,
        log: Option<PathBuf>,
    ) -> PyResult<Self> {
        Self::opened(
            parsed::<setup::Settings>(settings)?.builder(gates, sources),
            log,
        )
    }

    fn subagent(
        &self,
        task: &str,
        files: Vec<PathBuf>,
        skills: Vec<String>,
        log: Option<PathBuf>,
    ) -> PyResult<Self> {
        let mut builder = self.with(|session| Ok(session.subagent(task)))?;
        for file in &files {
            builder = builder.file(file);
        }
        for name in &skills {
            builder = builder.skill(name);
        }
        Self::opened(builder, log)
    }

    fn close(&self) {
        if let Ok(mut session) = self.0.try_lock() {
            *session = None;
        }
    }

    fn user(&self, text: &str) -> PyResult<()> {
        self.with(|session| session.user(text))
    }

    fn note(&self, path: PathBuf, text: &str) -> PyResult<()> {
        self.with(|session| session.note(Note::new(path, text)))
    }

    fn add_tool(&self, tool: &str) -> PyResult<()> {
        let tool = parsed(tool)?;
        self.with(|session| session.add_tool(tool))
    }

    /// Returns the kind of step, its text, and its call, as a tuple for Python to unpack.
    fn advance(&self) -> PyResult<(&'static str, String, String)> {
        let (kind, text, call) = match self.with(Session::advance)? {
            Next::Request(body) => ("request", body, None),
            Next::Run(call) => ("run", String::new(), Some(call)),
            Next::Ask { call, reason } => ("ask", reason, Some(call)),
            Next::Interrupted(call) => ("interrupted", String::new(), Some(call)),
            Next::Done(text) => ("done", text, None),
            _ => ("wait", String::new(), None),
        };
        Ok((kind, text, json!(call).to_string()))
    }

    fn reply(&self, body: &str) -> PyResult<(String, Option<u64>, Option<String>)> {
        self.with(|session| session.reply(body))
            .map(|reply| (reply.text, reply.cache_break, reply.ended_early))
    }

    fn result(&self, id: &str, text: &str, is_error: bool) -> PyResult<()> {
        self.with(|session| session.result(id, if is_error { Err(text) } else { Ok(text) }))
    }

    fn answer(&self, id: &str, allow: bool, reason: &str) -> PyResult<()> {
        self.with(|session| session.answer(id, if allow { Ok(()) } else { Err(reason) }))
    }

    fn is_compaction_due(&self) -> PyResult<bool> {
        self.with(|session| Ok(session.is_compaction_due()))
    }

    fn compact(&self, summary: Option<&str>) -> PyResult<()> {
        self.with(|session| match summary {
            Some(summary) => session.compact_with(summary),
            None => session.compact(),
        })
    }

    fn unfinished(&self) -> PyResult<Vec<String>> {
        self.with(|session| Ok(session.unfinished().to_vec()))
    }

    fn turns(&self) -> PyResult<usize> {
        self.with(|session| Ok(session.turns()))
    }

    fn loads(&self, turn: Option<usize>) -> PyResult<String> {
        self.with(|session| {
            let loads = match turn {
                Some(turn) => Vec::from_iter(session.in_context(turn)),
                None => session.loads().iter().collect(),
            };
            let all = loads.into_iter().map(|load| {
                json!({
                    "source": load.source,
                    "path": load.path,
                    "reason": load.reason,
                    "trigger": load.trigger,
                    "sha256": load.sha256,
                    "text": load.text,
                    "is_cut": load.cut.is_some(),
                    "first_turn": load.first_turn,
                    "last_turn": load.last_turn,
                })
            });
            Ok(all.collect::<Value>().to_string())
        })
    }
}

#[pyfunction]
fn check_guards(cwd: PathBuf, home: PathBuf, call: &str) -> PyResult<(&'static str, String)> {
    let verdict = Guards::new(Arc::new(OsHost::new(cwd, home))).check(&parsed(call)?);
    Ok(
        match verdict.map_err(|cause| raised(Error::Extension(cause)))? {
            Verdict::Deny(reason) => ("deny", reason),
            Verdict::Ask(reason) => ("ask", reason),
            _ => ("allow", String::new()),
        },
    )
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Native>()?;
    module.add_function(wrap_pyfunction!(check_guards, module)?)
}
