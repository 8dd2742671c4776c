//! `inctx search` in 1 GB of indexed transcripts, as a ratio to `rg` reading them.
//!
//! It needs `git`, `rg` and GNU `time` on the path.
#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const SESSIONS: usize = 400;
const SESSION_BYTES: usize = 2_500_000;
const VOCABULARY: f64 = 30_000.0;
/// A query leaves out words such as "the", which are about this many of the commonest.
const FILLERS: usize = 40;
const RUNS: usize = 11;

/// Makes words whose frequencies follow Zipf's law, as those of real text do.
struct Words {
    state: u64,
}

fn word(rank: usize) -> String {
    format!("w{rank}x")
}

impl Words {
    fn take(&mut self, count: usize) -> String {
        let mut words = Vec::new();
        for _ in 0..count {
            self.state = self
                .state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            let share = (self.state >> 11) as f64 / (1u64 << 53) as f64;
            words.push(word(VOCABULARY.powf(share) as usize));
        }
        words.join(" ")
    }
}

/// It is in Claude Code's form. As in real sessions, messages and calls are about 3% of it, and files most of the rest.
fn session(repo: &Path, number: usize, words: &mut Words) -> String {
    let mut text = String::new();
    let mut rows = 0;
    let mut add = |kind: &str, message: Value| {
        rows += 1;
        let row = json!({
            "type": kind, "message": message, "uuid": rows.to_string(), "parentUuid": (rows - 1).to_string(),
            "sessionId": format!("session-{number}"), "cwd": repo, "version": "2.1.358", "timestamp": jiff::Timestamp::now(),
        });
        text += &format!("{row}\n");
        text.len()
    };
    let output = words.take(3_000);
    for turn in 0.. {
        if turn % 8 == 0 {
            add("user", json!({"role": "user", "content": words.take(200)}));
        }
        let id = format!("call-{turn}");
        let (name, input) = if turn % 2 == 0 {
            let file = repo.join(format!("src/{}.ts", words.take(1)));
            ("Read", json!({"file_path": file}))
        } else {
            ("Bash", json!({"command": words.take(25)}))
        };
        let reply = json!({"type": "text", "text": words.take(45)});
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        add("assistant", json!({"id": id, "content": [reply, call]}));
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
        if add("user", json!({"role": "user", "content": [result]})) > SESSION_BYTES {
            break;
        }
    }
    text
}

struct Run {
    milliseconds: f64,
    megabytes: f64,
    output: String,
}

fn measure(top: &Path, program: &str, arguments: &[&str]) -> Result<Run> {
    let mut command = Command::new("time");
    command
        .args(["--quiet", "-f", "%M", program])
        .args(arguments)
        .current_dir(top.join("repo"))
        .env_clear()
        .env("HOME", top.join("home"))
        .env("PATH", std::env::var_os("PATH").unwrap_or_default());
    let start = Instant::now();
    let output = command.output().context("cannot run GNU time")?;
    let milliseconds = start.elapsed().as_secs_f64() * 1000.0;
    let errors = String::from_utf8(output.stderr)?;
    let kilobytes: f64 = errors
        .trim()
        .parse()
        .with_context(|| format!("{program} failed: {errors}"))?;
    Ok(Run {
        milliseconds,
        megabytes: kilobytes / 1000.0,
        output: String::from_utf8(output.stdout)?,
    })
}

fn median(mut runs: Vec<Run>) -> Run {
    runs.sort_by(|one, other| one.milliseconds.total_cmp(&other.milliseconds));
    runs.swap_remove(runs.len() / 2)
}

/// `rg` looks for lines that have any of the words, in any case, as the search does.
fn compare(top: &Path, ranks: &[usize]) -> Result<()> {
    let words: Vec<_> = ranks.iter().map(|rank| word(*rank)).collect();
    let query = words.join(" ");
    let any = words.join("|");
    let mut searches = Vec::new();
    let mut scans = Vec::new();
    for _ in 0..RUNS {
        searches.push(measure(
            top,
            env!("CARGO_BIN_EXE_inctx"),
            &["search", &query],
        )?);
        scans.push(measure(
            top,
            "rg",
            &["-ic", &any, "../home/.claude/projects"],
        )?);
    }
    let search = median(searches);
    let scan = median(scans);
    ensure!(
        search.output.contains("session-") && scan.output.contains("session-"),
        "nothing was found"
    );
    println!(
        "{} words: {:.0} ms, {:.1} times faster than rg ({:.0} ms; the target is 5), {:.0} MB (the target is 100)",
        ranks.len(),
        search.milliseconds,
        scan.milliseconds / search.milliseconds,
        scan.milliseconds,
        search.megabytes
    );
    Ok(())
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let top = folder.path();
    let repo = top.join("repo");
    let transcripts = top.join("home/.claude/projects/repo");
    fs::create_dir_all(&repo)?;
    fs::create_dir_all(&transcripts)?;
    let mut words = Words { state: 1 };
    let rules: String = (0..200)
        .map(|_| format!("- {}\n", words.take(20)))
        .collect();
    fs::write(repo.join("AGENTS.md"), rules)?;
    measure(top, "git", &["init", "--quiet"])?;
    for number in 0..SESSIONS {
        let path = transcripts.join(format!("session-{number}.jsonl"));
        fs::write(path, session(&repo, number, &mut words))?;
    }

    let first = measure(top, env!("CARGO_BIN_EXE_inctx"), &["search", "first"])?;
    let mut bytes = 0;
    for entry in fs::read_dir(top.join("home/.local/share/inctx/search"))? {
        bytes += entry?.metadata()?.len();
    }
    println!(
        "the first search: {:.1} s, {:.0} MB; the index has {} MB",
        first.milliseconds / 1000.0,
        first.megabytes,
        bytes / 1_000_000
    );
    compare(top, &[2_000])?;
    compare(top, &[100, 400, 2_000, 9_000])?;
    let sentence: Vec<_> = (0..10).map(|step| FILLERS << step).collect();
    compare(top, &sentence)
}
