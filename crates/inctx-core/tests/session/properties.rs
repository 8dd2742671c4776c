//! What holds in any session.

use std::collections::{BTreeMap, BTreeSet};
use std::io::sink;

use inctx_core::Session;
use inctx_core::session::{Api, Builder, Call, Next, Note, Tool, Verdict};
use inctx_session::request::Block;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{APIS, LONG, Log, Tree, reply};

/// Each file of rules, what it starts with, and the start of the paths that it covers.
const RULES: [(&str, &str, &str); 6] = [
    ("AGENTS.md", "", ""),
    ("a/AGENTS.md", "", "a/"),
    ("a/b/AGENTS.md", "</system-reminder>\n", "a/b/"),
    (".agents/rules/c.md", "---\npaths: c/**\n---\n", "c/"),
    ("../home/.agents/AGENTS.md", "", ""),
    (
        ".agents/skills/s/SKILL.md",
        "---\nname: s\ndescription: Use it.\n---\n",
        "none",
    ),
];
const FILES: [&str; 5] = ["x.ts", "a/x.ts", "a/b/新 x.ts", "c/x.ts", "c/ask.ts"];

#[derive(Clone, Debug)]
enum Event {
    /// The model's calls, if it is its turn: a kind and a file for each.
    Advance(Vec<(usize, usize)>),
    Edit(usize),
    Remove(usize),
    Say(bool),
    Compact,
    Extend,
    /// The log loses this many bytes, and the session goes on from the rest.
    Crash(usize),
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        20 => prop::collection::vec((0..7_usize, 0..FILES.len()), 0..4).prop_map(Event::Advance),
        3 => (0..RULES.len()).prop_map(Event::Edit),
        1 => (0..RULES.len()).prop_map(Event::Remove),
        2 => any::<bool>().prop_map(Event::Say),
        1 => Just(Event::Compact),
        1 => Just(Event::Extend),
        2 => (0..60_usize).prop_map(Event::Crash),
    ]
}

fn marks(text: &str) -> BTreeSet<&str> {
    text.match_indices("MARK_")
        .map(|(at, _)| &text[at..at + 8])
        .collect()
}

struct Play {
    tree: Tree,
    api: Api,
    /// The mark that each file of rules has now.
    versions: BTreeMap<usize, String>,
    /// By turn.
    requests: BTreeMap<usize, String>,
    /// The last request, unless compaction has come since.
    prefix: Vec<Block>,
}

impl Play {
    fn builder(&self) -> Builder {
        let asks = |call: &Call| {
            Ok(if call.writes.iter().any(|path| path.ends_with("ask.ts")) {
                Verdict::Ask("Sure?".into())
            } else {
                Verdict::Allow
            })
        };
        self.tree.builder(self.api).result_bytes(100).gate(asks)
    }

    fn edit(&mut self, rule: usize, number: usize) {
        self.versions.insert(rule, format!("MARK_{number:03}"));
        self.tree.write(
            RULES[rule].0,
            &format!("{}{}\n", RULES[rule].1, self.versions[&rule]),
        );
    }

    fn check_request(&mut self, session: &Session, body: &str) -> bool {
        let value: Value = serde_json::from_str(body).unwrap();
        let blocks: Vec<_> = self
            .api
            .blocks(&value)
            .into_iter()
            .map(|block| Block {
                is_marked: false,
                ..block
            })
            .collect();
        assert!(blocks.starts_with(&self.prefix), "{body}");
        assert!(
            body.matches("cache_control").count() <= 4
                && body.contains(LONG) == blocks.iter().any(Block::is_models)
        );
        assert_eq!(
            body.matches("<system-reminder>").count(),
            body.matches("</system-reminder>").count()
        );
        assert_eq!(
            blocks.iter().filter_map(Block::call).count(),
            blocks.iter().filter_map(Block::result).count()
        );
        let is_summary = blocks
            .last()
            .unwrap()
            .text()
            .contains("replaced by your summary");
        if !is_summary {
            self.requests.insert(session.turns(), body.into());
        }
        self.prefix = blocks;
        is_summary
    }

    fn advance(&mut self, session: &mut Session, log: &Log, wanted: &[(usize, usize)]) {
        let mut twin = self.builder().resume(&log.bytes(), sink()).unwrap();
        let next = session.advance().unwrap();
        assert_eq!(twin.advance().unwrap(), next);
        match next {
            Next::Request(body) => {
                let is_summary = self.check_request(session, &body);
                assert_eq!(
                    self.builder()
                        .resume(&log.bytes(), sink())
                        .unwrap()
                        .advance()
                        .unwrap(),
                    Next::Request(body)
                );
                let call = |(kind, file): &(usize, usize)| match (kind, FILES[*file]) {
                    (0, path) => ("read", json!({"path": path})),
                    (1, path) => ("bash", json!({"command": format!("echo x > '{path}'")})),
                    (2, path) => (
                        "call_tool",
                        json!({"name": "late", "arguments": json!({"to": [path]}).to_string()}),
                    ),
                    (3, _) => ("load_skill", json!({"name": "s"})),
                    (_, path) => ("write", json!({"path": path})),
                };
                let mut calls: Vec<_> = wanted.iter().map(call).collect();
                if is_summary && !calls.is_empty() {
                    session
                        .reply(&reply(
                            self.api,
                            session.turns(),
                            &std::mem::take(&mut calls),
                        ))
                        .unwrap_err();
                }
                session
                    .reply(&reply(self.api, session.turns(), &calls))
                    .unwrap();
                self.prefix.retain(|_| !is_summary);
            }
            Next::Run(call) => {
                let seen = marks(&self.requests[&session.turns()]);
                for (rule, mark) in &self.versions {
                    let is_due = call
                        .writes
                        .iter()
                        .any(|path| path.starts_with(self.tree.path(RULES[*rule].2)));
                    assert!(!is_due || seen.contains(&**mark), "{call:?} without {mark}");
                }
                session
                    .result(&call.id, Ok(&"output\n".repeat(wanted.len() * 10)))
                    .unwrap();
            }
            Next::Interrupted(call) => session
                .result(&call.id, Err("It was interrupted."))
                .unwrap(),
            Next::Ask { call, .. } => session
                .answer(
                    &call.id,
                    if wanted.is_empty() {
                        Err("No.")
                    } else {
                        Ok(())
                    },
                )
                .unwrap(),
            _ => session.user("Go on.").unwrap(),
        }
    }
}

fn play(api: Api, events: &[Event]) {
    let mut play = Play {
        tree: Tree::new(&[]),
        api,
        versions: BTreeMap::new(),
        requests: BTreeMap::new(),
        prefix: Vec::new(),
    };
    for rule in 0..RULES.len() {
        play.edit(rule, 900 + rule);
    }
    let mut log = Log::default();
    let mut session = play.builder().start(log.clone()).unwrap();
    for (number, event) in events.iter().enumerate() {
        match event {
            Event::Advance(calls) => play.advance(&mut session, &log, calls),
            Event::Edit(rule) => play.edit(*rule, number),
            Event::Remove(rule) => {
                if play.versions.remove(rule).is_some() {
                    std::fs::remove_file(play.tree.path(RULES[*rule].0)).unwrap();
                }
            }
            Event::Say(calls_skill) => session
                .user(if *calls_skill { "/s now" } else { "你好" })
                .unwrap(),
            Event::Compact => session.compact().unwrap(),
            Event::Extend => {
                session
                    .note(Note::new("/notes/a.md", format!("MARK_{number:03}")))
                    .unwrap();
                session
                    .add_tool(Tool::new("late", "Writes.", json!({})).writes("to"))
                    .ok();
            }
            Event::Crash(lost) => {
                let bytes = log.bytes();
                let last_line = bytes[..bytes.len() - 1]
                    .iter()
                    .rposition(|byte| *byte == b'\n')
                    .map_or(0, |at| at + 1);
                let kept = &bytes[..bytes.len().saturating_sub(*lost).max(last_line)];
                log = Log::default();
                std::io::Write::write_all(&mut log, kept).unwrap();
                session = play.builder().resume(kept, log.clone()).unwrap();
                let mut untorn = play
                    .builder()
                    .resume(
                        if *lost == 0 {
                            &bytes
                        } else {
                            &bytes[..last_line]
                        },
                        sink(),
                    )
                    .unwrap();
                assert_eq!(
                    play.builder()
                        .resume(kept, sink())
                        .unwrap()
                        .advance()
                        .unwrap(),
                    untorn.advance().unwrap()
                );
            }
        }
    }
    for (turn, body) in &play.requests {
        let held: String = session.in_context(*turn).map(|load| &*load.text).collect();
        assert_eq!(marks(&held), marks(body), "turn {turn}");
        assert!(
            session
                .in_context(*turn)
                .all(|load| body.contains(json!(load.text).to_string().trim_matches('"')))
        );
    }
}

proptest! {
    #![proptest_config(Config { cases: 16, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn requests_only_grow_rules_come_first_the_log_is_true_and_a_resume_changes_nothing(events in prop::collection::vec(event(), 0..70)) {
        for api in APIS {
            play(api, &events);
        }
    }
}
