//! `inctx audit` on the log of an `inctx_core::Session`.

use std::sync::Arc;
use std::time::SystemTime;

use inctx_core::session::{Api, Next, Tool};
use inctx_core::{OsHost, Session};
use serde_json::json;

use crate::support::{Tree, list};

fn write_twice(session: &mut Session) {
    for id in ["held", "passed"] {
        assert!(matches!(session.advance().unwrap(), Next::Request(_)));
        let call = json!({"type": "tool_use", "id": id, "name": "save", "input": {"file": "pay/a.ts", "body": "charge(1)"}});
        session
            .reply(&json!({"content": [call]}).to_string())
            .unwrap();
        if let Next::Run(call) = session.advance().unwrap() {
            return session.result(&call.id, Ok("saved")).unwrap();
        }
    }
}

#[test]
fn audit_shows_its_loads_its_subagent_and_a_rule_that_was_ignored() {
    let tree = Tree::old(
        "\n=== AGENTS.md\nROOT\n=== pay/AGENTS.md\n---\nguards:\n  - id: old\n    code: charge($$$)\n    message: No.\n---\nPAY",
    );
    let host = Arc::new(OsHost::new(tree.root.join("repo"), tree.root.join("home")));
    let builder = Session::builder(Api::Messages, host)
        .tool(Tool::new("save", "", json!({})).writes("file"))
        .clock(SystemTime::now);
    let mut session = builder.open(tree.root.join("main.jsonl")).unwrap();
    session.user("Go.").unwrap();
    write_twice(&mut session);
    write_twice(
        &mut session
            .subagent("Change pay/a.ts")
            .open(tree.root.join("child.jsonl"))
            .unwrap(),
    );

    assert_eq!(
        tree.audit_findings(&["../main.jsonl"]),
        ["ignored pay/AGENTS.md 2", "ignored pay/AGENTS.md 1"]
    );
    let audited = tree.audit(&["../main.jsonl"]);
    let own = list(&audited["loads"])
        .iter()
        .filter(|load| load["thread"] == "main");
    let logged = session
        .loads()
        .iter()
        .map(|load| (json!(load.path), json!(load.sha256), json!(load.first_turn)));
    assert!(
        own.map(|load| (
            load["path"].clone(),
            load["sha256"].clone(),
            load["first_turn"].clone()
        ))
        .eq(logged)
    );
    assert_eq!(audited["notes"], json!([]));
}
