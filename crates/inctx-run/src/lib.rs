//! What runs a harness: against a scripted model for `inctx probe`, through a proxy for `inctx record`, and many times
//! over for `inctx eval`.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod copy;
mod driver;
mod error;
mod exchange;
mod process;
mod recording;
mod sources;
mod upstream;

pub mod eval;
pub mod probe;
pub mod proxy;
pub mod replay;
pub mod saved_case;
pub mod script;

pub use error::Error;
pub use process::{Interrupt, is_installed};
