//! A bad file is a note on that file, and the rest is still explained.

use std::fs;

use crate::support::{NO_STEPS, Tree, list, text_of};

const GOOD: &str = "\n=== AGENTS.md\nsound";

/// Every view of every harness runs, Codex still gets the sound file, and there is a note on `file` with these words.
fn assert_noted(tree: &Tree, file: &str, words: &str) {
    for view in [
        &["explain"][..],
        &["explain", "a/x.ts"],
        &["explain", "--step", "read a/x.ts"],
        &["why", "sound"],
    ] {
        tree.text(&[view, &["--all"]].concat());
    }
    assert!(text_of(&tree.explain("codex", NO_STEPS)["requests"][0]).contains("sound"));
    let answer = tree.json(&["--all"]);
    let on_file = list(&answer["notes"])
        .iter()
        .filter(|note| !note["path"].is_null() && tree.short(&note["path"]) == file);
    assert!(
        on_file
            .into_iter()
            .any(|note| note["message"].as_str().unwrap().contains(words)),
        "{}",
        answer["notes"]
    );
}

#[test]
fn a_link_loop() {
    let tree = Tree::new(&format!(
        "{GOOD}\n=== CLAUDE.md -> GEMINI.md\n=== GEMINI.md -> CLAUDE.md\n=== .claude/rules/a -> .."
    ));
    assert_noted(&tree, "CLAUDE.md", "cannot be followed");
}

#[cfg(unix)]
#[test]
fn a_fifo_and_a_device() {
    let tree = Tree::new(&format!("{GOOD}\n=== GEMINI.md -> /dev/zero"));
    assert!(
        std::process::Command::new("mkfifo")
            .arg(tree.path("CLAUDE.md"))
            .status()
            .unwrap()
            .success()
    );
    assert_noted(&tree, "CLAUDE.md", "not opened");
    assert_noted(&tree, "GEMINI.md", "not opened");
}

#[test]
fn bytes_that_are_not_utf8() {
    let tree = Tree::new(GOOD);
    fs::write(tree.path("CLAUDE.md"), b"caf\xe9 \xff\xfe").unwrap();
    assert_noted(&tree, "CLAUDE.md", "not UTF-8");
    let piece = &tree.explain("claude-code", NO_STEPS)["requests"][0]["pieces"][0];
    assert_eq!(piece["text"], "caf\u{fffd} \u{fffd}\u{fffd}");
}

#[test]
fn a_yaml_alias_bomb_and_deep_nesting() {
    let bomb: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)))
        .collect();
    let deep = "[".repeat(50_000);
    let tree = Tree::new(&format!(
        "{GOOD}\n=== .claude/rules/bomb.md\n---\na0: &a0 x\n{bomb}---\nrule\n=== .agents/skills/s/SKILL.md\n---\na: {deep}\n---\n\
         === .claude/settings.json\n{deep}\n=== opencode.jsonc\n{deep}\n=== .codex/config.toml\na = {deep}\n\
         === CLAUDE.md\n{} @AGENTS.md\n\n{deep} @",
        ">".repeat(50_000)
    ));
    assert_noted(&tree, ".claude/rules/bomb.md", "limit");
    assert_noted(&tree, ".agents/skills/s/SKILL.md", "limit");
    for settings in [
        ".claude/settings.json",
        "opencode.jsonc",
        ".codex/config.toml",
    ] {
        assert_noted(&tree, settings, "does not parse");
    }
}

#[test]
fn a_brace_bomb() {
    let tree = Tree::new(&format!(
        "{GOOD}\n=== .claude/rules/r.md\n---\npaths: \"{}\"\n---\nrule",
        "{a,b}".repeat(60)
    ));
    assert_noted(&tree, ".claude/rules/r.md", "over 1000 patterns");
}

#[test]
fn an_import_cycle_and_imports_that_multiply() {
    let levels: String = (0..5)
        .map(|n| format!("\n=== l{n}.md\n{}", format!("@l{}.md ", n + 1).repeat(50)))
        .collect();
    let tree = Tree::new(&format!(
        "{GOOD}\n=== GEMINI.md\n@l0.md{levels}\n=== l5.md\nend\n=== CLAUDE.md\n@b.md\n=== b.md\n@CLAUDE.md"
    ));
    assert_noted(&tree, "GEMINI.md", "multiply");
    assert_noted(&tree, "b.md", "cycle");
}

#[test]
fn a_file_of_100_mb() {
    let tree = Tree::new(&format!("{GOOD}\n{{{{pad 40000}}}}"));
    fs::File::options()
        .append(true)
        .open(tree.path("AGENTS.md"))
        .unwrap()
        .set_len(100_000_000)
        .unwrap();
    let answer = tree.json(&["--harness", "codex,claude-code"]);
    let cut = &answer["harnesses"][0]["requests"][0]["pieces"][0]["cut"];
    assert_eq!(
        *cut,
        serde_json::json!({"kept_bytes": 32_768, "total_bytes": 100_000_000})
    );
    assert_eq!(answer["harnesses"][1]["absent"][0]["cause"], "over-budget");
    assert!(
        answer["notes"][0]["message"]
            .as_str()
            .unwrap()
            .contains("100000000 bytes")
    );
}

#[test]
fn settings_that_do_not_parse() {
    let tree = Tree::new(&format!(
        "{GOOD}\n=== /home/.codex/config.toml\na = 1\nb\n=== inctx.toml\nharnesses = ['nobody']\nharneses = 1"
    ));
    assert_noted(&tree, "/home/.codex/config.toml", "line 2");
    assert_noted(&tree, "inctx.toml", "`nobody` is not a harness");
    assert_noted(&tree, "inctx.toml", "`harneses` is not a setting");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let nasty = "\x1b]0;x\x07\u{9b}2J\r\x7f\u{202e}";
    let tree = Tree::new(&format!(
        "\n=== AGENTS.md\nsound {nasty}\n{{{{pad 33000}}}}\n# lost {nasty}\n=== {nasty}/AGENTS.md\nx\n=== inctx.toml\n\"\\u001b\" = 1"
    ));
    let file = format!("{nasty}/a.ts");
    let colour = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap();
    for view in [
        &["explain"][..],
        &["explain", "--text"],
        &["explain", &file],
        &["why", "sound"],
    ] {
        for format in ["text", "json"] {
            // With colour forced on, nothing strips escapes on the way out, so only inctx's own may be there.
            let output = tree
                .command(&[view, &["--format", format]].concat())
                .env("CLICOLOR_FORCE", "1")
                .output()
                .unwrap();
            let text = colour
                .replace_all(str::from_utf8(&output.stdout).unwrap(), "")
                .into_owned();
            assert!(text.contains("AGENTS.md"), "{view:?}");
            assert!(
                !text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
                "{view:?} {format}"
            );
        }
    }
}

#[test]
fn a_rule_whose_lines_end_in_carriage_returns_is_reported() {
    let tree = Tree::new("\n=== CLAUDE.md\nRoot.");
    tree.write(".claude/rules/a.md", "---\rpaths: src/**\r---\rRule.\r");
    assert!(
        tree.report(&["check"]).1["findings"]
            .to_string()
            .contains("carriage return alone")
    );
}

#[test]
fn a_huge_file_is_refused_by_each_command_that_takes_one() {
    let tree = Tree::new("");
    std::fs::File::create(tree.path("huge"))
        .unwrap()
        .set_len(100 << 20)
        .unwrap();
    for (words, told) in [
        ("memory import huge", "over 2 MiB"),
        ("eval huge", "at most 8 MiB"),
        ("hook codex", "over 64 MiB"),
        ("memory write /user/a", "102,400"),
    ] {
        let output = tree
            .command(&words.split(' ').collect::<Vec<_>>())
            .stdin(std::fs::File::open(tree.path("huge")).unwrap())
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(told),
            "{words}: {output:?}"
        );
    }
}
