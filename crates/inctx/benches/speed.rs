//! Whole-process time and memory in a tree of 100,000 files, each as a ratio to a yardstick from the same run.
//!
//! It needs `true`, `cat`, `git`, `rg` and GNU `time` on the path, and uses `agnix` if that is.
#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const INCTX: &str = env!("CARGO_BIN_EXE_inctx");
const RUNS: usize = 21;

/// 500 packages, each with an `AGENTS.md` of about 1 KB and 200 files in 10 folders, and 50 scoped rule files and 50
/// skills at the root.
fn lay_out(repo: &Path) -> Result<()> {
    let rules = |about: &str| {
        let lines = (0..16)
            .map(|n| format!("- Rule {n} for {about}: keep `module_{n}` free of side effects.\n"));
        format!("# {about}\n\n{}", lines.collect::<String>())
    };
    for package in 0..500 {
        let folder = repo.join(format!("packages/group{}/package{package}", package / 25));
        for file in 0..200 {
            let module = folder.join(format!("src/module{}", file / 20));
            fs::create_dir_all(&module)?;
            fs::write(module.join(format!("file{file}.ts")), "")?;
        }
        fs::write(
            folder.join("AGENTS.md"),
            rules(&format!("package {package}")),
        )?;
    }
    fs::write(repo.join("AGENTS.md"), rules("the repository"))?;
    fs::create_dir_all(repo.join(".agents/rules"))?;
    for number in 0..50 {
        // Half of the globs start with a folder, and half may match at any depth.
        let glob = if number % 2 == 0 {
            format!("packages/group{}/**/*.ts", number % 20)
        } else {
            format!("**/module{}/file{number}.ts", number % 10)
        };
        let text = rules(&format!("topic {number}"));
        fs::write(
            repo.join(format!(".agents/rules/rule{number}.md")),
            format!("---\npaths: [\"{glob}\"]\n---\n{text}"),
        )?;

        let skill = repo.join(format!(".agents/skills/skill{number}"));
        let description = format!("Does task {number}. Use it when asked for that task.");
        let text = rules(&format!("task {number}"));
        fs::create_dir_all(&skill)?;
        fs::write(
            skill.join("SKILL.md"),
            format!("---\nname: skill{number}\ndescription: {description}\n---\n{text}"),
        )?;
    }
    fs::write(repo.join(".gitignore"), "node_modules/\ndist/\n*.log\n")?;
    ensure!(
        Command::new("git")
            .args(["init", "--quiet"])
            .current_dir(repo)
            .status()?
            .success(),
        "git init failed"
    );
    Ok(())
}

struct Bench<'a>(&'a Path);

impl Bench<'_> {
    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        let input = fs::File::open(self.0.join("event.json")).map_or(Stdio::null(), Stdio::from);
        command
            .args(&words[1..])
            .current_dir(self.0.join("repo"))
            .stdin(input)
            .stdout(Stdio::null());
        command
            .env_clear()
            .env("HOME", self.0.join("home"))
            .env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    fn milliseconds(&self, words: &[&str]) -> Result<f64> {
        let start = Instant::now();
        let status = self
            .command(words)
            .status()
            .with_context(|| format!("cannot run {}", words[0]))?;
        // A linter exits 1 when it has findings.
        ensure!(matches!(status.code(), Some(0 | 1)), "{words:?} failed");
        Ok(start.elapsed().as_secs_f64() * 1000.0)
    }

    fn megabytes(&self, words: &[&str]) -> Result<f64> {
        let output = self
            .command(&[&["time", "-f", "%M"], words].concat())
            .output()
            .context("cannot run GNU time")?;
        Ok(String::from_utf8(output.stderr)?
            .lines()
            .last()
            .unwrap_or_default()
            .parse::<f64>()?
            / 1000.0)
    }

    /// The two commands take turns, so that both see the same load. Each figure is a median.
    fn compare(&self, arguments: &[&str], yardstick: &[&str], target: f64) -> Result<()> {
        let ours = [&[INCTX], arguments].concat();
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..RUNS {
            times[0].push(self.milliseconds(&ours)?);
            times[1].push(self.milliseconds(yardstick)?);
        }
        let [time, other] =
            times.map(|mut times| *times.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
        println!(
            "inctx {}\n  {time:.1} ms, {:.2} times `{}` ({other:.1} ms; the target is {target}), {:.1} MB",
            arguments.join(" "),
            time / other,
            yardstick.join(" "),
            self.megabytes(&ours)?,
        );
        Ok(())
    }
}

/// In a session that has the rules already, with one guard.
fn hook(bench: &Bench) -> Result<()> {
    let repo = bench.0.join("repo");
    let file = repo.join("packages/group7/package180/src/module3/new.ts");
    let rule = "---\npaths: '**/*.ts'\nguards: [{id: key, code: 'payments.charge($$$)', unless: key}]\n---\nPass a key.\n";
    fs::create_dir_all(repo.join(".agents/rules"))?;
    fs::write(repo.join(".agents/rules/key.md"), rule)?;
    let line = |n| {
        format!(
            "export const call{n} = (order: Order) => payments.charge({{ id: order.id, key: {n} }});\n"
        )
    };
    let call = |tool: &str, input: Value| json!({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input});
    let write = |text: String| call("Write", json!({"file_path": file, "content": text}));
    let set = |mut event: Value| {
        event["session_id"] = "bench".into();
        fs::write(bench.0.join("event.json"), event.to_string())
    };
    let hook = [INCTX, "hook", "claude-code"];
    bench.milliseconds(&[INCTX, "install", "--harness", "claude-code"])?;
    set(write(String::new()))?;
    let answer = || {
        bench
            .command(&hook)
            .stdout(Stdio::piped())
            .output()
            .map(|output| output.stdout)
    };
    ensure!(
        !answer()?.is_empty(),
        "the hook did not deny the first write"
    );
    for (about, event, target) in [
        (
            "a new request",
            json!({"hook_event_name": "PostToolBatch"}),
            5.0,
        ),
        (
            "a shell command",
            call("Bash", json!({"command": "git status"})),
            5.0,
        ),
        (
            "a write with nothing to do",
            write("export {};\n".into()),
            5.0,
        ),
        (
            "a write of 500 lines to parse",
            write((0..500).map(line).collect()),
            20.0,
        ),
    ] {
        set(event)?;
        ensure!(
            answer()?.is_empty(),
            "the hook had something to say to {about}"
        );
        print!("For {about}: ");
        bench.compare(&hook[1..], &["cat"], target)?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    lay_out(&folder.path().join("repo"))?;
    let bench = Bench(folder.path());
    bench.compare(
        &["explain", "packages/group7/package180/src/module3/new.ts"],
        &["true"],
        10.0,
    )?;
    bench.compare(&[], &["rg", "--files", "--hidden"], 2.0)?;
    bench.compare(&["check"], &["rg", "--files", "--hidden"], 1.5)?;
    if bench.command(&["agnix", "--version"]).status().is_ok() {
        bench.compare(&["check"], &["agnix", "."], 0.125)?;
    } else {
        println!("agnix is not on the path, so `check` is not compared with it");
    }
    hook(&bench)
}
