//! The one account of what a tool call does.
//!
//! A harness's event, a transcript's row and a `Session`'s call all become a [`Tool`], and [`actions_of`] turns that
//! into a list of [`Action`]s. Nothing is run, and what the call does not make evident is left out.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod action;
mod file_commands;
mod patch;
pub mod shell;
mod tool;

pub use action::{
    Action, Content, Extent, Read, Write, actions_of, actions_of_script, commands,
    names_in_repository, printed_files, reads, writes, written_files,
};
pub use file_commands::{matching, may_write};
pub use tool::{Replacement, Tool, all_text};
