use std::path::Path;

use super::*;

fn texts(script: &str) -> Vec<String> {
    parse(script).iter().map(Command::text).collect()
}

#[test]
fn commands_are_found_wherever_they_stand() {
    let table: &[(&str, &[&str])] = &[
        (
            "echo 'a | b' >> \"my file\" && cat x 2>&1 | head;ls",
            &["echo a | b", "cat x", "head", "ls"],
        ),
        ("a \\\n b # c\n\nd &", &["a b", "d"]),
        (
            "echo \"$(a \"b c\")\" `d`",
            &["a b c", "d", "echo $(a \"b c\") `d`"],
        ),
        (
            "if a; then b; elif c; then d; else e; fi",
            &["a", "b", "c", "d", "e"],
        ),
        ("case $x in a|b) c;; *) d ;; esac; e", &["c", "d", "e"]),
        ("while read l; do a $l; done < f", &["read l", "a $l"]),
        ("for f in a 'b c'; do rm \"$f\"; done", &["rm a", "rm b c"]),
        (
            "f() { a; }; (b); [[ x > y && z ]] && c",
            &["a", "b", "[[ x y z", "c"],
        ),
        ("C='git push'; $C --force", &["git push --force"]),
        ("bash -lc 'a; b'", &["bash -lc a; b", "a", "b"]),
        ("diff <(a) <(b)", &["a", "b", "diff <(a) <(b)"]),
        ("a=(1 2); ls *(.) 支付{1", &["ls *(.) 支付{1"]),
        (
            "cat > a <<'EOF'; b\nx\n  EOF\nEOFX\nEOF\nc",
            &["cat", "b", "c"],
        ),
        ("cat <<-EOF | a\n\t$(b)\n\tEOF", &["b", "cat", "a"]),
        (
            "git commit -m \"$(cat <<'EOF'\nIt's (so\nEOF\n)\"",
            &["cat", "git commit -m It's (so"],
        ),
    ];
    for (script, expected) in table {
        assert_eq!(texts(script), *expected, "{script}");
        assert!(
            Script::parse(script, Start::default()).is_understood,
            "{script}"
        );
    }
}

#[test]
fn a_script_with_a_slip_still_gives_its_commands() {
    for (script, count) in [
        ("a ); b", 2),
        ("a; echo 'b", 2),
        (&"$(".repeat(100_000), 48),
    ] {
        let parsed = Script::parse(script, Start::default());
        assert_eq!(
            (parsed.commands.len(), parsed.is_understood),
            (count, false)
        );
    }
    let doubling = format!("a=xxxxxxxx; {}", "a=$a$a; ".repeat(100));
    assert!(!Script::parse(&doubling, Start::default()).is_understood);
}

#[test]
fn the_program_is_found_behind_its_runners() {
    let table = [
        ("sudo -u me env A=1 timeout -s KILL 60 pytest -x", "pytest"),
        ("npx -y prisma@latest migrate", "prisma"),
        ("pnpm --filter web exec tsc", "tsc"),
        ("yarn prisma migrate", "prisma"),
        ("yarn add prisma", "yarn"),
        ("python3.12 -W error -m pip install x", "pip"),
        ("python tool.py -m pip", "python"),
        ("uv run --with x pytest", "pytest"),
        (
            "mise exec node@22 -- rtk flock /tmp/l stdbuf -oL git status",
            "git",
        ),
        ("ls | xargs -d '\\n' rm -rf", "rm"),
        ("find . -name x -exec rm -rf {} +", "rm"),
        (
            "docker compose -f a.yml exec -u root app php artisan",
            "php",
        ),
        ("command -v npm", "command"),
        ("bash tools/run.sh -c x", "run.sh"),
    ];
    for (script, program) in table {
        assert_eq!(parse(script).last().unwrap().program(), program, "{script}");
    }
    let runners = ["./scripts/with-env".to_owned()];
    let script = Script::parse(
        "scripts/with-env pytest",
        Start {
            runners: &runners,
            ..Start::default()
        },
    );
    assert_eq!(script.commands[0].program(), "pytest");
}

#[test]
fn an_options_value_is_no_flag() {
    let table = [
        ("git commit -anm x", true),
        ("git commit --no-verify", true),
        ("git commit -mn", false),
        ("git commit -am'done'", false),
        ("git commit -uno -m -n", false),
        ("git commit -- -n", false),
    ];
    for (script, expected) in table {
        assert_eq!(parse(script)[0].arguments().has("-n"), expected, "{script}");
    }
}

#[test]
fn the_folder_follows_cd_as_far_as_it_is_known() {
    let start = Start {
        folder: Path::new("/r/a"),
        root: Some(Path::new("/r")),
        home: Some(Path::new("/h")),
        runners: &[],
    };
    let table = [
        ("cd ../b && x", Some("/r/b")),
        ("(cd b); x", Some("/r/a")),
        ("cd b; cd -; x", Some("/r/a")),
        (
            "cd \"$(git rev-parse --show-toplevel)/c\" && x",
            Some("/r/c"),
        ),
        ("D=$PWD/d; cd ~; cd $D; x", Some("/r/a/d")),
        ("cd $(mktemp -d) && cd b && x", None),
    ];
    for (script, folder) in table {
        assert_eq!(
            Script::parse(script, start)
                .commands
                .last()
                .unwrap()
                .folder
                .as_deref(),
            folder.map(Path::new),
            "{script}"
        );
    }
}

#[test]
fn a_command_knows_which_ones_it_needs() {
    let table = [
        ("test && push", true),
        ("(cd a && test) | tail && a && push", true),
        ("set -e\ntest\npush", true),
        ("test || exit 1; push", true),
        ("if test; then push; fi", true),
        ("test; push", false),
        ("test || push", false),
        ("test || true && push", false),
        ("! test && push", false),
    ];
    for (script, expected) in table {
        let commands = parse(script);
        let needs_it = commands
            .last()
            .unwrap()
            .needs
            .iter()
            .any(|index| commands[*index].program() == "test");
        assert_eq!(needs_it, expected, "{script}");
    }
}

#[test]
fn powershell_gives_its_commands_and_no_strings() {
    let table = [
        ("git.exe push --force", "git.exe push --force"),
        (
            "git clone --depth=1 a/b.git && npm i || exit 1",
            "git clone --depth=1 a/b.git; npm i; exit 1",
        ),
        (
            "& 'C:\\Git\\git.exe' commit -m \"a `\"b`\"\"",
            "C:/Git/git.exe commit -m a \"b\"",
        ),
        ("Write-Output \"git push\"", "echo git push"),
        (
            "$out = git status; foreach ($f in $all) { npx tsc -p . }",
            "git status; echo $all; npx tsc -p .",
        ),
        (
            "Remove-Item -Recurse -Fo dist",
            "Remove-Item -Recurse -Fo dist; rm -r -f dist",
        ),
        ("git commit -m @'\nfix: a\n'@", "git commit -m fix: a"),
        (
            ".\\tools\\regen.ps1 -All 2>&1 | Out-Null",
            "./tools/regen.ps1 -All; Out-Null",
        ),
        (
            "git checkout -- src/a.ts; git reset --hard HEAD~1; npm install @types/node@20",
            "git checkout -- src/a.ts; git reset --hard HEAD~1; npm install @types/node@20",
        ),
    ];
    for (script, expected) in table {
        let commands = super::Script::parse_powershell(script, super::Start::default()).commands;
        let texts: Vec<_> = commands.iter().map(super::Command::text).collect();
        assert_eq!(texts.join("; "), expected, "{script}");
    }
}
