//! The caller's tools, and the model's calls of them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;
use crate::request::items;
use inctx_actions::actions_of_script;
use inctx_files::World;

/// A tool that you run. Say what it does to files, so that their rules arrive in time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) schema: Value,
    reads: Vec<String>,
    writes: Vec<String>,
    runs: Option<String>,
}

/// The model's call of a tool. One that came through the dispatcher has the real tool's name and arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// What [`Session::result`](super::Session::result) takes.
    pub id: String,
    /// The name of the tool.
    pub name: String,
    /// A JSON object. It is not checked against the tool's schema.
    pub arguments: Value,
    /// The files that it reads, as absolute paths.
    pub reads: Vec<PathBuf>,
    /// The files that it writes, as absolute paths.
    pub writes: Vec<PathBuf>,
    /// The shell command that it runs.
    pub command: Option<String>,
}

impl Tool {
    /// `schema` is the JSON Schema of its arguments.
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            schema,
            reads: Vec::new(),
            writes: Vec::new(),
            runs: None,
        }
    }

    /// This argument holds a path, or a list of them, that it reads.
    pub fn reads(mut self, argument: impl Into<String>) -> Self {
        self.reads.push(argument.into());
        self
    }

    /// This argument holds a path, or a list of them, that it writes.
    pub fn writes(mut self, argument: impl Into<String>) -> Self {
        self.writes.push(argument.into());
        self
    }

    /// This argument holds a shell command, or the list of its words. A redirect, `tee`, `sed -i`, `cp` and `mv`
    /// count as writes.
    pub fn runs(mut self, argument: impl Into<String>) -> Self {
        self.runs = Some(argument.into());
        self
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let is_unknown = |name: &&String| {
            self.schema["properties"]
                .as_object()
                .is_some_and(|all| !all.contains_key(*name))
        };
        match self
            .reads
            .iter()
            .chain(&self.writes)
            .chain(&self.runs)
            .find(is_unknown)
        {
            Some(argument) => Err(Error::UnknownArgument {
                tool: self.name.clone(),
                argument: argument.clone(),
            }),
            None => Ok(()),
        }
    }
}

impl Call {
    /// Returns the call in the terms that every harness's calls are put in.
    #[doc(hidden)]
    pub fn as_tools(&self) -> Vec<inctx_actions::Tool> {
        if let Some(script) = self.command.clone() {
            return vec![inctx_actions::Tool::Shell {
                script,
                folder: None,
            }];
        }
        let mut tools = Vec::new();
        for path in &self.reads {
            tools.push(inctx_actions::Tool::Read {
                path: path.to_string_lossy().into_owned(),
                is_whole: true,
            });
        }
        for path in &self.writes {
            tools.push(inctx_actions::Tool::writing(
                &path.to_string_lossy(),
                &self.arguments,
            ));
        }
        tools
    }

    /// `tool` is none for one of the session's own, or an unknown one.
    pub(super) fn new(
        world: &World,
        tool: Option<&Tool>,
        id: String,
        name: String,
        arguments: Value,
    ) -> Self {
        let mut reads = Vec::new();
        let mut writes = Vec::new();
        let mut command = None;
        if let Some(tool) = tool {
            let paths = |names: &[String]| -> Vec<_> {
                let words = names
                    .iter()
                    .flat_map(|name| items(&arguments[name]))
                    .filter_map(Value::as_str);
                words.map(|word| world.expand(&world.cwd, word)).collect()
            };
            command = tool.runs.as_ref().and_then(|name| match &arguments[name] {
                Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
                script => script.as_str().map(str::to_owned),
            });
            let actions = actions_of_script(world, command.as_deref().unwrap_or_default());
            reads = [paths(&tool.reads), inctx_actions::printed_files(&actions)].concat();
            writes = [paths(&tool.writes), inctx_actions::written_files(&actions)].concat();
        }
        Self {
            id,
            name,
            arguments,
            reads,
            writes,
            command,
        }
    }
}
