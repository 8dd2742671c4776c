//! `inctx guard`, and `check`'s test of guards.

use crate::check::findings;
use crate::hook_guards::RETRY;
use crate::support::{Tree, list};

const RULE: &str = "\n=== .agents/rules/g.md\n---\npaths: src/**\nguards:\n- {id: old, code: 'pay.charge($$$)'}\n---\nprose";

/// The exit code, and each finding as `rule path:line`.
fn guard(tree: &Tree, arguments: &[&str]) -> (i32, Vec<String>) {
    let (code, report) = tree.report(&[&["guard"], arguments].concat());
    let summary = |one: &serde_json::Value| {
        format!(
            "{} {}:{}",
            one["rule"].as_str().unwrap(),
            tree.short(&one["path"]),
            one["line"]
        )
    };
    (
        code,
        list(&report["findings"]).iter().map(summary).collect(),
    )
}

fn lines(all: &[&str]) -> Vec<String> {
    all.iter().map(|line| line.to_string()).collect()
}

#[test]
fn code_is_matched_by_structure_in_each_language() {
    let script = "// pay.charge(a)\nlet s = \"pay.charge(a)\";\npay\n  .charge(/* c */ a,\n b);";
    let files = [
        ("a.ts", script, 3),
        (
            "a.tsx",
            "\u{feff}const 支付 = <p>pay.charge(a)</p>;\r\n<p onClick={() => pay.charge(a)} />",
            2,
        ),
        ("a.js", script, 3),
        (
            "a.py",
            "# pay.charge(a)\ns = 'pay.charge(a)'\npay.charge(\n a)",
            3,
        ),
        (
            "a.go",
            "package a // pay.charge(a)\nfunc f() { s := \"pay.charge(a)\"\npay.charge(a) }",
            3,
        ),
        ("a.rs", &format!("fn f() {{ {script} }}"), 3),
        (
            "a.java",
            "class A { void f() { // pay.charge(a)\nString s = \"pay.charge(a)\";\nint r = pay\n.charge(a); } }",
            3,
        ),
    ];
    for (name, text, line) in files {
        let tree = Tree::new(&format!(
            "{RULE}\n=== src/{name}\n{text}\n=== {name}\n{text}\n=== src/a.md\n{text}"
        ));
        assert_eq!(
            guard(&tree, &[]),
            (1, vec![format!("old src/{name}:{line}")])
        );
    }
    let tree = Tree::new(
        "\n=== AGENTS.md\n---\nguards: [{id: e, code: eval $$$}]\n---\n=== a.sh\necho 'eval a' # eval b\neval \"$c\"",
    );
    assert_eq!(guard(&tree, &[]).1, ["e a.sh:2"]);
}

#[test]
fn the_demos_retry_loop_fails_since_a_commit() {
    let tree = Tree::demo().from("src");
    tree.commit();
    assert_eq!(guard(&tree, &["--since", "HEAD"]), (0, Vec::new()));
    tree.write("src/payments/retry.ts", RETRY);
    assert_eq!(
        guard(&tree, &["--since", "HEAD"]),
        (1, lines(&["no-legacy-charge src/payments/retry.ts:3"]))
    );
    tree.commit();
    assert_eq!(guard(&tree, &["--since", "HEAD~1"]).0, 1);
    assert_eq!(guard(&tree, &["payments/client.ts"]).0, 0);
    for arguments in [
        &["guard", "--since", "nothing"][..],
        &["guard", "nothing.ts"],
    ] {
        assert_eq!(tree.run(arguments).status.code(), Some(2));
    }
}

#[test]
fn a_change_cannot_remove_its_own_guard() {
    let tree = Tree::new(RULE);
    tree.commit();
    tree.write(".agents/rules/g.md", "prose");
    tree.write("src/a.ts", "pay.charge(1)");
    tree.git(&["add", "--all"]);
    for arguments in [&["--since", "HEAD"][..], &["--staged"]] {
        assert_eq!(
            guard(&tree, arguments),
            (
                1,
                lines(&["old src/a.ts:1", "changed-guard .agents/rules/g.md:null"])
            )
        );
    }
}

#[test]
fn only_what_is_staged_and_new_counts() {
    let tree = Tree::new(&format!(
        "{RULE}\n=== src/a.ts\npay.charge(1)\n=== src/b.ts\npay.charge(2)"
    ));
    tree.commit();
    tree.git(&["mv", "src/b.ts", "src/c.ts"]);
    tree.write("src/a.ts", "pay.charge(1)\r\npay.charge(1)\r\n");
    assert_eq!(guard(&tree, &["--staged"]), (0, Vec::new()));
    tree.git(&["add", "--all"]);
    tree.write("src/a.ts", "");
    assert_eq!(guard(&tree, &["--staged"]).1.len(), 1);
}

#[test]
fn what_the_base_branch_mended_since_is_not_laid_to_this_one() {
    let tree = Tree::new(&format!("{RULE}\n=== src/a.ts\npay.charge(1)"));
    tree.commit();
    tree.write("src/a.ts", "");
    tree.commit();
    tree.git(&["tag", "base"]);
    tree.git(&["checkout", "HEAD~1"]);
    assert_eq!(guard(&tree, &["--since", "base"]), (0, Vec::new()));
}

#[test]
fn a_text_guard_does_not_print_what_it_finds_or_follow_a_link() {
    let rule = "\n=== .agents/rules/g.md\n---\nguards:\n- {id: key, text: 'sk-\\w+$', unless: example, action: warn}\n---\nsk-no";
    let tree = Tree::new(&format!(
        "{rule}\n=== a.txt\nexample sk-a\r\nsk-secret\r\n=== /out\nsk-out\n=== b.txt -> ../out"
    ));
    assert_eq!(guard(&tree, &[]), (0, lines(&["key a.txt:2"])));
    assert!(
        !tree
            .text(&["guard", "--format", "github"])
            .contains("secret")
    );
}

#[test]
fn check_reports_a_guard_that_is_broken_or_fails_its_examples() {
    let broken = |guard: &str| {
        let tree = Tree::new(&format!(
            "\n=== .claude/rules/g.md\n---\nguards:\n  - {guard}\n---\nprose"
        ));
        findings(&tree, &[]).contains(&"error broken-guard .claude/rules/g.md:3".into())
    };
    let faulty = [
        "{id: a}",
        "{id: a, text: '('}",
        "{id: a, code: 'pay.charge($$$'}",
        "{id: a, code: f(), unles: b}",
        "{id: a, code: f(), action: block}",
        "{id: a, code: f(), examples: {block: [g()]}}",
        "{id: a, code: f(), examples: {allow: [f()]}}",
        "{id: a, command: npm publish, examples: {allow: [npm publish --tag a]}}",
    ];
    for guard in faulty {
        assert!(broken(guard), "{guard}");
    }
    assert!(!broken(
        "{id: a, code: print($$$), examples: {block: [print(1)], allow: ['# print(1)']}}"
    ));
    assert!(!broken(
        "{id: a, path: '*.lock', examples: {block: [Cargo.lock], allow: [a.rs]}}"
    ));
}

#[test]
fn a_pattern_may_be_any_whole_piece_of_code() {
    let cases = [
        ("a.tsx", "style={$A}", "<p style={s} />", "<p title={s} />"),
        ("a.ts", "any", "let a: any;", "let a: number;"),
        ("a.ts", "$A as any", "f(a as any);", "f(a as B);"),
        (
            "a.ts",
            "import $A from \"x\"",
            "import a from 'x';",
            "import a from 'y';",
        ),
        (
            "a.ts",
            "try { $$$ } catch {}",
            "try { f(); } catch {}",
            "try { f(); } catch (e) { g(); }",
        ),
        (
            "a.js",
            "class $A extends B { $$$ }",
            "class C extends B { f() {} }",
            "class C extends D {}",
        ),
        (
            "a.py",
            "shell=True",
            "run(a, shell=True)",
            "run(a, shell=False)",
        ),
        (
            "a.py",
            "from $A import *",
            "from a import *",
            "from a import b",
        ),
        (
            "a.go",
            "http.DefaultClient",
            "var a = http.DefaultClient",
            "var a = http.Client",
        ),
        (
            "a.go",
            "Skip: true",
            "var a = T{Skip: true}",
            "var a = T{Skip: false}",
        ),
        (
            "a.go",
            "return fmt.Errorf($$$)",
            "func f() { return fmt.Errorf(a) }",
            "func f() { a := fmt.Errorf(a) }",
        ),
        (
            "a.java",
            "System.out",
            "class A { void f() { System.out.println(1); } }",
            "class A {}",
        ),
        (
            "a.rs",
            "$A.unwrap()",
            "fn f() { let b = a.unwrap(); }",
            "fn f() { a.ok(); }",
        ),
        (
            "a.rs",
            "unsafe { $$$ }",
            "fn f() { unsafe { g(); } }",
            "fn f() { { g(); } }",
        ),
        (
            "a.rs",
            "println!($$$)",
            "fn f() { println!(\"{}\", a); }",
            "fn f() { print!(); }",
        ),
    ];
    for (name, code, bad, good) in cases {
        let rule = format!("\n=== AGENTS.md\n---\nguards: [{{id: g, code: '{code}'}}]\n---");
        let tree = Tree::new(&format!(
            "{rule}\n=== bad/{name}\n{bad}\n=== good/{name}\n{good}"
        ));
        assert_eq!(guard(&tree, &[]).1, [format!("g bad/{name}:1")], "{code}");
    }
}

#[test]
fn bridges_pass_the_guards_that_their_rule_spells_out() {
    let tree = Tree::new(
        "\n=== .agents/rules/r.md\n---\nguards: [{id: t, text: FORBIDDEN}]\n---\nNever write FORBIDDEN.",
    );
    tree.text(&["sync", "--harness", "claude-code,codex,hermes,cursor"]);
    assert_eq!(guard(&tree, &[]), (0, Vec::new()));
}
