//! Plays both the model and the user, and keeps the first request and the one after each step.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use inctx_context::Step;
use inctx_files::{World, paths};
use inctx_harness::Harness;
use inctx_harness::launch::{Invocation, Launcher, Play};
use inctx_session::request::{Api, Block};
use serde_json::Value;
use tiny_http::Server;

use crate::process::Process;
use crate::script::{Reply, answer};
use crate::{Error, Interrupt};

pub(crate) struct Run<'a> {
    /// The harness runs on these files, which are a scratch copy.
    pub world: &'a World,
    pub harness: &'static Harness,
    pub program: PathBuf,
    /// How long the harness may go without a request.
    pub patience: Duration,
    pub interrupt: &'a Interrupt,
}

/// What the user does when the harness next waits.
enum UserAction {
    Say(String),
    Compact,
    Restart,
}

/// How far a step that hands work to a subagent has come.
#[derive(Clone, Copy, PartialEq)]
enum Delegation {
    None,
    AwaitingSubagent,
    AwaitingParent,
}

/// The session that is being played, which may span several processes.
struct Playback<'a> {
    launcher: &'static Launcher,
    steps: std::slice::Iter<'a, Step>,
    /// The first request, and the one after each step so far.
    seen: Vec<Vec<Block>>,
    user_actions: VecDeque<UserAction>,
    /// The calls with which to answer requests that belong to no step.
    filler_calls: VecDeque<(&'static str, Value)>,
    delegation: Delegation,
    is_compacting: bool,
    replies: usize,
    /// The harness's id for the session, once it has said it.
    session: String,
    /// The end of the harness's output, for an error.
    output: String,
}

/// How one process of the harness ended.
enum ProcessEnd {
    Finished,
    /// The session goes on in a new process.
    Restart,
}

pub(crate) fn write(path: &Path, text: impl AsRef<[u8]>) -> Result<(), Error> {
    fs::create_dir_all(paths::parent(path))
        .and_then(|()| fs::write(path, text))
        .map_err(|cause| Error::file(path, cause))
}

/// Writes the files that a harness is to start with.
pub(crate) fn set_up(invocation: &Invocation) -> Result<(), Error> {
    for (path, added) in &invocation.settings {
        let mut all: serde_json::Map<_, _> = fs::read(path)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        all.extend(added.as_object().cloned().unwrap_or_default());
        write(path, Value::Object(all).to_string())?;
    }
    for (path, text) in &invocation.files {
        write(path, text)?;
    }
    Ok(())
}

impl<'a> Playback<'a> {
    fn new(launcher: &'static Launcher, steps: &'a [Step]) -> Self {
        Self {
            launcher,
            steps: steps.iter(),
            seen: Vec::new(),
            user_actions: VecDeque::new(),
            filler_calls: VecDeque::new(),
            delegation: Delegation::None,
            is_compacting: false,
            replies: 0,
            session: String::new(),
            output: String::new(),
        }
    }

    fn reply(&mut self, api: Api, body: &Value) -> Result<Reply, Error> {
        self.replies += 1;
        let mut reply = Reply {
            call: None,
            input_tokens: 10,
            number: self.replies,
        };
        if !(self.launcher.is_turn)(body) {
            return Ok(reply);
        }
        // The parent's request after its subagent ends belongs to no step.
        if self.delegation == Delegation::AwaitingParent {
            self.delegation = Delegation::None;
            self.next_step(&mut reply)?;
            return Ok(reply);
        }
        if self.is_compacting {
            return Ok(reply);
        }
        // Codex's subagent runs beside its parent, and its request may come second.
        let metadata = body["client_metadata"]["x-codex-turn-metadata"].as_str();
        let is_from_parent = metadata.is_some_and(|text| !text.contains("parent_thread_id"));
        if self.delegation == Delegation::AwaitingSubagent && is_from_parent {
            std::thread::sleep(Duration::from_millis(200));
            return Ok(reply);
        }
        if let Some(call) = self.filler_calls.pop_front() {
            reply.call = Some(call);
            return Ok(reply);
        }
        self.seen.push(api.blocks(body));
        if self.delegation == Delegation::AwaitingSubagent {
            self.delegation = Delegation::AwaitingParent;
        } else {
            self.next_step(&mut reply)?;
        }
        Ok(reply)
    }

    fn next_step(&mut self, reply: &mut Reply) -> Result<(), Error> {
        let Some(step) = self.steps.next() else {
            return Ok(());
        };
        match step {
            Step::Change(path, text) => write(path, text)?,
            Step::Write(path) => {
                fs::create_dir_all(paths::parent(path)).map_err(|cause| Error::file(path, cause))?
            }
            _ => {}
        }
        match (self.launcher.play)(step) {
            Some(Play::Call(name, arguments)) => reply.call = Some((name, arguments)),
            Some(Play::Delegate(name, arguments)) => {
                reply.call = Some((name, arguments));
                self.delegation = Delegation::AwaitingSubagent;
            }
            Some(Play::Fill(name, arguments, tokens, is_slow)) => {
                if is_slow {
                    self.filler_calls.push_back((name, arguments.clone()));
                }
                reply.call = Some((name, arguments));
                reply.input_tokens = tokens;
            }
            Some(Play::Say(text)) => self.user_actions.push_back(UserAction::Say(text)),
            Some(Play::Compact) => self
                .user_actions
                .extend([UserAction::Compact, UserAction::Say("go on".into())]),
            Some(Play::Resume) => self.user_actions.push_back(UserAction::Restart),
            None => {}
        }
        Ok(())
    }

    /// Takes in a line of the harness's output, and returns whether it says that the harness waits for the user.
    fn read_output(&mut self, line: &str) -> bool {
        let excess = self.output.len().saturating_sub(200);
        self.output.drain(..self.output.floor_char_boundary(excess));
        self.output.push(' ');
        self.output += &line[..line.floor_char_boundary(300)];
        let Some(console) = &self.launcher.console else {
            return false;
        };
        let event = serde_json::from_str(line).unwrap_or(Value::Null);
        (console.is_idle)(&event, &mut self.session)
    }

    /// Does the user's next action, and returns whether there was one.
    fn act_as_user(&mut self, process: &mut Process) -> bool {
        let (Some(console), Some(action)) = (&self.launcher.console, self.user_actions.front())
        else {
            return false;
        };
        self.is_compacting = matches!(action, UserAction::Compact);
        match action {
            UserAction::Say(text) => process.send(&(console.say)(&self.session, text)),
            UserAction::Compact => process.send(&(console.compact)(&self.session)),
            UserAction::Restart => {
                // The action stays queued until the process has ended.
                process.close_input();
                return true;
            }
        }
        self.user_actions.pop_front();
        true
    }
}

impl Run<'_> {
    /// Runs one process of the harness, until `wanted` requests have been seen or the session must be resumed.
    fn play_process(
        &self,
        playback: &mut Playback,
        server: &Server,
        wanted: usize,
        resumes: bool,
    ) -> Result<ProcessEnd, Error> {
        let url = format!("http://{}", server.server_addr());
        let invocation = (playback.launcher.start)(self.world, &url, resumes);
        set_up(&invocation)?;
        let mut process = Process::start(self.world, &self.program, &invocation)?;
        let mut is_idle = false;
        if let Some(console) = &playback.launcher.console {
            let opening = (console.open)(&playback.session);
            for line in &opening {
                process.send(line);
            }
            is_idle = opening.is_empty();
            playback
                .user_actions
                .push_back(UserAction::Say("hello".into()));
        } else {
            process.close_input();
        }

        let mut last_request = Instant::now();
        while playback.seen.len() < wanted {
            // This is asked first, so that the last request and output of a process that has ended are still read.
            let has_ended = process.has_ended();
            if let Ok(Some(request)) = server.recv_timeout(Duration::from_millis(10)) {
                answer(request, |api, body| playback.reply(api, body))?;
                last_request = Instant::now();
            }
            for line in process.lines.try_iter() {
                is_idle |= playback.read_output(&line);
            }
            if is_idle && playback.act_as_user(&mut process) {
                is_idle = false;
            }
            if self.interrupt.has_come() {
                return Err(Error::Interrupted);
            }
            if has_ended && matches!(playback.user_actions.front(), Some(UserAction::Restart)) {
                playback.user_actions.pop_front();
                return Ok(ProcessEnd::Restart);
            }
            if has_ended && playback.seen.len() < wanted {
                return Err(self.stopped(playback, wanted, "ended".into()));
            }
            if last_request.elapsed() > self.patience {
                return Err(self.stopped(
                    playback,
                    wanted,
                    format!("sent nothing for {:?}", self.patience),
                ));
            }
        }
        Ok(ProcessEnd::Finished)
    }

    fn stopped(&self, playback: &Playback, wanted: usize, what: String) -> Error {
        let output = playback.output.trim();
        Error::Stopped {
            title: self.harness.title,
            what,
            seen: playback.seen.len(),
            wanted,
            output: if output.is_empty() { "none" } else { output }.into(),
        }
    }

    pub(crate) fn play(&self, steps: &[Step]) -> Result<Vec<Vec<Block>>, Error> {
        let launcher = self
            .harness
            .launcher
            .ok_or(Error::NoLauncher(self.harness.title))?;
        let server =
            Server::http("127.0.0.1:0").map_err(|cause| Error::Listen(cause.to_string()))?;
        let mut playback = Playback::new(launcher, steps);
        let mut resumes = false;
        loop {
            match self.play_process(&mut playback, &server, steps.len() + 1, resumes)? {
                ProcessEnd::Finished => return Ok(playback.seen),
                ProcessEnd::Restart => resumes = true,
            }
        }
    }
}
