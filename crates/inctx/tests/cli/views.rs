//! What a person reads.

use std::process::Stdio;

use insta::assert_snapshot;
use unicode_width::UnicodeWidthStr;

use crate::support::{Tree, list};

const SHOP: &str = "
=== CLAUDE.md
Run the tests. See @docs/style.md

<!-- a note for maintainers -->
=== docs/style.md
Prices are whole
cents.
=== AGENTS.md
# Shop
{{pad 32760}}
## Payments
Pass an idempotency key.
=== .claude/rules/pay.md
---
paths: pay/**
---
Never retry.
=== pay/old.ts
x";

fn assert_fits(text: &str) {
    assert!(text.lines().all(|line| line.width() <= 80), "{text}");
}

#[test]
fn the_overview_has_the_table_and_then_the_losses() {
    assert_snapshot!(Tree::new(SHOP).text(&[]), @r#"
    Instruction file        claude-code  codex
                            2.1.358      0.177.3
    AGENTS.md               never        cut
    CLAUDE.md               at start     -
    .claude/rules/pay.md    on demand    -
    docs/style.md           at start     -
    Tokens at start (est.)  ~14          ~7,802

    on demand  on a read of a covered file, or on request; a new file can miss it
    -          not sent, and no loss: it is for another harness, or empty
    Harnesses are guessed from the files here; --all shows every one.

    2 losses, the worst first

    never    claude-code: AGENTS.md
      why    Claude Code reads no AGENTS.md while CLAUDE.md loads.
      fix    Make CLAUDE.md or .claude/CLAUDE.md beside it a link to it.

    cut      codex: AGENTS.md
      lost   lines 514-515 (37 bytes): "Payments"
      why    Codex stops after 32768 bytes of a project's AGENTS files, and does not
             tell the model.
      fix    Shorten the text, or raise `project_doc_max_bytes` in
             .codex/config.toml (the project must be trusted).

    Next: `inctx explain FILE` for a file's rules, `inctx why PHRASE` for one rule.
    `inctx sync` and `inctx install` deliver what is lost or late.
    "#);
}

#[test]
fn a_new_file_gets_its_rule_too_late_and_an_old_one_on_the_read() {
    let tree = Tree::new(SHOP);
    let row = |file| {
        let text = tree.text(&[
            "explain",
            file,
            "--harness",
            "claude-code,claude-code@2.1.281",
        ]);
        text.lines()
            .find(|line| line.starts_with(".claude/rules"))
            .unwrap()
            .split_whitespace()
            .skip(1)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        (row("pay/new.ts"), row("pay/old.ts")),
        ("after never".into(), "on read on read".into())
    );

    let answer = tree.json(&["explain", "pay/new.ts", "--harness", "claude-code"]);
    let rules = list(&answer["harnesses"][0]["rules"])
        .iter()
        .map(|rule| format!("{} {}", tree.short(&rule["path"]), rule["arrives"]));
    assert_snapshot!(rules.collect::<Vec<_>>().join("\n"), @r#"
    .claude/rules/pay.md "after-write"
    AGENTS.md "never"
    CLAUDE.md "before-write"
    docs/style.md "before-write"
    "#);
}

#[test]
fn why_follows_a_phrase_through_its_chain() {
    let tree = Tree::new(SHOP);
    assert_snapshot!(tree.text(&["why", "WHOLE cents"]), @"
    docs/style.md:1  rule 7d15573
      > Prices are whole
      claude-code  at start   Imported by CLAUDE.md:1.
      codex        not sent   Codex does not read it.
    ");
    let fates = |what| {
        let answer = tree.json(&["why", what]);
        let place = &answer["places"][0];
        let fates: Vec<_> = list(&place["harnesses"])
            .iter()
            .map(|harness| harness["fate"].as_str().unwrap())
            .collect();
        format!(
            "{}:{} {}",
            tree.short(&place["path"]),
            place["line"],
            fates.join(" ")
        )
    };
    assert_eq!(fates("idempotency key"), "AGENTS.md:515 never cut");
    assert_eq!(fates("AGENTS.md:1"), "AGENTS.md:1 never start");
    assert_eq!(fates("for maintainers"), "CLAUDE.md:3 never never");
    assert_eq!(
        fates(".claude/rules/pay.md"),
        ".claude/rules/pay.md:null on-demand never"
    );
    assert!(
        tree.text(&["why", "no such words"])
            .contains("was not found")
    );
    assert!(
        tree.text(&["why", "pay/old.ts"])
            .contains("no instruction file")
    );
}

#[test]
fn a_link_or_a_copy_hides_nothing() {
    for claude in [
        "=== CLAUDE.md -> AGENTS.md",
        "=== CLAUDE.md\n# Claude\n\none\r\n\r\ntwo",
        "=== CLAUDE.md\n@AGENTS.md",
    ] {
        let text = Tree::new(&format!("\n=== AGENTS.md\none\ntwo\n{claude}")).text(&[]);
        assert!(text.contains("No losses"), "{text}");
    }
}

#[test]
fn only_the_team_s_harnesses_are_shown() {
    let names = |files: &str, arguments: &[&str]| {
        let answer = Tree::new(files).json(arguments);
        list(&answer["harnesses"])
            .iter()
            .map(|harness| harness["name"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(names("\n=== AGENTS.md\na", &[]), "claude-code codex");
    assert_eq!(
        names("\n=== AGENTS.md\na\n=== a/GEMINI.md\nb", &[]),
        "codex gemini-cli"
    );
    assert_eq!(names("\n=== .cursorrules\na", &[]), "cursor");
    assert_eq!(
        names(
            "\n=== CLAUDE.md\na\n=== inctx.toml\nharnesses = ['pi']",
            &[]
        ),
        "pi"
    );
    assert_eq!(
        names(
            "\n=== inctx.toml\nharnesses = ['pi']",
            &["--harness", "kilo"]
        ),
        "kilo"
    );
    assert_eq!(names("", &["--all"]).split(' ').count(), 12);
}

#[test]
fn ignored_folders_and_other_repositories_are_left_out_but_ignored_files_are_not() {
    let tree = Tree::new(
        "
=== .gitignore
build/
*.local.md
=== a/CLAUDE.local.md
mine
=== build/CLAUDE.md
built
=== node_modules/p/CLAUDE.md
package
=== lib/.git
gitdir: elsewhere
=== lib/CLAUDE.md
submodule",
    );
    assert_eq!(
        tree.account("claude-code", &[]),
        "NO not-triggered a/CLAUDE.local.md"
    );
}

#[test]
fn hundreds_of_files_are_grouped_with_the_losses_in_view() {
    let mut files: String = (0..300)
        .map(|n| format!("\n=== p/{n}/AGENTS.md\nrule {n}"))
        .collect();
    files += "\n=== p/7/CLAUDE.md\nother";
    let text = Tree::new(&files).text(&["--harness", "claude-code"]);
    assert!(
        text.lines().count() < 25 && text.contains("**/AGENTS.md (299)"),
        "{text}"
    );
    assert!(text.contains("claude-code: p/7/AGENTS.md"), "{text}");
}

#[test]
fn every_view_fits_80_columns_and_chinese_names_line_up() {
    let long = "a-rather-long-folder-name/".repeat(4);
    let tree = Tree::new(&format!(
        "{SHOP}\n=== 支付 模块/AGENTS.md\n规则\n=== {long}AGENTS.md\nrule"
    ));
    let file = format!("{long}a.ts");
    for arguments in [
        &["explain"][..],
        &["explain", &file],
        &["why", "rule"],
        &["explain", "--step", "write pay/a.ts"],
    ] {
        assert_fits(&tree.text(&[arguments, &["--all"]].concat()));
    }
    let text = tree.text(&["--harness", "codex"]);
    let column = |start: &str, cell: &str| {
        let line = text.lines().find(|line| line.starts_with(start)).unwrap();
        line[..line.find(cell).unwrap()].width()
    };
    assert_eq!(column("支付", "never"), column("AGENTS.md", "cut"));
}

#[test]
fn colour_obeys_pipes_and_no_color() {
    let has_colour = |tree: Tree| tree.text(&[]).contains('\x1b');
    assert!(!has_colour(Tree::new(SHOP)));
    assert!(has_colour(Tree::new(SHOP).with("CLICOLOR_FORCE", "1")));
    assert!(!has_colour(
        Tree::new(SHOP)
            .with("CLICOLOR_FORCE", "1")
            .with("NO_COLOR", "1")
    ));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let tree = Tree::new("\n=== AGENTS.md\n{{pad 900000}}");
    let mut child = tree
        .command(&["explain", "--text"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}

#[test]
fn an_empty_repository_gets_advice() {
    let text = Tree::new("").text(&[]);
    assert!(
        text.contains("inctx init") && !text.contains("codex"),
        "{text}"
    );
}

#[test]
fn an_unmodelled_version_says_which_is_shown() {
    let tree = Tree::new(SHOP);
    assert!(
        tree.text(&["--harness", "claude-code@2.1.290"])
            .contains("2.1.290 is not modelled")
    );
    let answer = tree.json(&["--harness", "claude-code@2.1.290"]);
    assert_eq!(answer["harnesses"][0]["version"], "2.1.281");
    assert_eq!(answer["harnesses"][0]["requested_version"], "2.1.290");
}

#[test]
fn from_a_subfolder_a_failed_import_is_the_cause_and_not_the_hiding() {
    let tree = Tree::new("\n=== AGENTS.md\nrule\n=== CLAUDE.md\n@AGENTS.md").from("app");
    assert_eq!(
        tree.account("claude-code", &[]),
        "start CLAUDE.md\nNO outside AGENTS.md by CLAUDE.md"
    );
}

#[test]
fn a_scope_that_the_harness_misreads_is_reported() {
    let text = |scope: &str| {
        Tree::new(&format!(
            "\n=== src/a.ts\nx\n=== .claude/rules/r.md\n---\n{scope}\n---\nrule"
        ))
        .text(&[])
    };
    assert!(text("paths: ./src/**").contains("1 loss"));
    assert!(text("paths: src/*.+(ts|js)").contains("1 loss"));
    assert!(text("globs: src/**").contains("meant for some files only"));
    assert!(text("paths: src/*.{ts,js}").contains("No losses"));
}
