//! `inctx check --fix` and `--diff`.

use crate::check::findings;
use crate::support::{Tree, list};

#[track_caller]
fn mends(harness: &str, files: &str, name: &str, expected: &str) {
    let tree = Tree::new(&format!("\n{files}"));
    let before = tree.files();
    let (code, preview) = tree.report(&["check", "--harness", harness, "--diff"]);
    assert_eq!(
        (code, list(&preview["changes"]).len(), tree.files()),
        (1, 1, before)
    );
    assert_eq!(
        tree.report(&["check", "--harness", harness, "--fix"]).1["changes"],
        preview["changes"]
    );
    assert_eq!(tree.read(name), expected);
    assert_eq!(findings(&tree, &["--harness", harness]), [""; 0]);
}

#[test]
fn imports_are_mended() {
    mends(
        "claude-code",
        "=== CLAUDE.md\nSee @a.txt.\r\n=== a.txt\na",
        "CLAUDE.md",
        "See @a.txt .\r\n",
    );
    mends(
        "claude-code",
        "=== .claude/CLAUDE.md\n@a.md\n=== a.md\na",
        ".claude/CLAUDE.md",
        "@../a.md\n",
    );
    mends(
        "claude-code",
        "=== CLAUDE.md\n@my file.md\n=== my file.md\na",
        "CLAUDE.md",
        "@my\\ file.md\n",
    );
}

#[test]
fn slips_are_mended() {
    mends(
        "codex",
        "=== AGENTS.md\n支\u{200b}付",
        "AGENTS.md",
        "支付\n",
    );
    let config = ".codex/config.toml";
    mends(
        "codex",
        &format!("=== {config}\nproject_doc_max_byte = 9 # why"),
        config,
        "project_doc_max_bytes = 9 # why\n",
    );
    let skill = ".agents/skills/s/SKILL.md";
    mends(
        "pi",
        &format!("=== {skill}\n---\ndescription: a: b\n---"),
        skill,
        "---\ndescription: \"a: b\"\n---\n",
    );
    let rule = ".claude/rules/r.md";
    let files = format!("=== src/a.ts\nx\n=== {rule}\n---\npaths: ./src/**\n---\nrule");
    mends(
        "claude-code",
        &files,
        rule,
        "---\npaths:\n  - \"src/**/*\"\n---\nrule\n",
    );
}

#[test]
fn hidden_text_is_left_for_a_person_to_read() {
    let tree = Tree::new("\n=== AGENTS.md\nb\u{e0041}");
    let before = tree.files();
    assert_eq!(tree.report(&["check", "--harness", "codex", "--fix"]).0, 1);
    assert_eq!(tree.files(), before);
}

#[test]
fn the_demo_is_left_with_what_needs_a_decision() {
    let tree = Tree::demo();
    assert!(
        findings(&tree, &[])
            .iter()
            .any(|finding| finding.starts_with("error"))
    );
    tree.text(&["sync"]);
    tree.run(&["check", "--fix"]);
    assert_eq!(
        findings(&tree, &[]),
        [
            "warning heavy-file AGENTS.md",
            "note unread-file src/payments/AGENTS.md"
        ]
    );
}

#[test]
fn an_import_inside_a_chinese_sentence_and_a_cursor_rule_with_paths_are_mended() {
    mends(
        "claude-code",
        "=== CLAUDE.md\n详见 @a.md，然后继续\n=== a.md\na",
        "CLAUDE.md",
        "详见 @a.md ，然后继续\n",
    );
    let rule = ".cursor/rules/r.mdc";
    let files = format!("=== src/a.ts\nx\n=== {rule}\n---\npaths: src/**\n---\nrule");
    mends(
        "cursor",
        &files,
        rule,
        "---\nglobs: src/**/*\nalwaysApply: false\n---\nrule\n",
    );
}

#[test]
fn code_and_a_persons_line_in_an_index_are_left_to_them() {
    let tree = Tree::new("\n=== AGENTS.md\n`s.replace(/\u{200b}/g, '')`\n=== docs/a.md\na");
    tree.text(&["index", "docs"]);
    tree.write(
        "AGENTS.md",
        &tree
            .read("AGENTS.md")
            .replace("<!-- end", "Read a.md first.\n<!-- end"),
    );
    let before = tree.files();
    assert_eq!(
        list(&tree.report(&["check", "--fix"]).1["findings"]).len(),
        2
    );
    assert_eq!(tree.files(), before);
}
