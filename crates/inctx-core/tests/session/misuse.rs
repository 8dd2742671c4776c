//! Each mistake is a typed error, and the session goes on.

use std::io::sink;
use std::sync::atomic::Ordering;

use inctx_core::session::{Api, Error, Next, Tool};
use serde_json::{Value, json};

use crate::support::{APIS, Log, Tree, calls, newest, reply, request, running, started};

#[test]
fn a_malformed_reply_leaves_the_request_open() {
    let tree = Tree::new(&[]);
    for api in APIS {
        let (mut session, first) = started(tree.builder(api));
        let bad = [
            "",
            "[]",
            "data: {}",
            r#"{"error": {"message": "Overloaded"}}"#,
            r#"{"content": 1, "output": [1], "choices": [], "candidates": [{}]}"#,
        ];
        for body in bad.into_iter().chain([&*"[".repeat(10_000)]) {
            assert!(
                matches!(session.reply(body), Err(Error::MalformedReply(_))),
                "{api:?} {body:.80}"
            );
        }
        assert_eq!(request(&mut session), first);
        assert_eq!(session.reply(&reply(api, 1, &[])).unwrap().text, "Words.");
        assert!(matches!(
            session.reply(&reply(api, 1, &[])),
            Err(Error::NoRequest)
        ));
        assert_eq!(session.advance().unwrap(), Next::Done("Words.".into()));
    }
}

#[test]
fn a_result_is_taken_only_for_a_call_that_runs() {
    let tree = Tree::new(&[("pay/AGENTS.md", "RULE")]);
    let mut session = started(tree.builder(Api::Messages)).0;
    calls(
        &mut session,
        &[
            ("read", json!({})),
            ("write", json!({"path": "pay/a"})),
            ("nothing", json!({})),
            ("read", json!([])),
        ],
    );
    let id = running(&mut session).id;
    // The second has not passed its gates.
    assert!(
        ["other", "c1-1"]
            .iter()
            .all(|id| matches!(session.result(id, Ok("x")), Err(Error::UnknownCall(_))))
    );
    assert!(matches!(
        session.answer(&id, Ok(())),
        Err(Error::UnknownCall(_))
    ));
    assert!(matches!(
        session.compact_with("Summary."),
        Err(Error::OpenCall(_))
    ));
    assert!(matches!(session.user(" "), Err(Error::EmptyText)));
    assert!(matches!(
        session.add_tool(Tool::new("read", "", json!({}))),
        Err(Error::NameTaken(_))
    ));
    session.result(&id, Ok("")).unwrap();
    assert!(matches!(
        session.result(&id, Ok("again")),
        Err(Error::UnknownCall(_))
    ));
    let text = newest(&mut session);
    assert!(
        [
            "(No output.)",
            "Nothing was written",
            "no tool `nothing`",
            "not a JSON object"
        ]
        .iter()
        .all(|word| text.contains(word)),
        "{text}"
    );
}

#[test]
fn a_newer_damaged_or_foreign_log_is_refused_and_left_alone() {
    let tree = Tree::new(&[]);
    let log = Log::default();
    tree.builder(Api::Chat)
        .start(log.clone())
        .unwrap()
        .user("Go.")
        .unwrap();
    let text = String::from_utf8(log.bytes()).unwrap();
    let refusal = |api, text: &str| {
        let after = Log::default();
        let error = tree
            .builder(api)
            .resume(text.as_bytes(), after.clone())
            .err()
            .unwrap();
        assert!(after.bytes().is_empty());
        error
    };
    assert!(matches!(
        refusal(Api::Chat, &text.replace("\"version\":1", "\"version\":2")),
        Error::NewerLog(2)
    ));
    assert!(matches!(
        refusal(Api::Chat, &text.replacen('\n', "\nnoise\n", 1)),
        Error::DamagedLog { line: 2, .. }
    ));
    assert!(matches!(
        refusal(Api::Chat, "My notes"),
        Error::DamagedLog { line: 1, .. }
    ));
    assert!(matches!(
        refusal(Api::Gemini, &text),
        Error::OtherApi(Api::Chat)
    ));
    assert!(
        tree.builder(Api::Chat)
            .resume(
                format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes(),
                sink()
            )
            .is_ok()
    );
}

#[test]
fn a_step_that_cannot_be_logged_has_not_happened() {
    let tree = Tree::new(&[]);
    let log = Log::default();
    let mut session = tree.builder(Api::Messages).start(log.clone()).unwrap();
    log.1.store(true, Ordering::Relaxed);
    assert!(
        ["LOST", "LOST TOO"]
            .iter()
            .all(|text| matches!(session.user(text), Err(Error::Write(_))))
    );
    log.1.store(false, Ordering::Relaxed);
    session.user("Kept.").unwrap();
    let body = request(&mut session);
    assert!(
        !body.contains("LOST")
            && body
                == request(
                    &mut tree
                        .builder(Api::Messages)
                        .resume(&log.bytes(), sink())
                        .unwrap()
                )
    );
}

fn ended_early(api: Api, calls: &[(&str, Value)]) -> String {
    let mut body: Value = serde_json::from_str(&reply(api, 1, calls)).unwrap();
    match api {
        Api::Messages => body["stop_reason"] = "max_tokens".into(),
        Api::Responses => body["status"] = "incomplete".into(),
        Api::Chat => body["choices"][0]["finish_reason"] = "length".into(),
        _ => body["candidates"][0]["finishReason"] = "MAX_TOKENS".into(),
    }
    body.to_string()
}

#[test]
fn a_call_that_was_cut_off_is_not_run_even_after_a_restart() {
    let tree = Tree::new(&[]);
    for api in APIS {
        let log = Log::default();
        let mut session = tree.builder(api).start(log.clone()).unwrap();
        session.user("Go.").unwrap();
        request(&mut session);
        let body = ended_early(
            api,
            &[("read", json!({})), ("write", json!({"path": "half"}))],
        );
        assert!(session.reply(&body).unwrap().ended_early.is_some());
        let mut session = tree.builder(api).resume(&log.bytes(), sink()).unwrap();
        let whole = running(&mut session);
        assert_eq!(whole.name, "read");
        session.result(&whole.id, Ok("")).unwrap();
        assert!(
            request(&mut session).contains("was cut off in this call"),
            "{api:?}"
        );
    }
}

#[test]
fn half_a_summary_replaces_nothing() {
    let tree = Tree::new(&[]);
    for api in APIS {
        let mut session = started(tree.builder(api)).0;
        session.reply(&reply(api, 1, &[])).unwrap();
        session.compact().unwrap();
        let asked = request(&mut session);
        for body in [ended_early(api, &[]), reply(api, 2, &[("read", json!({}))])] {
            assert!(
                matches!(session.reply(&body), Err(Error::MalformedReply(_))),
                "{api:?}"
            );
        }
        assert_eq!(request(&mut session), asked);
    }
}

#[test]
fn what_a_provider_would_refuse_does_not_go_back_and_its_refusal_is_shown() {
    let tree = Tree::new(&[]);
    let thinking = json!({"type": "thinking", "thinking": "DROP"});
    let blank = json!({"type": "text", "text": " ", "a": "DROP"});
    let refusal = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
    for (api, body) in [
        (
            Api::Messages,
            json!({"content": [blank, {"type": "text", "text": "No."}, thinking]}),
        ),
        (
            Api::Responses,
            json!({"output": [refusal, {"type": "reasoning", "id": "DROP"}]}),
        ),
        (
            Api::Chat,
            json!({"choices": [{"message": {"role": "assistant", "content": null, "refusal": "No."}}]}),
        ),
    ] {
        let mut session = started(tree.builder(api)).0;
        assert!(
            session
                .reply(r#"{"status": "queued", "output": []}"#)
                .is_err()
        );
        assert_eq!(session.reply(&body.to_string()).unwrap().text, "No.");
        session.user("Again.").unwrap();
        let next = request(&mut session);
        assert!(next.contains("No.") && !next.contains("DROP"), "{next}");
    }
    let blocked = started(tree.builder(Api::Gemini))
        .0
        .reply(r#"{"promptFeedback": {"blockReason": "SAFETY"}}"#);
    assert!(blocked.unwrap_err().to_string().contains("SAFETY"));
}

#[test]
fn a_misspelt_argument_or_skill_and_the_log_of_another_task_are_refused() {
    let tree = Tree::new(&[]);
    let log = Log::default();
    let tool = Tool::new("save", "", json!({"properties": {"file_path": {}}})).writes("path");
    assert!(matches!(
        tree.builder(Api::Chat).tool(tool).start(sink()),
        Err(Error::UnknownArgument { .. })
    ));
    assert!(matches!(
        tree.builder(Api::Chat).skill("none").start(sink()),
        Err(Error::UnknownSkill(_))
    ));
    let parent = started(tree.builder(Api::Chat)).0;
    parent.subagent("One.").start(log.clone()).unwrap();
    assert!(parent.subagent("One.").resume(&log.bytes(), sink()).is_ok());
    assert!(matches!(
        parent.subagent("Two.").resume(&log.bytes(), sink()),
        Err(Error::OtherTask)
    ));
}
