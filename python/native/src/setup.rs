//! A builder from Python's settings, gates and sources.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use inctx_core::session::{
    Api, Builder, Call, Cue, Failure, Gate, Guards, Note, Source, Tool, Verdict,
};
use inctx_core::{OsHost, Session};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
pub(crate) struct Settings {
    api: Api,
    cwd: PathBuf,
    home: PathBuf,
    system_root: PathBuf,
    system: String,
    parameters: Map<String, Value>,
    tools: Vec<Tool>,
    window: u64,
    result_bytes: usize,
    listing_bytes: usize,
    cache_for_an_hour: bool,
    rules_in_system_prompt: bool,
    guards: Vec<GuardFolders>,
}

/// These are the settings of one `inctx.Guards`.
#[derive(Deserialize)]
struct GuardFolders {
    cwd: PathBuf,
    home: PathBuf,
}

struct Callback(Py<PyAny>);

impl Gate for Callback {
    fn check(&self, call: &Call) -> Result<Verdict, Failure> {
        let (kind, reason): (String, String) =
            Python::attach(|py| self.0.call1(py, (json!(call).to_string(),))?.extract(py))?;
        Ok(match &*kind {
            "allow" => Verdict::Allow,
            "ask" => Verdict::Ask(reason),
            _ => Verdict::Deny(reason),
        })
    }
}

impl Source for Callback {
    fn notes(&self, cue: Cue<'_>) -> Result<Vec<Note>, Failure> {
        let (prompt, file) = match cue {
            Cue::Prompt(text) => (Some(text), None),
            Cue::File(path) => (None, Some(path)),
            _ => (None, None),
        };
        let notes: Vec<(PathBuf, String)> =
            Python::attach(|py| self.0.call1(py, (prompt, file))?.extract(py))?;
        Ok(notes
            .into_iter()
            .map(|(path, text)| Note::new(path, text))
            .collect())
    }
}

impl Settings {
    pub(crate) fn builder(self, gates: Vec<Py<PyAny>>, sources: Vec<Py<PyAny>>) -> Builder {
        let host = OsHost::new(self.cwd, self.home).with_system_root(self.system_root);
        let mut builder = Session::builder(self.api, Arc::new(host))
            .system(self.system)
            .clock(SystemTime::now)
            .window(self.window)
            .result_bytes(self.result_bytes)
            .listing_bytes(self.listing_bytes);
        for (name, value) in self.parameters {
            builder = builder.parameter(name, value);
        }
        for tool in self.tools {
            builder = builder.tool(tool);
        }
        for folders in self.guards {
            let host = OsHost::new(folders.cwd, folders.home);
            builder = builder.gate(Guards::new(Arc::new(host)));
        }
        for gate in gates {
            builder = builder.gate(Callback(gate));
        }
        for source in sources {
            builder = builder.source(Callback(source));
        }
        if self.cache_for_an_hour {
            builder = builder.cache_for_an_hour();
        }
        if self.rules_in_system_prompt {
            builder = builder.rules_in_system_prompt();
        }
        builder
    }
}
