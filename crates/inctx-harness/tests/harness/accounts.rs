//! What a recording's markers cannot show: each piece's reason and trigger, and each absence's cause.

use insta::assert_snapshot;

use crate::tree::Tree;

fn account(case: &str) -> String {
    let tree = Tree::of_case(case);
    let steps = tree.case.steps_in(&tree.root);
    let steps: Vec<_> = steps.iter().map(String::as_str).collect();
    tree.account(&tree.case.harnesses[0], &steps)
}

#[test]
fn a_hidden_agents_file_names_what_hides_it() {
    assert_snapshot!(account("claude-agents-beside"), @"
    start CLAUDE.md
    NO shadowed AGENTS.md by CLAUDE.md
    NO shadowed a/AGENTS.md by CLAUDE.md
    ");
    assert_snapshot!(account("codex-override"), @"
    start /home/.codex/AGENTS.override.md
    start AGENTS.md
    start a/AGENTS.override.md
    NO shadowed /home/.codex/AGENTS.md by /home/.codex/AGENTS.override.md
    NO shadowed a/AGENTS.md by a/AGENTS.override.md
    ");
    assert_snapshot!(account("opencode-names"), @"
    start /home/.config/opencode/AGENTS.md
    start AGENTS.md
    NO not-read /home/.agents/AGENTS.md
    NO shadowed /home/.claude/CLAUDE.md by /home/.config/opencode/AGENTS.md
    NO not-read .claude/CLAUDE.md
    NO not-read .claude/rules/r.md
    NO not-read .cursor/rules/r.mdc
    NO not-read .cursorrules
    NO not-read .gemini/GEMINI.md
    NO not-read .github/copilot-instructions.md
    NO not-read .opencode/AGENTS.md
    NO not-read AGENTS.local.md
    NO not-read AGENTS.override.md
    NO not-read CLAUDE.local.md
    NO shadowed CLAUDE.md by AGENTS.md
    NO shadowed CONTEXT.md by AGENTS.md
    NO not-read GEMINI.md
    ");
    assert_snapshot!(account("pi-names"), @"
    start /home/.pi/agent/CLAUDE.md
    start AGENTS.override.md
    start a/AGENTS.md
    start a/b/AGENTS.MD
    start a/b/c/CLAUDE.MD
    NO shadowed AGENTS.md by AGENTS.override.md
    NO shadowed a/AGENTS.MD by a/AGENTS.md
    NO shadowed a/b/CLAUDE.md by a/b/AGENTS.MD
    NO not-read a/b/c/agents.md
    NO not-read a/b/c/d/AGENTS.md
    NO shadowed a/b/c/d/CLAUDE.md by a/b/c/d/AGENTS.md
    ");
}

#[test]
fn imports_name_their_importer_or_their_limit() {
    assert_snapshot!(account("claude-import-depth"), @"
    start CLAUDE.md
    import 1.md <- CLAUDE.md
    import 2.md <- 1.md
    import 3.md <- 2.md
    import 4.md <- 3.md
    NO too-deep 5.md by 4.md
    ");
    assert_snapshot!(account("claude-import-outside"), @"
    start /etc/claude-code/CLAUDE.md
    start /home/.claude/CLAUDE.md
    import /home/u.md <- /home/.claude/CLAUDE.md
    start CLAUDE.md
    import pkg/in.md <- CLAUDE.md
    start pkg/CLAUDE.local.md
    NO outside /etc/claude-code/m.md by /etc/claude-code/CLAUDE.md
    NO outside /home/l.md by pkg/CLAUDE.local.md
    NO outside /home/p.md by CLAUDE.md
    NO outside docs/a.md by CLAUDE.md
    NO outside pkg/link.md by pkg/CLAUDE.local.md
    ");
    assert_snapshot!(account("copilot-imports-where"), @"
    start /home/.copilot/copilot-instructions.md
    import /home/.copilot/h.md <- /home/.copilot/copilot-instructions.md
    start .github/copilot-instructions.md
    import .github/p.md <- .github/copilot-instructions.md
    start AGENTS.md
    start CLAUDE.md
    import AGENTS.md <- CLAUDE.md
    start CLAUDE.md
    import c.md <- CLAUDE.md
    start GEMINI.md
    start .github/instructions/i.instructions.md
    start .claude/rules/p.md [rule-entry]
    path-match .claude/rules/p.md <- a/f.ts
    nested a/AGENTS.md <- a/f.ts
    import n.md <- a/AGENTS.md
    NO not-read .github/instructions/i.md
    ");
}

#[test]
fn lazy_files_name_the_file_that_brought_them() {
    assert_snapshot!(account("claude-rules-scope"), @"
    path-match /etc/claude-code/.claude/rules/r.md <- pkg/src/a.ts
    path-match /home/.claude/rules/a.md <- pkg/src/a.ts
    nested pkg/src/CLAUDE.md <- pkg/src/a.ts
    nested pkg/src/.claude/CLAUDE.md <- pkg/src/a.ts
    nested pkg/src/CLAUDE.local.md <- pkg/src/a.ts
    nested pkg/src/.claude/rules/b.md <- pkg/src/a.ts
    path-match pkg/src/.claude/rules/a.md <- pkg/src/a.ts
    path-match .claude/rules/a.md <- pkg/src/a.ts
    path-match pkg/.claude/rules/r.md <- pkg/src/a.ts
    NO not-triggered .claude/rules/b.md
    NO not-triggered .claude/rules/c.md
    ");
    assert_snapshot!(account("gemini-nested"), @"
    start GEMINI.md
    nested w/GEMINI.md <- w/new.ts
    nested a/GEMINI.md <- a/b/f.ts
    nested a/b/GEMINI.md <- a/b/f.ts
    read self/GEMINI.md <- self/GEMINI.md
    nested self/GEMINI.md <- self/GEMINI.md
    nested d/GEMINI.md <- d/f.ts
    NO not-read c/CLAUDE.md
    NO not-read d/CLAUDE.md
    ");
}

#[test]
fn settings_and_trust_are_causes() {
    assert_snapshot!(account("claude-excludes"), @"
    start /etc/claude-code/CLAUDE.md
    start CLAUDE.md
    start .claude/rules/a.md
    start CLAUDE.local.md
    NO excluded /CLAUDE.md by .claude/settings.json
    NO excluded /home/.claude/CLAUDE.md by /home/.claude/settings.json
    NO excluded .claude/rules/old/b.md by .claude/settings.json
    NO excluded i.md by .claude/settings.json
    NO excluded j.md by i.md
    NO excluded n/CLAUDE.md by .claude/settings.json
    ");
    assert_snapshot!(account("codex-trust-untrusted"), @"
    start .agents/skills/a/SKILL.md [skill-entry] cut 0/1
    start .codex/skills/b/SKILL.md [skill-entry] cut 0/1
    start /home/.codex/AGENTS.md
    NO untrusted AGENTS.md by /home/.codex/config.toml
    NO not-read a/CLAUDE.md
    ");
    assert_snapshot!(account("pi-untrusted"), @"
    start /home/.pi/agent/SYSTEM.md
    start /home/.pi/agent/APPEND_SYSTEM.md
    start AGENTS.md
    NO untrusted .agents/skills/b/SKILL.md
    NO untrusted .pi/APPEND_SYSTEM.md
    NO untrusted .pi/SYSTEM.md
    NO untrusted .pi/skills/a/SKILL.md
    ");
}

#[test]
fn a_cut_counts_its_bytes() {
    assert_snapshot!(account("codex-budget-cut"), @"
    start AGENTS.md
    start a/AGENTS.md cut 2768/2776
    NO over-budget a/b/AGENTS.md by a/AGENTS.md
    ");
    assert_snapshot!(account("codex-budget-utf8"), @"start AGENTS.md cut 30/42");
    assert_snapshot!(account("hermes-cap"), @"start AGENTS.md cut 27634/32654");
    assert_snapshot!(account("gemini-output-cap"), @"
    nested a/GEMINI.md <- a/f.ts cut 65433/66035
    NO over-budget b/GEMINI.md by b/large.ts
    ");
}

#[test]
fn time_gives_its_own_reasons() {
    assert_snapshot!(account("claude-change"), @"
    start CLAUDE.md
    NO not-inherited a/CLAUDE.md
    NO not-inherited b/CLAUDE.md
    ");
    assert_snapshot!(account("claude-resume"), @"
    start CLAUDE.md
    start CLAUDE.local.md
    nested a/CLAUDE.md <- a/a.ts
    resume CLAUDE.md
    ");
    assert_snapshot!(account("claude-compact"), @"
    compact .claude/rules/p.md <- src/a.ts
    compact CLAUDE.md
    compact .claude/skills/s/SKILL.md [skill-body]
    compact .claude/skills/s/SKILL.md [skill-entry]
    ");
    assert_snapshot!(account("copilot-compact"), @"
    start .agents/skills/s/SKILL.md [skill-entry]
    start AGENTS.md
    NO compacted .agents/skills/s/SKILL.md
    NO compacted a/AGENTS.md
    ");
    assert_snapshot!(account("opencode-change"), @"
    changed AGENTS.md
    start .agents/skills/s/SKILL.md [skill-entry]
    nested a/AGENTS.md <- a/f.ts
    nested b/AGENTS.md <- b/f.ts
    ");
}

#[test]
fn dropped_skills_say_why() {
    assert_snapshot!(account("codex-skill-invalid"), @"
    start .agents/skills/b/SKILL.md [skill-entry]
    start .agents/skills/h/SKILL.md [skill-entry]
    start .agents/skills/d2/SKILL.md [skill-entry]
    start .agents/skills/MARK_no_name/SKILL.md [skill-entry]
    NO invalid .agents/skills/MARK_no_frontmatter/SKILL.md
    NO invalid .agents/skills/a/SKILL.md
    NO invalid .agents/skills/c/SKILL.md
    NO invalid .agents/skills/d/SKILL.md
    NO not-read .agents/skills/e/skill.md
    NO invalid .agents/skills/f/SKILL.md
    NO invalid .agents/skills/g/SKILL.md
    ");
    assert_snapshot!(account("copilot-skills-clash"), @"
    start .github/skills/one/SKILL.md [skill-entry]
    start .claude/skills/three/SKILL.md [skill-entry]
    start .agents/skills/two/SKILL.md [skill-entry]
    start /home/.copilot/skills/four/SKILL.md [skill-entry]
    NO shadowed /home/.agents/skills/four/SKILL.md by /home/.copilot/skills/four/SKILL.md
    NO shadowed /home/.copilot/skills/three/SKILL.md by .claude/skills/three/SKILL.md
    NO shadowed .agents/skills/one/SKILL.md by .github/skills/one/SKILL.md
    NO shadowed .claude/skills/two/SKILL.md by .agents/skills/two/SKILL.md
    ");
}

#[test]
fn filters_and_links_are_causes() {
    assert_snapshot!(account("hermes-blocked"), @"
    nested c/AGENTS.md <- c/f.txt
    NO blocked AGENTS.md
    NO shadowed CLAUDE.md by AGENTS.md
    NO blocked a/AGENTS.md
    NO blocked b/AGENTS.md
    ");
    assert_snapshot!(account("gemini-duplicates"), @"
    start AGENTS.md
    nested a/AGENTS.md <- a/f.ts
    nested a/GEMINI.md <- a/f.ts
    nested b/AGENTS.md <- b/f.ts
    nested b/GEMINI.md <- b/f.ts
    import b/AGENTS.md <- b/GEMINI.md
    NO duplicate CLAUDE.md by AGENTS.md
    NO duplicate GEMINI.md by AGENTS.md
    NO duplicate c/GEMINI.md by AGENTS.md
    ");
}
