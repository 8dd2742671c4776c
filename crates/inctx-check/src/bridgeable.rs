//! Whether `inctx sync` has a bridge to try for a lost file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;

use inctx_files::World;
use inctx_harness::Harness;
use inctx_harness::bridge::{Kind, MissingSource};

/// Remembers the answers, since a bridge for one resident source may be built from all the others in its folder.
#[derive(Default)]
pub(crate) struct Bridgeable(RefCell<BTreeMap<Question, bool>>);

/// A question holds all that the answer for a resident source depends on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Question {
    harness: &'static str,
    kind: Kind,
    holder: OsString,
    is_cut: bool,
}

impl Bridgeable {
    pub(crate) fn has_bridge(
        &self,
        world: &World,
        harness: &Harness,
        source: &MissingSource,
    ) -> bool {
        let ask = || !(harness.bridges.alternatives)(world, source).is_empty();
        if !source.is_resident() {
            return ask();
        }
        let question = Question {
            harness: harness.name,
            kind: source.kind,
            holder: source.holder.clone().into(),
            is_cut: source.is_cut,
        };
        *self.0.borrow_mut().entry(question).or_insert_with(ask)
    }
}
