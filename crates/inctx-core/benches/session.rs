//! The next request of a long session, as a ratio to what `serde_json` takes to write it, and the growth of the log.
#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::fs;
use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use inctx_core::session::{Api, Failure, Next, Tool};
use inctx_core::{OsHost, Session};
use serde_json::{Value, json};

const TURNS: usize = 1000;
const FOLDERS: usize = 10;
const SKILLS: usize = 20;

fn main() -> Result<(), Failure> {
    let folder = tempfile::tempdir()?;
    let repo = folder.path().join("repo");
    let log = folder.path().join("log.jsonl");
    let rules = (0..FOLDERS).map(|at| {
        (
            format!("src/{at}/AGENTS.md"),
            "A rule of this folder.\n".repeat(20),
        )
    });
    let skills = (0..SKILLS).map(|at| {
        (
            format!(".agents/skills/s{at}/SKILL.md"),
            "---\ndescription: Use it.\n---\nSteps.\n".into(),
        )
    });
    for (name, text) in rules
        .chain(skills)
        .chain([("AGENTS.md".into(), "A rule of the project.\n".repeat(200))])
    {
        repo.join(&name)
            .parent()
            .map(fs::create_dir_all)
            .transpose()?;
        fs::write(repo.join(name), text)?;
    }
    let host = Arc::new(OsHost::new(&repo, folder.path().join("home")));
    let mut session = Session::builder(Api::Messages, host)
        .tool(Tool::new("read", "Reads.", json!({})).reads("path"))
        .open(&log)?;
    session.user("Go.")?;
    let mut own = Vec::new();
    let mut yardstick = Vec::new();
    let mut size = 0;
    for turn in 1..=TURNS {
        let start = Instant::now();
        let Next::Request(body) = session.advance()? else {
            return Err("no request".into());
        };
        let time = start.elapsed();
        if turn > TURNS - 21 {
            let value: Value = serde_json::from_str(&body)?;
            let start = Instant::now();
            size = black_box(serde_json::to_string(&value)?).len();
            yardstick.push(start.elapsed());
            own.push(time);
        }
        let call = json!({"type": "tool_use", "id": format!("c{turn}"), "name": "read", "input": {"path": format!("src/{}/{turn}.ts", turn % FOLDERS)}});
        session.reply(
            &json!({"content": [{"type": "text", "text": "I will read the next file."}, call]})
                .to_string(),
        )?;
        let Next::Run(call) = session.advance()? else {
            return Err("no call".into());
        };
        session.result(
            &call.id,
            Ok(&format!("const value = await call(\"{turn:04}\");\n").repeat(25)),
        )?;
        if [TURNS / 4, TURNS / 2, TURNS].contains(&turn) {
            println!(
                "{turn} turns: a log of {} bytes a turn",
                log.metadata()?.len() as usize / turn
            );
        }
    }
    let [own, yardstick] =
        [own, yardstick].map(|mut times| times.select_nth_unstable(10).1.as_secs_f64() * 1000.0);
    println!(
        "a request of {} kB: {own:.2} ms, {:.2} times serde_json ({yardstick:.2} ms; the target is 1.5)",
        size / 1000,
        own / yardstick
    );
    Ok(())
}
