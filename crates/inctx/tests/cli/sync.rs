//! `inctx sync`: what it builds, and what it refuses to touch.

use std::fs;

use serde_json::Value;

use crate::check::findings;
use crate::support::{NO_STEPS, Tree, list, text_of};

const OBSERVED: &str = "claude-code,codex,gemini-cli,copilot-cli,opencode,kilo,pi,hermes";
const RULE: &str = "\n=== .agents/rules/keys.md\n---\npaths: pay/**\n---\nKEYS\n=== pay/a.ts\nx";
const SKILL: &str = "\n=== .agents/skills/s/SKILL.md\n---\nname: s\ndescription: SKILL\n---\nbody";

fn paths(tree: &Tree, entries: &Value) -> Vec<String> {
    list(entries)
        .iter()
        .map(|entry| tree.short(&entry["path"]))
        .collect()
}

fn last_request(tree: &Tree, harness: &str, steps: &[&str]) -> String {
    text_of(
        list(&tree.explain(harness, steps)["requests"])
            .last()
            .unwrap(),
    )
}

#[test]
fn the_root_file_and_its_rules_reach_every_harness_from_a_subfolder() {
    for harness in OBSERVED.split(',') {
        let files = "\n=== AGENTS.md\nROOT\n=== CLAUDE.md\nmine\n=== .agents/rules/all.md\nALWAYS";
        let tree = Tree::new(files).from("app");
        assert_eq!(
            paths(
                &tree,
                &tree.json(&["sync", "--harness", harness])["missing"]
            ),
            [""; 0],
            "{harness}"
        );
        let text = last_request(&tree, harness, NO_STEPS);
        assert_eq!(
            (text.matches("ROOT").count(), text.matches("ALWAYS").count()),
            (1, 1),
            "{harness}"
        );
        assert_eq!(tree.read("CLAUDE.md"), "mine\n");
    }
}

#[test]
fn a_generated_rule_keeps_its_scope_and_the_rest_is_reported() {
    let tree = Tree::new(RULE);
    let report = tree.json(&[
        "sync",
        "--harness",
        "claude-code,cursor,windsurf,vscode,codex",
    ]);
    assert_eq!(
        list(&report["missing"])
            .iter()
            .map(|one| &one["harness"])
            .collect::<Vec<_>>(),
        ["codex"]
    );
    assert!(!last_request(&tree, "claude-code", &["read lib/pay/a.ts"]).contains("KEYS"));
    assert!(last_request(&tree, "claude-code", &["read pay/a.ts"]).contains("KEYS"));
    assert!(
        tree.read(".cursor/rules/keys.mdc")
            .starts_with("---\nglobs: pay/**/*\nalwaysApply: false\n---\n")
    );
    assert!(
        findings(&tree, &[])
            .iter()
            .all(|finding| finding.starts_with("note"))
    );
}

#[test]
fn text_that_a_bridge_repeats_on_another_harness_is_named() {
    let tree = Tree::new("\n=== AGENTS.md\nROOT words");
    let report = tree.json(&["sync", "--harness", OBSERVED]);
    for harness in OBSERVED.split(',') {
        let is_named = list(&report["twice"])
            .iter()
            .any(|twice| twice["harness"] == harness);
        assert_eq!(
            last_request(&tree, harness, NO_STEPS)
                .matches("ROOT")
                .count()
                > 1,
            is_named,
            "{harness}"
        );
    }
}

#[test]
fn check_and_dry_run_write_nothing() {
    let tree = Tree::new(RULE);
    let before = tree.files();
    assert_eq!(
        tree.run(&["sync", "--harness", "claude-code", "--check"])
            .status
            .code(),
        Some(1)
    );
    assert!(
        tree.text(&["sync", "--harness", "claude-code", "--dry-run"])
            .contains("+KEYS")
    );
    assert_eq!(
        tree.run(&["sync", "--harness", "claude"]).status.code(),
        Some(2)
    );
    assert_eq!(tree.files(), before);
    tree.text(&["sync", "--harness", "claude-code"]);
    tree.text(&["sync", "--check"]);
    tree.write(".agents/rules/keys.md", "changed");
    assert_eq!(tree.run(&["sync", "--check"]).status.code(), Some(1));
}

#[test]
fn an_edited_bridge_is_a_conflict_that_stops_only_itself() {
    let tree = Tree::new(RULE);
    tree.text(&["sync", "--harness", "claude-code,cursor"]);
    let edited = tree.read(".claude/rules/keys.md") + "MINE\n";
    tree.write(".claude/rules/keys.md", &edited);
    tree.write(".agents/rules/keys.md", "---\npaths: pay/**\n---\nNEWER");
    for arguments in [&["sync"][..], &["sync", "--undo"]] {
        let (code, report) = tree.report(arguments);
        assert_eq!(
            (code, paths(&tree, &report["conflicts"])),
            (1, vec![".claude/rules/keys.md".into()])
        );
        assert!(paths(&tree, &report["changes"]).contains(&".cursor/rules/keys.mdc".into()));
        assert_eq!(tree.read(".claude/rules/keys.md"), edited);
    }
}

#[test]
fn settings_keep_their_comments_order_and_line_ends() {
    let tree = Tree::new(&format!("{SKILL}\n=== .agents/rules/all.md\nALWAYS"));
    tree.write(
        "opencode.jsonc",
        "\u{feff}{\r\n  // 模型\r\n  \"z\": 1,\r\n  \"a\": 2\r\n}\r\n",
    );
    tree.write(".codex/config.toml", "# mine\r\nmodel = 'm' # why\r\n");
    tree.text(&["sync", "--harness", "codex,opencode"]);
    assert_eq!(
        tree.read("opencode.jsonc"),
        "\u{feff}{\r\n  // 模型\r\n  \"z\": 1,\r\n  \"a\": 2,\r\n  \"instructions\": [\".agents/rules/all.md\"]\r\n}\r\n"
    );
    let config =
        "# mine\r\nmodel = 'm' # why\r\n\r\n[features]\r\nomit_skill_descriptions = false\r\n";
    assert_eq!(tree.read(".codex/config.toml"), config);
}

#[test]
fn nothing_is_written_through_a_link_or_copied_from_outside() {
    let links =
        "\n=== AGENTS.md\nROOT\n=== GEMINI.md -> AGENTS.md\n=== .claude -> ../out\n=== /out/a\na";
    let secret = "\n=== /secret.md\nSECRET\n=== .agents/rules/s.md -> ../../../secret.md";
    let private = "\n=== .gitignore\nmine.md\n=== .agents/rules/mine.md\nPRIVATE";
    let tree = Tree::new(&format!(
        "{links}{secret}{private}{RULE}\n=== .agents/rules/all.md\nALWAYS"
    ));
    let before = tree.files();
    tree.report(&["sync", "--harness", OBSERVED, "--copy"]);
    for (path, text) in tree.files() {
        match before.get(&path) {
            Some(old) => assert_eq!(*old, text),
            None => assert!(
                path.starts_with(tree.path(""))
                    && !text.contains("SECRET")
                    && !text.contains("PRIVATE")
            ),
        }
    }
}

#[test]
fn a_lock_cannot_name_a_path_outside() {
    let tree = Tree::new(
        "\n=== /a -> b\n=== .agents/inctx.lock\n{\"version\":1,\"files\":{\"../a\":{\"kind\":\"link\",\"to\":\"b\"}}}",
    );
    assert_eq!(tree.run(&["sync", "--undo"]).status.code(), Some(2));
    assert!(tree.root.join("a").is_symlink());
}

#[test]
fn copies_replace_links_and_follow_their_source() {
    let tree = Tree::new(&format!("{SKILL}\n=== .agents/skills/s/run.sh\none"));
    tree.text(&["sync", "--harness", "claude-code"]);
    assert!(tree.path(".claude/skills/s").is_symlink());
    tree.text(&["sync", "--copy"]);
    tree.write(".agents/skills/s/run.sh", "two");
    tree.text(&["sync"]);
    assert!(!tree.path(".claude/skills/s").is_symlink());
    assert_eq!(tree.read(".claude/skills/s/run.sh"), "two");
}

#[test]
fn the_users_files_reach_every_harness() {
    let tree = Tree::new(&format!(
        "\n=== /home/.agents/AGENTS.md\nPERSONAL{}",
        SKILL.replace(".agents", "/home/.agents")
    ));
    let before = tree.files();
    tree.text(&["sync", "--user", "--harness", OBSERVED]);
    for harness in OBSERVED.split(',') {
        let text = last_request(&tree, harness, NO_STEPS);
        assert!(
            text.contains("PERSONAL") && text.contains("SKILL"),
            "{harness}"
        );
    }
    tree.text(&["sync", "--user", "--undo"]);
    assert_eq!(tree.files(), before);
}

#[test]
fn the_users_run_names_a_link_in_its_way_and_takes_no_editor_for_granted() {
    let tree = Tree::new(
        "\n=== /home/.agents/AGENTS.md\nPERSONAL\n=== /home/.copilot/x\n=== /home/own.md\nOWN\n=== /home/.pi/agent/AGENTS.md -> ../../own.md",
    );
    let text = tree
        .text(&["sync", "--user"])
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    assert!(
        text.contains("copilot-cli") && !text.contains("vscode"),
        "{text}"
    );
    assert!(text.contains("which is a link"), "{text}");
}

#[test]
fn adopting_moves_what_it_can_translate() {
    let tree = Tree::new(
        "
=== CLAUDE.md
CLAUDE
=== .cursor/rules/ts.mdc
---
globs: src/**/*.ts
---
TYPED
=== .cursor/rules/asked.mdc
---
description: On request
---
ASKED
=== .github/instructions/py.instructions.md
---
applyTo: '**/*.py'
---
SNAKE",
    );
    let report = tree.json(&["sync", "--adopt"]);
    assert_eq!(paths(&tree, &report["left"]), [".cursor/rules/asked.mdc"]);
    assert_eq!(tree.read("AGENTS.md"), "CLAUDE\n");
    assert_eq!(
        tree.read(".agents/rules/ts.md"),
        "---\npaths:\n  - \"src/**/*.ts\"\n---\nTYPED\n"
    );
    assert!(last_request(&tree, "claude-code", &["read a.py"]).contains("SNAKE"));

    fs::write(tree.path("AGENTS.md"), "CLAUDE and more").unwrap();
    assert_eq!(
        paths(&tree, &tree.json(&["sync", "--undo"])["left"]),
        ["AGENTS.md"]
    );
    assert_eq!(tree.read("AGENTS.md"), "CLAUDE and more");
    assert!(tree.path(".cursor/rules/ts.mdc").is_file() && !tree.path(".agents").exists());
}

#[test]
fn it_names_the_hook_only_where_a_rule_can_come_late() {
    let says = |files: &str| {
        Tree::new(files)
            .text(&["sync", "--harness", "claude-code"])
            .contains("inctx install")
    };
    assert!(says(RULE) && says("\n=== AGENTS.md\nROOT\n=== pay/AGENTS.md\nPAY"));
    assert!(!says(&format!("{SKILL}\n=== AGENTS.md\nROOT")));
}

#[test]
fn the_same_text_in_two_folders_does_not_arrive_twice() {
    let tree = Tree::new("\n=== AGENTS.md\nROOT\n=== a/AGENTS.md\nSAME\n=== b/AGENTS.md\nSAME");
    let report = tree.json(&["sync", "--harness", "gemini-cli"]);
    assert_eq!(
        (list(&report["twice"]).len(), list(&report["missing"]).len()),
        (0, 0),
        "{report:#}"
    );
}

#[test]
fn a_fix_names_the_harness_that_check_was_asked_about() {
    let tree = Tree::new("\n=== AGENTS.md\nROOT");
    let (_, report) = tree.report(&["check", "--harness", "gemini-cli"]);
    assert!(
        report["findings"][0]["fix"]
            .as_str()
            .unwrap()
            .contains("`inctx sync --harness gemini-cli`")
    );
}

#[test]
fn the_harnesses_are_recorded_where_every_command_finds_them() {
    let tree =
        Tree::new("\n=== AGENTS.md\nROOT\n=== CLAUDE.md\nmine\n=== inctx.toml\n# ours\n[hook]");
    let before = tree.files();
    let shown = || {
        list(&tree.json(&["explain"])["harnesses"])
            .iter()
            .map(|one| one["name"].clone())
            .collect::<Vec<_>>()
    };
    tree.text(&["sync", "--harness", "pi", "--check"]);
    assert!(
        tree.text(&["sync", "--harness", "pi"])
            .contains("claude-code"),
        "the one that it hides is named"
    );
    tree.text(&["sync", "--harness", "gemini-cli"]);
    assert_eq!(
        tree.read("inctx.toml"),
        "harnesses = [\"pi\", \"gemini-cli\"]\n# ours\n[hook]\n"
    );
    assert_eq!(shown(), ["pi", "gemini-cli"]);
    tree.text(&["sync", "--check"]);
    tree.text(&["sync", "--undo"]);
    assert_eq!(tree.files(), before);
}

#[test]
fn a_harness_that_is_taken_off_the_list_loses_its_bridges() {
    let tree = Tree::new(RULE);
    tree.text(&["sync", "--harness", "claude-code,cursor"]);
    tree.write("inctx.toml", "harnesses = ['cursor']");
    tree.text(&["sync", "--harness", "windsurf"]);
    assert!(!tree.path(".claude").exists() && tree.path(".cursor").exists());
    assert_eq!(
        tree.json(&["sync"])["harnesses"],
        serde_json::json!(["cursor", "windsurf"])
    );
}

#[test]
fn a_source_that_only_this_checkout_ignores_is_not_copied() {
    let tree = Tree::new("\n=== AGENTS.md\na\n=== .agents/rules/me.local.md\nPRIVATE");
    tree.write(".git/info/exclude", "*.local.md\n");
    tree.text(&["sync", "--harness", "codex,hermes,cursor"]);
    assert_eq!(
        tree.files()
            .values()
            .filter(|text| text.contains("PRIVATE"))
            .count(),
        1
    );
}

#[test]
fn an_override_keeps_its_copies_when_a_person_adds_to_it() {
    let tree = Tree::new("\n=== AGENTS.md\nROOT\n=== .agents/rules/r.md\nRULE");
    tree.text(&["sync", "--harness", "codex"]);
    tree.write(
        "AGENTS.override.md",
        &(tree.read("AGENTS.override.md") + "MINE\n"),
    );
    for word in ["ROOT", "SECOND", "THIRD"] {
        tree.write("AGENTS.md", word);
        assert_eq!(paths(&tree, &tree.json(&["sync"])["missing"]), [""; 0]);
        let text = last_request(&tree, "codex", NO_STEPS);
        assert_eq!(
            [word, "RULE", "MINE"].map(|word| text.matches(word).count()),
            [1; 3]
        );
    }
}

#[test]
fn a_misspelt_harness_stops_it_and_takes_no_bridge_away() {
    let tree = Tree::new("\n=== AGENTS.md\na\n=== inctx.toml\nharnesses = ['gemini-cli', 'codex']");
    tree.text(&["sync"]);
    tree.write("inctx.toml", "harnesses = ['gemini', 'codex']");
    let before = tree.files();
    let output = tree.run(&["sync"]);
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(
        error.contains("inctx.toml") && error.contains("gemini"),
        "{error}"
    );
    assert_eq!((output.status.code(), tree.files()), (Some(2), before));
}

#[test]
fn what_a_scoped_rule_imports_arrives_in_that_scope() {
    let tree =
        Tree::new(&(RULE.replace("KEYS", "See @../../docs/a.md") + "\n=== docs/a.md\nIMPORTED"));
    assert_eq!(
        paths(
            &tree,
            &tree.json(&["sync", "--harness", "claude-code,cursor"])["missing"]
        ),
        [""; 0]
    );
    for harness in ["claude-code", "cursor"] {
        let count = |step| {
            last_request(&tree, harness, &[step])
                .matches("IMPORTED")
                .count()
        };
        assert_eq!(
            (count("read pay/a.ts"), count("read other.ts")),
            (1, 0),
            "{harness}"
        );
    }
    assert_eq!(findings(&tree, &[]), [""; 0]);
}

#[test]
fn adopting_leaves_a_file_that_is_linked_to_or_would_leave_git() {
    for other in ["GEMINI.md -> CLAUDE.md", ".gitignore\nAGENTS.md"] {
        let tree = Tree::new(&format!("\n=== CLAUDE.md\nteam\n=== {other}"));
        assert_eq!(
            paths(&tree, &tree.json(&["sync", "--adopt"])["left"]),
            ["CLAUDE.md"]
        );
        assert_eq!(tree.read("CLAUDE.md"), "team\n");
    }
}

#[test]
fn a_settings_file_that_does_not_parse_and_a_stale_copy_are_named_as_the_cause() {
    let tree =
        Tree::new("\n=== AGENTS.md\na\n=== .agents/rules/r.md\nRULE\n=== opencode.json\n{ bad");
    let report = tree.json(&["sync", "--harness", "opencode,codex"]);
    assert!(
        report["missing"][0]["why"]
            .to_string()
            .contains("opencode.json: it does not parse"),
        "{report}"
    );
    tree.write("AGENTS.md", "new");
    assert!(
        tree.report(&["check"])
            .1
            .to_string()
            .contains("out of date. Run `inctx sync`.")
    );
}
