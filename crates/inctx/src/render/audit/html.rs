//! A session as one page that loads nothing. Its script sets a transcript's words only as text.

use std::collections::BTreeSet;

use inctx_audit::cache::{Cause, Miss};
use inctx_audit::{Audited, AuditedThread, Held, Kind, Standing, Written};
use inctx_context::{Evidence, Source};
use serde::Serialize;

use super::{cache, details, label, standing, when};
use crate::render::words;

/// The data that `page.js` reads.
#[derive(Serialize)]
struct PageData<'a> {
    title: String,
    about: String,
    notes: &'a [String],
    threads: Vec<ThreadData<'a>>,
    /// Each text stands once, however many loads have it.
    texts: &'a [&'a str],
}

#[derive(Serialize)]
struct ThreadData<'a> {
    name: &'a str,
    kind: Option<&'a str>,
    turns: usize,
    parent_turn: Option<usize>,
    compactions: &'a [usize],
    /// Each turn has its input, cache reads and cache writes. The script's charts choose a column by its number.
    usage: Vec<[u64; 3]>,
    misses: Vec<MissData>,
    loads: Vec<LoadData>,
    writes: Vec<WriteData<'a>>,
}

#[derive(Serialize)]
struct MissData {
    turn: usize,
    line: String,
    finding: Option<FindingData<'static, &'static str>>,
}

#[derive(Serialize)]
struct LoadData {
    lane: String,
    label: String,
    details: String,
    first: usize,
    last: usize,
    /// The index of its text in the page's `texts`.
    text: Option<usize>,
    is_entry: bool,
    is_cut: bool,
    is_predicted: bool,
}

#[derive(Serialize)]
struct WriteData<'a> {
    turn: usize,
    file: String,
    rules: Vec<RuleData>,
    findings: Vec<FindingData<'a, Kind>>,
}

/// The script reads a rule as an array of its path, its standing in words, and whether it was lacked.
#[derive(Serialize)]
struct RuleData(String, String, bool);

#[derive(Serialize)]
struct FindingData<'a, K> {
    kind: K,
    path: String,
    message: String,
    fix: &'a str,
}

fn miss_data(session: &Audited, miss: &Miss) -> MissData {
    let (message, fix) = cache::words(session, miss);
    let finding = FindingData {
        kind: "cache-break",
        path: cache::subject(session, miss),
        message,
        fix,
    };
    MissData {
        turn: miss.turn,
        line: cache::line(miss),
        finding: (miss.cause == Cause::Break).then_some(finding),
    }
}

fn load_data(session: &Audited, held: &Held, last_turn: usize, texts: &[&str]) -> LoadData {
    let lane = if held.load.source == Source::SkillEntry {
        "skills, listed".into()
    } else {
        label(session, held)
    };
    LoadData {
        lane,
        label: label(session, held),
        details: details(session, held),
        first: held.load.first_turn,
        last: held.load.last_turn.unwrap_or(last_turn),
        text: texts.binary_search(&held.text()).ok(),
        is_entry: held.is_entry(),
        is_cut: held.cut.is_some(),
        is_predicted: held.evidence != Evidence::Observed,
    }
}

fn write_data<'a>(session: &'a Audited, thread_name: &str, write: &Written) -> WriteData<'a> {
    let mut rules = Vec::new();
    for (path, state) in &write.rules {
        let is_lacked = matches!(state, Standing::Lacked(_));
        rules.push(RuleData(session.show(path), standing(*state), is_lacked));
    }
    let mut findings = Vec::new();
    for finding in &session.findings {
        if finding.thread == thread_name && finding.turn == write.turn && finding.file == write.file
        {
            findings.push(FindingData {
                kind: finding.kind,
                path: session.show(&finding.path),
                message: finding.message.clone(),
                fix: &finding.fix,
            });
        }
    }
    WriteData {
        turn: write.turn,
        file: session.show(&write.file),
        rules,
        findings,
    }
}

fn thread_data<'a>(
    session: &'a Audited,
    audited: &'a AuditedThread,
    texts: &[&str],
) -> ThreadData<'a> {
    let AuditedThread {
        thread,
        held,
        writes,
        misses,
    } = audited;
    let turns = thread.turns.len();
    let parent_turn = session.threads.first().map(|main| {
        main.thread
            .turns
            .partition_point(|turn| turn.time <= thread.started)
    });
    ThreadData {
        name: &thread.name,
        kind: thread.kind.as_deref(),
        turns,
        parent_turn,
        compactions: &thread.compactions,
        usage: thread
            .turns
            .iter()
            .map(|turn| [turn.input, turn.cache_read, turn.cache_write])
            .collect(),
        misses: misses.iter().map(|miss| miss_data(session, miss)).collect(),
        loads: held
            .iter()
            .filter(|held| held.load.first_turn <= turns)
            .map(|held| load_data(session, held, turns, texts))
            .collect(),
        writes: writes
            .iter()
            .map(|write| write_data(session, &thread.name, write))
            .collect(),
    }
}

pub(crate) fn page(session: &Audited) -> String {
    let texts: BTreeSet<_> = session
        .threads
        .iter()
        .flat_map(|thread| &thread.held)
        .map(Held::text)
        .collect();
    let texts = Vec::from_iter(texts);
    let listed = &session.session;
    let data = PageData {
        title: format!(
            "{} {}",
            listed.harness,
            session.version().unwrap_or_default()
        ),
        about: format!(
            "Session {} · {} · {} UTC",
            listed.id,
            words::count(session.turns(), "turn", "turns"),
            when(listed.ended)
        ),
        notes: &session.notes,
        threads: session
            .threads
            .iter()
            .map(|thread| thread_data(session, thread, &texts))
            .collect(),
        texts: &texts,
    };
    // With no `<` in it, nothing in the data can end its element.
    let data = serde_json::json!(data).to_string().replace('<', "\\u003c");
    format!(
        include_str!("page.html"),
        style = [inctx_html::STYLE, include_str!("page.css")].concat(),
        data = data,
        script = include_str!("page.js")
    )
}
