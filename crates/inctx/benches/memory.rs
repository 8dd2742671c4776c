//! The memory at 100,000 notes, as ratios to bare SQLite and to `true` in the same run.
//!
//! With `LOCOMO` set to the `locomo10.json` of snap-research/LoCoMo, it measures the search's recall on that too.
#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use inctx_memory::access::{Caller, Grant};
use inctx_memory::{Base, Edit, Local, Memory, Stamp, Store, Tier};
use rusqlite::Connection;
use serde_json::{Value, json};

const NOTES: usize = 100_000;
const RUNS: usize = 301;

fn memory<'a>(store: &'a Store, project: &str) -> Local<'a> {
    Local {
        store,
        caller: Caller {
            grant: Grant::everything("home".into()),
            stamp: Stamp::default(),
            project: Some(project.into()),
        },
    }
}

/// Words of a vocabulary of 30,000, the common ones far more often, as in prose.
fn words(seed: usize, count: usize) -> Vec<String> {
    let mut state = seed as u64;
    let mut word = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        let rank = (30_000f64.powf((state >> 40) as f64 / f64::from(1 << 24))) as usize;
        [1, 20, 400, 8000]
            .map(|place| char::from(b"bcdfghjklmnpqrtvwxzo"[rank / place % 20]))
            .iter()
            .collect::<String>()
            + "ak"
    };
    (0..count + 2).map(|_| word()).skip(2).collect()
}

/// The two take turns, so that both see the same load. Each figure is a median.
fn compare(
    name: &str,
    target: f64,
    ours: impl Fn(usize) -> Result<()>,
    yardstick: impl Fn(usize) -> Result<()>,
) -> Result<()> {
    let mut times = [Vec::new(), Vec::new()];
    for run in 0..RUNS {
        for (times, work) in times
            .iter_mut()
            .zip([&ours as &dyn Fn(usize) -> Result<()>, &yardstick])
        {
            let start = Instant::now();
            work(run)?;
            times.push(start.elapsed().as_secs_f64() * 1000.0);
        }
    }
    let [time, other] =
        times.map(|mut times| *times.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
    println!(
        "{name}: {time:.2} ms, {:.2} times the yardstick's {other:.2} ms (the target is {target})",
        time / other
    );
    Ok(())
}

fn speed(folder: &Path) -> Result<()> {
    let file = folder.join("memory.db").display().to_string();
    let bare = Connection::open(folder.join("bare.db"))?;
    let store = Store::open(&file)?;
    let repo = folder.join("repo");
    ensure!(
        Command::new("git")
            .args(["init", "--quiet"])
            .arg(&repo)
            .status()?
            .success(),
        "git init failed"
    );
    let memory = memory(&store, &repo.canonicalize()?.display().to_string());
    bare.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE VIRTUAL TABLE notes USING fts5 (path, text, tokenize = 'porter')")?;
    let note = |number: usize| {
        (
            format!("/project/topic{}/note{number}.md", number % 100),
            words(number, 80).join(" "),
        )
    };
    let write = |(path, text): (String, String)| {
        Ok(memory
            .change(&path.parse()?, Edit::Write(text), Base::Absent)
            .map(drop)?)
    };
    let insert = |note: (String, String)| {
        Ok(bare
            .prepare_cached("INSERT INTO notes VALUES (?, ?)")?
            .execute(note)
            .map(drop)?)
    };
    for number in 0..NOTES {
        write(note(number))?;
        insert(note(number))?;
    }
    compare(
        "a write",
        5.0,
        |run| write(note(NOTES + run)),
        |run| insert(note(NOTES + run)),
    )?;

    let query = "SELECT path, snippet(notes, 1, '', '', '', 30) FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10";
    let search = |run| {
        Ok(memory
            .search(None, &words(run * 7, 4).join(" "), 10)
            .map(drop)?)
    };
    compare("a search", 2.0, search, |run| {
        let mut statement = bare.prepare_cached(query)?;
        let mut rows = statement.query([words(run * 7, 4).join(" OR ")])?;
        while let Some(row) = rows.next()? {
            row.get::<_, String>(1)?;
        }
        Ok(())
    })?;

    let new_store = Store::open(&folder.join("new.db").display().to_string())?;
    let import = |memory: &Local, run: usize| {
        let (path, text) = note(NOTES + RUNS + run);
        let version = json!({"note": 1, "version": 1, "operation": "created", "path": path, "author": "a", "time": run, "text": text});
        memory.import(Tier::Project, &[serde_json::from_value(version)?])?;
        Ok(())
    };
    let new_memory = self::memory(&new_store, "new");
    compare(
        "an import, against one into a new store",
        2.0,
        |run| import(&memory, run),
        |run| import(&new_memory, run),
    )?;

    drop(store);
    let process = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .current_dir(&repo)
            .env_clear()
            .env("HOME", folder.join("home"))
            .env("INCTX_STORE", &file);
        ensure!(
            command.stdout(Stdio::null()).status()?.success(),
            "{words:?} failed"
        );
        Ok(())
    };
    compare(
        "`memory read`",
        20.0,
        |run| process(&[env!("CARGO_BIN_EXE_inctx"), "memory", "read", &note(run).0]),
        |_| process(&["/bin/true"]),
    )
}

/// A note is a session. The score is the mean share of a question's evidence sessions among the top five.
fn recall(folder: &Path, data: &Value) -> Result<()> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let session_of = regex::Regex::new("D([0-9]+):")?;
    let mut scores = Vec::new();
    for (at, sample) in list(data).iter().enumerate() {
        let store = Store::open(&folder.join(format!("locomo{at}.db")).display().to_string())?;
        let memory = memory(&store, "locomo");
        let talk = &sample["conversation"];
        for number in (1..).take_while(|number| talk[format!("session_{number}")].is_array()) {
            let line = |turn: &Value| {
                format!(
                    "\n{}: {} {}",
                    text(&turn["speaker"]),
                    text(&turn["text"]),
                    text(&turn["blip_caption"])
                )
            };
            let note = text(&talk[format!("session_{number}_date_time")])
                + &list(&talk[format!("session_{number}")])
                    .iter()
                    .map(line)
                    .collect::<String>();
            memory.change(
                &format!("/project/s{number}").parse()?,
                Edit::Write(note),
                Base::Absent,
            )?;
        }
        for question in list(&sample["qa"])
            .iter()
            .filter(|question| question["category"] != 5)
        {
            let wanted: BTreeSet<_> = session_of
                .captures_iter(&question["evidence"].to_string())
                .map(|found| format!("/project/s{}", &found[1]))
                .collect();
            let found = memory
                .search(None, &text(&question["question"]), 5)?
                .iter()
                .filter(|hit| wanted.contains(&hit.path))
                .count();
            scores.extend((!wanted.is_empty()).then(|| found as f64 / wanted.len() as f64));
        }
    }
    println!(
        "recall@5: {:.1} on {} questions (the target is 84)",
        100.0 * scores.iter().sum::<f64>() / scores.len() as f64,
        scores.len()
    );
    Ok(())
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    if let Some(path) = std::env::var_os("LOCOMO") {
        recall(
            folder.path(),
            &serde_json::from_slice(&std::fs::read(path).context("cannot read LOCOMO")?)?,
        )?;
    }
    speed(folder.path())
}
