use std::fs;

use insta::assert_snapshot;

use crate::check::findings;
use crate::support::Tree;

const DOCS: &str = "\n=== docs/01.md\n# Getting started\n=== docs/routing.md\n# Routing\n=== docs/api/支付.mdx\n---\ntitle: Payments\n---\n=== docs/logo.png\nx";

fn agents(tree: &Tree) -> String {
    fs::read_to_string(tree.path("AGENTS.md")).unwrap()
}

#[test]
fn it_names_every_page_with_titles_where_names_say_nothing() {
    let tree = Tree::new(DOCS);
    tree.text(&["index", "docs"]);
    assert_snapshot!(agents(&tree), @"
    <!-- inctx index: docs -->
    Read the relevant page under `docs/` before relying on memory:

    - docs/: 01.md (Getting started), routing.md
    - docs/api/: 支付.mdx (Payments)

    <!-- end of inctx index -->
    ");
}

#[test]
fn it_keeps_the_text_around_it_and_check_sees_it_go_stale() {
    let tree = Tree::new(&format!(
        "{DOCS}\n=== real.md\n\u{feff}before\r\n=== AGENTS.md -> real.md"
    ));
    fs::write(tree.path("real.md"), "\u{feff}before\r\n").unwrap();
    tree.text(&["index", "docs"]);
    fs::write(tree.path("real.md"), agents(&tree) + "after").unwrap();
    assert_eq!(tree.json(&["index", "docs"])["changed"], false);
    assert_eq!(findings(&tree, &[]), [""; 0]);

    fs::write(tree.path("docs/new.md"), "").unwrap();
    assert_eq!(findings(&tree, &[]), ["warning stale-index real.md:3"]);
    tree.text(&["index", "docs"]);
    let text = agents(&tree);
    assert!(
        text.starts_with("\u{feff}before\r\n\r\n<!--")
            && text.ends_with("-->\r\nafter")
            && text.contains("new.md")
    );
    assert!(!text.replace("\r\n", "").contains('\n') && tree.path("AGENTS.md").is_symlink());
}

#[test]
fn to_fit_it_folds_folders_and_still_counts_every_page() {
    let pages: String = (0..600)
        .map(|n| {
            format!(
                "\n=== docs/part{}/sub{}/a-page-about-{n}.md\nx",
                n % 5,
                n % 3
            )
        })
        .collect();
    let tree = Tree::new(&format!("{DOCS}{pages}"));
    for budget in [8000, 1000, 300, 200] {
        let answer = tree.json(&["index", "docs", "--budget", &budget.to_string()]);
        let text = agents(&tree);
        let counts = text.lines().filter_map(|line| {
            line.split_once(": ")?
                .1
                .split_once(" not named")?
                .0
                .parse::<usize>()
                .ok()
        });
        assert_eq!(
            counts.sum::<usize>() + text.matches(".md").count(),
            603,
            "{text}"
        );
        assert!(text.len() <= budget && answer["folded"] != 0, "{text}");
        assert_eq!(text.contains("routing.md"), budget >= 1000, "{text}");
    }
}

#[test]
fn a_missing_end_marker_is_an_error_and_changes_nothing() {
    let tree = Tree::new(&format!(
        "{DOCS}\n=== AGENTS.md\n<!-- inctx index: docs -->\nmine"
    ));
    let output = tree.run(&["index", "docs"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains("AGENTS.md: the index that starts on line 1")
    );
    assert_eq!(agents(&tree), "<!-- inctx index: docs -->\nmine\n");
}

#[test]
fn ignored_pages_are_named_only_if_their_folder_is_asked_for() {
    let tree = Tree::new("\n=== docs/a.md\na\n=== docs/_build/x.html\nx\n=== .gitignore\n_build");
    assert_eq!(
        ["docs", "docs/_build"].map(|folder| tree.json(&["index", folder])["pages"].clone()),
        [1, 1]
    );
}

#[test]
fn a_title_becomes_no_import_and_no_variable() {
    let tree = Tree::new(
        "\n=== README.md\nr\n=== docs/1.md\n# Use {env:HOME}\n=== docs/2.md\n# On @README.md files",
    );
    tree.text(&["index", "docs"]);
    assert_eq!(findings(&tree, &["--harness", "kilo,codex"]), [""; 0]);
}

#[test]
fn an_open_code_fence_stops_it() {
    let tree = Tree::new(&format!("{DOCS}\n=== AGENTS.md\n```\nopen"));
    assert!(String::from_utf8_lossy(&tree.run(&["index", "docs"]).stderr).contains("code fence"));
    assert_eq!(agents(&tree), "```\nopen\n");
}
