//! Each mistake is a typed error, and the session goes on.

use std::io::sink;
use std::sync::atomic::Ordering;

use inctx_core::session::{Api, Error, Next, Tool};
use serde_json::json;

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
            assert!(matches!(session.reply(body), Err(Error::MalformedReply(_))), "{api:?} {body:.80}");
        }
        assert_eq!(request(&mut session), first);
        assert_eq!(session.reply(&reply(api, 1, &[])).unwrap().text, "Words.");
        assert!(matches!(session.reply(&reply(api, 1, &[])), Err(Error::NoRequest)));
        assert_eq!(session.advance().unwrap(), Next::Done("Words.".into()));
    }
}

#[test]
fn a_result_is_taken_only_for_a_call_that_runs() {
    let tree = Tree::new(&[("pay/AGENTS.md", "RULE")]);
    let mut session = started(tree.builder(Api::Messages)).0;
    calls(
        &mut session,
        &[("read", json!({})), ("write", json!({"path": "pay/a"})), ("nothing", json!({})), ("read", json!([]))],
    );
    let id = running(&mut session).id;
    // The second has not passed its gates.
    assert!(["other", "c1-1"].iter().all(|id| matches!(session.result(id, Ok("x")), Err(Error::UnknownCall(_)))));
    assert!(matches!(session.answer(&id, Ok(())), Err(Error::UnknownCall(_))));
    assert!(matches!(session.compact_with("Summary."), Err(Error::OpenCall(_))));
    assert!(matches!(session.user(" "), Err(Error::EmptyText)));
    assert!(matches!(session.add_tool(Tool::new("read", "", json!({}))), Err(Error::NameTaken(_))));
    session.result(&id, Ok("")).unwrap();
    assert!(matches!(session.result(&id, Ok("again")), Err(Error::UnknownCall(_))));
    let text = newest(&mut session);
    assert!(
        ["(No output.)", "Nothing was written", "no tool `nothing`", "not a JSON object"]
            .iter()
            .all(|word| text.contains(word)),
        "{text}"
    );
}

#[test]
fn a_newer_damaged_or_foreign_log_is_refused_and_left_alone() {
    let (tree, log) = (Tree::new(&[]), Log::default());
    tree.builder(Api::Chat).start(log.clone()).unwrap().user("Go.").unwrap();
    let text = String::from_utf8(log.bytes()).unwrap();
    let refusal = |api, text: &str| {
        let after = Log::default();
        let error = tree.builder(api).resume(text.as_bytes(), after.clone()).err().unwrap();
        assert!(after.bytes().is_empty());
        error
    };
    assert!(matches!(refusal(Api::Chat, &text.replace("\"version\":1", "\"version\":2")), Error::NewerLog(2)));
    assert!(matches!(refusal(Api::Chat, &text.replacen('\n', "\nnoise\n", 1)), Error::DamagedLog { line: 2, .. }));
    assert!(matches!(refusal(Api::Chat, "My notes"), Error::DamagedLog { line: 1, .. }));
    assert!(matches!(refusal(Api::Gemini, &text), Error::OtherApi(Api::Chat)));
    assert!(
        tree.builder(Api::Chat).resume(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes(), sink()).is_ok()
    );
}

#[test]
fn a_step_that_cannot_be_logged_has_not_happened() {
    let (tree, log) = (Tree::new(&[]), Log::default());
    let mut session = tree.builder(Api::Messages).start(log.clone()).unwrap();
    log.1.store(true, Ordering::Relaxed);
    assert!(["LOST", "LOST TOO"].iter().all(|text| matches!(session.user(text), Err(Error::Write(_)))));
    log.1.store(false, Ordering::Relaxed);
    session.user("Kept.").unwrap();
    let body = request(&mut session);
    assert!(
        !body.contains("LOST")
            && body == request(&mut tree.builder(Api::Messages).resume(&log.bytes(), sink()).unwrap())
    );
}
