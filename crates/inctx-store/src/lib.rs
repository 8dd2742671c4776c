//! What inctx keeps: the ledger of sessions.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod ledger;
mod rows;

pub use ledger::{Error, Ledger, Listed};
