//! `inctx dream`: what recurs in many sessions, as small edits with evidence that code has checked.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod corrections;
mod failures;
mod findings;
mod lookups;
mod scripts;
mod topics;
mod ways;
mod words;

pub mod analysts;
pub mod claims;
pub mod known;
pub mod patterns;
pub mod sessions;
pub mod tidying;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Ledger(#[from] inctx_ledger::Error),
    #[error(transparent)]
    Memory(#[from] inctx_memory::Error),
    #[error(transparent)]
    Transcript(#[from] inctx_harness::transcript::Error),
    #[error(transparent)]
    Analyst(#[from] inctx_analyst::Error),
}
