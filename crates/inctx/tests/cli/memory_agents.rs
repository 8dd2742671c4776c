//! What reaches a model: the index, and the tools.

use serde_json::json;

use crate::hooked::{Hooked, words};
use crate::session::Script;
use crate::support::{Tree, list};
use crate::team::{Piped, Team, column, fed};

fn note(tree: &Tree, path: &str, text: &str) {
    assert!(
        fed(tree.command(&["memory", "write", path, "--force"]), text)
            .status
            .success()
    );
}

#[test]
fn the_hook_sends_the_index_once_in_a_context_and_audit_has_its_version() {
    let hooked = Hooked::on("claude-code", Tree::new("\n=== CLAUDE.md\nROOT"));
    let tree = &hooked.tree;
    let event = |name: &str, source: &str| {
        words(
            &hooked.send(json!({"hook_event_name": name, "source": source})),
            "additionalContext",
        )
    };
    assert_eq!(event("SessionStart", "startup"), "");
    tree.text(&["install", "--mcp"]);
    let empty = event("UserPromptSubmit", "");
    assert!(
        empty.contains("not orders")
            && empty.contains("memory_write")
            && empty.contains("no notes yet"),
        "{empty}"
    );
    note(tree, "/project/redis.md", "# Tests need Redis\n\nBODY");
    note(tree, "/project/GUIDE.md", "Save only traps.");
    assert_eq!(event("UserPromptSubmit", ""), "");
    let index = event("SessionStart", "resume");
    assert!(
        index.contains("Save only traps.\n\n- /project/redis.md (v1): Tests need Redis\n")
            && !index.contains("BODY"),
        "{index}"
    );
    assert_eq!(event("SessionStart", "resume"), "");
    event("PostCompact", "");
    assert_eq!(event("SessionStart", "compact"), index);

    let mut script = Script::new(tree, "s");
    script
        .row(json!({"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [index]}}))
        .writes("a.ts", "x");
    script.save();
    let piece = &tree.json(&["audit", "s", "--turn", "1", "--text"])["pieces"][0];
    assert_eq!(
        piece["sha256"],
        inctx_files::sha256(tree.text(&["memory", "index"]).as_bytes())
    );
    assert!(
        piece["source"] == "note" && piece["text"].as_str().unwrap().contains("redis.md (v1)"),
        "{piece}"
    );
}

#[test]
fn a_hook_whose_server_is_gone_sends_the_last_index_and_says_so() {
    let mut team = Team::sqlite().served();
    team.with("write /project/a.md", "Kept.");
    team.ask("index");
    let (server, token) = team.server.take().unwrap();
    let hooked = Hooked::on(
        "codex",
        team.tree
            .with("INCTX_STORE", &server.url)
            .with("INCTX_TOKEN", &token),
    );
    drop(server);
    let answer = hooked.send(json!({"hook_event_name": "SessionStart"}));
    assert!(
        words(&answer, "additionalContext").contains("Kept.")
            && answer["systemMessage"]
                .as_str()
                .unwrap()
                .contains("cannot be reached"),
        "{answer}"
    );
}

#[test]
fn a_tool_call_is_held_to_what_its_client_last_read() {
    let team = Team::sqlite();
    team.with("write /project/a.md", "one\n");
    let mut client = Piped::new(team.tree.command(&["mcp"]));
    let write = json!({"path": "/project/a.md", "text": "mine\n", "reason": "why"});
    let (is_refused, text) = client.call("memory_write", write.clone());
    assert!(is_refused && text.ends_with("1\tone"), "{text}");
    team.with("write /project/a.md --force", "two\n");
    assert!(
        client
            .call("memory_remove", json!({"path": "/project/a.md"}))
            .1
            .ends_with("1\ttwo")
    );
    assert!(!client.call("memory_write", write).0);
    let latest = &team.ask("log /project/a.md")["versions"][0];
    assert!(
        latest["agent"] == "tester" && latest["reason"] == "why" && latest["session"].is_string(),
        "{latest}"
    );
    client.call(
        "memory_read",
        json!({"path": "/project/a.md", "from_line": 2}),
    );
    let edit = json!({"path": "/project/a.md", "old": "mine", "new": "ours"});
    assert!(!client.call("memory_edit", edit).0);
    assert_eq!(team.text("/project/a.md"), "ours\n");
    assert!(
        client.call("memory_edit", json!({"path": 3})).0 && client.call("nothing", json!({})).0
    );
    insta::assert_snapshot!(
        "mcp_tools",
        format!(
            "{:#}",
            client.ask("tools/list", json!({}))["result"]["tools"]
        )
    );
}

#[test]
fn a_tool_call_does_not_bring_back_unawares_a_note_that_someone_removed() {
    let team = Team::sqlite().served();
    let token = team.token("pi --user home");
    let path = "/memories/user/a.md";
    let call = |command: &str| {
        team.tool(
            &token,
            "s",
            json!({"command": command, "path": path, "file_text": "x"}),
        )
        .0
    };
    assert_eq!(["create", "delete", "create"].map(call), [false; 3]);
    team.ask("rm /user/a.md");
    assert_eq!(["create", "create"].map(call), [true, false]);
    team.ask("rm /user/a.md");
    assert_eq!(["view", "create"].map(call), [true, false]);
}

#[test]
fn rules_for_gives_a_files_rules_and_nothing_from_outside() {
    let tree = Tree::new(&format!(
        "{}\n=== /home/.agents/AGENTS.md\nPERSONAL",
        crate::hooked::SHOP
    ));
    let mut client = Piped::new(tree.command(&["mcp"]));
    let text = client.call("rules_for", json!({"path": "pay/new.ts"})).1;
    assert_eq!(
        ["ROOT", "NESTED", "KEYS", "ELSEWHERE", "PERSONAL"].map(|word| text.contains(word)),
        [true, true, true, false, false],
        "{text}"
    );
    assert!(client.call("rules_for", json!({"path": "../home/a"})).0);
}

#[test]
fn a_command_from_a_harnesss_shell_is_that_agents() {
    let team = Team::on(Tree::new("\n=== a\n").with("CODEX_THREAD_ID", "t1"), None);
    assert_eq!(team.with("write /org/a.md", "x")["action"], "proposed");
    team.with("write /project/a.md", "x");
    assert_eq!(
        ["agent", "session"].map(|key| column(&team.ask("log")["versions"], key)),
        [json!(["codex"]), json!(["t1"])]
    );
    assert_eq!(team.run("token add me --role admin", "").0, 2);
}

#[test]
fn install_registers_the_server_and_uninstall_takes_it_back() {
    let tree = Tree::new("\n=== .mcp.json\n{\"mcpServers\": {\"own\": {}}}")
        .with("INCTX_STORE", "{{root}}/repo/.git/memory.db");
    let before = tree.files();
    let all = "claude-code,codex,gemini-cli,copilot-cli,opencode,kilo,pi,hermes";
    let changes = tree.json(&["install", "--mcp", "--harness", all])["changes"].take();
    assert_eq!(
        list(&changes)
            .iter()
            .filter(|change| change["diff"].as_str().unwrap().contains("\"mcp\""))
            .count(),
        8
    );
    assert_eq!(
        tree.json(&["install", "--harness", all])["changes"],
        json!([])
    );
    tree.text(&["uninstall"]);
    assert_eq!(tree.files(), before);
}
