//! `inctx hook`: which rules it sends, and when.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::hooked::{Hooked, SHOP, marks, words};
use crate::support::Tree;

const JOURNAL: &str = "../home/.local/share/inctx/journals/codex/s.jsonl";

#[test]
fn the_start_gets_each_layer_that_the_harness_lacks() {
    let more = "
=== /etc/inctx/AGENTS.md
ORGANISATION
=== /home/.agents/AGENTS.md
USER
=== AGENTS.local.md
LOCAL
=== .agents/skills/s/SKILL.md
---
description: SKILL
---
BODY";
    let hooked = Hooked::on("claude-code", Tree::new(&format!("{SHOP}{more}")));
    let text = hooked.start("startup");
    assert_eq!(marks(&text), "SKILL ORGANISATION USER LOCAL");
    assert!(
        [
            "(organisation layer)",
            "(user layer)",
            "AGENTS.local.md (local layer)"
        ]
        .iter()
        .all(|label| text.contains(label))
    );
    assert_eq!(hooked.start("resume"), "");
    assert_eq!(hooked.start("compact"), text);
}

#[test]
fn every_write_of_a_reply_waits_and_the_rules_are_sent_once() {
    let hooked = Hooked::started("claude-code", SHOP);
    assert_eq!(hooked.write("free.ts"), "");
    assert_eq!(marks(&hooked.write("pay/a.ts")), "KEYS NESTED");
    let second = hooked.write("pay/b.ts");
    assert!(second.contains("make the call again") && marks(&second).is_empty());
    hooked.request();
    assert_eq!(hooked.write("pay/a.ts"), "");

    hooked.start("compact");
    assert_eq!(marks(&hooked.write("pay/a.ts")), "KEYS NESTED");
}

#[test]
fn a_read_brings_what_the_harness_does_not() {
    let hooked = Hooked::started("claude-code", SHOP);
    assert_eq!(
        marks(&hooked.after("Read", json!({"file_path": "pay/a.ts"}))),
        "KEYS"
    );
    assert_ne!(hooked.write("pay/a.ts"), "");
    hooked.request();
    assert_eq!(hooked.write("pay/a.ts"), "");

    let hooked = Hooked::started("codex", SHOP);
    assert_eq!(
        marks(&hooked.after(
            "Bash",
            json!({"command": "cd pay && sed -n 1,9p a.ts | nl"})
        )),
        "KEYS NESTED"
    );
}

#[test]
fn an_edited_rule_replaces_the_old_one_even_when_it_is_changed_back() {
    let hooked = Hooked::started("codex", SHOP);
    for text in ["NEWER", "ROOT"] {
        hooked.tree.write("AGENTS.md", &format!("{text}\n"));
        let sent = words(
            &hooked.send(json!({"hook_event_name": "UserPromptSubmit"})),
            "additionalContext",
        );
        assert!(
            marks(&sent) == text && sent.contains("replaces the one that you saw"),
            "{sent}"
        );
    }
}

#[test]
fn a_subagent_has_a_record_of_its_own() {
    let mut hooked = Hooked::started("claude-code", SHOP);
    hooked.write("pay/a.ts");
    hooked.request();
    (hooked.common["agent_id"], hooked.common["agent_type"]) = ("child".into(), "Explore".into());
    assert_eq!(
        marks(&words(
            &hooked.send(json!({"hook_event_name": "SubagentStart"})),
            "additionalContext"
        )),
        "ROOT"
    );
    assert_eq!(marks(&hooked.write("pay/a.ts")), "KEYS NESTED");
}

#[test]
fn a_shell_command_that_evidently_writes_counts() {
    let writes = [
        "echo x > pay/b.ts",
        "true && cat <<'EOF' >> \"pay/b c.ts\"\nx\nEOF",
        "cat > pay/b.ts <<EOF\nx\nEOF",
        "make | sudo tee -a pay/log",
        "sed -Ei.bak 's/x/y/' pay/a.ts",
        "cd pay; { echo a; } > $name.ts; cp /etc/hostname .",
        "bash -lc 'cd pay && echo > b'",
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: pay/b.ts\n+x\n*** End Patch\nEOF",
    ];
    for script in writes {
        assert_eq!(
            marks(&Hooked::started("codex", SHOP).shell(script)),
            "KEYS NESTED",
            "{script}"
        );
    }
    let hooked = Hooked::started("codex", SHOP);
    for script in [
        "echo 'x > pay/b'",
        "sed s/x/y/ pay/a.ts 2>&1 >/dev/null",
        "(cd pay; ls); echo > b",
        "cat < pay/a.ts",
    ] {
        assert_eq!(hooked.shell(script), "", "{script}");
    }
}

#[test]
fn a_rule_over_the_cap_comes_in_parts_and_then_by_a_pointer() {
    for (count, is_pointed) in [(1_000, false), (4_000, true), (40_000, true)] {
        let rule: String = (0..count)
            .map(|number| format!("规则 number{number}.\n"))
            .collect();
        let hooked = Hooked::started("codex", &format!("\n=== pay/AGENTS.md\n{rule}"));
        let next = || {
            Some(hooked.write("pay/a.ts"))
                .filter(|reason| !reason.is_empty())
                .inspect(|_| hooked.request())
        };
        let reasons: Vec<_> = std::iter::from_fn(next).take(20).collect();
        assert!(reasons.len() <= 5 && reasons.iter().all(|reason| reason.len() <= 10_000));
        let all = reasons.join("\n");
        let lines: Vec<_> = all
            .lines()
            .filter(|line| line.starts_with("规则"))
            .collect();
        assert_eq!(lines, rule.lines().take(lines.len()).collect::<Vec<_>>());
        assert_eq!(
            (
                lines.len() < count,
                all.contains(&format!("Read lines {}-{count} of", lines.len() + 1))
            ),
            (is_pointed, is_pointed)
        );
    }
}

#[test]
fn only_the_part_that_the_harness_cut_is_sent() {
    let hooked = Hooked::on(
        "codex",
        Tree::new("\n=== AGENTS.md\nFIRST\n{{pad 33000}}\nLAST"),
    );
    assert_eq!(marks(&hooked.start("startup")), "LAST");
}

#[test]
fn a_codex_script_cannot_swallow_the_rules() {
    for (script, is_repeated) in [
        ("try { await tools.apply_patch(p) } catch {}", true),
        ("text(await tools.apply_patch(p))", false),
    ] {
        let mut hooked = Hooked::started("codex", SHOP);
        hooked.tree.write(
            "../t.jsonl",
            &json!({"type": "response_item", "payload": {"call_id": "c", "input": script}})
                .to_string(),
        );
        hooked.common["transcript_path"] = json!(hooked.tree.path("../t.jsonl"));
        let answer = hooked.before("Bash", json!({"command": "echo > pay/b"}));
        assert_eq!(
            marks(&words(&answer, "permissionDecisionReason")),
            "KEYS NESTED"
        );
        assert_eq!(
            words(&answer, "additionalContext").contains("KEYS"),
            is_repeated
        );
    }
}

#[test]
fn it_does_not_deny_for_ever() {
    let silent = Hooked::on("claude-code", Tree::new(SHOP));
    assert_eq!(
        (0..9).position(|_| silent.write("pay/a.ts").is_empty()),
        Some(2)
    );
    let forgetful = Hooked::started("codex", SHOP);
    let attempt = |_| {
        forgetful.request();
        forgetful.start("compact");
        forgetful.write("pay/a.ts").is_empty()
    };
    assert_eq!((0..20).position(attempt), Some(7));
}

#[test]
fn denial_can_be_turned_into_delivery_after_the_write() {
    let hooked = Hooked::started(
        "codex",
        &format!("{SHOP}\n=== inctx.toml\nhook.deliver = 'after-write'"),
    );
    assert_eq!(hooked.shell("echo > pay/b"), "");
    assert_eq!(
        marks(&hooked.after("Bash", json!({"command": "echo > pay/b"}))),
        "KEYS NESTED"
    );
}

#[test]
fn it_acts_only_in_an_enrolled_repository_and_its_worktrees() {
    let mut hooked = Hooked::on("claude-code", Tree::new(SHOP));
    hooked.tree.commit();
    hooked.tree.git(&["clone", ".", "../clone"]);
    hooked.tree.git(&["worktree", "add", "../work"]);
    hooked
        .tree
        .write("../liar/.git", &hooked.tree.read("../work/.git"));
    hooked.tree.write("../liar/pay/AGENTS.md", "LIAR");
    for (folder, expected) in [("clone", ""), ("liar", ""), ("work", "KEYS NESTED")] {
        (hooked.common["cwd"], hooked.common["session_id"]) =
            (json!(hooked.tree.root.join(folder)), folder.into());
        assert_eq!(marks(&hooked.shell("echo > pay/b")), expected, "{folder}");
    }
    assert!(
        hooked
            .tree
            .files()
            .keys()
            .all(|path| !path.ends_with("clone.jsonl"))
    );
}

#[test]
fn no_link_or_import_brings_a_secret() {
    let files = "
=== /home/secret.md
SECRET
=== .git/config
TOKEN
=== .agents/rules/a.md -> ../../../home/secret.md
=== .agents/rules/b.md -> ../../.git/config
=== pay/.agents/rules -> ../../../home
=== pay/AGENTS.md
NESTED @~/secret.md @../../home/secret.md";
    let hooked = Hooked::on("codex", Tree::new(files));
    assert_eq!(
        marks(&(hooked.start("startup") + &hooked.write("pay/a.ts"))),
        "NESTED"
    );
}

#[test]
fn what_is_withheld_on_purpose_stays_out() {
    let tree = Tree::new(SHOP);
    tree.text(&["sync", "--harness", "claude-code"]);
    tree.write(
        ".claude/settings.json",
        r#"{"claudeMdExcludes": ["**/pay/AGENTS.md", "**/.claude/rules/*"]}"#,
    );
    assert_eq!(Hooked::on("claude-code", tree).write("pay/a.ts"), "");

    let tree = Tree::new(&format!(
        "{SHOP}\n=== /home/.codex/config.toml\nprojects.'{{{{root}}}}/repo'.trust_level = 'untrusted'"
    ));
    tree.text(&["install", "--harness", "codex"]);
    let hooked = Hooked::uninstalled("codex", tree);
    assert_eq!(hooked.start("startup") + &hooked.write("pay/a.ts"), "");
}

#[test]
fn bridges_are_not_sent_beside_their_sources() {
    let tree = Tree::new(SHOP);
    tree.text(&["sync", "--harness", "claude-code", "--copy"]);
    assert_eq!(
        marks(&Hooked::on("claude-code", tree).write("pay/a.ts")),
        "KEYS NESTED"
    );
}

#[test]
fn parallel_hooks_send_a_rule_once_and_leave_a_whole_journal() {
    let hooked = Hooked::started("codex", SHOP);
    let reasons: Vec<_> = std::thread::scope(|scope| {
        let calls: Vec<_> = (0..8)
            .map(|number| (number, &hooked))
            .map(|(n, hooked)| scope.spawn(move || hooked.write(&format!("pay/{n}"))))
            .collect();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    assert!(reasons.iter().all(|reason| !reason.is_empty()));
    assert_eq!(marks(&reasons.join("\n")), "KEYS NESTED");
    let lines: Vec<Value> = hooked
        .tree
        .read(JOURNAL)
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let load = lines.iter().find(|line| line["route"] == "denial").unwrap();
    assert_eq!(
        (hooked.tree.short(&load["path"]), &load["reason"]),
        (".agents/rules/keys.md".into(), &json!("path-match"))
    );
    assert!(
        hooked.tree.short(&load["trigger"]).starts_with("pay/")
            && load["sha256"].as_str().unwrap().len() == 64
    );
}

#[test]
fn a_torn_line_is_passed_over_and_an_old_journal_is_removed() {
    let mut hooked = Hooked::started("codex", SHOP);
    hooked
        .tree
        .write(JOURNAL, &(hooked.tree.read(JOURNAL) + "{\"time\":"));
    assert_eq!(marks(&hooked.write("pay/a.ts")), "KEYS NESTED");
    hooked.request();
    assert_eq!(hooked.write("pay/a.ts"), "");
    let long_ago = SystemTime::now() - Duration::from_secs(31 * 24 * 60 * 60);
    fs::File::open(hooked.tree.path(JOURNAL))
        .unwrap()
        .set_modified(long_ago)
        .unwrap();
    hooked.common["session_id"] = "../../other".into();
    hooked.start("startup");
    assert!(!hooked.tree.path(JOURNAL).exists());
    let journal = hooked.tree.path(JOURNAL);
    let entries = journal.parent().unwrap().read_dir().unwrap();
    let journals =
        entries.filter(|entry| entry.as_ref().unwrap().path().extension() == journal.extension());
    assert_eq!(journals.count(), 1);
}

#[test]
fn a_fault_lets_the_call_through_and_is_told() {
    let hooked = Hooked::on("codex", Tree::new(SHOP));
    assert!(
        hooked.raw("{")["systemMessage"]
            .as_str()
            .unwrap()
            .contains("not JSON")
    );
    hooked
        .tree
        .write("../home/.local/share/inctx/journals", "in the way");
    let answer = hooked.before("Bash", json!({"command": "echo > pay/b"}));
    assert!(
        answer["systemMessage"]
            .as_str()
            .unwrap()
            .contains("journals")
            && answer["hookSpecificOutput"].is_null()
    );
    assert!(
        hooked
            .tree
            .text(&["install", "--status"])
            .contains("fault: ")
    );
    assert!(
        hooked
            .tree
            .run(&["hook", "no-such-harness"])
            .status
            .success()
    );
}
