//! A synced folder in a repository, after an interruption, and from the first release.

use std::fs;

use inctx_files::sha256;
use serde_json::{Value, json};

use crate::team::{Team, column, outcome};

const SYNC: &str = "sync notes";

fn in_repository() -> Team {
    let team = Team::sqlite();
    team.tree.commit();
    team
}

fn sync(team: &Team) -> Value {
    column(&team.run(SYNC, "").1["changes"], "action")
}

fn commit(team: &Team) {
    team.tree.git(&["add", "--all"]);
    team.tree.git(&["commit", "--message", "notes"]);
}

/// The files of the folder that `git add --all` takes.
fn staged(team: &Team) -> Vec<String> {
    team.tree.git(&["add", "--all"]);
    team.tree
        .git(&["checkout-index", "--all", "--force", "--prefix=../staged/"]);
    let top = team.tree.root.join("staged/notes");
    let names = team
        .tree
        .files()
        .into_keys()
        .filter_map(|path| Some(path.strip_prefix(&top).ok()?.to_str()?.into()));
    let names = names.collect();
    fs::remove_dir_all(team.tree.root.join("staged")).unwrap();
    names
}

/// Someone with a store and a clone of their own.
fn teammate(of: &Team) -> Team {
    let team = Team::sqlite();
    fs::remove_file(team.tree.path("AGENTS.md")).unwrap();
    team.tree.git(&["init"]);
    pull(&team, of);
    team
}

fn pull(team: &Team, from: &Team) {
    team.tree.git(&[
        "pull",
        "--no-rebase",
        from.tree.path("").to_str().unwrap(),
        "HEAD",
    ]);
}

/// Lays the folder out as release 0.1.0 left it.
fn sync_as_released(team: &Team, paths: &[&str]) {
    let project = team.ask("ls")["project"].take();
    let memory =
        sha256(format!("home home{}\n{}", team.store, project.as_str().unwrap()).as_bytes());
    let mut state = json!({"memory": memory, "shared": {}, "times": {}, "proposed": {}});
    for path in paths {
        let latest = team.ask(&format!("log {path}"))["versions"][0].take();
        let time: jiff::Timestamp = latest["time"].as_str().unwrap().parse().unwrap();
        state["shared"][path] = latest["sha256"].clone();
        state["times"][path] = time.as_microsecond().into();
        team.tree.write(&format!("notes{path}"), &team.text(path));
    }
    team.tree
        .write("notes/.inctx-sync.json", &state.to_string());
    team.tree.write("notes/.inctx-sync.lock", "");
}

#[test]
fn git_sees_only_shared_notes() {
    let team = in_repository();
    team.tree.write(".gitignore", "!notes/**\n");
    team.tree.write("notes/user/.gitignore", "!*.md");
    for path in [
        "/org/o.md",
        "/project/p.md",
        "/user/deep/u.md",
        "/agent/a.md",
    ] {
        team.with(&format!("write {path}"), "swordfish\n");
    }
    sync(&team);
    for name in ["notes/project/p.md", "notes/user/deep/u.md"] {
        team.tree.write(name, "swordfish\nmore\n");
    }
    team.with("redact", "swordfish");
    assert_eq!(
        sync(&team),
        json!(["pulled", "pulled", "conflict", "conflict"])
    );
    assert_eq!(staged(&team), ["org/o.md", "project/p.md"]);
}

#[test]
fn teammates_share_a_committed_folder_with_their_own_stores() {
    let first = in_repository();
    for path in ["/project/a.md", "/project/b.md", "/user/first.md"] {
        first.with(&format!("write {path}"), "one\ntwo\n");
    }
    sync(&first);
    commit(&first);
    let second = teammate(&first);
    assert_eq!(sync(&second), json!(["pushed", "pushed"]));
    second.ask("edit /project/a.md --old two --new TWO");
    second.ask("rm /project/b.md");
    second.with("write /user/second.md", "x");
    sync(&second);
    commit(&second);
    first.ask("edit /project/a.md --old one --new ONE");
    pull(&first, &second);
    assert_eq!(sync(&first), json!(["merged", "removed-there"]));
    assert_eq!(first.paths(), json!(["/project/a.md", "/user/first.md"]));
    assert_eq!(first.text("/project/a.md"), "ONE\nTWO\n");
}

#[test]
fn a_second_store_in_one_checkout_gets_no_private_note_and_another_project_is_refused() {
    let team = in_repository();
    for path in ["/project/a.md", "/user/u.md"] {
        team.with(&format!("write {path}"), "x");
    }
    sync(&team);
    let mut other = team.command(SYNC);
    other.env("INCTX_STORE", team.tree.root.join("other.db"));
    assert_eq!(
        column(&outcome(other, "").1["changes"], "action"),
        json!(["pushed", "skipped"])
    );
    assert_eq!(team.run("sync notes --project other", "").0, 2);
}

#[test]
fn what_git_does_to_the_files_is_nobodys_edit() {
    let team = in_repository();
    team.tree.git(&["branch", "before"]);
    team.with("write /project/a.md", "one\n");
    sync(&team);
    commit(&team);
    team.tree.write("notes/project/a.md", "one\r\n");
    assert_eq!(sync(&team), json!([]));

    team.tree.git(&["checkout", "--force", "before"]);
    team.with("write /project/b.md", "b\n");
    assert_eq!(sync(&team), json!(["pulled", "pulled"]));
    commit(&team);

    // A new clone has no state, and its files may be older than the notes.
    team.ask("edit /project/a.md --old one --new two");
    team.ask("rm /project/b.md");
    team.tree.git(&["clean", "-dxf"]);
    assert_eq!(sync(&team), json!(["pulled", "removed-here"]));

    // To go back by hand is an edit.
    team.tree.git(&["checkout", "notes"]);
    assert_eq!(sync(&team), json!(["pushed", "pushed"]));
}

#[test]
fn a_file_in_which_git_has_a_conflict_is_not_sent() {
    let team = in_repository();
    team.with("write /project/a.md", "one\n");
    sync(&team);
    commit(&team);
    team.tree.write("notes/project/a.md", "stashed\n");
    team.tree.git(&["diff", "--output=../edit.patch"]);
    team.tree.write("notes/project/a.md", "committed\n");
    commit(&team);
    let mut apply = std::process::Command::new("git");
    apply
        .env("HOME", team.tree.root.join("home"))
        .current_dir(team.tree.path(""));
    assert!(
        !apply
            .args(["apply", "--3way", "../edit.patch"])
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(sync(&team), json!(["refused"]));
    assert_eq!(team.text("/project/a.md"), "one\n");
}

#[test]
fn a_folder_of_the_first_release_goes_on_and_leaks_no_more() {
    let team = in_repository();
    let paths = ["/project/a.md", "/project/b.md", "/user/u.md"];
    for path in paths {
        team.with(&format!("write {path}"), "one\n");
    }
    sync_as_released(&team, &paths);
    commit(&team);
    let other = teammate(&team);
    assert_eq!(sync(&other), json!(["pushed", "pushed", "skipped"]));

    team.tree
        .write("notes/project/.a.md.0123abcd", "set aside\n");
    team.tree.write("notes/project/a.md", "edited\n");
    fs::remove_file(team.tree.path("notes/project/b.md")).unwrap();
    team.with("write /user/u.md --force", "private\n");
    assert_eq!(sync(&team), json!(["pushed", "removed-there", "refused"]));
    assert_eq!(team.tree.read("notes/user/u.md"), "one\n");
    team.tree.git(&["rm", "-r", "notes/user"]);
    assert_eq!(sync(&team), json!(["pulled"]));
    assert_eq!(staged(&team), ["project/a.md"]);
}

/// Kills a sync at each call that changes the disk, and then goes on from whatever it had done.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs strace; .ci/run runs it"]
fn a_sync_that_is_killed_anywhere_invents_nothing() {
    for calls in ["/^rename", "/^unlink", "fdatasync", "fsync", "write"] {
        let mut kills = 0;
        while is_killed_and_recovers(calls, kills + 1) {
            kills += 1;
        }
        assert!(kills > 1, "{calls}");
    }
}

#[cfg(target_os = "linux")]
fn is_killed_and_recovers(calls: &str, number: usize) -> bool {
    use std::os::unix::process::ExitStatusExt;

    let team = Team::sqlite();
    let file = |name: &str| format!("../notes/project/{name}.md");
    for name in ["gone", "merged", "pulled", "pushed"] {
        team.tree.write(&file(name), "one\ntwo\n");
    }
    team.ask("sync ../notes");
    team.ask("rm /project/gone.md");
    team.with("write /project/new.md", "wrong\n");
    for name in ["merged", "pulled"] {
        team.with(&format!("write /project/{name}.md --force"), "ONE\ntwo\n");
    }
    for name in ["merged", "pushed"] {
        team.tree.write(&file(name), "one\nTWO\n");
    }

    let sync = team.command("sync ../notes");
    let mut traced = std::process::Command::new("strace");
    traced.args([
        "-f",
        "-e",
        &format!("trace={calls}"),
        "-e",
        &format!("inject={calls}:signal=KILL:when={number}"),
    ]);
    traced
        .arg(sync.get_program())
        .args(sync.get_args())
        .current_dir(team.tree.path(""));
    traced
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap());
    traced.envs(
        sync.get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let output = traced.output().unwrap();
    if output.status.success() {
        return false;
    }
    assert_eq!(output.status.signal(), Some(9), "{output:?}");

    // Each of these builds on all that was done to its line, so none is a conflict.
    team.ask("rm /project/new.md");
    team.ask("restore /project/gone.md");
    team.tree.write(&file("pushed"), "one\nTHREE\n");
    team.tree.write(
        &file("merged"),
        &team.tree.read(&file("merged")).replace("TWO", "THREE"),
    );
    team.tree.write(
        &file("pulled"),
        &team.tree.read(&file("pulled")).replace("ONE", "FIRST"),
    );
    let first_line = if team.tree.read(&file("pulled")).starts_with("FIRST") {
        "FIRST"
    } else {
        "ONE"
    };
    let (code, answer) = team.run("sync ../notes", "");
    let place = format!("{calls} {number}: {answer}");
    assert_eq!(code, 0, "{place}");
    let pulled = format!("{first_line}\ntwo\n");
    let expected = [
        ("gone", "one\ntwo\n"),
        ("merged", "ONE\nTHREE\n"),
        ("pulled", &pulled),
        ("pushed", "one\nTHREE\n"),
    ];
    assert_eq!(
        team.paths(),
        json!(expected.map(|(name, _)| format!("/project/{name}.md"))),
        "{place}"
    );
    for (name, text) in expected {
        assert_eq!(team.tree.read(&file(name)), text, "{place}");
    }
    true
}
