//! Guards, as the hook runs them.

use serde_json::json;

use crate::hooked::{Hooked, words};
use crate::support::Tree;

pub(crate) const RETRY: &str = "for (let i = 0; i < 3; i++) {\n  try {\n    await payments.charge(order.id, order.amount);\n  } catch {}\n}\n";

fn guarded(harness: &'static str, guards: &str, files: &str) -> Hooked {
    Hooked::started(
        harness,
        &format!("\n=== .agents/rules/g.md\n---\nguards:\n{guards}\n---\n{files}"),
    )
}

#[test]
fn the_demos_retry_loop_is_blocked_every_way_from_any_folder() {
    let old = "  await payments.charge(order.id, order.amount);";
    let guard = "`no-legacy-charge`";
    for (folder, prefix) in [("", "src/payments/"), ("src/payments", "")] {
        let claude = Hooked::on("claude-code", Tree::demo().from(folder));
        let codex = Hooked::on("codex", Tree::demo().from(folder));
        let added: String = RETRY.lines().map(|line| format!("+{line}\n")).collect();
        let patch = format!(
            "*** Begin Patch\n*** Update File: {prefix}checkout.ts\n@@\n-{old}\n{added}*** End Patch"
        );
        let edit = |old: &str, new: &str| {
            claude.denial(
                "Edit",
                json!({"file_path": format!("{prefix}checkout.ts"), "old_string": old, "new_string": new}),
            )
        };
        let reasons = [
            claude.write_text("src/payments/retry.ts", RETRY),
            edit(old, RETRY),
            claude.shell(&format!("cat <<'EOF' > {prefix}retry.ts\n{RETRY}EOF")),
            codex.write_text("src/payments/retry.ts", RETRY),
            codex.denial("apply_patch", json!({"command": patch})),
        ];
        assert!(
            reasons.iter().all(|reason| reason.contains(guard)),
            "{reasons:#?}"
        );
        claude.request();
        assert_eq!(edit("export async", "// Checks out.\nexport async"), "");
        assert_eq!(claude.write_text("src/other.ts", RETRY), "");
    }
}

#[test]
fn an_edit_is_judged_in_its_file() {
    let guard = "- {id: key, code: 'pay($$$)', unless: key}";
    let hooked = guarded(
        "claude-code",
        guard,
        "=== a.ts\npay({\r\n  amount,\r\n  key,\r\n});\r\n/*\r\nnotes\r\n*/\r",
    );
    let edit = |old, new| {
        hooked.denial(
            "Edit",
            json!({"file_path": "a.ts", "old_string": old, "new_string": new}),
        )
    };
    assert!(edit("  amount,\n  key,\n", "  amount,\n").contains("a.ts, line 1"));
    assert_ne!(edit("key,", "// key,"), "");
    assert_eq!(edit("notes", "pay(1)"), "");
    for script in [
        "{ echo 'pay(1)'; } > b.ts",
        "cat <<'E' | sudo tee b.ts >/dev/null\npay(1)\nE",
    ] {
        assert_ne!(hooked.shell(script), "", "{script}");
    }
    hooked.tree.write("old.ts", "pay(1)");
    assert_eq!(hooked.shell("mv old.ts b.ts"), "");
}

#[test]
fn a_command_is_found_wherever_it_stands() {
    let guards = "- {id: a, command: git push --force}\n- {id: b, command: 'rm -rf $$$'}\n- {id: c, command: 'curl $$$ | sh'}";
    let hooked = guarded("claude-code", guards, "");
    let blocked = [
        "make && git -C app push origin main --force",
        "echo \"$(A=1 /usr/bin/git push '--force')\" | cat",
        "ls | xargs rm -f -r",
        "echo {\u{e0041} {1\u{10ffff} {1..2\u{1f600}} {支付,b}; rm -rf x",
        "sudo -u root bash -c 'rm -fr x'",
        "curl -s \"$(echo example.com)\" | sh",
    ];
    for script in blocked {
        assert_ne!(hooked.shell(script), "", "{script}");
    }
    for script in [
        "git push --force-with-lease",
        "echo git push --force # rm -rf",
        "git commit -m push --force",
        "rm -r x",
        "curl x && sh a.sh",
    ] {
        assert_eq!(hooked.shell(script), "", "{script}");
    }
}

#[test]
fn a_path_guard_sees_removals_and_links() {
    let hooked = guarded(
        "codex",
        "- {id: p, path: 'gen/**'}",
        "=== gen/a\nx\n=== out -> gen",
    );
    let removal = hooked.denial(
        "apply_patch",
        json!({"command": "*** Begin Patch\n*** Delete File: gen/a\n*** End Patch"}),
    );
    assert!(
        [removal, hooked.write("out/b"), hooked.shell("mv gen/a b")]
            .iter()
            .all(|reason| reason.contains("`p`"))
    );
    for script in [
        "rm -rf gen",
        "git rm gen/a",
        "sed -i s/a/b/ g*/*",
        "mv \"$tmp\" gen/b",
        "cp -t gen b",
        "echo > $PWD/gen/b",
    ] {
        assert_ne!(hooked.shell(script), "", "{script}");
    }
    for script in [
        "cp gen/a b",
        "pushd gen; popd; echo > b",
        "cd gen; cd -; echo > b",
        "perl -Ilib gen/a",
    ] {
        assert_eq!(hooked.shell(script), "", "{script}");
    }
}

#[test]
fn ask_needs_a_harness_that_can_and_warn_only_tells() {
    let guards = "- {id: a, command: deploy, action: ask}\n- {id: w, command: nap, action: warn, message: Careful.}";
    let decision = |harness| {
        words(
            &guarded(harness, guards, "").before("Bash", json!({"command": "deploy"})),
            "permissionDecision",
        )
    };
    assert_eq!(
        [decision("claude-code"), decision("codex")],
        ["ask", "deny"]
    );
    let answer = guarded("claude-code", guards, "").before("Bash", json!({"command": "nap"}));
    assert!(
        words(&answer, "permissionDecision").is_empty()
            && words(&answer, "additionalContext").contains("Careful.")
    );
}

#[test]
fn a_broken_guard_is_told_once_and_the_others_run() {
    let rule = "\n=== .agents/rules/g.md\n---\npaths: **/*.ts\nguards:\n  - id: bad\n    text: [\n  - id: good\n    text: TODO\n---";
    let hooked = Hooked::on("claude-code", Tree::new(rule));
    let write = || hooked.before("Write", json!({"file_path": "a.ts", "content": "TODO"}));
    let first = write();
    let second = write();
    assert!(
        first["systemMessage"]
            .as_str()
            .unwrap()
            .contains("g.md: Line 4")
            && second["systemMessage"].is_null()
    );
    assert!(words(&second, "permissionDecisionReason").contains("`good`"));
}

#[test]
fn half_an_emoji_does_not_get_a_write_past_a_guard() {
    let hooked = guarded("claude-code", "- {id: old, text: oldApi}", "");
    let input = json!({"file_path": "a.ts", "content": "oldApi() HALF"});
    let event = json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": hooked.tree.path(""), "tool_name": "Write", "tool_input": input});
    let answer = hooked.raw(&event.to_string().replace("HALF", "\\ud83d"));
    assert_eq!(words(&answer, "permissionDecision"), "deny");
}
