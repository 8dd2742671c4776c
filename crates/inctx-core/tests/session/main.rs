//! `Session`, through its public interface.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod behaviour;
mod misuse;
mod properties;
mod support;
