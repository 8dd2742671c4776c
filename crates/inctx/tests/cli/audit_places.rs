//! Sessions that ran somewhere else than in the checkout: in other worktrees, and on other machines.

use std::fs;

use serde_json::{Value, json};

use crate::session::{Script, june};
use crate::support::{Tree, list};

fn shop() -> Tree {
    let tree = Tree::old("\n=== CLAUDE.md\nBe brief.\n=== src/a.ts\n=== src/b.ts\n=== src/c.ts\n");
    tree.git(&["init", "-q"]);
    tree.git(&["add", "-A"]);
    tree.git_at(&["commit", "-qm", "Start"], Some(june(-500)));
    tree
}

fn listed(tree: &Tree) -> Vec<String> {
    let (_, answer) = tree.report(&["audit"]);
    let mut ids: Vec<_> = list(&answer["sessions"])
        .iter()
        .map(|one| one["id"].as_str().unwrap().to_owned())
        .collect();
    ids.sort();
    ids
}

#[test]
fn a_removed_worktree_still_belongs_and_another_project_does_not() {
    let tree = shop();
    let session = |id: &str, folder: &str, branch: &str, file: &str| {
        let mut script = Script::new(&tree, id);
        script.folder = tree.root.join(folder);
        script.row(json!({"type": "user", "gitBranch": branch, "message": {"content": "Go."}}));
        script.writes(file, "1").save();
    };
    tree.git(&["worktree", "add", "-q", "../seen"]);
    session("seen", "seen", "main", "new.txt");
    assert_eq!(listed(&tree), ["seen"]);
    tree.git(&["worktree", "remove", "../seen"]);
    session("by-name", "repo.worktrees/fix", "deleted", "src/a.ts");
    session("sibling-project", "repo-admin", "main", "src/a.ts");
    session("other", "blog", "main", "src/a.ts");
    session("namesake", "repo-notes", "main", "posts/a.md");
    assert_eq!(listed(&tree), ["by-name", "seen"]);
}

#[test]
fn writes_in_a_sibling_worktree_on_another_machine_are_judged() {
    let tree = shop();
    let mut script = Script::new(&tree, "s");
    script.folder = "/u/repo/seville".into();
    script
        .loads("CLAUDE.md", "Be brief.")
        .writes("src/a.ts", "1")
        .writes("/u/repo.worktrees/fix/src/b.ts", "1");
    let session = tree.audit(&[&script.save()]);
    let writes: Value = list(&session["writes"])
        .iter()
        .map(|one| json!([one["file"], one["rules"][0]["state"]]))
        .collect();
    assert_eq!(
        writes,
        json!([
            ["/u/repo/seville/src/a.ts", "had"],
            ["/u/repo/seville/src/b.ts", "had"]
        ])
    );
}

#[test]
fn a_relocated_session_and_its_workflows_subagents_are_read() {
    let tree = shop();
    let mut script = Script::new(&tree, "s");
    script.folder = tree.root.join("home");
    script
        .writes("a.txt", "1")
        .row(json!({"type": "relocated", "relocatedCwd": tree.path("")}));
    let path = script.save();
    let mut child = Script::new(&tree, "s");
    child.writes("src/a.ts", "1");
    let rows = child
        .text
        .replace("\"cwd\"", "\"isSidechain\":true,\"agentId\":\"w1\",\"cwd\"");
    tree.write(
        "../home/.claude/projects/p/s/subagents/workflows/run-1/agent-w1.jsonl",
        &rows,
    );
    for arguments in [&["latest"], &[path.as_str()]] {
        fs::remove_dir_all(tree.root.join("home/.local")).ok();
        let session = tree.audit(arguments);
        assert_eq!(list(&session["threads"]).len(), 2, "{session}");
        assert!(!session["notes"].to_string().contains("relocated"));
    }
}

#[test]
fn a_transcript_that_was_moved_and_changed_is_read_again() {
    let tree = shop();
    let mut script = Script::new(&tree, "s");
    let path = script
        .writes("src/a.ts", "1")
        .writes("src/b.ts", "1")
        .save();
    assert_eq!(list(&tree.audit(&["s"])["writes"]).len(), 2);
    fs::remove_file(path).unwrap();
    tree.write(
        "../home/.claude/projects/q/s.jsonl",
        &Script::new(&tree, "s").writes("src/c.ts", "1").text,
    );
    assert_eq!(
        tree.short(&tree.audit(&["s"])["writes"][0]["file"]),
        "src/c.ts"
    );
}

#[test]
fn each_write_that_breaks_a_guard_is_marked() {
    let rule = "---\nguards:\n  - {id: no-todo, text: TODO}\n---\nLeave no work.\n";
    let tree = Tree::old(&format!("\n=== .claude/rules/a.md\n{rule}"));
    let mut script = Script::new(&tree, "s");
    script
        .loads(".claude/rules/a.md", "Leave no work.")
        .writes("a.ts", "TODO one")
        .writes("a.ts", "TODO two")
        .save();
    assert_eq!(
        tree.audit_findings(&["s"]),
        [
            "ignored .claude/rules/a.md 1",
            "ignored .claude/rules/a.md 2"
        ]
    );
}
