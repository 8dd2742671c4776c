//! What inctx keeps: the ledger of sessions, and the memory store.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod damage;
mod ledger;
mod private;
mod rows;

pub mod memory;

pub use ledger::{Error, Ledger, Listed};
