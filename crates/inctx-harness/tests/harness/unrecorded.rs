//! Rules that no recording can pin: they depend on the environment, on the tree's own path or on a terminal.

use std::fs;

use crate::tree::Tree;

#[test]
fn environment_variables_move_each_harness_s_folder() {
    for (harness, variable, file) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", "CLAUDE.md"),
        ("codex", "CODEX_HOME", "AGENTS.md"),
        ("gemini-cli", "GEMINI_CLI_HOME", ".gemini/GEMINI.md"),
        ("copilot-cli", "COPILOT_HOME", "copilot-instructions.md"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/AGENTS.md"),
        ("opencode", "OPENCODE_CONFIG_DIR", "AGENTS.md"),
        ("kilo", "XDG_CONFIG_HOME", "kilo/AGENTS.md"),
        ("pi", "PI_CODING_AGENT_DIR", "AGENTS.md"),
        ("hermes", "HERMES_HOME", "SOUL.md"),
    ] {
        let tree = Tree::new(&format!("\n=== /moved/{file}\nmoved"));
        assert_eq!(tree.account(harness, &[]), "");
        assert_eq!(
            tree.with(variable, "{{root}}/moved").account(harness, &[]),
            format!("start /moved/{file}")
        );
    }
}

#[test]
fn opencode_can_be_told_to_ignore_claude_s_files() {
    let tree = Tree::new("\n=== CLAUDE.md\nclaude").with("OPENCODE_DISABLE_CLAUDE_CODE", "1");
    assert_eq!(tree.account("opencode", &[]), "NO not-read CLAUDE.md");
}

#[test]
fn gemini_loads_a_project_only_once_it_is_trusted() {
    let files = "\n=== GEMINI.md\nproject\n=== /home/.gemini/GEMINI.md\nglobal";
    let account = |trust: &str| {
        let tree = Tree::new(&format!(
            "{files}\n=== /home/.gemini/trustedFolders.json\n{trust}"
        ));
        tree.with("GEMINI_CLI_TRUST_WORKSPACE", "")
            .account("gemini-cli", &[])
    };
    let untrusted = "start /home/.gemini/GEMINI.md\nNO untrusted GEMINI.md";
    assert_eq!(account("{}"), untrusted);
    assert_eq!(
        account(r#"{"{{root}}/other": "TRUST_PARENT"}"#),
        "start /home/.gemini/GEMINI.md\nstart GEMINI.md"
    );
    assert_eq!(
        account(r#"{"{{root}}": "TRUST_FOLDER", "{{root}}/repo": "DO_NOT_TRUST"}"#),
        untrusted
    );
}

#[test]
fn gemini_does_not_bring_back_what_compaction_took() {
    let tree = Tree::new("\n=== a/GEMINI.md\nnested\n=== a/x.ts\nx");
    assert_eq!(
        tree.account("gemini-cli", &["read a/x.ts", "compact", "read a/x.ts"]),
        "NO compacted a/GEMINI.md"
    );
}

#[test]
fn claude_s_memory_is_under_the_slug_of_the_repository() {
    let tree = Tree::new("").from("app");
    let slug = tree
        .root
        .join("repo")
        .to_str()
        .unwrap()
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let folder = tree
        .root
        .join("home/.claude/projects")
        .join(slug)
        .join("memory");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("MEMORY.md"), "remembered").unwrap();
    assert_eq!(tree.texts("claude-code", &[])[0], "remembered");
    assert_eq!(
        tree.with("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")
            .account("claude-code", &[]),
        ""
    );
}

#[test]
fn some_subagents_lack_the_root_file() {
    let tree = Tree::new("\n=== AGENTS.md\nroot");
    for (harness, kind) in [
        ("claude-code", "Explore"),
        ("copilot-cli", "explore"),
        ("hermes", "any"),
    ] {
        assert_eq!(
            tree.account(harness, &[&format!("subagent {kind}")]),
            "NO not-inherited AGENTS.md"
        );
    }
    assert_eq!(
        tree.account("opencode", &["subagent general"]),
        "start AGENTS.md"
    );
}

#[test]
fn a_change_is_imagined_and_never_written() {
    let tree = Tree::new("\n=== AGENTS.md\nold");
    let steps = [
        "change AGENTS.md new",
        "write b/c.ts",
        "bash echo x > d.md && rm AGENTS.md",
    ];
    let texts = tree.texts("opencode", &steps);
    assert_eq!(texts[1], "new\n");
    assert_eq!(texts[3], "");
    assert_eq!(
        fs::read_to_string(tree.root.join("repo/AGENTS.md")).unwrap(),
        "old\n"
    );
    assert_eq!(fs::read_dir(tree.root.join("repo")).unwrap().count(), 2);
}
