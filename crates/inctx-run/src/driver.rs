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
use tiny_http::{Request, Server};

use crate::process::Process;
use crate::script::{Reply, answer};
use crate::{Error, Interrupt};

pub(crate) struct Run<'a> {
    /// The scratch files.
    pub world: &'a World,
    pub harness: &'static Harness,
    pub program: PathBuf,
    /// How long the harness may go without a request.
    pub patience: Duration,
    pub interrupt: &'a Interrupt,
}

/// What the user does when the harness next waits.
enum Deed {
    Say(String),
    Compact,
    Restart,
}

struct State<'a> {
    launcher: &'static Launcher,
    steps: std::slice::Iter<'a, Step>,
    seen: Vec<Vec<Block>>,
    deeds: VecDeque<Deed>,
    /// Replies for requests that are not a step's.
    interludes: VecDeque<Option<(&'static str, Value)>>,
    is_delegating: bool,
    is_compacting: bool,
    count: usize,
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
    invocation
        .files
        .iter()
        .try_for_each(|(path, text)| write(path, text))
}

impl State<'_> {
    fn reply(&mut self, api: Api, body: &Value) -> Result<Reply, Error> {
        self.count += 1;
        let mut reply = Reply {
            call: None,
            input_tokens: 10,
            number: self.count,
        };
        // Codex's subagent runs beside its parent, and its request may come second.
        let facts = body["client_metadata"]["x-codex-turn-metadata"].as_str();
        let is_parents =
            self.is_delegating && facts.is_some_and(|facts| !facts.contains("parent_thread_id"));
        if !(self.launcher.is_turn)(body) || self.is_compacting {
            return Ok(reply);
        }
        if is_parents {
            std::thread::sleep(Duration::from_millis(200));
            return Ok(reply);
        }
        if let Some(call) = self.interludes.pop_front() {
            return Ok(Reply { call, ..reply });
        }
        self.seen.push(api.blocks(body));
        self.next_step(&mut reply)?;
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
                (reply.call, self.is_delegating) = (Some((name, arguments)), true)
            }
            Some(Play::Fill(name, arguments, tokens, is_slow)) => {
                self.interludes
                    .extend(is_slow.then(|| Some((name, arguments.clone()))));
                (reply.call, reply.input_tokens) = (Some((name, arguments)), tokens);
            }
            Some(Play::Say(text)) => self.deeds.push_back(Deed::Say(text)),
            Some(Play::Compact) => self
                .deeds
                .extend([Deed::Compact, Deed::Say("go on".into())]),
            Some(Play::Resume) => self.deeds.push_back(Deed::Restart),
            None => {}
        }
        Ok(())
    }

    fn serve(&mut self, request: Request, is_back: &mut bool) -> Result<(), Error> {
        answer(request, |api, body| {
            let is_turn = (self.launcher.is_turn)(body);
            let mut reply = Reply {
                call: None,
                input_tokens: 10,
                number: self.count + 1,
            };
            match (self.is_delegating, *is_back) {
                // The parent's request after its subagent ends belongs to no step.
                (_, true) if is_turn => {
                    (self.count, *is_back) = (self.count + 1, false);
                    self.next_step(&mut reply)?;
                }
                (true, _) if is_turn => {
                    let (steps, before) = (std::mem::take(&mut self.steps), self.seen.len());
                    reply = self.reply(api, body)?;
                    self.steps = steps;
                    if self.seen.len() > before {
                        (self.is_delegating, *is_back) = (false, true);
                    }
                }
                _ => reply = self.reply(api, body)?,
            }
            Ok(reply)
        })
    }
}

impl Run<'_> {
    fn start(
        &self,
        launcher: &Launcher,
        url: &str,
        resumes: bool,
        session: &str,
    ) -> Result<Process, Error> {
        let invocation = (launcher.start)(self.world, url, resumes);
        set_up(&invocation)?;
        let mut process = Process::start(self.world, &self.program, &invocation)?;
        match &launcher.console {
            Some(console) => (console.open)(session)
                .iter()
                .for_each(|line| process.send(line)),
            None => process.close_input(),
        }
        Ok(process)
    }

    pub(crate) fn play(&self, steps: &[Step]) -> Result<Vec<Vec<Block>>, Error> {
        let (title, wanted) = (self.harness.title, steps.len() + 1);
        let launcher = self.harness.launcher.ok_or(Error::NoLauncher(title))?;
        let server =
            Server::http("127.0.0.1:0").map_err(|cause| Error::Listen(cause.to_string()))?;
        let (url, (seen, deeds, interludes)) = (
            format!("http://{}", server.server_addr()),
            Default::default(),
        );
        let mut state = State {
            launcher,
            steps: steps.iter(),
            seen,
            deeds,
            interludes,
            is_delegating: false,
            is_compacting: false,
            count: 0,
        };
        let (mut session, mut output, mut is_back) = (String::new(), String::new(), false);
        let mut resumes = false;
        'processes: loop {
            let (mut process, mut heard) = (
                self.start(launcher, &url, resumes, &session)?,
                Instant::now(),
            );
            let mut is_idle = launcher
                .console
                .as_ref()
                .is_some_and(|console| (console.open)(&session).is_empty());
            state
                .deeds
                .extend(launcher.console.as_ref().map(|_| Deed::Say("hello".into())));
            while state.seen.len() < wanted {
                let has_ended = process.has_ended();
                if let Ok(Some(request)) = server.recv_timeout(Duration::from_millis(10)) {
                    state.serve(request, &mut is_back)?;
                    heard = Instant::now();
                }
                for line in process.lines.try_iter() {
                    let event = serde_json::from_str(&line).unwrap_or(Value::Null);
                    is_idle |= launcher
                        .console
                        .as_ref()
                        .is_some_and(|console| (console.is_idle)(&event, &mut session));
                    output = output[output.floor_char_boundary(output.len().saturating_sub(200))..]
                        .to_owned()
                        + " "
                        + &line[..line.floor_char_boundary(300)];
                }
                if let Some(console) = launcher
                    .console
                    .as_ref()
                    .filter(|_| is_idle && !state.deeds.is_empty())
                {
                    (is_idle, state.is_compacting) =
                        (false, matches!(state.deeds.front(), Some(Deed::Compact)));
                    match state.deeds.pop_front() {
                        Some(Deed::Say(text)) => process.send(&(console.say)(&session, &text)),
                        Some(Deed::Compact) => process.send(&(console.compact)(&session)),
                        _ => {
                            process.close_input();
                            state.deeds.push_front(Deed::Restart);
                        }
                    }
                }
                let what = match () {
                    () if self.interrupt.has_come() => return Err(Error::Interrupted),
                    () if has_ended
                        && state
                            .deeds
                            .pop_front_if(|deed| matches!(deed, Deed::Restart))
                            .is_some() =>
                    {
                        resumes = true;
                        continue 'processes;
                    }
                    () if has_ended && state.seen.len() < wanted => "ended".to_owned(),
                    () if heard.elapsed() > self.patience => {
                        format!("sent nothing for {:?}", self.patience)
                    }
                    () => continue,
                };
                let output = Some(output.trim())
                    .filter(|output| !output.is_empty())
                    .unwrap_or("none")
                    .into();
                return Err(Error::Stopped {
                    title,
                    what,
                    seen: state.seen.len(),
                    wanted,
                    output,
                });
            }
            return Ok(state.seen);
        }
    }
}
