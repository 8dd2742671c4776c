//! Guards that span a session, through the hook. Their logic is tested in `inctx-guard`.

use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::hooked::Hooked;
use crate::support::Tree;

const TEAM: &str = "
=== CLAUDE.md
Run the tests before you finish.
=== src/a.ts
x
=== pay/AGENTS.md
PAYMENTS
=== .agents/guards/team.yaml
guards:
  - id: tests
    rule: Run the tests before you finish.
    path: src/**
    then: {run: make test}
  - id: secrets
    read: .env
  - id: force
    command: git push --force
=== inctx.toml
[guards]
runners = ['devx exec']";

impl Hooked {
    fn edit(&self, name: &str) {
        let input = json!({"file_path": self.tree.path(name), "content": "new"});
        assert_eq!(self.denial("Write", input.clone()), "");
        self.after("Write", input);
    }

    fn stop(&self) -> Value {
        self.send(json!({"hook_event_name": "Stop"}))
    }
}

#[test]
fn an_agent_is_sent_back_once_for_each_prompt_and_then_the_user_is_told() {
    let hooked = Hooked::started("claude-code", TEAM);
    assert_eq!(hooked.stop(), Value::Null);
    hooked.edit("src/a.ts");
    let answer = hooked.stop();
    let reason = answer["reason"].as_str().unwrap();
    assert_eq!(answer["decision"], "block");
    assert!(
        reason.contains("team.yaml:2") && reason.contains("run `make test`"),
        "{reason}"
    );

    hooked.send(json!({"hook_event_name": "UserPromptSubmit", "prompt": reason}));
    hooked.send(json!({"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": {"command": "make test"}}));
    let answer = hooked.stop();
    assert!(
        answer["decision"].is_null()
            && answer["systemMessage"]
                .as_str()
                .unwrap()
                .contains("without meeting the guard `tests`")
    );

    hooked.send(json!({"hook_event_name": "UserPromptSubmit", "prompt": "Go on."}));
    assert_eq!(hooked.stop()["decision"], "block");
    let by_a_subagent = json!({"hook_event_name": "PostToolUse", "agent_id": "c", "tool_name": "Bash", "tool_input": {"command": "devx exec make test"}});
    hooked.send(by_a_subagent);
    assert_eq!(hooked.stop(), Value::Null);
}

#[test]
fn reads_searches_and_powershell_are_guarded_and_a_person_can_turn_a_guard_off() {
    let hooked = Hooked::started("claude-code", TEAM);
    let calls = [
        ("Read", json!({"file_path": hooked.tree.path(".env")})),
        ("Grep", json!({"pattern": "KEY", "glob": ".env"})),
        ("PowerShell", json!({"command": "Get-Content .\\.env"})),
    ];
    for (tool, input) in &calls {
        let reason = hooked.denial(tool, input.clone());
        assert!(
            reason.contains("the guard `secrets`") && !reason.contains("--off"),
            "{tool}: {reason}"
        );
    }
    let by_an_agent = hooked
        .tree
        .command(&["guard", "--off", "secrets"])
        .env("CLAUDECODE", "1")
        .output()
        .unwrap();
    assert_eq!(by_an_agent.status.code(), Some(2));
    hooked.tree.text(&["guard", "--off", "secrets"]);
    assert_eq!(hooked.denial("Read", calls[0].1.clone()), "");
    assert!(
        hooked
            .tree
            .text(&["install", "--status"])
            .contains("off for you: secrets")
    );
    hooked.tree.text(&["guard", "--on", "secrets"]);
    assert!(
        hooked
            .denial("Read", calls[0].1.clone())
            .contains("`secrets`")
    );
}

#[test]
fn guards_and_rules_follow_a_session_into_another_worktree() {
    let hooked = Hooked::started("claude-code", TEAM);
    hooked.tree.commit();
    hooked.tree.git(&["worktree", "add", "-q", "../other"]);
    assert!(hooked.write("pay/a.ts").contains("PAYMENTS"));
    hooked.request();
    assert_eq!(hooked.write("../other/pay/a.ts"), "");
    hooked.tree.write("../other/pay/AGENTS.md", "CHANGED\n");
    assert!(hooked.write("../other/pay/a.ts").contains("CHANGED"));
    assert!(hooked.shell("cat ../other/.env").contains("`secrets`"));
    hooked.edit("../other/src/a.ts");
    assert!(
        hooked.stop()["reason"]
            .as_str()
            .unwrap()
            .contains("other/src/a.ts")
    );
}

#[test]
fn an_older_registration_names_the_kinds_that_it_cannot_run() {
    let hooked = Hooked::started("claude-code", TEAM);
    let mut settings: Value =
        serde_json::from_str(&hooked.tree.read(".claude/settings.local.json")).unwrap();
    settings["hooks"].as_object_mut().unwrap().remove("Stop");
    hooked
        .tree
        .write(".claude/settings.local.json", &settings.to_string());
    let status = &hooked
        .tree
        .json(&["install", "--status", "--harness", "claude-code"])["harnesses"][0];
    assert_eq!(status["registered"], true);
    assert_eq!(status["guards_needing_install"], json!(["read", "then"]));
    let answer = hooked.send(json!({"hook_event_name": "SessionStart", "source": "resume"}));
    assert!(
        answer["systemMessage"]
            .as_str()
            .unwrap()
            .contains("`read` or `then` do not run")
    );
}

#[test]
fn guards_hold_and_no_write_waits_when_the_journal_cannot_be_written() {
    let hooked = Hooked::started("claude-code", TEAM);
    let journals = hooked.tree.root.join("home/.local/share/inctx/journals");
    fs::remove_dir_all(&journals).unwrap();
    fs::write(&journals, "").unwrap();
    assert!(hooked.shell("git push --force").contains("`force`"));
    assert_eq!(hooked.write("pay/a.ts"), "");
}

#[test]
fn a_diff_is_judged_as_far_as_it_can_be_and_a_command_is_explained() {
    let tree = Tree::new(TEAM);
    tree.write(
        ".agents/guards/log.yaml",
        "guards:\n  - {id: log, rule: Keep a log., path: src/**, then: {change: CHANGELOG.md}}\n",
    );
    tree.commit();
    tree.write("src/a.ts", "y\n");
    let (code, report) = tree.report(&["guard", "--since", "HEAD"]);
    assert_eq!((code, &report["findings"][0]["rule"]), (1, &json!("log")));
    assert!(
        report["notes"]
            .to_string()
            .contains("were not judged: tests, secrets, force")
    );
    tree.write("CHANGELOG.md", "y\n");
    assert_eq!(tree.report(&["guard", "--since", "HEAD"]).0, 0);

    let (code, report) = tree.report(&["guard", "--explain", "devx exec git push -f"]);
    assert_eq!(
        (
            code,
            &report["guards"][0]["id"],
            &report["actions"][0]["wrappers"]
        ),
        (1, &json!("force"), &json!(["devx exec"]))
    );
    let findings = tree.report(&["check"]).1["findings"].to_string();
    assert!(
        findings.contains("The guard `log` quotes a rule")
            && !findings.contains("The guard `tests`"),
        "{findings}"
    );
}

#[test]
fn a_failed_run_does_not_count_on_codex_or_hermes() {
    for code in [0, 3] {
        let codex = Hooked::started("codex", TEAM);
        let row = json!({"type": "event_msg", "payload": {"type": "item_completed", "item": {"id": "exec-1", "exit_code": code}}});
        codex.tree.write("../rollout.jsonl", &format!("{row}\n"));
        codex.after("Bash", json!({"command": "echo new > src/a.ts"}));
        codex.send(json!({
            "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "make test"},
            "tool_use_id": "exec-1", "transcript_path": codex.tree.path("../rollout.jsonl"),
        }));
        assert_eq!(codex.stop()["decision"] == "block", code != 0);

        let hermes = Hooked::on("hermes", Tree::new(TEAM));
        for (command, code) in [("echo new > src/a.ts", 0), ("make test", code)] {
            hermes.send(json!({
                "hook_event_name": "post_tool_call", "tool_name": "terminal", "tool_input": {"command": command},
                "extra": {"status": "ok", "result": json!({"exit_code": code}).to_string()},
            }));
        }
        let answer = hermes.send(json!({"hook_event_name": "pre_verify"}));
        assert_eq!(answer["decision"] == "block", code != 0);
    }
}

#[test]
fn what_the_hook_remembers_of_a_rule_file_ends_when_the_file_is_edited() {
    let hooked = Hooked::started("claude-code", TEAM);
    let write_old = |folder: &str, program: &str, seconds| {
        let text = format!(
            "---\npaths: {folder}/**\nguards: [{{id: own, command: {program}}}, {{id: key, text: KEY}}]\n---\nSCOPED\n"
        );
        hooked.tree.write(".agents/rules/a.md", &text);
        let file = fs::File::options()
            .write(true)
            .open(hooked.tree.path(".agents/rules/a.md"));
        file.unwrap()
            .set_modified(UNIX_EPOCH + Duration::from_secs(seconds))
            .unwrap();
    };
    write_old("one", "npm", 1);
    for _ in 0..2 {
        assert!(hooked.shell("npm test").contains("a.md:3"));
        assert_eq!(hooked.write_text("two/a", "KEY"), "");
    }
    assert!(
        hooked
            .tree
            .read("../home/.local/share/inctx/journals/claude-code/s.memo")
            .contains("npm")
    );

    write_old("two", "bun", 2);
    assert_eq!(hooked.shell("npm test"), "");
    let reason = hooked.write_text("two/a", "KEY");
    assert!(
        reason.contains("`key`") && reason.contains("SCOPED"),
        "{reason}"
    );
}
