//! What a model is given: pieces of instruction text, timelines of them, the reference rules, and the one answer to
//! whether a request holds a rule.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod compare;
mod piece;
mod play;
mod reference;
mod step;
mod timeline;

pub mod holding;
pub mod label;
pub mod matcher;
pub mod skill;

pub use compare::{Delivery, compare, compare_pieces, lost_ranges};
pub use holding::{Fate, plain_line, plain_text};
pub use piece::{Cut, Evidence, Piece, Reason, Source, Via, tokens};
pub use play::{Model, Pieces, is_instruction, play, reads_of, refreshed};
pub use reference::{Reference, intended};
pub use step::{Step, StepError};
pub use timeline::{Request, Timeline};
