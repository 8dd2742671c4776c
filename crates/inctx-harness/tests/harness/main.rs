//! The models of the harnesses, tested on trees in temporary folders.
#![allow(clippy::unwrap_used, reason = "a test may panic")]

mod accounts;
mod recordings;
mod reference;
mod starts;
mod tree;
mod unrecorded;
mod variables;
