//! Restoring, redacting, exporting and importing.

use inctx_memory::ReportAction::{Conflict, Imported, Removed, Restored, Unchanged};
use inctx_memory::access::Role;
use inctx_memory::{Base, Error, Memory, Report, Rollback, Stamp, Tier, history, transfer};

use crate::support::{Team, actions, move_to, on_each_store, path, remove, text, write};

on_each_store!(
    a_sessions_changes_are_taken_out_from_under_later_ones,
    an_agent_cannot_fake_an_undoing,
    a_displaced_note_comes_back,
    only_an_old_version_can_be_emptied,
    an_import_can_be_run_again
);

fn restore(memory: &dyn Memory, name: &str) -> Vec<Report> {
    let rollback = Rollback {
        path: Some(name.into()),
        ..Rollback::default()
    };
    memory.restore(path(name).tier, &rollback).unwrap()
}

fn a_sessions_changes_are_taken_out_from_under_later_ones(team: &Team) {
    for name in ["/project/a.md", "/project/gone.md", "/project/fought.md"] {
        write(&*team.admin(), name, "one\n");
    }
    let stamp = Stamp {
        session: Some("bad".into()),
        ..Stamp::default()
    };
    let bad = &*team.ann(Role::Admin, stamp);
    write(bad, "/project/new.md", "wrong\n");
    write(bad, "/project/a.md", "one\nwrong\n");
    remove(bad, "/project/gone.md");
    write(bad, "/project/fought.md", "one\nwrong\n");
    let memory = &*team.admin();
    write(memory, "/project/a.md", "zero\none\nwrong\n");
    write(memory, "/project/fought.md", "one\nmended\n");

    let rollback = Rollback {
        session: Some("bad".into()),
        ..Rollback::default()
    };
    let undo = || actions(memory.restore(Tier::Project, &rollback).unwrap());
    assert_eq!(undo(), [Conflict, Restored, Restored, Removed]);
    assert_eq!(text(memory, "/project/a.md"), "zero\none\n");
    assert_eq!(text(memory, "/project/gone.md"), "one\n");
    assert_eq!(text(memory, "/project/fought.md"), "one\nmended\n");
    assert_eq!(undo(), [Conflict]);
}

fn an_agent_cannot_fake_an_undoing(team: &Team) {
    write(&*team.admin(), "/project/a.md", "good\n");
    let stamp = Stamp {
        agent: Some("rogue".into()),
        reason: Some("Undid the changes of rogue.".into()),
        ..Stamp::default()
    };
    write(&*team.ann(Role::Admin, stamp), "/project/a.md", "junk\n");
    let memory = &*team.admin();
    let rollback = Rollback {
        author: Some("rogue".into()),
        ..Rollback::default()
    };
    let undo = || actions(memory.restore(Tier::Project, &rollback).unwrap());
    assert_eq!(undo(), [Restored]);
    // A change that was brought back can be taken out again.
    assert_eq!(actions(restore(memory, "/project/a.md")), [Restored]);
    assert_eq!(undo(), [Restored]);
    assert_eq!(text(memory, "/project/a.md"), "good\n");
}

fn a_displaced_note_comes_back(team: &Team) {
    let memory = &*team.admin();
    write(memory, "/project/p.md", "p");
    write(memory, "/project/q.md", "q");
    remove(memory, "/project/p.md");
    memory
        .change(&path("/project/q.md"), move_to("/project/p.md"), Base::Any)
        .unwrap();
    restore(memory, "/project/p.md");
    restore(memory, "/project/p.md");
    assert_eq!(text(memory, "/project/p.md"), "p");
    assert_eq!(text(memory, "/project/q.md"), "q");

    write(memory, "/user/once.md", "x");
    assert_eq!(actions(restore(memory, "/user/once.md")), [Removed]);
    let rollback = Rollback {
        path: Some("/user/never.md".into()),
        ..Rollback::default()
    };
    let error = memory.restore(Tier::User, &rollback).unwrap_err();
    assert!(matches!(error, Error::NotFound(_)), "{error:?}");
}

fn only_an_old_version_can_be_emptied(team: &Team) {
    let memory = &*team.admin();
    let old = write(memory, "/project/a.md", "swordfish\n").version_id;
    let latest = write(memory, "/project/a.md", "kept\n").version_id;
    let error = memory.redact_version(Tier::Project, latest).unwrap_err();
    assert!(matches!(error, Error::Invalid(_)), "{error:?}");
    assert!(history::contains(memory, Tier::Project, "swordfish").unwrap());
    memory.redact_version(Tier::Project, old).unwrap();
    assert!(!history::contains(memory, Tier::Project, "swordfish").unwrap());
    assert_eq!(text(memory, "/project/a.md"), "kept\n");
}

fn an_import_can_be_run_again(team: &Team) {
    let source = Team::sqlite();
    let old = &*source.admin();
    // A page of versions with their texts has 20.
    for number in 0..25 {
        write(old, "/project/a.md", &number.to_string());
    }
    old.change(&path("/project/a.md"), move_to("/project/b.md"), Base::Any)
        .unwrap();
    write(old, "/project/gone.md", "x");
    remove(old, "/project/gone.md");
    let file = team.folder.path().join("all.jsonl");
    let export = transfer::export(old).unwrap();
    std::fs::write(&file, &export).unwrap();

    let memory = &*team.admin();
    let import = || actions(transfer::import_history(memory, &file).unwrap());
    assert_eq!(import(), [Imported, Imported]);
    assert_eq!(import(), [Unchanged, Unchanged]);
    assert_eq!(transfer::export(memory).unwrap(), export);
}
