//! A whole coding agent on `inctx_core::Session`.
//!
//! Usage: `ANTHROPIC_API_KEY=... cargo run --example agent -- LOG [TASK]`. It works in the current folder, with your
//! rights. Run it again with the same log to go on after a crash, or with a new task.

use std::io::{Write, stderr, stdin, stdout};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use inctx_core::session::{Api, Call, Failure, Next, Tool, Verdict};
use inctx_core::{OsHost, Session};
use serde_json::{Map, json};

fn tool(name: &str, description: &str, arguments: &[&str]) -> Tool {
    let properties: Map<_, _> = arguments
        .iter()
        .map(|name| ((*name).into(), json!({"type": "string"})))
        .collect();
    Tool::new(
        name,
        description,
        json!({"type": "object", "properties": properties, "required": arguments}),
    )
}

/// A person must allow each command, and each file outside the folder.
fn ask_first(call: &Call) -> Result<Verdict, Failure> {
    let folder = env::current_dir()?;
    let outside = call
        .reads
        .iter()
        .chain(&call.writes)
        .find(|path| !path.starts_with(&folder));
    Ok(match (&call.command, outside) {
        (Some(command), _) => Verdict::Ask(format!("Run {command:?}?")),
        (_, Some(path)) => Verdict::Ask(format!("Use {path:?}?")),
        _ => Verdict::Allow,
    })
}

fn run(call: &Call) -> Result<String, Failure> {
    match (&call.command, call.reads.first(), call.writes.first()) {
        (Some(command), ..) => {
            let output = Command::new("sh").args(["-c", command]).output()?;
            Ok(format!(
                "{}\n{}",
                output.status,
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
            ))
        }
        (_, Some(path), _) => Ok(fs::read_to_string(path)?),
        (.., Some(path)) => {
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(
                path,
                call.arguments["content"]
                    .as_str()
                    .ok_or("`content` is missing")?,
            )?;
            Ok("Written.".into())
        }
        _ => Err("an argument is missing".into()),
    }
}

fn send(body: String) -> Result<String, Failure> {
    let base = env::var("ANTHROPIC_BASE_URL").unwrap_or("https://api.anthropic.com".into());
    // A proxy in HTTP_PROXY would see the key, and could not reach a server on this machine.
    let is_local = matches!(
        reqwest::Url::parse(&base)?.host_str(),
        Some("localhost" | "127.0.0.1" | "[::1]")
    );
    let client = reqwest::blocking::Client::builder();
    let client = if is_local { client.no_proxy() } else { client };
    let request = client
        .build()?
        .post(format!("{base}/v1/messages"))
        .timeout(Duration::from_secs(600))
        .header(
            "x-api-key",
            env::var("ANTHROPIC_API_KEY").map_err(|_| "set ANTHROPIC_API_KEY")?,
        )
        .header("anthropic-version", "2023-06-01")
        .header("content-type", "application/json");
    Ok(request.body(body).send()?.text()?)
}

fn main() -> Result<(), Failure> {
    let mut arguments = env::args().skip(1);
    let host = OsHost::new(env::current_dir()?, env::home_dir().ok_or("set HOME")?);
    let mut session = Session::builder(Api::Messages, Arc::new(host))
        .system("You are a careful coding agent.")
        .parameter("model", "claude-sonnet-5")
        .parameter("max_tokens", 8192)
        .tool(tool("read", "Read a file.", &["path"]).reads("path"))
        .tool(tool("write", "Write a whole file.", &["path", "content"]).writes("path"))
        .tool(tool("bash", "Run a shell command.", &["command"]).runs("command"))
        .gate(ask_first)
        .clock(SystemTime::now)
        .open(arguments.next().ok_or("usage: agent LOG [TASK]")?)?;
    for task in arguments {
        session.user(&task)?;
    }

    loop {
        if session.is_compaction_due() {
            session.compact()?;
        }
        match session.advance()? {
            Next::Request(body) => {
                if let Some(tokens) = session.reply(&send(body)?)?.cache_break {
                    writeln!(stderr(), "The cache missed {tokens} tokens.")?;
                }
            }
            Next::Run(call) => match run(&call) {
                Ok(output) => session.result(&call.id, Ok(&output))?,
                Err(error) => session.result(&call.id, Err(&error.to_string()))?,
            },
            Next::Ask { call, reason } => {
                write!(stderr(), "{reason} [y/N] ")?;
                let is_yes = stdin()
                    .lines()
                    .next()
                    .transpose()?
                    .is_some_and(|line| line.trim() == "y");
                session.answer(&call.id, if is_yes { Ok(()) } else { Err("") })?;
            }
            Next::Interrupted(call) => {
                session.result(&call.id, Err("This was interrupted. Check what it did."))?
            }
            Next::Done(text) => return Ok(writeln!(stdout(), "{text}")?),
            other => return Err(format!("unexpected: {other:?}").into()),
        }
    }
}
