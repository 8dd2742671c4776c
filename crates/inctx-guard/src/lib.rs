//! Guards: hard rules over code, commands and paths, written in a rule's frontmatter.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod code;
mod command;
mod examples;
mod git;
mod guard;
mod judge;
mod set;

pub mod scan;

pub use guard::{Action, Fault, Guard};
pub use judge::{Change, Violation};
pub use set::Guards;
