//! Whole-process time of a hook call in a repository with 200 rule files and 100 guards, as a ratio to `cat`.
//!
//! Each event is timed early in a session, again after 2,000 events, and again after `inctx sync`.
//! It needs `cat` and `git` on the path.
#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

const INCTX: &str = env!("CARGO_BIN_EXE_inctx");
const HOOK: [&str; 3] = [INCTX, "hook", "claude-code"];
const RUNS: usize = 101;
const RULE_FILES: usize = 200;
const GUARDS: usize = 100;
const EVENTS: usize = 2000;
const NOTES: usize = 300;
const TARGET: f64 = 6.0;

/// The guards take these forms in turn, with their number for `NTH`.
const GUARD_FORMS: [&str; 10] = [
    "command: git push --force originNTH",
    "command: pnpm run deployNTH",
    "command: toolNTH commit, require: {option: [-s, --signoff]}",
    "code: 'legacyNTH.charge($$$)'",
    "code: 'consoleNTH.log($$$)'",
    r"text: 'secretNTH_[A-Za-z0-9]{20}'",
    "path: 'generatedNTH/**'",
    "read: 'secretsNTH/**'",
    "path: 'schemaNTH/*.sql', then: {run: pnpm generateNTH}",
    "command: pnpm publishNTH, if_changed: 'packages/**', first: {run: pnpm test}",
];

struct Bench {
    folder: PathBuf,
    repo: PathBuf,
}

/// The file is a day old, as a team's rules mostly are. The hook reads a file that has just changed on every call.
fn write_old(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, text)?;
    let yesterday = SystemTime::now() - Duration::from_secs(24 * 60 * 60);
    File::options()
        .write(true)
        .open(path)?
        .set_modified(yesterday)?;
    Ok(())
}

/// Each of 50 packages has four rule files of about 1 KB. Half of the guards are in rule files, one in each, and half
/// are in five YAML files.
fn lay_out(repo: &Path) -> Result<()> {
    let mut guards = Vec::new();
    for number in 0..GUARDS {
        let form = GUARD_FORMS[number % GUARD_FORMS.len()].replace("NTH", &number.to_string());
        guards.push(format!(
            "  - {{id: guard{number}, {form}, message: Keep rule {number}.}}\n"
        ));
    }
    let (in_rules, in_yaml) = guards.split_at(GUARDS / 2);
    for (number, items) in in_yaml.chunks(10).enumerate() {
        write_old(
            &repo.join(format!(".agents/guards/team{number}.yaml")),
            &format!("guards:\n{}", items.concat()),
        )?;
    }
    for number in 0..RULE_FILES {
        let mut text = format!(
            "---\npaths: [\"packages/package{}/**/*.ts\"]\n",
            number % 50
        );
        if let Some(guard) = in_rules.get(number) {
            text += &format!("guards:\n{guard}");
        }
        text += "---\n";
        for line in 0..16 {
            text += &format!(
                "- Rule {line} of topic {number}: keep `module_{line}` free of side effects.\n"
            );
        }
        write_old(&repo.join(format!(".agents/rules/rule{number}.md")), &text)?;
    }
    write_old(&repo.join("AGENTS.md"), "Run the tests before a commit.\n")
}

fn tool_event(name: &str, tool: &str, input: &Value) -> Value {
    let mut event = json!({"hook_event_name": name, "tool_name": tool, "tool_input": input});
    if name == "PostToolUse" && tool == "Bash" {
        event["tool_response"] =
            json!({"stdout": "passed: one more test of the shop\n".repeat(60)});
    }
    event
}

impl Bench {
    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        let input = File::open(self.folder.join("event.json")).map_or(Stdio::null(), Stdio::from);
        command
            .args(&words[1..])
            .current_dir(&self.repo)
            .stdin(input)
            .env_clear()
            .env("HOME", self.folder.join("home"))
            .env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    fn milliseconds(&self, words: &[&str]) -> Result<f64> {
        let start = Instant::now();
        let status = self.command(words).stdout(Stdio::null()).status()?;
        ensure!(status.success(), "{words:?} failed");
        Ok(start.elapsed().as_secs_f64() * 1000.0)
    }

    /// Returns the hook's answer. The event stays in its file for the runs that follow.
    fn send(&self, mut event: Value) -> Result<String> {
        event["session_id"] = "bench".into();
        fs::write(self.folder.join("event.json"), event.to_string())?;
        Ok(String::from_utf8(self.command(&HOOK).output()?.stdout)?)
    }

    fn source_file(&self, number: usize) -> PathBuf {
        self.repo.join(format!(
            "packages/package{}/src/file{number}.ts",
            number % 50
        ))
    }

    fn write_input(&self, number: usize) -> Value {
        json!({"file_path": self.source_file(number), "content": "export const one = 1;\n"})
    }

    /// The agent reads a file, writes it and runs the tests, and finishes its turn after every ten files.
    /// Returns how many events that was.
    fn work_on(&self, number: usize) -> Result<usize> {
        write_old(&self.source_file(number), "")?;
        let mut events = Vec::new();
        for (tool, input) in [
            ("Read", json!({"file_path": self.source_file(number)})),
            ("Write", self.write_input(number)),
            ("Bash", json!({"command": "pnpm test 2>&1 | tail -20"})),
        ] {
            events.push(tool_event("PreToolUse", tool, &input));
            events.push(tool_event("PostToolUse", tool, &input));
            events.push(json!({"hook_event_name": "PostToolBatch"}));
        }
        if number % 10 == 9 {
            events.push(json!({"hook_event_name": "Stop"}));
            events.push(json!({"hook_event_name": "UserPromptSubmit", "prompt": "Go on."}));
        }
        for event in &events {
            self.send(event.clone())?;
        }
        Ok(events.len())
    }

    fn add_notes(&self) -> Result<()> {
        let folder = self.folder.join("notes");
        for number in 0..NOTES {
            let text = format!(
                "`pnpm build{number}` fails with \"cannot link module {number} of the shop\".\n\n\
                 Remove `cache/module{number}/` first. {}\n",
                "It is made again by the next build. ".repeat(10)
            );
            write_old(&folder.join(format!("note{number}.md")), &text)?;
        }
        self.milliseconds(&[INCTX, "memory", "import", &folder.to_string_lossy()])?;
        let start = Instant::now();
        self.send(json!({"hook_event_name": "SessionStart", "source": "resume"}))?;
        println!(
            "Resuming with the notes, once: {:.0} ms",
            start.elapsed().as_secs_f64() * 1000.0
        );
        self.work_on(0).map(drop)
    }

    /// The hook and `cat` take turns, so that both see the same load. Each figure is a median.
    fn time_events(&self) -> Result<()> {
        let shell = json!({"command": "git status && pnpm test"});
        let read = json!({"file_path": self.source_file(0)});
        let write = self.write_input(0);
        for (about, event) in [
            ("a new request", json!({"hook_event_name": "PostToolBatch"})),
            ("before a command", tool_event("PreToolUse", "Bash", &shell)),
            ("after a command", tool_event("PostToolUse", "Bash", &shell)),
            ("before a read", tool_event("PreToolUse", "Read", &read)),
            ("before a write", tool_event("PreToolUse", "Write", &write)),
            ("after a write", tool_event("PostToolUse", "Write", &write)),
            ("the end of a turn", json!({"hook_event_name": "Stop"})),
            (
                "a prompt",
                json!({"hook_event_name": "UserPromptSubmit", "prompt": "Go on."}),
            ),
        ] {
            let answer = self.send(event)?;
            ensure!(answer.is_empty(), "for {about}, the hook said {answer}");
            let mut ours = Vec::new();
            let mut cats = Vec::new();
            for _ in 0..RUNS {
                ours.push(self.milliseconds(&HOOK)?);
                cats.push(self.milliseconds(&["cat"])?);
            }
            let time = median(ours);
            let cat = median(cats);
            println!(
                "  {about}: {time:.1} ms, {:.1} times `cat` ({cat:.2} ms; the target is {TARGET})",
                time / cat
            );
        }
        let forbidden = json!({"command": "pnpm run deploy91"});
        let answer = self.send(tool_event("PreToolUse", "Bash", &forbidden))?;
        ensure!(answer.contains("guard91"), "the guards did not run");
        Ok(())
    }
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let bench = Bench {
        folder: folder.path().to_owned(),
        repo: folder.path().join("repo"),
    };
    lay_out(&bench.repo)?;
    bench.milliseconds(&["git", "init", "--quiet"])?;
    bench.milliseconds(&[INCTX, "install", "--harness", "claude-code"])?;

    let start = Instant::now();
    bench.send(json!({"hook_event_name": "SessionStart", "source": "startup"}))?;
    println!(
        "The start of the session, once: {:.0} ms",
        start.elapsed().as_secs_f64() * 1000.0
    );
    bench.work_on(0)?;
    println!("Early in the session");
    bench.time_events()?;

    let mut count = 0;
    let mut number = 1;
    while count < EVENTS {
        count += bench.work_on(number)?;
        number += 1;
    }
    println!("After {count} more events, on {number} files in all the packages");
    bench.time_events()?;

    bench.milliseconds(&[INCTX, "sync", "--harness", "claude-code"])?;
    for copy in fs::read_dir(bench.repo.join(".claude/rules"))? {
        let path = copy?.path();
        write_old(&path, &fs::read_to_string(&path)?)?;
    }
    bench.work_on(0)?;
    println!("With the copy of each rule file that `inctx sync` then makes");
    bench.time_events()?;

    bench.add_notes()?;
    println!("With {NOTES} notes too, each of which names a path, a command and an error");
    bench.time_events()?;
    let named = json!({"command": "pnpm build7"});
    let answer = bench.send(tool_event("PostToolUse", "Bash", &named))?;
    ensure!(answer.contains("note7.md"), "no note was recalled");
    Ok(())
}
