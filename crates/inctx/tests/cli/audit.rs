//! `inctx audit`: what it reads from each harness's transcripts, and what it finds.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::session::{Recorded, Script, june};
use crate::support::{Tree, list, text_of};

const NONE: [&str; 0] = [];

fn markers(text: &str) -> BTreeSet<String> {
    regex::Regex::new("MARK_[a-z0-9_]+")
        .unwrap()
        .find_iter(text)
        .map(|found| found.as_str().into())
        .collect()
}

#[test]
fn each_turn_holds_what_the_real_request_did() {
    let names = "claude-code codex gemini-cli copilot-cli opencode pi hermes hooked-codex hooked-copilot-cli hooked-kilo";
    for name in names.split(' ') {
        let recorded = Recorded::named(name);
        let tree = recorded.lay_out();
        let mut audited = Vec::new();
        for thread in list(&tree.audit(&["latest"])["threads"]) {
            for turn in 1..=thread["turns"].as_u64().unwrap() {
                let arguments = [
                    "audit",
                    "latest",
                    "--turn",
                    &turn.to_string(),
                    "--thread",
                    thread["id"].as_str().unwrap(),
                    "--text",
                ];
                audited.push(markers(&text_of(&tree.json(&arguments))));
            }
        }
        let sent: Vec<BTreeSet<_>> = recorded
            .requests
            .into_iter()
            .map(BTreeSet::from_iter)
            .collect();
        assert!(
            audited.iter().all(|turn| sent.contains(turn)),
            "{name}: {audited:?}"
        );
        // A request for a summary is no turn, and Hermes's last subagent was stopped before it replied.
        assert!(
            sent.len() - audited.len() <= 1,
            "{name}: {} of {}",
            audited.len(),
            sent.len()
        );
    }
}

#[test]
fn each_failure_of_the_story_has_its_name() {
    for (name, finding) in [
        ("story-hidden", "missing AGENTS.md 1"),
        (
            "story-skill",
            "skill-not-called .claude/skills/pay/SKILL.md 2",
        ),
        ("story-late", "late .claude/rules/pay.md 1"),
        ("story-child", "not-inherited CLAUDE.md 1"),
        ("story-cut", "cut AGENTS.md 1"),
        ("story-stale", "stale AGENTS.md 2"),
        ("story-ignored", "ignored .claude/rules/pay.md 2"),
    ] {
        assert_eq!(
            Recorded::named(name).lay_out().audit_findings(&[]),
            [finding],
            "{name}"
        );
    }
    assert!(
        Recorded::named("opencode")
            .lay_out()
            .audit_findings(&[])
            .contains(&"dropped pay/AGENTS.md 6".into())
    );
}

#[test]
fn what_the_hook_sent_counts_and_has_its_version_and_trigger() {
    for name in ["hooked-codex", "hooked-copilot-cli", "hooked-kilo"] {
        let tree = Recorded::named(name).lay_out();
        let session = tree.audit(&["latest"]);
        assert_eq!(
            (&session["findings"], list(&session["writes"]).len()),
            (&json!([]), 1),
            "{name}"
        );
        let rule = list(&session["loads"])
            .iter()
            .find(|load| load["reason"] == "hook" && load["first_turn"] == 2)
            .unwrap();
        assert_eq!(
            (
                tree.short(&rule["trigger"]),
                rule["sha256"].as_str().unwrap().len()
            ),
            ("pay/a.txt".into(), 64)
        );
    }
}

#[test]
fn what_a_transcript_does_not_record_is_never_missing() {
    let tree = Tree::old("\n=== CLAUDE.md\nROOT\n=== pay/CLAUDE.md\nNESTED");
    for version in ["2.1.108", "3.0.0"] {
        let mut script = Script::new(&tree, "s");
        script.version = version;
        let session = tree.audit(&[&script.writes("pay/a.ts", "x").save()]);
        assert_eq!(
            (&session["findings"], &session["loads"][0]["evidence"]),
            (&json!([]), &json!("predicted"))
        );
        assert_eq!(session["writes"][0]["rules"][1]["state"], "unknown");
    }
}

#[test]
fn a_log_of_loads_makes_an_old_versions_files_known() {
    let tree = Tree::old("\n=== AGENTS.md\nROOT\n=== CLAUDE.md\nOWN");
    let mut script = Script::new(&tree, "s");
    script.version = "2.1.108";
    script.writes("a.ts", "x").save();
    tree.write(
        "../log",
        &json!({"session_id": "s", "file_path": tree.path("AGENTS.md"), "load_reason": "session_start"}).to_string(),
    );
    let state =
        |arguments: &[&str]| tree.audit(arguments)["writes"][0]["rules"][0]["state"].clone();
    assert_eq!(
        [state(&[]), state(&["--instructions-log", "../log"])],
        ["unknown", "had"]
    );
}

fn commit_at(tree: &Tree, seconds: i64) {
    tree.git(&["init"]);
    tree.git(&["add", "--all"]);
    tree.git_at(&["commit", "--message", "change"], Some(june(seconds)));
}

#[test]
fn a_session_is_judged_by_the_rules_of_its_time() {
    let tree = Tree::new("\n=== CLAUDE.md\nOLD\n=== gone/AGENTS.md\nGONE");
    commit_at(&tree, -100);
    Script::new(&tree, "s")
        .loads("CLAUDE.md", "OLD")
        .writes("gone/a.ts", "x")
        .writes("new/a.ts", "x")
        .save();
    tree.write("CLAUDE.md", "NEWER");
    tree.write("new/AGENTS.md", "LATER");
    std::fs::remove_dir_all(tree.path("gone")).unwrap();
    commit_at(&tree, 1000);
    tree.write("AGENTS.md", "TODAY");
    assert_eq!(
        tree.audit_findings(&["latest"]),
        ["missing gone/AGENTS.md 1"]
    );
    let load = &tree.audit(&["s"])["loads"][0];
    assert!(
        load["commit"].is_string() && load["sha256"].is_string() && load["changed_since"] == true
    );
    assert!(
        String::from_utf8(tree.run(&["audit", "s"]).stdout)
            .unwrap()
            .contains(", changed since)")
    );
}

#[test]
fn a_session_from_another_machine_is_judged_only_in_its_own_repository() {
    let tree =
        Tree::old("\n=== AGENTS.md\nROOT\n=== CLAUDE.md\nOWN\n=== /home/.agents/AGENTS.md\nMINE");
    for (folder, count) in [("/elsewhere/repo", 1), ("/elsewhere/other", 0)] {
        let mut script = Script::new(&tree, "s");
        script.folder = folder.into();
        let session = tree.audit(&[&script.loads("CLAUDE.md", "OWN").writes("a.ts", "x").save()]);
        assert_eq!(list(&session["findings"]).len(), count);
        assert!(session["notes"].to_string().contains(folder));
    }
}

#[test]
fn the_agents_own_read_delivers_a_rule_unless_it_is_partial() {
    for (shown, expected) in [
        ("1\t一\n2\ttwo\n", &[][..]),
        ("1\t一\n", &["cut pay/AGENTS.md 2"]),
    ] {
        let tree = Tree::old("\n=== pay/AGENTS.md\n\u{feff}一\r\ntwo\r");
        let read = json!({"file_path": tree.path("pay/AGENTS.md")});
        Script::new(&tree, "s")
            .calls("Read", read, shown)
            .calls("Bash", json!({"command": "echo x > pay/a.ts"}), "")
            .save();
        assert_eq!(tree.audit_findings(&[]), expected);
    }
}

#[test]
fn a_rewind_takes_back_what_came_after() {
    let tree = Tree::old("\n=== pay/AGENTS.md\nNESTED");
    let mut script = Script::new(&tree, "s");
    script
        .writes("a.ts", "x")
        .writes("b.ts", "x")
        .calls("Read", json!({"file_path": "pay/AGENTS.md"}), "NESTED")
        .writes("pay/a.ts", "x");
    script
        .row(json!({"type": "user", "parentUuid": "2", "message": {"content": "again"}}))
        .writes("pay/b.ts", "x")
        .save();
    assert_eq!(tree.audit_findings(&[]), ["missing pay/AGENTS.md 5"]);
}

#[test]
fn bad_rows_get_a_note_and_no_wrong_finding() {
    let long = json!({"type": "attachment", "text": "x".repeat(50 << 20)}).to_string() + "\n";
    for (bad, note) in [(&*long, "over 32 MiB"), ("{oops\n", "not a JSON object")] {
        let tree = Tree::old("\n=== CLAUDE.md\nROOT");
        let mut script = Script::new(&tree, "s");
        script.row(json!({"type": "new-kind"})).text += bad;
        script.writes("a.ts", "x").text += "{\"type\":\"assis";
        let session = tree.audit(&[&script.save()]);
        assert_eq!(
            (&session["findings"], &session["turns"]),
            (&json!([]), &json!(1))
        );
        assert!(
            [note, "`new-kind`", "last line"]
                .iter()
                .all(|text| session["notes"].to_string().contains(text)),
            "{session}"
        );
    }
    let tree =
        Tree::new("\n=== a.jsonl\n{\"a\": 1}\n=== a.db\nSQLite format 3 and no more\n=== b/c\nc");
    for name in ["a.jsonl", "a.db", "b", "nothing"] {
        let output = tree.run(&["audit", name]);
        assert!(
            output.status.code() == Some(2)
                && String::from_utf8_lossy(&output.stderr).contains(name)
        );
    }
}

#[test]
fn the_summary_adds_up_rules_and_skills() {
    let tree = Recorded::named("claude-code").lay_out();
    tree.write(".agents/rules/idle.md", "---\npaths: web/**\n---\nidle");
    let summary = tree.json(&["audit", "--summary"]);
    let row = |table: &str, name: &str| {
        list(&summary[table])
            .iter()
            .find(|row| tree.short(&row["path"]) == name)
            .unwrap()
            .clone()
    };
    let (nested, skill) = (
        row("rules", "pay/AGENTS.md"),
        row("skills", ".agents/skills/refunds/SKILL.md"),
    );
    assert_eq!(
        [
            &nested["due"],
            &nested["in_time"],
            &skill["listed"],
            &skill["called"]
        ],
        [3, 2, 1, 1]
    );
    assert!(row("rules", "CLAUDE.md")["resident_tokens"].as_u64() > Some(0));
    assert_eq!(
        list(&summary["unused"])
            .iter()
            .map(|path| tree.short(path))
            .collect::<Vec<_>>(),
        [".agents/rules/idle.md"]
    );
}

#[test]
fn why_goes_from_a_line_of_code_to_its_request() {
    let tree = Tree::old("\n=== CLAUDE.md\nROOT\n=== pay/AGENTS.md\nNESTED");
    let edit = json!({"file_path": "pay/a.ts", "old_string": "first();", "new_string": "first();\n  second();"});
    Script::new(&tree, "s")
        .loads("CLAUDE.md", "ROOT")
        .writes("pay/a.ts", "first();\n")
        .calls("Edit", edit, "done")
        .save();
    tree.write("pay/a.ts", "mine();\nfirst();\nsecond();\n");
    let write = |line: &str| tree.json(&["why", &format!("pay/a.ts:{line}")])["write"].take();
    assert_eq!(
        [
            write("1"),
            write("2")["turn"].take(),
            write("3")["turn"].take()
        ],
        [Value::Null, json!(1), json!(2)]
    );
    let text = tree.text(&["why", "pay/a.ts:3"]);
    assert!(
        text.contains("had              CLAUDE.md")
            && text.contains("missing          pay/AGENTS.md"),
        "{text}"
    );
}

#[test]
fn why_knows_a_heredoc_and_leaves_a_persons_copy_of_a_line_alone() {
    let tree = Tree::old("\n=== CLAUDE.md\nROOT");
    Script::new(&tree, "s")
        .runs("cat > pay/a.ts <<'E'\nopen();\nreturn ok;\nE", "")
        .save();
    tree.write(
        "pay/a.ts",
        "open();\nreturn ok;\na();\nb();\nc();\nreturn ok;\n",
    );
    let turn =
        |line: usize| tree.json(&["why", &format!("pay/a.ts:{line}")])["write"]["turn"].clone();
    assert_eq!([2, 6].map(turn), [json!(1), Value::Null]);
    tree.write("pay/a.ts", "open();\nreturn ok;\n");
    tree.date("pay/a.ts", june(-30));
    assert_eq!(turn(1), 1);
}

#[test]
fn a_skill_that_is_listed_late_has_its_path() {
    let tree = Tree::old(
        "\n=== .claude/skills/forms/SKILL.md\n---\ndescription: Forms.\npaths: web/**\n---\nSteps.",
    );
    Script::new(&tree, "s")
        .writes("web/a.ts", "a")
        .row(json!({"type": "attachment", "attachment": {"type": "skill_listing", "content": "- forms: Forms."}}))
        .writes("web/b.ts", "b")
        .save();
    let skill = &tree.json(&["audit", "--summary"])["skills"][0];
    assert_eq!(
        (tree.short(&skill["path"]), &skill["listed"]),
        (".claude/skills/forms/SKILL.md".into(), &json!(1))
    );
    assert!(
        String::from_utf8_lossy(&tree.run(&["audit", "--forget", "2026-13-45"]).stderr)
            .contains("is no date")
    );
}

#[test]
fn a_transcripts_text_cannot_act_on_the_terminal() {
    let tree = Tree::new("");
    Script::new(&tree, "s")
        .loads("a\u{1b}[2J.md", "\u{1b}]0;title\u{7}")
        .writes("b\u{9b}.ts", "x")
        .save();
    assert_eq!(tree.audit_findings(&[]), NONE);
    for arguments in [
        &["audit", "s", "--text"][..],
        &["audit", "s", "--turn", "1", "--text"],
        &["audit", "--summary"],
    ] {
        assert!(!tree.text(arguments).contains(['\u{1b}', '\u{7}', '\u{9b}']));
    }
}

#[test]
fn a_rule_that_was_moved_into_place_later_was_not_missing() {
    let tree = Tree::old("\n=== docs/style.md\nSTYLE\n=== src/a.ts\nx");
    commit_at(&tree, -100);
    Script::new(&tree, "s").writes("src/b.ts", "x").save();
    tree.git(&["mv", "docs/style.md", "src/AGENTS.md"]);
    commit_at(&tree, 1000);
    assert_eq!(tree.audit_findings(&["s"]), NONE);
}

#[test]
fn an_unknown_form_of_a_load_gives_no_finding_and_half_an_emoji_loses_no_row() {
    let changes = [
        ("\"instructions\"", "\"rules_v2\""),
        ("\"files\"", "\"entries\""),
        ("ROOT", "ROOT\\n\\ud83d"),
    ];
    for (old, new) in changes
        .into_iter()
        .chain([("\"type\":\"attachment\"", "\"type\":\"context\"")])
    {
        let tree = Tree::old("\n=== CLAUDE.md\nROOT");
        let mut script = Script::new(&tree, "s");
        script.loads("CLAUDE.md", "ROOT").writes("a.ts", "CODE");
        assert!(script.text.contains(old));
        script.text = script.text.replace(old, new).replace("CODE", "\\ud83d");
        let session = tree.audit(&[&script.save()]);
        assert_eq!(
            (&session["findings"], list(&session["writes"]).len()),
            (&json!([]), 1),
            "{new}"
        );
        assert_eq!(
            session["notes"].to_string().contains("does not know"),
            old != "ROOT",
            "{new}"
        );
    }
}

#[test]
fn a_page_replaces_only_a_page_and_a_written_secret_gets_a_note() {
    let tree = Tree::old("\n=== a\n");
    let path = Script::new(&tree, "s")
        .writes("a.ts", &format!("sk-ant-{}", "a1".repeat(12)))
        .save();
    let before = std::fs::read(&path).unwrap();
    assert_eq!(
        tree.run(&["audit", "s", "--html", &path]).status.code(),
        Some(2)
    );
    assert_eq!(std::fs::read(&path).unwrap(), before);
    for _ in 0..2 {
        assert!(
            tree.text(&["audit", "s", "--html", "page"])
                .contains("secret was written to a.ts")
        );
    }
}
