//! `inctx audit --html`.

use std::process::Command;

use serde_json::{Value, json};

use crate::session::Script;
use crate::support::Tree;

const HOSTILE: &str = "</script><img src=x onerror=\"document.title='broken'\">";

/// Of a session with 2,000 turns.
fn page() -> Tree {
    let tree = Tree::old(&format!("\n=== CLAUDE.md\n{HOSTILE}\n=== pay/AGENTS.md\nNESTED"));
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
    assert_eq!(tree.run(&["audit", "latest", "--html", "../page.html"]).status.code(), Some(1));
    tree
}

#[test]
fn the_page_is_one_file_that_a_transcript_cannot_break_out_of() {
    let text = page().read("../page.html");
    assert_eq!(
        (text.matches("</script>").count(), text.matches("<img").count(), text.matches("http").count()),
        (2, 0, 1)
    );
}

#[test]
#[ignore = "needs Chromium; .ci/run runs it"]
fn in_a_browser_selecting_a_write_shows_what_the_model_had() {
    const PROBE: &str = r#"<script>
        const choose = (selector) => (document.querySelector(selector).click(), byId("detail").textContent);
        const box = (selector) => document.querySelector(selector).getBoundingClientRect();
        const faulty = box("button.faulty");
        const facts = {
          plain: choose("button.write"), faulty: choose("button.faulty"), title: document.title,
          lanes: [...document.querySelectorAll(".name")].map((name) => name.textContent),
          fits: document.documentElement.scrollWidth <= innerWidth,
          fault_is_on_top: document.elementFromPoint(faulty.x + 5, faulty.y + 5).matches(".faulty"),
          colour: getComputedStyle(document.body).backgroundColor,
        };
        document.body.textContent = `FACTS${encodeURIComponent(JSON.stringify(facts))}FACTS`;
        </script>"#;
    let tree = page();
    tree.write("../probe.html", &(tree.read("../page.html") + PROBE));
    let look = |scheme: &str| {
        let mut browser = Command::new("timeout");
        browser.args([
            "120",
            "chromium",
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--window-size=1400,900",
        ]);
        browser
            .arg(format!("--blink-settings=preferredColorScheme={scheme}"))
            .arg("--dump-dom")
            .arg(tree.root.join("probe.html"));
        let output =
            browser.env_clear().env("HOME", tree.root.join("home")).env("PATH", "/usr/bin:/bin").output().unwrap();
        let dom = String::from_utf8_lossy(&output.stdout).into_owned();
        let facts = dom.split("FACTS").nth(1).unwrap_or_else(|| panic!("{output:?}"));
        serde_json::from_str::<Value>(&percent_encoding::percent_decode_str(facts).decode_utf8_lossy()).unwrap()
    };
    let (dark, light) = (look("0"), look("1"));
    let (plain, faulty) = (light["plain"].as_str().unwrap(), light["faulty"].as_str().unwrap());
    assert!(plain.starts_with("Turn 1: a.ts") && plain.contains(HOSTILE) && !plain.contains("missing"), "{plain}");
    assert!(faulty.starts_with("Turn 1500: pay/<b>.ts") && faulty.contains("missing: pay/AGENTS.md"), "{faulty}");
    assert_eq!(light["lanes"], json!(["turn", "writes", "CLAUDE.md", "pay/AGENTS.md"]));
    assert!(light["fits"] == true && light["fault_is_on_top"] == true && light["title"] != "broken");
    assert_ne!(dark["colour"], light["colour"]);
}
