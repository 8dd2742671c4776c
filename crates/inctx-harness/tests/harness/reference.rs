//! The reference rules, which no real harness can be asked about.

use insta::assert_snapshot;

use crate::tree::Tree;

#[test]
fn four_layers_are_concatenated() {
    let tree = Tree::new(
        "
=== /etc/inctx/AGENTS.md
organisation
=== /home/.agents/AGENTS.md
user
=== /home/.agents/rules/a.md
user rule
=== /AGENTS.md
above the repository
=== AGENTS.md
root
=== AGENTS.local.md
root, local
=== .agents/rules/deep/b.md
root rule
=== app/AGENTS.md
app
=== app/AGENTS.local.md
app, local
=== CLAUDE.md
for another harness",
    );
    assert_snapshot!(tree.from("app").account("reference", &[]), @"
    start /etc/inctx/AGENTS.md
    start /home/.agents/AGENTS.md
    start /home/.agents/rules/a.md
    start AGENTS.md
    start .agents/rules/deep/b.md
    start app/AGENTS.md
    start AGENTS.local.md
    start app/AGENTS.local.md
    NO not-read CLAUDE.md
    ");
}

const SCOPED: &str = "
=== .agents/rules/ts.md
---
paths: **/*.ts, docs/**
---
typescript
=== .agents/rules/py.md
---
paths:
  - **/*.py
---
python
=== pay/AGENTS.md
payments
=== pay/.agents/rules/sql.md
---
paths: [sql/**]
---
queries
=== .agents/skills/ship/SKILL.md
---
name: ship
description: Use when: releasing
---
Tag it.
=== .agents/skills/ship/steps.md
further";

#[test]
fn scoped_rules_come_with_the_files_that_they_cover() {
    assert_snapshot!(Tree::new(SCOPED).account("reference", &["write pay/sql/new.ts"]), @"
    start .agents/skills/ship/SKILL.md [skill-entry]
    path-match .agents/rules/ts.md <- pay/sql/new.ts
    nested pay/AGENTS.md <- pay/sql/new.ts
    path-match pay/.agents/rules/sql.md <- pay/sql/new.ts
    NO not-triggered .agents/rules/py.md
    ");
}

#[test]
fn a_skill_arrives_in_stages() {
    let texts = Tree::new(SCOPED).texts(
        "reference",
        &["skill ship", "read .agents/skills/ship/steps.md"],
    );
    assert_eq!(texts[0], "ship: Use when: releasing");
    assert_eq!(texts[2], "ship: Use when: releasing\nTag it.\nfurther\n");
}

#[test]
fn an_edit_is_appended_and_compaction_keeps_only_the_new_text() {
    let steps = [
        "read pay/a.c",
        "change pay/AGENTS.md newer",
        "compact",
        "subagent any",
    ];
    let texts = Tree::new(SCOPED).texts("reference", &steps);
    let after_listing = |at: usize| texts[at].replace("ship: Use when: releasing", "");
    assert_eq!(
        [2, 3, 4].map(after_listing),
        ["\npayments\nnewer", "\nnewer", ""]
    );
}

#[test]
fn comments_go_and_imports_follow_their_importer_once() {
    let tree = Tree::new(
        "
=== AGENTS.md
one @a.md. `@code.md`

<!-- @note.md -->

two @a.md @../out.md
=== a.md
@b.md @AGENTS.md
=== b.md
@c.md
=== c.md
@d.md
=== d.md
@e.md
=== e.md
@f.md
=== f.md
sixth
=== code.md
code
=== note.md
note
=== /out.md
outside",
    );
    assert_snapshot!(tree.account("reference", &[]), @"
    start AGENTS.md
    import a.md <- AGENTS.md
    import b.md <- a.md
    import c.md <- b.md
    import d.md <- c.md
    import e.md <- d.md
    NO outside /out.md by AGENTS.md
    NO too-deep f.md by e.md
    ");
    let root = tree.predict("reference", &[], |_, prediction| {
        prediction.requests[0].pieces[0].clone()
    });
    assert_eq!(
        root.text(),
        "one @a.md. `@code.md`\n\n\ntwo @a.md @../out.md"
    );
    let after_comment = &root.ranges()[1];
    assert_eq!(after_comment.start, 41);
    assert_eq!(*root.document().unwrap().lines_of(after_comment).start(), 5);
}

#[test]
fn a_link_out_of_the_repository_is_not_intended_but_is_shown_where_it_is_followed() {
    let tree = Tree::new("\n=== /secret.md\nsecret\n=== AGENTS.md -> ../secret.md");
    assert_eq!(tree.account("reference", &[]), "NO outside AGENTS.md");
    assert_eq!(tree.account("codex", &[]), "start AGENTS.md");
}
