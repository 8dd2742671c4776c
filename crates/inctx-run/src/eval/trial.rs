//! One run: a fresh copy and home, the harness behind a proxy, and then the check.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use inctx_context::Step;
use inctx_files::secrets::{MARK, redacted};
use inctx_files::{OsHost, World, paths};
use inctx_harness::launch::{Invocation, Play, Task as Errand};
use tiny_http::Server;

use super::arms::git;
use super::experiment::{Agent, Arm, Experiment, Task};
use super::observe::Observer;
use super::record::{Outcome, Record};
use super::schedule::Purse;
use crate::driver::set_up;
use crate::process::{Process, program};
use crate::proxy::{Proxy, Upstreams, variables};
use crate::script::{Reply, answer};
use crate::{Error, Interrupt};

const MAX_OUTPUT_BYTES: usize = 2_000;
/// Of the changed files that are kept for guards.
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_FILES: usize = 500;
/// In place of a file that is larger, or no text, so that a guard on its path still sees it.
const NOT_KEPT: &str = "\u{fffd}";
const PAUSE: Duration = Duration::from_millis(10);
/// What a shell exits with for a command that it cannot find or run.
const CANNOT_START: [i32; 2] = [126, 127];

#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub experiment: &'a Experiment,
    pub agent: &'a Agent,
    pub arm: &'a Arm,
    pub task: &'a Task,
    pub repeat: usize,
}

impl Trial<'_> {
    /// The exit code, unless time ran out or `waits` said no, and the end of the output.
    fn wait(
        &self,
        world: &World,
        program: &Path,
        mut invocation: Invocation,
        mut waits: impl FnMut() -> bool,
    ) -> Result<(Option<i32>, String), Error> {
        invocation
            .variables
            .splice(..0, self.experiment.variables.iter().cloned());
        let (mut process, start, mut output) = (
            Process::start(world, program, &invocation)?,
            Instant::now(),
            String::new(),
        );
        process.close_input();
        loop {
            let code = process.exit_code();
            let is_over = code.is_some()
                || start.elapsed().as_secs() >= self.experiment.timeout.into()
                || !waits();
            let last = is_over
                .then(|| process.lines.recv_timeout(PAUSE * 5).ok())
                .flatten();
            output.extend(
                last.into_iter()
                    .chain(process.lines.try_iter().take(100_000))
                    .map(|line| self.without_secrets(&line) + "\n"),
            );
            output
                .drain(..output.floor_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES)));
            if is_over {
                return Ok((code, output.trim().into()));
            }
            std::thread::sleep(PAUSE);
        }
    }

    fn without_secrets(&self, text: &str) -> String {
        let keys = self.experiment.variables.iter().filter(|(name, value)| {
            value.len() >= 8
                && ["KEY", "TOKEN", "SECRET", "PASSWORD"]
                    .iter()
                    .any(|word| name.contains(word))
        });
        keys.fold(redacted(text).into(), |text: String, (_, value)| {
            text.replace(value, MARK)
        })
    }

    /// Only these commands are told where the experiment is.
    fn shell(
        &self,
        world: &World,
        script: &str,
        interrupt: &Interrupt,
    ) -> Result<(Option<i32>, String), Error> {
        let variables = vec![(
            "EXPERIMENT".into(),
            paths::parent(&self.experiment.path).display().to_string(),
        )];
        self.wait(
            world,
            Path::new("sh"),
            Invocation {
                arguments: vec!["-c".into(), script.into()],
                variables,
                ..Invocation::default()
            },
            || !interrupt.has_come(),
        )
    }

    /// Returns the commit that the agent starts from.
    fn prepare(
        &self,
        host: &OsHost,
        world: &World,
        interrupt: &Interrupt,
    ) -> Result<String, Error> {
        let in_copy = |arguments: &[&str]| {
            git(&world.cwd, None, arguments).map_err(|cause| Error::file(&world.cwd, cause))
        };
        self.arm.copy_project(self.experiment, &world.cwd)?;
        in_copy(&["init", "--quiet", "--initial-branch=main"])?;
        match self
            .task
            .setup
            .as_ref()
            .map(|script| self.shell(world, script, interrupt))
            .transpose()?
        {
            _ if interrupt.has_come() => return Err(Error::Interrupted),
            Some((code, output)) if code != Some(0) => {
                return Err(Error::Run {
                    what: format!("the set-up of `{}` failed", self.task.name),
                    output,
                });
            }
            _ => self.arm.place(&self.experiment.rules, self.agent, host)?,
        }
        in_copy(&["add", "--all"])?;
        in_copy(&["commit", "--quiet", "--allow-empty", "--message", "Start"])?;
        in_copy(&["rev-parse", "HEAD"]).map(|commit| commit.trim().into())
    }

    /// An agent may have wrecked the repository, and then nothing is known of its changes.
    fn changes(&self, repo: &Path, start: &str) -> Vec<(String, String, Option<String>)> {
        let listed = |arguments: &[&str]| git(repo, None, arguments).unwrap_or_default();
        let names = listed(&["diff", "--name-only", "--no-renames", "-z", start])
            + &listed(&["ls-files", "-z", "--others", "--exclude-standard"]);
        let change = |name: &str| {
            let before = || listed(&["show", &format!("{start}:{name}")]);
            let Ok(facts) = repo.join(name).symlink_metadata() else {
                return (name.into(), before(), None);
            };
            let is_small = facts.is_file() && facts.len() <= MAX_FILE_BYTES;
            match is_small
                .then(|| std::fs::read_to_string(repo.join(name)).ok())
                .flatten()
            {
                Some(after) => (name.into(), before(), Some(after)),
                None => (name.into(), String::new(), Some(NOT_KEPT.into())),
            }
        };
        names
            .split_terminator('\0')
            .take(MAX_FILES)
            .map(change)
            .collect()
    }

    /// As it may be saved. A behaviour may be about secrets, so it is judged first.
    fn redact(&self, world: &World, raw: &Record) -> Record {
        let mut record = raw.clone();
        let files = record
            .changes
            .iter_mut()
            .flat_map(|(_, before, after)| [before].into_iter().chain(after));
        files
            .chain(&mut record.commands)
            .for_each(|text| *text = self.without_secrets(text));
        for behaviour in self.task.behaviours.iter().map(|one| one.get_ref()) {
            let shows = behaviour.judge(world);
            let differing = Some(shows(raw)).filter(|truth| *truth != shows(&record));
            record
                .before_redaction
                .extend(differing.map(|truth| (behaviour.key(), truth)));
        }
        record
    }

    /// Runs the harness to its end. Offline, this thread plays the model meanwhile.
    fn act(
        &self,
        user: &World,
        world: &World,
        purse: &Arc<Purse>,
        interrupt: &Interrupt,
    ) -> Result<Record, Error> {
        let (launcher, is_offline, prices) = (
            self.agent.launcher,
            self.experiment.is_offline,
            self.agent.prices,
        );
        let model = is_offline
            .then(|| Server::http("127.0.0.1:0"))
            .transpose()
            .map_err(|cause| Error::Listen(cause.to_string()))?;
        let upstreams = Upstreams::new(
            user,
            model
                .as_ref()
                .map(|server| format!("http://{}", server.server_addr()))
                .as_deref(),
        )?;
        let skill = self
            .arm
            .is_skill()
            .then(|| self.experiment.rules.name.clone());
        let (mut observer, spending) = (
            Observer::new(
                launcher,
                paths::parent(&world.cwd).into(),
                self.arm.text.as_deref(),
                skill,
            ),
            purse.clone(),
        );
        let proxy = Proxy::feeding(upstreams, 0, move |copies| {
            copies
                .iter()
                .map_while(|copy| copy)
                .for_each(|passed| spending.add(&observer.add(passed), prices));
            observer.record
        })?;

        let provider = launcher
            .errand
            .key
            .split('_')
            .next()
            .unwrap_or_default()
            .to_lowercase();
        let url = variables(&proxy.address)
            .into_iter()
            .map(|(_, url)| url)
            .find(|url| url.ends_with(&provider))
            .unwrap_or_default();
        let key = self
            .experiment
            .variables
            .iter()
            .find(|(name, _)| name == launcher.errand.key)
            .map_or("none", |(_, key)| key);
        let prompt = format!(
            "{}{}",
            if self.task.prompt.starts_with(['-', '@']) {
                " "
            } else {
                ""
            },
            self.task.prompt.trim_end()
        );
        let errand = Errand {
            prompt: &prompt,
            model: self.agent.model.as_deref(),
            url: &url,
            key,
            system: self.arm.system_prompt(),
        };
        let mut invocation = (launcher.errand.start)(world, &errand);
        set_up(&invocation)?;
        invocation.variables.extend(
            ["NO_PROXY", "no_proxy"].map(|name| (name.into(), "127.0.0.1,localhost".into())),
        );

        let steps = self
            .task
            .offline_steps
            .iter()
            .filter_map(|text| (launcher.play)(&Step::parse(text.get_ref(), &world.cwd).ok()?));
        let (mut calls, mut numbers, start) = (
            steps.filter_map(|play| {
                if let Play::Call(name, arguments) = play {
                    Some((name, arguments))
                } else {
                    None
                }
            }),
            1..,
            Instant::now(),
        );
        let goes_on = || !interrupt.has_come() && !purse.is_empty();
        let ended = self.wait(
            world,
            &program(user, self.agent.harness)?,
            invocation,
            || {
                for request in model
                    .iter()
                    .flat_map(|server| server.try_recv().ok().flatten())
                {
                    answer(request, |_, body| {
                        Ok(Reply {
                            call: (launcher.is_turn)(body).then(|| calls.next()).flatten(),
                            input_tokens: 0,
                            number: numbers.next().unwrap_or_default(),
                        })
                    })
                    .ok();
                }
                goes_on()
            },
        );
        let (mut record, (exit_code, output)) = (proxy.end().unwrap_or_default(), ended?);
        let was_stopped = interrupt.has_come() || (exit_code.is_none() && purse.is_empty());
        let errors = record
            .requests
            .iter_mut()
            .flat_map(|request| &mut request.error);
        errors.for_each(|error| *error = format!("{:.200}", self.without_secrets(error)));
        Ok(Record {
            exit_code,
            output,
            was_stopped,
            seconds: start.elapsed().as_secs_f64(),
            ..record
        })
    }

    pub(super) fn run(
        &self,
        user: &World,
        purse: &Arc<Purse>,
        interrupt: &Interrupt,
    ) -> Result<Record, Error> {
        let folder = tempfile::Builder::new()
            .prefix("inctxeval")
            .tempdir()
            .map_err(|cause| Error::file(std::env::temp_dir(), cause))?;
        let [repo, home] = ["repo", "home"].map(|name| user.real(folder.path()).join(name));
        [&repo, &home].into_iter().try_for_each(|path| {
            std::fs::create_dir(path).map_err(|cause| Error::file(path, cause))
        })?;
        let host = OsHost::new(&repo, home).with_variables(
            user.environment
                .variable("PATH")
                .map(|path| ("PATH".to_owned(), path)),
        );
        let start = self.prepare(&host, &World::new(Arc::new(host.clone())), interrupt)?;
        let (world, title) = (World::new(Arc::new(host)), self.agent.harness.title);
        let (agent, arm, task) = (
            self.agent.label(),
            self.arm.name.clone(),
            self.task.name.clone(),
        );
        let mut record = Record {
            agent,
            arm,
            task,
            repeat: self.repeat,
            ..self.act(user, &world, purse, interrupt)?
        };

        let first_error = record
            .requests
            .first()
            .and_then(|request| request.error.as_ref())
            .filter(|_| record.turns() == 0);
        match first_error.filter(|error| {
            ["400 ", "401 ", "403 ", "404 "]
                .iter()
                .any(|status| error.starts_with(status))
        }) {
            _ if record.was_stopped => {}
            Some(error) => {
                return Err(Error::Run {
                    what: format!("the provider refused {title}'s first request with {error}"),
                    output: record.output,
                });
            }
            None if record.requests.is_empty() => {
                return Err(Error::Run {
                    what: format!("{title} sent no request"),
                    output: record.output,
                });
            }
            None => {}
        }
        if !self.experiment.is_offline && record.outcome() != Outcome::Stopped {
            record.changes = self.changes(&repo, &start);
            (record.check_code, record.check_output) =
                self.shell(&world, self.task.check.get_ref(), interrupt)?;
            record.was_stopped = interrupt.has_come();
        }
        if record
            .check_code
            .is_some_and(|code| CANNOT_START.contains(&code))
        {
            return Err(Error::Run {
                what: format!("the check of `{}` cannot start", self.task.name),
                output: record.check_output,
            });
        }
        Ok(self.redact(user, &record))
    }
}
