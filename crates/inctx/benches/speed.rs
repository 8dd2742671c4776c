//! Whole-process time and memory in a tree of 100,000 files, each as a ratio to a yardstick from the same run.
//!
//! It needs `true`, `git`, `rg` and GNU `time` on the path, and uses `agnix` if that is.
#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

const INCTX: &str = env!("CARGO_BIN_EXE_inctx");
const RUNS: usize = 21;

/// 500 packages, each with an `AGENTS.md` of about 1 KB and 200 files in 10 folders.
fn lay_out(repo: &Path) -> Result<()> {
    let rules = |about: &str| {
        let lines = (0..16).map(|n| format!("- Rule {n} for {about}: keep `module_{n}` free of side effects.\n"));
        format!("# {about}\n\n{}", lines.collect::<String>())
    };
    for package in 0..500 {
        let folder = repo.join(format!("packages/group{}/package{package}", package / 25));
        for file in 0..200 {
            let module = folder.join(format!("src/module{}", file / 20));
            fs::create_dir_all(&module)?;
            fs::write(module.join(format!("file{file}.ts")), "")?;
        }
        fs::write(folder.join("AGENTS.md"), rules(&format!("package {package}")))?;
    }
    fs::write(repo.join("AGENTS.md"), rules("the repository"))?;
    fs::write(repo.join(".gitignore"), "node_modules/\ndist/\n*.log\n")?;
    ensure!(Command::new("git").args(["init", "--quiet"]).current_dir(repo).status()?.success(), "git init failed");
    Ok(())
}

struct Bench<'a>(&'a Path);

impl Bench<'_> {
    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(self.0.join("repo")).stdin(Stdio::null()).stdout(Stdio::null());
        command.env_clear().env("HOME", self.0.join("home")).env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    fn milliseconds(&self, words: &[&str]) -> Result<f64> {
        let start = Instant::now();
        let status = self.command(words).status().with_context(|| format!("cannot run {}", words[0]))?;
        // A linter exits 1 when it has findings.
        ensure!(matches!(status.code(), Some(0 | 1)), "{words:?} failed");
        Ok(start.elapsed().as_secs_f64() * 1000.0)
    }

    fn megabytes(&self, words: &[&str]) -> Result<f64> {
        let output = self.command(&[&["time", "-f", "%M"], words].concat()).output().context("cannot run GNU time")?;
        Ok(String::from_utf8(output.stderr)?.lines().last().unwrap_or_default().parse::<f64>()? / 1000.0)
    }

    /// The two commands take turns, so that both see the same load. Each figure is a median.
    fn compare(&self, arguments: &[&str], yardstick: &[&str], target: f64) -> Result<()> {
        let ours = [&[INCTX], arguments].concat();
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..RUNS {
            times[0].push(self.milliseconds(&ours)?);
            times[1].push(self.milliseconds(yardstick)?);
        }
        let [time, other] = times.map(|mut times| *times.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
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

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    lay_out(&folder.path().join("repo"))?;
    let bench = Bench(folder.path());
    bench.compare(&["explain", "packages/group7/package180/src/module3/new.ts"], &["true"], 20.0)?;
    bench.compare(&[], &["rg", "--files", "--hidden"], 2.0)?;
    bench.compare(&["check"], &["rg", "--files", "--hidden"], 2.0)?;
    if bench.command(&["agnix", "--version"]).status().is_err() {
        println!("agnix is not on the path, so `check` is not compared with it");
        return Ok(());
    }
    bench.compare(&["check"], &["agnix", "."], 0.2)
}
