//! `inctx audit --html`.

use serde_json::json;

use crate::browser::{Browser, HOSTILE};
use crate::session::Script;
use crate::support::Tree;

/// Of a session with 2,000 turns.
fn page() -> Tree {
    let tree = Tree::old(&format!(
        "\n=== CLAUDE.md\n{HOSTILE}\n=== pay/AGENTS.md\nNESTED"
    ));
    let mut script = Script::new(&tree, "s");
    for turn in 1..=2000 {
        if turn % 700 == 1 {
            script
                .row(json!({"type": "system", "subtype": if turn > 1 { "compact_boundary" } else { "init" }}))
                .loads("CLAUDE.md", HOSTILE);
        }
        script.writes(if turn == 1500 { "pay/<b>.ts" } else { "a.ts" }, "x");
    }
    script.save();
    assert_eq!(
        tree.run(&["audit", "latest", "--html", "../page.html"])
            .status
            .code(),
        Some(1)
    );
    tree
}

#[test]
fn the_page_is_one_file_that_a_transcript_cannot_break_out_of() {
    let text = page().read("../page.html");
    assert_eq!(
        (
            text.matches("</script>").count(),
            text.matches("<img").count(),
            text.matches("http").count()
        ),
        (2, 0, 1)
    );
}

#[test]
#[ignore = "needs Chromium; .ci/run runs it"]
fn in_a_browser_selecting_a_write_shows_what_the_model_had() {
    let tree = page();
    let browser = Browser::new(&tree);
    browser.go(&format!("file://{}", tree.root.join("page.html").display()));
    let detail = || {
        browser
            .ask("one('#detail').textContent")
            .as_str()
            .unwrap()
            .to_owned()
    };
    browser.ask("one('button.write').click()");
    assert!(
        detail().starts_with("Turn 1: a.ts")
            && detail().contains(HOSTILE)
            && !detail().contains("missing")
    );
    browser.click("button.faulty");
    assert!(
        detail().starts_with("Turn 1500: pay/<b>.ts")
            && detail().contains("missing: pay/AGENTS.md")
    );
    assert_eq!(
        browser.ask("all('.name').map((name) => name.textContent)"),
        json!(["turn", "writes", "CLAUDE.md", "pay/AGENTS.md"])
    );
    browser.check_looks();
}
