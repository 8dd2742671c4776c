//! `inctx rules slim` as a user runs it. Which sections move is tested in `inctx-slim`.

use serde_json::json;

use crate::dream::sessions;
use crate::support::Tree;

pub(crate) const WEB_RULE: &str =
    "Each page keeps its state in the address, so that a link can be shared.";

/// A repository whose root file has a section about `web`, and a procedure.
pub(crate) fn shop() -> Tree {
    let tree = Tree::new(
        "\n=== web/cart.ts\nlet a;\n=== inctx.toml\nharnesses = ['claude-code', 'codex']",
    );
    let steps =
        "1. Wait until the build of the tag has passed on every system, and read its log.\n"
            .repeat(20);
    let text = format!(
        "# Shop\n\nBe brief.\n\n## Pages in `web/`\n\n- {WEB_RULE}\n\
         - A form says what is wrong beside the field, and keeps all that was typed.\n\
         - Every control has a label, and can be reached with the keyboard alone.\n\
         - A list that can grow is shown in pages of fifty, with the newest first.\n\n## Releases\n\n{steps}"
    );
    tree.write("AGENTS.md", &text);
    tree.write("CLAUDE.md", "@AGENTS.md\n");
    tree.commit();
    tree
}

/// Leaves out the home folder, where the replay keeps its ledger.
fn files(tree: &Tree) -> Vec<(std::path::PathBuf, String)> {
    let all = tree.files().into_iter();
    all.filter(|(path, _)| path.starts_with(tree.path("")))
        .collect()
}

#[test]
fn a_plan_is_shown_first_and_its_undo_restores_the_bytes() {
    let tree = shop();
    sessions(&tree, 0..2, |script| {
        script
            .writes("notes.txt", "1")
            .writes("web/cart.ts", "2")
            .writes("web/pay.ts", "3");
    });
    let before = files(&tree);
    assert!(
        tree.text(&["rules", "slim", "--yes"])
            .contains("--rely-on-hook")
    );
    insta::assert_snapshot!(tree.text(&["rules", "slim", "--rely-on-hook"]));
    assert_eq!(files(&tree), before);

    let report = tree.json(&["rules", "slim", "--rely-on-hook", "--yes"]);
    let replayed = &report["harnesses"][0]["replayed"];
    assert_eq!(
        (&replayed["writes"], &replayed["writes_waiting"]),
        (&json!(6), &json!(2))
    );
    assert!(
        !tree.read("AGENTS.md").contains(WEB_RULE)
            && tree.read(".agents/rules/web.md").contains(WEB_RULE)
    );
    tree.text(&["sync", "--check"]);
    assert_eq!(tree.json(&["rules", "slim", "--yes"])["changes"], json!([]));

    let moved = tree.read(".agents/rules/web.md");
    tree.write(".agents/rules/web.md", &format!("{moved}- Mine.\n"));
    let edited = files(&tree);
    let refusal = tree.run(&["rules", "slim", "--undo"]);
    assert!(
        String::from_utf8_lossy(&refusal.stderr).contains("web.md has been changed since"),
        "{refusal:?}"
    );
    assert_eq!(files(&tree), edited);

    tree.write(".agents/rules/web.md", &moved);
    tree.text(&["rules", "slim", "--undo"]);
    assert_eq!(files(&tree), before);
}

#[test]
fn the_analysts_moves_are_applied_and_its_advice_is_only_shown() {
    let tree = shop();
    let command = ["rules", "slim", "--ask", "../ask", "--yes"];
    assert_eq!(tree.report(&command).1["questions_waiting"], 1);
    let answer = json!({
        "moves": [{"sections": ["s3"], "to": "skill", "name": "release", "when": "when you cut a release"}],
        "suggestions": [{"section": "s2", "advice": "Delete it."}],
    });
    for entry in std::fs::read_dir(tree.path("../ask")).unwrap() {
        let path = entry.unwrap().path().display().to_string();
        if let Some(name) = path.strip_suffix(".question.md") {
            std::fs::write(format!("{name}.answer.json"), answer.to_string()).unwrap();
        }
    }
    let report = tree.json(&command);
    assert_eq!(report["advice"][0]["text"], "Delete it.");
    let root = tree.read("AGENTS.md");
    assert!(
        root.contains(WEB_RULE) && !root.contains("Wait until"),
        "{root}"
    );
    assert_eq!(
        tree.read(".claude/skills/release/SKILL.md")
            .matches("Wait until")
            .count(),
        20
    );
}
