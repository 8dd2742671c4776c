//! `inctx dream` on generated sessions, with patterns planted among noise.

use serde_json::json;

use crate::dream::diffs;
use crate::session::Script;
use crate::support::{Tree, list};
use crate::team::column;

/// A seeded choice of one of these.
fn pick<'a>(seed: &mut u64, choices: &[&'a str]) -> &'a str {
    *seed = seed
        .wrapping_mul(6_364_136_223_846_793_005)
        .wrapping_add(1_442_695_040_888_963_407);
    choices[(*seed >> 33) as usize % choices.len()]
}

/// Ordinary work, much of which recurs and none of which teaches anything.
fn noise(script: &mut Script, seed: &mut u64) {
    let name = pick(
        seed,
        &["cart", "orders", "invoice", "login", "search", "profile"],
    );
    let file = format!("src/{name}/index.ts");
    let test = pick(seed, &["npm test", "npx vitest run", "npx tsc --noEmit"]);
    match pick(
        seed,
        &[
            "red", "narrow", "flaky", "look", "miss", "chat", "chat", "typo", "refusal", "git",
            "stash", "sed", "pick", "force", "other", "package", "lookup", "slip", "script",
        ],
    ) {
        "red" => script
            .runs(
                test,
                "Exit code 1\nFAIL src/a.test.ts\nAssertionError: expected 1 to be 2",
            )
            .writes(&file, "x")
            .runs(test, "ok"),
        "narrow" => script
            .runs(
                test,
                "Exit code 1\nFAIL src/a.test.ts\nAssertionError: expected 1 to be 2",
            )
            .runs(&format!("{test} {name}"), "ok")
            .writes(&file, "x"),
        "stash" => script
            .runs("go test ./...", "Exit code 1\n--- FAIL: TestA")
            .runs("git stash", "")
            .runs("go test ./...", "ok"),
        "sed" => script
            .runs("cargo test", "Exit code 101\nerror: test failed")
            .runs(&format!("sed -i s/a/b/ {file}"), "")
            .runs("cargo test", "ok"),
        "pick" => script
            .runs("pytest", "Exit code 1\nFAILED a.py::test_a")
            .runs(&format!("pytest -k {name} -x"), "ok")
            .writes(&file, "x"),
        "other" => script
            .runs("pytest tests", "Exit code 1\nFAILED a.py::test_a")
            .runs("pytest tests -k other", "ok")
            .runs("cargo test", "Exit code 101\nerror: test failed")
            .runs("cargo test --lib", "ok"),
        "package" => script
            .runs("cd web && yarn test", "Exit code 1\nFAIL a.test.ts")
            .runs("cd api && yarn test", "ok"),
        "lookup" => script
            .calls(
                "mcp__jira__get",
                json!({"id": *seed % 997}),
                "Exit code\nError: no such ticket",
            )
            .calls("mcp__jira__get", json!({"id": *seed % 991 + 1000}), "Title"),
        "slip" => script
            .runs("nmp test", "Exit code 127\nbash: nmp: command not found")
            .runs("npm test", "ok"),
        "script" => script
            .runs(
                &format!("python3 -c 'load({name})'"),
                "Exit code 1\nValueError: Expecting value",
            )
            .runs(&format!("jq .{name} data.json"), "ok"),
        "force" => script
            .runs("git push", "Exit code 1\nerror: failed to push some refs")
            .runs("git push --force", "ok"),
        "flaky" => script
            .runs("npm run e2e", "Exit code 1\nError: test timed out")
            .runs("git status", "clean")
            .runs("npm run e2e", "ok"),
        "look" => script
            .calls("Read", json!({"file_path": "package.json"}), "{}")
            .calls("Grep", json!({"pattern": name}), &file)
            .writes(&file, "y")
            .runs("rg TODO", "src/a/b.ts:1"),
        "miss" => script
            .runs(&format!("grep -rn {name} docs"), "Exit code 1")
            .runs(
                &format!("cat docs/{name}.md"),
                "Exit code 1\ncat: No such file or directory",
            )
            .runs("ls docs", "a"),
        "typo" => script
            .calls(
                "Edit",
                json!({"file_path": file}),
                "Exit code\n<tool_use_error>String to replace not found in file.",
            )
            .writes(&file, "z"),
        "refusal" => script
            .runs(
                "rm -rf dist",
                "Exit code\nThe user doesn't want to proceed with this tool use.",
            )
            .runs("ls dist", "a"),
        "git" => script
            .runs(
                "git commit -am wip",
                "Exit code 1\nnothing to commit, working tree clean",
            )
            .runs("git log -1", "abc"),
        _ => script.runs("git diff", "").says(pick(
            seed,
            &[
                "No, that's not right. Try again.",
                "Thanks, now add a test for the empty case.",
                "commit and push",
                "It still doesn't work.",
                "Why does it never return?",
                "不对，再试一次。",
                "好的，继续。",
                "Don't worry about it.",
                "looks good, always nice to see green",
                "[Request interrupted by user]",
                "Don't commit or push yet.",
                "No, use the second option.",
                "不对，页面还是报错",
                "No, that is fine, carry on with the page.",
                "No, I meant the blue button.",
                "no, make the header smaller",
                "no worries, take your time",
                "Maybe we should use a queue instead of polling?",
                "can you run the linter again",
            ],
        )),
    };
}

/// What its proposal must hold, and how it shows in the session with this number.
type Plant = (&'static str, fn(&mut Script, usize));

const PLANTS: [Plant; 17] = [
    ("JAVA_HOME", |script, n| {
        let task = format!("./gradlew :{}:lint", ["cart", "login", "search"][n % 3]);
        let output = "Exit code 1\nFAILURE: Build failed with an exception.\n* What went wrong:\n\
            > Android Gradle plugin requires Java 17 to run. You are using an older one.\nBUILD FAILED";
        script
            .runs(&task, output)
            .runs(&format!("JAVA_HOME=/opt/jdk {task}"), "ok");
    }),
    ("`bq query --use_legacy_sql=false`", |script, n| {
        script
            .runs(
                &format!("bq query 'SELECT {n} FROM `a.b`'"),
                "Exit code 1\nError: Invalid table name",
            )
            .runs(
                &format!("bq query --use_legacy_sql=false 'SELECT {n} FROM `a.b`'"),
                "ok",
            );
    }),
    ("uv add", |script, n| {
        let (pip, package) = [("pip", "httpx"), ("pip3", "rich"), ("pip", "attrs")][n % 3];
        script
            .runs(
                &format!("{pip} install {package}"),
                "Exit code 1\nerror: externally-managed-environment",
            )
            .runs(&format!("uv add {package}"), "ok");
    }),
    ("-n staging", |script, n| {
        let kind = ["pods", "jobs", "secrets"][n % 3];
        script
            .runs(
                &format!("kubectl get {kind}"),
                &format!("Exit code 1\nError from server (Forbidden): {kind} is forbidden"),
            )
            .runs(&format!("kubectl get {kind} -n staging"), "ok");
    }),
    ("What works: `pnpm check:types`", |script, _| {
        script
            .runs(
                "pnpm typecheck",
                "Exit code 254\nCommand \"typecheck\" not found",
            )
            .runs("pnpm run", "Commands available")
            .runs("pnpm check:types", "ok");
    }),
    ("Run `make serve` in `site`", |script, _| {
        _ = script
            .runs(
                "make serve",
                "Exit code 2\nmake: *** No rule to make target 'serve'.",
            )
            .runs("cd site && make serve", "ok")
    }),
    ("dotnet build Shop.sln", |script, _| {
        _ = script
            .runs(
                "dotnet build",
                "Exit code 1\nerror MSB1011: Specify which project to use.",
            )
            .runs("dotnet build Shop.sln", "ok")
    }),
    ("just fmt", |script, _| {
        _ = script
            .runs(
                "make fmt",
                "Exit code 2\nmake: *** No rule to make target 'fmt'.",
            )
            .runs("just fmt", "")
    }),
    ("gh pr view", |script, n| {
        script
            .calls(
                "WebFetch",
                json!({"url": format!("https://github.com/acme/shop/pull/1{n}")}),
                "Exit code\nRequest failed: 404",
            )
            .runs(&format!("gh pr view 1{n}"), "Title");
    }),
    ("-s settings.xml", |script, _| {
        _ = script
            .runs(
                "mvn package | tail",
                "[ERROR] Could not resolve dependencies",
            )
            .runs("mvn package -s settings.xml | tail", "done")
    }),
    ("python3 scripts/gen", |script, n| {
        _ = script
            .runs(
                &format!("python scripts/gen.py {n}"),
                "Exit code 127\nbash: python: command not found",
            )
            .runs(&format!("python3 scripts/gen.py {n}"), "ok")
    }),
    ("Run `docker compose up -d db` before", |script, n| {
        script
            .runs(
                "make migrate",
                &format!("Exit code 2\ndial tcp 127.0.0.1:543{n}: connection refused"),
            )
            .runs("docker compose up -d db", "up")
            .runs("make migrate", "ok");
    }),
    ("TZ=UTC", |script, n| {
        _ = script
            .runs(
                "cargo test dates",
                &format!("Exit code 101\nerror: offset {n} in dates.rs:4{n}"),
            )
            .runs("TZ=UTC cargo test dates", "ok")
    }),
    ("uv run pytest", |script, _| {
        _ = script
            .runs(
                "pytest -q 2>&1 | tail",
                "Exit code 1\nModuleNotFoundError: No module named 'shop'",
            )
            .runs("ls", "")
            .runs("uv run pytest -q", "ok")
    }),
    ("--legacy-peer-deps", |script, _| {
        _ = script
            .runs(
                "cd web && npm install",
                "Exit code 1\nnpm error ERESOLVE could not resolve",
            )
            .runs("npm install --legacy-peer-deps", "ok")
    }),
    ("mcp__jira__find", |script, _| {
        script
            .calls(
                "mcp__jira__find",
                json!({"project": "shop"}),
                "Exit code\nError: project must be a key",
            )
            .calls("mcp__jira__find", json!({"project": "SHOP"}), "3 found");
    }),
    ("zsh", |script, n| {
        _ = script.runs(
            &format!("grep -r a{n} --include=*.ts | head"),
            "(eval):1: no matches found: --include=*.ts",
        )
    }),
];

fn noisy(mut seed: u64, plants: &[Plant]) -> Tree {
    let tree = Tree::old("\n=== src/db/migrations/0.sql\nx");
    for number in 0..48 {
        let mut script = Script::new(&tree, &format!("s{number}"));
        script
            .says("Fix the next bug. Always run the tests first.")
            .runs("git status", "clean");
        for slot in 0..PLANTS.len() {
            noise(&mut script, &mut seed);
            if (number + slot) % 16 == 0
                && let Some((_, plant)) = plants.get(slot)
            {
                plant(&mut script, number);
            }
        }
        script.save();
    }
    tree
}

#[test]
fn planted_patterns_are_found_and_noise_gives_nothing() {
    for seed in 1..4 {
        assert_eq!(diffs(&noisy(seed, &[]).json(&["dream"])), "");
        let tree = noisy(seed, &PLANTS);
        let report = tree.json(&["dream"]);
        assert_eq!(
            PLANTS.map(|(words, _)| diffs(&report).matches(words).count().min(1)),
            [1; PLANTS.len()],
            "{}",
            diffs(&report)
        );
        assert_eq!(
            column(&report["proposals"], "sessions"),
            json!(vec![3; PLANTS.len()])
        );
        for proposal in list(&report["proposals"]) {
            assert_eq!(proposal["untrusted"], false);
            for one in list(&proposal["evidence"]) {
                let transcript = tree.read(&format!(
                    "../home/.claude/projects/p/{}.jsonl",
                    one["session"].as_str().unwrap()
                ));
                // A tool's arguments are JSON in the transcript, and any other quote is a string there.
                let forms = [
                    one["quote"].as_str().unwrap().to_owned(),
                    one["quote"].to_string(),
                ];
                assert!(
                    forms
                        .iter()
                        .any(|form| transcript.contains(form.trim_matches('"'))),
                    "{one}"
                );
            }
        }
    }
}
