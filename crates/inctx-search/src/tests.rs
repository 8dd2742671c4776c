use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use inctx_files::{Host, OsHost};
use inctx_harness::transcript::Transcript;
use inctx_ledger::Ledger;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Filter, Index, Query, SessionHit, Speaker};

struct Past {
    top: TempDir,
    index: Index,
}

fn says(text: &str) -> Vec<Value> {
    vec![json!({"type": "user", "message": {"content": text}})]
}

fn replies(text: &str) -> Vec<Value> {
    vec![
        json!({"type": "assistant", "message": {"id": text, "content": [{"type": "text", "text": text}]}}),
    ]
}

/// The command fails if its output starts with `Exit code`.
fn runs(command: &str, output: &str) -> Vec<Value> {
    let call =
        json!({"type": "tool_use", "id": command, "name": "Bash", "input": {"command": command}});
    let result = json!({"type": "tool_result", "tool_use_id": command, "content": output, "is_error": output.starts_with("Exit code")});
    vec![
        json!({"type": "assistant", "message": {"id": command, "content": [call]}}),
        json!({"type": "user", "message": {"content": [result]}}),
    ]
}

impl Past {
    fn new() -> Self {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir_all(top.path().join("repo/.git")).unwrap();
        let index = Index::open(&top.path().join("index.sqlite")).unwrap();
        Self { top, index }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.top.path().join(name)
    }

    fn add(&self, session: &str, steps: &[Vec<Value>]) {
        let mut text = String::new();
        for (number, mut row) in steps.concat().into_iter().enumerate() {
            row["sessionId"] = session.into();
            row["uuid"] = (number + 1).to_string().into();
            row["parentUuid"] = number.to_string().into();
            row["cwd"] = json!(self.path("repo"));
            row["timestamp"] = "2026-06-01T10:00:00Z".into();
            text += &format!("{row}\n");
        }
        let file = self.path(&format!("{session}.jsonl"));
        fs::write(&file, text).unwrap();
        let host: Arc<dyn Host> = Arc::new(OsHost::new(self.path("repo"), self.path("home")));
        let ledger = Ledger::open(&self.path("ledger.sqlite")).unwrap();
        let changed = self
            .index
            .changed(Transcript::named(&file).unwrap())
            .unwrap();
        assert_eq!(changed.len(), 1);
        self.index
            .add(&host, &ledger, &changed, |_, error| {
                assert!(error.is_none())
            })
            .unwrap();
        assert!(self.index.changed(changed).unwrap().is_empty());
    }

    fn hits(&self, query: &str) -> Vec<SessionHit> {
        let query = Query::new(query).unwrap();
        self.index.search(&query, &Filter::default(), 10).unwrap()
    }

    fn sessions(&self, query: &str) -> Vec<String> {
        let hits = self.hits(query).into_iter();
        hits.map(|hit| hit.thread.session).collect()
    }
}

#[test]
fn a_session_has_one_hit_and_more_of_the_words_rank_higher() {
    let past = Past::new();
    past.add(
        "one",
        &[says("The socket closes."), replies("A socket, yes.")],
    );
    past.add("both", &[says("Look."), replies("Retrying sockets helps.")]);
    past.add(
        "none",
        &[
            says("Paint it blue."),
            replies("It is blue."),
            says("Good."),
        ],
    );
    assert_eq!(
        past.sessions("how do we retry the socket?"),
        ["both", "one"]
    );
}

#[test]
fn chinese_is_found_by_one_character_or_several() {
    let past = Past::new();
    past.add("cache", &[says("测试之前先清空数据库缓存。")]);
    past.add("other", &[says("请修改按钮颜色。")]);
    for query in ["库", "缓存", "数据库", "怎么清空缓存"] {
        assert_eq!(past.sessions(query), ["cache"], "{query}");
    }
}

#[test]
fn a_query_is_never_syntax() {
    let past = Past::new();
    past.add("s", &[says("Use foo-bar near the terms.")]);
    for query in [
        "foo-bar", "\"foo", "foo AND", "NOT foo", "terms:x", "NEAR(a", "^foo*", "foo\0",
    ] {
        assert_eq!(past.sessions(query), ["s"], "{query}");
    }
    assert!(Query::new(" *?! ").is_err());
}

#[test]
fn a_transcript_that_grows_replaces_what_the_index_had_of_it() {
    let past = Past::new();
    past.add("s", &[says("apple"), replies("pear")]);
    past.add("s", &[says("apple"), replies("plum"), says("cherry")]);
    assert_eq!(past.sessions("cherry"), ["s"]);
    assert!(past.sessions("pear").is_empty());
    past.index.keep_only(&[]).unwrap();
    assert!(past.sessions("apple").is_empty());
}

#[test]
fn errors_are_kept_even_behind_a_pipe_and_other_output_is_not() {
    let past = Past::new();
    past.add(
        "s",
        &[
            runs("make", "Exit code 2\nno linker"),
            runs("npm test | tail", "banner\nTypeError: walrus is undefined"),
            runs("cat a.ts", "throw new Error: penguin"),
            runs("inctx search giraffe", ""),
        ],
    );
    for query in ["linker", "walrus"] {
        assert_eq!(past.hits(query)[0].message.speaker, Speaker::Error);
    }
    assert!(past.sessions("banner penguin giraffe").is_empty());
}

#[test]
fn a_harnesss_wrapper_is_left_out_and_pasted_html_is_not() {
    let past = Past::new();
    let wrapped = "<system_instruction>boilerplate</system_instruction>\n<command-args>tidy</command-args><div>up</div>";
    past.add("s", &[says(wrapped)]);
    assert_eq!(past.hits("tidy")[0].message.text, "tidy <div>up</div>");
    assert!(past.sessions("boilerplate").is_empty());
}

#[test]
fn a_long_message_gives_a_snippet_at_the_match_and_is_shown_whole() {
    let past = Past::new();
    let long = format!("{0}the needle is here {0}end", "hay and 稻草\n".repeat(400));
    let prompt = "Find it, wherever in the barn it may have fallen.";
    past.add(
        "s",
        &[
            says(prompt),
            replies("a"),
            replies("b"),
            replies(&long),
            replies("c"),
        ],
    );
    let hit = past.hits("needle").remove(0);
    let snippet = &hit.message.text;
    assert!(snippet.contains("the needle is here") && snippet.chars().count() < 220);
    assert_eq!(hit.position.to_string(), "s:3");
    let around = past.index.around(&hit.position, 0).unwrap();
    assert_eq!(around.prompts[0].text, prompt);
    assert_eq!(around.messages.len(), 1);
    assert_eq!(around.messages[0].text, long);
}

#[test]
fn a_position_has_as_much_of_the_id_as_tells_it_apart() {
    let past = Past::new();
    past.add("0199aaaa-1111", &[says("first")]);
    past.add("0199aaaa-2222", &[says("second")]);
    assert_eq!(past.hits("second")[0].position.to_string(), "0199aaaa-2:1");
    let error = |text: &str| {
        let conversation = past.index.around(&text.parse().unwrap(), 1);
        conversation.err().unwrap().to_string()
    };
    assert!(error("0199aaaa:1").contains("several sessions"));
    assert!(error("0199aaaa-2:9").contains("in none of the sessions"));
}
