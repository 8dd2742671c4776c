use std::sync::Arc;

use inctx_actions::actions_of_script;
use inctx_files::{OsHost, World};

use super::cues::{Kind, cues_of};
use super::file::called_for;
use super::occasion::Occasion;
use super::send::excerpt;
use super::{Note, write_cues};

fn note(name: &str, text: &str) -> Note {
    Note {
        path: format!("/project/{name}"),
        version: 1,
        sha256: String::new(),
        text: text.into(),
    }
}

/// Returns the notes that a script calls for. It fails if its output starts with `!`.
fn recalled(notes: &[Note], script: &str, output: &str) -> Vec<String> {
    let top = tempfile::tempdir().unwrap();
    let world = World::new(Arc::new(OsHost::new(top.path(), top.path().join("home"))));
    let file = top.path().join("cues");
    write_cues(&file, notes).unwrap();
    let actions = actions_of_script(&world, script);
    let occasion = Occasion::new(top.path(), &actions, output.starts_with('!'), output);
    let found = called_for(&file, &occasion, |_| true, 10).unwrap();
    found.into_iter().map(|(_, note)| note.path).collect()
}

#[track_caller]
fn check(text: &str, firing: &[&str], quiet: &[&str]) {
    for (calls, count) in [(firing, 1), (quiet, 0)] {
        for call in calls {
            let (script, output) = call.split_once(" => ").unwrap_or((call, ""));
            let found = recalled(&[note("a.md", text)], script, output);
            assert_eq!(found.len(), count, "{call}: {:?}", cues_of(text));
        }
    }
}

#[test]
fn a_command_fires_by_its_program_and_subcommand() {
    check(
        "Start Redis before `CI=1 pnpm test --run | tail`.",
        &[
            "pnpm test",
            "cd web && pnpm run test 2>&1 | tail -n 5",
            "timeout 9 pnpm test",
        ],
        &["pnpm lint", "echo pnpm test", "tail a", "cargo test"],
    );
    check(
        "`npx prisma migrate dev` drops data.",
        &["prisma migrate reset"],
        &["npx prisma generate", "npx tsc"],
    );
    check(
        "`gh pr merge 12` needs --admin.",
        &["gh pr merge 7"],
        &["gh pr view 12"],
    );
    check(
        "```sh\r\n$ mybuild --fast\r\n```\r\n",
        &["./mybuild"],
        &["ls mybuild"],
    );
    check(
        "Make sure: make deploy needs the VPN.",
        &["make deploy"],
        &["make", "make test"],
    );
    check(
        "先启动数据库再运行`pytest`。",
        &["uv run pytest -x"],
        &["uv sync"],
    );
}

#[test]
fn what_every_session_does_is_no_cue() {
    check(
        "We use `git`, `npm`, `ls` and `cat`. Code is in `src/`, app/src and `src/**/*.ts`; see `*.ts`, `index.ts` \
         and `git status`. An `error` or a `TypeError` gives \"command not found\" or `exit code 1`.",
        &[],
        &[
            "git status",
            "git rebase main => !error: TypeError",
            "npm test => !exit code 1",
            "foo => !foo: command not found",
            "ls src",
            "cat src/a.ts app/src/b.ts src/web/index.ts",
        ],
    );
}

#[test]
fn an_everyday_command_fires_with_the_notes_words_or_when_it_fails() {
    check(
        "Never `git push --force`.",
        &["git push origin --force"],
        &["git push"],
    );
    check(
        "`git commit` needs the GPG agent.",
        &["git commit -m a => !gpg"],
        &["git commit -m a"],
    );
    check(
        "`sed -i` needs an ending here.",
        &["sed -i s/a/b/ c"],
        &["sed -n 1p c"],
    );
    check(
        "There is no `python`.",
        &["python a.py => !bash: python: command not found"],
        &["python a.py => !ValueError"],
    );
}

#[test]
fn a_path_fires_by_whole_names() {
    check(
        "Amounts in src/payments/ are cents.",
        &["cat src/payments/a.ts", "echo > web/src/payments/new.ts"],
        &[
            "cat src/payments2/a.ts",
            "cat ../other/src/payments/a.ts",
            "grep -r a src/payments",
        ],
    );
    check(
        "See `retry.ts:12`.",
        &["cat src/retry.ts"],
        &["cat src/noretry.ts", "cat retry.tsx"],
    );
    check(
        "`package.json` is generated.",
        &["cat package.json"],
        &["cat web/package.json"],
    );
    check(
        "Regenerate after `db/queries/*.sql`.",
        &["rm db/queries/a.sql"],
        &["cat db/a.sql"],
    );
    check(
        "scripts/seed.sh wipes the data.",
        &["sh scripts/seed.sh", "./scripts/seed.sh"],
        &["sh a.sh"],
    );
    check(
        "修改config.yaml之后要重启。",
        &["cat config.yaml"],
        &["cat a.yaml"],
    );
}

#[test]
fn an_error_fires_in_a_commands_output_and_not_in_a_files_text() {
    check(
        "If it fails with \"Database is locked: <name>\", stop the dev server.",
        &[
            "make => !sqlite: database is locked: a",
            "npm test | tail => Database is locked",
        ],
        &[
            "cat a.ts => database is locked",
            "git log | head => database is locked",
            "make => !locked",
        ],
    );
    check(
        "`begin transaction` fails inside a migration.",
        &[
            "migrate => !near begin transaction",
            "migrate | tail => error near BEGIN TRANSACTION",
        ],
        &["migrate => ran BEGIN TRANSACTION"],
    );
    check(
        "ECONNREFUSED means that Redis is down.",
        &["node a => !connect ECONNREFUSED"],
        &["node a => !ENOENT"],
    );
    check(
        "```text\nerror: linker `cc` not found\n```",
        &["cargo build => !error: linker `cc` not found"],
        &[],
    );
    check(
        "报错“无法连接数据库”时先启动服务。",
        &["make => !无法连接数据库"],
        &["make => !别的"],
    );
}

#[test]
fn an_error_comes_first_and_a_popular_cue_brings_only_a_few_notes() {
    let mut notes: Vec<_> = (0..9)
        .map(|number| {
            note(
                &number.to_string(),
                "Something else.\nCheck with `cargo test`.",
            )
        })
        .collect();
    notes.push(note("about", "`cargo test` needs Redis."));
    notes.push(note("error", "E0502 here comes from the cache."));
    assert_eq!(
        recalled(&notes, "cargo test", "!error[E0502]"),
        [
            "/project/error",
            "/project/about",
            "/project/0",
            "/project/1"
        ]
    );
}

#[test]
fn a_long_note_is_cut_to_where_it_names_the_cue() {
    let filler = "很长的一行。\n".repeat(300);
    let long = note(
        "a.md",
        &format!("Traps\n{filler}`make deploy` needs the VPN.\n{filler}"),
    );
    let cue = cues_of(&long.text).remove(0);
    assert_eq!(cue.kind, Kind::Command);
    let text = excerpt(&long, &cue);
    assert!(
        text.starts_with("Traps\n…\n`make deploy` needs") && text.len() < 1_100,
        "{text}"
    );
    assert!(text.ends_with("`inctx memory read /project/a.md` has all of it."));
}
