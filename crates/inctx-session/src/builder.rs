//! Sets a session up, and starts or resumes it.

use std::fs::{File, OpenOptions, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;

use crate::formats::OWN_FIELDS;
use crate::log::{self, Header, Row, VERSION, Writer};
use crate::state::{OpenCall, Stage, State};
use crate::supply::reference;
use crate::{Api, Error, Gate, Progress, Session, Source, Tool, builtin, task};
use inctx_files::{Host, World, paths};

/// These settings are not in the log, and may differ in a resumed session.
#[derive(Clone)]
pub(super) struct Options {
    pub host: Arc<dyn Host>,
    pub gates: Vec<Arc<dyn Gate>>,
    pub sources: Vec<Arc<dyn Source>>,
    pub window: u64,
    pub result_bytes: usize,
    pub listing_bytes: usize,
}

impl Options {
    pub(super) fn world(&self) -> World {
        World::new(self.host.clone())
    }

    /// `state` is as it was before the row.
    pub(super) fn tell_gates(&self, state: &State, row: &Row) {
        let progress = match row {
            Row::User { .. } if state.header.thread.is_none() => Progress::Prompt,
            Row::Result { id, is_error, .. } => {
                // A refusal is a result too, of a call that never ran.
                let has_run = |open: &&OpenCall| {
                    open.call.id == *id && matches!(open.stage, Stage::Running | Stage::Interrupted)
                };
                let Some(open) = state.calls.iter().find(has_run) else {
                    return;
                };
                Progress::Result {
                    call: &open.call,
                    is_error: *is_error,
                }
            }
            _ => return,
        };
        for gate in &self.gates {
            gate.observe(progress);
        }
    }
}

/// A session's settings. A resumed session keeps the system prompt, parameters and tools of its log, so that its
/// requests keep their prefix; a tool that is new to it is added as by [`Session::add_tool`].
#[must_use]
pub struct Builder {
    header: Header,
    options: Options,
    clock: Option<fn() -> SystemTime>,
    task: Option<String>,
}

fn new_id() -> String {
    format!("{:016x}", RandomState::new().hash_one(0))
}

fn check_skills(options: &Options, header: &Header) -> Result<(), Error> {
    if header.skills.is_empty() {
        return Ok(());
    }
    let found = reference(&options.world(), &header.files).0;
    match header
        .skills
        .iter()
        .find(|name| !found.skills().iter().any(|skill| skill.name == **name))
    {
        Some(name) => Err(Error::UnknownSkill(name.clone())),
        None => Ok(()),
    }
}

fn check_names(header: &Header) -> Result<(), Error> {
    for (at, tool) in header.tools.iter().enumerate() {
        if header.tools[..at]
            .iter()
            .any(|other| other.name == tool.name)
        {
            return Err(Error::NameTaken(tool.name.clone()));
        }
    }
    for name in header.parameters.keys() {
        if OWN_FIELDS.contains(&name.as_str()) {
            return Err(Error::NameTaken(name.clone()));
        }
    }
    Ok(())
}

/// Opens and locks a log for appending, and reads what it holds into `earlier`.
fn open_log(path: &Path, earlier: &mut Vec<u8>) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.read(true).append(true).create(true).open(path)?;
    file.try_lock().map_err(|cause| match cause {
        TryLockError::WouldBlock => io::Error::other("another session has it"),
        TryLockError::Error(cause) => cause,
    })?;
    file.read_to_end(earlier)?;
    Ok(file)
}

impl Builder {
    pub(super) fn new(api: Api, host: Arc<dyn Host>) -> Self {
        let header = Header {
            version: VERSION,
            id: new_id(),
            thread: None,
            cwd: host.working_folder().into(),
            api,
            system: String::new(),
            parameters: Default::default(),
            tools: builtin::tools(),
            rules_in_system_prompt: false,
            caches_long: false,
            files: Vec::new(),
            skills: Vec::new(),
        };
        let options = Options {
            host,
            gates: Vec::new(),
            sources: Vec::new(),
            window: 200_000,
            result_bytes: 30_000,
            listing_bytes: 8_000,
        };
        Self {
            header,
            options,
            clock: None,
            task: None,
        }
    }

    pub(super) fn below(parent: &Session, task: &str) -> Self {
        let world = parent.world();
        let files: Vec<_> = task::files(&world, task)
            .into_iter()
            .flat_map(|path| task::samples(&world, path))
            .collect();
        let mut header = Header {
            version: VERSION,
            thread: Some(new_id()),
            skills: task::skills(&world, task, &files, &parent.state.skills),
            files,
            ..parent.state.header.clone()
        };
        header.tools.extend(parent.state.late_tools.iter().cloned());
        Self {
            header,
            options: parent.options.clone(),
            clock: parent.log.clock,
            task: Some(task.into()),
        }
    }

    /// The platform's policy. No text of the repository's joins it.
    pub fn system(mut self, prompt: impl Into<String>) -> Self {
        self.header.system = prompt.into();
        self
    }

    /// A field of every request's body, such as `model` or `max_tokens`.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.header.parameters.insert(name.into(), value.into());
        self
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.header.tools.push(tool);
        self
    }

    /// Adds a gate. The one that holds a write until its rules have been in a request is always there.
    pub fn gate(mut self, gate: impl Gate + 'static) -> Self {
        self.options.gates.push(Arc::new(gate));
        self
    }

    /// Adds a source.
    pub fn source(mut self, source: impl Source + 'static) -> Self {
        self.options.sources.push(Arc::new(source));
        self
    }

    /// The first request is to have the rules for this file too, or for the files in this folder.
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.header.files.extend(task::samples(
            &self.options.world(),
            paths::resolve(&self.header.cwd, path),
        ));
        self
    }

    /// The first request is to have this skill's instructions.
    pub fn skill(mut self, name: impl Into<String>) -> Self {
        self.header.skills.push(name.into());
        self
    }

    /// Stamps the log's rows, usually with `SystemTime::now`. `inctx audit` needs that to judge a write by the rules
    /// of its time. No request depends on it.
    pub fn clock(mut self, clock: fn() -> SystemTime) -> Self {
        self.clock = Some(clock);
        self
    }

    /// The model's context window, in tokens. The default is 200,000.
    pub fn window(mut self, tokens: u64) -> Self {
        self.options.window = tokens;
        self
    }

    /// Where a tool's result is cut. The default is 30,000.
    pub fn result_bytes(mut self, bytes: usize) -> Self {
        self.options.result_bytes = bytes;
        self
    }

    /// What the list of skills may take. The default is 8,000.
    pub fn listing_bytes(mut self, bytes: usize) -> Self {
        self.options.listing_bytes = bytes;
        self
    }

    /// Asks Anthropic to cache for an hour, not five minutes.
    pub fn cache_for_an_hour(mut self) -> Self {
        self.header.caches_long = true;
        self
    }

    /// For comparisons: puts the layers in the system prompt, where a repository's text has the platform's authority.
    pub fn rules_in_system_prompt(mut self) -> Self {
        self.header.rules_in_system_prompt = true;
        self
    }

    /// Resumes the session that is logged in this file, or starts one there. Only its owner can read a new file, and
    /// only one session at a time can have it.
    pub fn open(self, path: impl AsRef<Path>) -> Result<Session, Error> {
        let path = path.as_ref();
        let mut earlier = Vec::new();
        let file = open_log(path, &mut earlier).map_err(|source| Error::Open {
            path: path.into(),
            source,
        })?;
        self.resume(&earlier, file)
    }

    /// Starts a session that writes its log to `log`, which may be `std::io::sink()`.
    pub fn start(self, log: impl Write + Send + 'static) -> Result<Session, Error> {
        self.resume(&[], log)
    }

    /// Goes on from the bytes of an `earlier` log. What it writes to `log` is to be appended to them.
    pub fn resume(
        self,
        earlier: &[u8],
        log: impl Write + Send + 'static,
    ) -> Result<Session, Error> {
        let Self {
            header,
            options,
            clock,
            task,
        } = self;
        check_names(&header)?;
        for tool in &header.tools {
            tool.check()?;
        }
        let lines = log::read(earlier)?;
        let first_prompt = lines.iter().find_map(|line| {
            if let Row::User { text } = &line.row {
                Some(text)
            } else {
                None
            }
        });
        if task
            .as_ref()
            .zip(first_prompt)
            .is_some_and(|(task, prompt)| task != prompt)
        {
            return Err(Error::OtherTask);
        }
        if lines.is_empty() {
            check_skills(&options, &header)?;
        }
        let mut lines = lines.into_iter();
        // A whole line that is no row was being mended.
        let is_torn =
            !earlier.is_empty() && (!earlier.ends_with(b"\n") || earlier.ends_with(b"!\n"));
        let mut log = Writer {
            out: Box::new(log),
            clock,
            is_torn,
        };
        let first = match lines.next() {
            Some(line) => line,
            None => log.write(Row::Header(Box::new(header.clone())))?,
        };
        let mut state = match first.row {
            Row::Header(own) if own.api == header.api => State::new(*own),
            Row::Header(own) => return Err(Error::OtherApi(own.api)),
            _ => {
                return Err(Error::DamagedLog {
                    line: 1,
                    cause: "it is not a session's first row".into(),
                });
            }
        };
        for line in lines {
            options.tell_gates(&state, &line.row);
            state.apply(line.row, line.time);
        }
        for open in &mut state.calls {
            if matches!(open.stage, Stage::Running) {
                open.stage = Stage::Interrupted;
            }
        }

        let mut session = Session {
            state,
            options,
            log,
            unfinished: Vec::new(),
        };
        for tool in header.tools.into_iter().skip(builtin::tools().len()) {
            if session.state.tool(&tool.name).is_none() {
                session.add_tool(tool)?;
            }
        }
        if let Some(task) = task
            && session.turns() == 0
            && session.state.news.prompts.is_empty()
        {
            session.user(&task)?;
        }
        Ok(session)
    }
}
