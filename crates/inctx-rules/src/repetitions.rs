//! How often people had to tell an agent what a rule already says. `dream` finds that out, and the scorecard shows it.

use std::collections::BTreeMap;

use inctx_files::World;
use inctx_ledger::{Error, Ledger};

/// Each rule's id leads to the number of sessions in which a person repeated it.
pub type Repetitions = BTreeMap<String, usize>;

fn key(world: &World) -> String {
    format!("repetitions {}", world.root().display())
}

pub fn read(world: &World, ledger: &Ledger) -> Result<Repetitions, Error> {
    let kept = ledger.repository_digest(&key(world))?.unwrap_or_default();
    Ok(serde_json::from_str(&kept).unwrap_or_default())
}

pub fn keep(world: &World, ledger: &Ledger, repetitions: &Repetitions) -> Result<(), Error> {
    ledger.keep_repository_digest(&key(world), repetitions)
}
