//! The reference rules, delivered by an agent loop of the caller's own.
//!
//! This crate is internal to inctx. `inctx_core::session` has its stable surface and its guide.

mod builder;
mod builtin;
mod calls;
mod clean;
mod driver;
mod error;
mod extend;
mod formats;
pub mod log;
mod memory;
mod replies;
pub mod request;
mod state;
mod supply;
mod task;
mod tool;

pub use crate::request::Api;
pub use builder::Builder;
pub use driver::{Next, Reply, Session};
pub use error::{Error, Failure};
pub use extend::{Cue, Gate, Note, Progress, Source, Verdict};
pub use memory::MemoryIndex;
pub use replies::early_end;
pub use state::Load;
pub use tool::{Call, Tool};
