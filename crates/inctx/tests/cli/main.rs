//! The binary, run as a user runs it: in a temporary tree, with a scratch home and a cleared environment.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod accounts;
mod audit;
mod audit_ledger;
mod audit_page;
mod bad_input;
mod cache;
mod check;
mod commands;
mod documented;
mod fix;
mod guard;
mod hook;
mod hook_dialects;
mod hook_guards;
mod hooked;
mod index;
mod install;
mod model;
mod probe;
mod proxied;
mod real_harnesses;
mod record;
mod recordings;
mod reference;
mod sarif;
mod session;
mod session_log;
mod support;
mod sync;
mod sync_properties;
mod unrecorded;
mod views;
