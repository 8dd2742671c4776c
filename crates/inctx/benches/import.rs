//! `inctx audit` on 1 GB of transcripts as a ratio to `jq` reading them, `inctx dream` as a ratio to that, and
//! `inctx rules` with 50 guards.
//!
//! It needs `git`, `jq` and GNU `time` on the path.
#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const SESSIONS: usize = 400;
const SESSION_BYTES: usize = 2_500_000;
const RULES: &str = "# Shop\n\nRun the tests before a commit.\n";

/// In Claude Code's form. Of every five calls two are reads, two are commands and one is an edit, and the
/// agent ends its turn after every twentieth.
fn session(repo: &Path, number: usize) -> String {
    let mut text = String::new();
    let mut rows = 0;
    let mut add = |mut row: Value| {
        rows += 1;
        let common = json!({
            "parentUuid": format!("{number:018}{:018}", rows - 1), "uuid": format!("{number:018}{rows:018}"), "isSidechain": false,
            "sessionId": format!("session-{number}"), "cwd": repo, "version": "2.1.358", "gitBranch": "main", "timestamp": jiff::Timestamp::now(),
        });
        if let Some(fields) = row.as_object_mut() {
            fields.extend(common.as_object().cloned().unwrap_or_default());
        }
        text += &format!("{row}\n");
        text.len()
    };
    add(
        json!({"type": "attachment", "attachment": {"type": "instructions", "files": [{"path": repo.join("CLAUDE.md"), "content": RULES}]}}),
    );
    for turn in 0.. {
        let code = |lines| {
            (0..lines)
                .map(|n| format!("\tconst value{n} = await call(\"{number}\", {turn});\n"))
                .collect::<String>()
        };
        let file = repo.join(format!("src/file{}.ts", turn % 40));
        let id = format!("call-{turn}");
        let (name, input, output) = match turn % 5 {
            0 | 1 => ("Read", json!({"file_path": file}), code(90)),
            2 | 3 => (
                "Bash",
                json!({"command": "npm test 2>&1 | tail -n 30"}),
                code(30),
            ),
            _ => (
                "Edit",
                json!({"file_path": file, "old_string": code(6), "new_string": code(14)}),
                code(2),
            ),
        };
        let usage = json!({"input_tokens": 3, "cache_read_input_tokens": 50_000, "cache_creation_input_tokens": 900, "output_tokens": 200});
        for block in [
            json!({"type": "text", "text": "I will look at the next part."}),
            json!({"type": "tool_use", "id": id, "name": name, "input": input}),
        ] {
            add(
                json!({"type": "assistant", "message": {"id": id, "role": "assistant", "model": "m", "content": [block], "usage": usage}}),
            );
        }
        let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": output}]});
        let size =
            add(json!({"type": "user", "message": result, "toolUseResult": {"content": output}}));
        if turn % 20 == 19 {
            let content = json!([{"type": "text", "text": "That part is done."}]);
            add(
                json!({"type": "assistant", "message": {"id": format!("end-{turn}"), "model": "m", "content": content, "usage": usage}}),
            );
            add(
                json!({"type": "user", "message": {"role": "user", "content": "Go on with the next part."}}),
            );
        }
        if size > SESSION_BYTES {
            break;
        }
    }
    text
}

/// Returns ten guards of each of five kinds. One of each kind applies to the sessions.
fn guards() -> Value {
    let mut guards = Vec::new();
    for number in 0..10 {
        let suffix = if number == 0 {
            String::new()
        } else {
            number.to_string()
        };
        guards.extend([
            json!({"id": format!("command-{number}"), "command": format!("npm publish{suffix}")}),
            json!({"id": format!("option-{number}"), "command": format!("npm test{suffix}"), "require": {"not": {"option": "--watch"}}}),
            json!({"id": format!("read-{number}"), "read": format!("secrets{suffix}/**")}),
            json!({"id": format!("code-{number}"), "code": format!("console.log{suffix}($$$)"), "paths": "src/**"}),
            json!({"id": format!("then-{number}"), "path": format!("src{suffix}/**"), "then": {"run": format!("npm test{suffix}")}}),
        ]);
    }
    json!({"guards": guards})
}

/// Seconds, and peak megabytes.
fn measure(top: &Path, program: &str, arguments: &[PathBuf]) -> Result<(f64, f64)> {
    let mut command = Command::new("time");
    command
        .args(["-f", "%M", program])
        .args(arguments)
        .current_dir(top.join("repo"))
        .stdout(Stdio::null());
    command
        .env_clear()
        .env("HOME", top.join("home"))
        .env("PATH", std::env::var_os("PATH").unwrap_or_default());
    let start = Instant::now();
    let output = command.output().context("cannot run GNU time")?;
    let seconds = start.elapsed().as_secs_f64();
    let errors = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{program} failed: {errors}");
    Ok((seconds, errors.trim().parse::<f64>()? / 1000.0))
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let top = folder.path();
    let inctx = env!("CARGO_BIN_EXE_inctx");
    let repo = top.join("repo");
    let transcripts = top.join("home/.claude/projects/repo");
    fs::create_dir_all(&repo)?;
    fs::create_dir_all(&transcripts)?;
    fs::write(repo.join("CLAUDE.md"), RULES)?;
    measure(top, "git", &["init".into(), "--quiet".into()])?;
    let files: Vec<_> = (0..SESSIONS)
        .map(|number| transcripts.join(format!("session-{number}.jsonl")))
        .collect();
    for (number, path) in files.iter().enumerate() {
        fs::write(path, session(&repo, number))?;
    }

    let (yardstick, _) = measure(
        top,
        "jq",
        &[&["-c".into(), ".type".into()], &*files].concat(),
    )?;
    let (first, megabytes) = measure(top, inctx, &["audit".into()])?;
    let (second, _) = measure(top, inctx, &["audit".into()])?;
    let size = top
        .join("home/.local/share/inctx/ledger.sqlite")
        .metadata()?
        .len()
        / 1_000_000;
    println!(
        "inctx audit: {first:.1} s, {:.1} times faster than jq ({yardstick:.1} s; the target is 3), {megabytes:.0} MB",
        yardstick / first
    );
    println!(
        "again: {:.0} ms, {:.1}% of the first run (the target is 2%); the ledger has {size} MB",
        second * 1000.0,
        second / first * 100.0
    );

    let (whole, megabytes) = measure(top, inctx, &["dream".into()])?;
    fs::remove_dir_all(top.join("home/.local"))?;
    let (tenth, _) = measure(
        top,
        inctx,
        &[&["dream".into()], &files[..SESSIONS / 10]].concat(),
    )?;
    println!(
        "inctx dream: {whole:.1} s, {:.1} times the import (the target is 3) and {:.1} times a tenth of it, {megabytes:.0} MB",
        whole / first,
        whole / tenth
    );

    fs::remove_dir_all(top.join("home/.local"))?;
    fs::create_dir_all(repo.join(".agents/guards"))?;
    fs::write(repo.join(".agents/guards/all.yaml"), guards().to_string())?;
    let (first, megabytes) = measure(top, inctx, &["rules".into()])?;
    let (second, _) = measure(top, inctx, &["rules".into()])?;
    println!(
        "inctx rules: {first:.1} s, {:.2} times jq (the target is 1), {megabytes:.0} MB (300); again: {:.0} ms, {:.1}% (3%)",
        first / yardstick,
        second * 1000.0,
        second / first * 100.0
    );
    Ok(())
}
