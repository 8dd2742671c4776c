//! Sends a note when the agent touches a path, runs a command or hits an error that the note names.
//!
//! The hook opens no store. `inctx memory index` leaves the notes and their cues in a file, and the hook reads that.

mod commands;
mod cues;
mod errors;
mod file;
mod occasion;
mod paths;
mod send;

pub use file::{Note, write_cues};

#[cfg(test)]
mod tests;
