//! Every operation asks `access.rs`, whose own tests have the full table of rights.

use inctx_memory::access::Role;
use inctx_memory::proposal::{Decision, Draft};
use inctx_memory::{Base, ChangeOutcome, Edit, Error, Result, Rollback, Stamp, Tier, history};

use crate::support::{Team, move_to, on_each_store, path, write};

on_each_store!(each_operation_is_done_proposed_or_refused);

fn mark<T>(result: Result<T>) -> char {
    match result {
        Ok(_) => 'y',
        Err(Error::Denied(_)) => '-',
        Err(other) => panic!("{other:?}"),
    }
}

fn change_mark(result: Result<ChangeOutcome>) -> char {
    match result {
        Ok(ChangeOutcome::Proposed(_)) => 'p',
        other => mark(other),
    }
}

/// Tries to read, write, move, remove, restore, review, redact and import, in that order.
fn marks(team: &Team, role: Role, tier: Tier) -> String {
    let name = |word: &str| format!("/{}/{role:?}-{word}", tier.name());
    let admin = team.admin();
    for word in ["kept", "moved", "removed"] {
        write(&*admin, &name(word), "x");
    }
    let draft = Draft {
        path: name("proposed"),
        text: Some("x".into()),
        ..Draft::default()
    };
    let proposal = admin.propose(draft).unwrap().id.unwrap();
    let kept = path(&name("kept"));
    let exported = history::of(&*admin, &kept).unwrap().remove(0).into();
    let rollback = Rollback {
        path: Some(name("kept")),
        version: Some(1),
        ..Rollback::default()
    };

    let memory = team.ann(role, Stamp::default());
    let change = |word, edit| change_mark(memory.change(&path(&name(word)), edit, Base::Any));
    String::from_iter([
        mark(memory.read(&kept)),
        change("kept", Edit::Write("new".into())),
        change("moved", move_to(&name("elsewhere"))),
        change("removed", Edit::Remove),
        mark(memory.restore(tier, &rollback)),
        mark(memory.decide(tier, proposal, &Decision::default())),
        mark(memory.redact(tier, "swordfish")),
        mark(memory.import(tier, &[exported])),
    ])
}

fn each_operation_is_done_proposed_or_refused(team: &Team) {
    // There is a word for each of /org, /project, /user and /agent. `y` is done, `p` proposed, and `-` refused.
    for (role, expected) in [
        (Role::Reader, "y------- y------- y------- y-------"),
        (Role::Agent, "yppp---- yyyy---- yyyy---- yyyy----"),
        (Role::Member, "yppp---- yyyyyy-- yyyyyyyy yyyyyyyy"),
        (Role::Admin, "yyyyyyyy yyyyyyyy yyyyyyyy yyyyyyyy"),
    ] {
        let words = Tier::ALL.map(|tier| marks(team, role, tier));
        assert_eq!(words.join(" "), expected, "{role:?}");
    }
}
