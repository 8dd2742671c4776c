//! `inctx record`: the time to the first byte as a ratio to a direct request, many streams at once, and the ledger's growth.
#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::blocking::Client;
use serde::Deserialize;
use serde_json::{Value, json};

const EVENT: &str = "data: {\"type\":\"content_block_delta\",\"delta\":{\"text\":\"word\"}}\n\n";
const EVENTS: usize = 20;
const STREAMS: usize = 100;

/// It reads a request, parses nothing, and sends an event each millisecond.
fn answer(stream: &TcpStream) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    let mut writer = stream;
    loop {
        let head: Vec<_> = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let length = head
            .iter()
            .find_map(|line| line.strip_prefix("content-length: "))
            .context("the end")?;
        reader.read_exact(&mut vec![0; length.parse()?])?;
        let mut start = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
        for _ in 0..EVENTS {
            writer.write_all(
                format!(
                    "{}{:x}\r\n{EVENT}\r\n",
                    std::mem::take(&mut start),
                    EVENT.len()
                )
                .as_bytes(),
            )?;
            std::thread::sleep(Duration::from_millis(1));
        }
        writer.write_all(b"0\r\n\r\n")?;
    }
}

fn start(top: &Path, home: &str, upstream: &str) -> Result<(Child, String)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_inctx"));
    command
        .args([
            "record",
            "--listen",
            "--format",
            "json",
            "--upstream",
            upstream,
        ])
        .current_dir(top.join("repo"));
    let mut child = command
        .env_clear()
        .env("HOME", top.join(home))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let opening = Value::deserialize(&mut serde_json::Deserializer::from_reader(
        child.stdout.as_mut().context("no output")?,
    ))?;
    Ok((child, opening["url"].as_str().context("no address")?.into()))
}

/// The turns that it recorded.
fn stop(child: Child) -> Result<u64> {
    Command::new("kill").arg(child.id().to_string()).status()?;
    let report: Value = serde_json::from_slice(&child.wait_with_output()?.stderr)?;
    Ok(report["sessions"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|session| session["turns"].as_u64())
        .sum())
}

/// Each turn adds a write of 2 kB.
fn request(rules: &str, turns: usize) -> Vec<u8> {
    let turn = |at: usize| {
        let input = json!({"path": format!("src/{at}.ts"), "content": format!("const value = {at:04};\n").repeat(100)});
        [
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": at.to_string(), "name": "write", "input": input}]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": at.to_string(), "content": "done"}]}),
        ]
    };
    let messages: Vec<_> = [json!({"role": "user", "content": "Go."})]
        .into_iter()
        .chain((1..turns).flat_map(turn))
        .collect();
    json!({"model": "m", "stream": true, "system": rules, "messages": messages})
        .to_string()
        .into_bytes()
}

/// The time to the first byte of a reply that arrived whole.
fn ask(client: &Client, url: &str, body: Vec<u8>) -> Result<Duration> {
    let start = Instant::now();
    let mut text = vec![0];
    let mut reply = client
        .post(format!("{url}/v1/messages"))
        .body(body)
        .send()?;
    reply.read_exact(&mut text)?;
    let time = start.elapsed();
    reply.read_to_end(&mut text)?;
    ensure!(
        text == EVENT.repeat(EVENTS).as_bytes(),
        "a reply was changed"
    );
    Ok(time)
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let top = folder.path();
    let upstream = format!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || answer(&stream));
        }
    });
    let rules: String = (0..200)
        .map(|line| format!("Rule {line}: run the tests before a commit.\n"))
        .collect();
    std::fs::create_dir_all(top.join("repo"))?;
    std::fs::write(top.join("repo/AGENTS.md"), &rules)?;
    let client = inctx_http::blocking_client("http://localhost").build()?;
    let body = request(&rules, 40);

    let (child, proxy) = start(top, "speed", &upstream)?;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..201 {
        for (times, url) in times.iter_mut().zip([&upstream, &proxy]) {
            times.push(ask(&client, url, body.clone())?);
        }
    }
    for times in &mut times {
        times.sort();
    }
    let [direct, proxied] = times.map(|times| times[100].as_secs_f64() * 1000.0);
    println!(
        "first byte of a {} kB request: {proxied:.2} ms, {:.1} times direct ({direct:.2} ms; the target is 3)",
        body.len() / 1000,
        proxied / direct
    );
    stop(child)?;

    let (child, proxy) = start(top, "streams", &upstream)?;
    let whole = std::thread::scope(|scope| {
        let all: Vec<_> = (0..STREAMS)
            .map(|_| scope.spawn(|| ask(&client, &proxy, request(&rules, 1))))
            .collect();
        all.into_iter()
            .filter_map(|stream| stream.join().ok()?.ok())
            .count()
    });
    println!(
        "{STREAMS} streams at once: {whole} arrived whole, and {} were recorded",
        stop(child)?
    );

    for turns in [125, 250, 500] {
        let (child, proxy) = start(top, &turns.to_string(), &upstream)?;
        let sizes = (1..=turns)
            .map(|turn| request(&rules, turn))
            .map(|body| ask(&client, &proxy, body.clone()).map(|_| body.len()));
        let sent = sizes.sum::<Result<usize>>()?;
        let recorded = stop(child)?;
        let size = top
            .join(format!("{turns}/.local/share/inctx/ledger.sqlite"))
            .metadata()?
            .len();
        println!(
            "{recorded} turns: {} MB sent, a ledger of {} kB, {} bytes a turn",
            sent / 1_000_000,
            size / 1000,
            size / recorded
        );
    }
    Ok(())
}
