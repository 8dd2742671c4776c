//! The analyst: a model that inctx asks for suggestions. The caller verifies whatever it answers.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod analyst;
mod answer;
mod error;
mod folder;
mod question;

pub use analyst::Analyst;
pub use answer::Reply;
pub use error::Error;
pub use folder::is_own_file;
pub use question::Question;
