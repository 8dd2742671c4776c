//! Which instructions reach a coding agent's model, in which request, in which version and why.
//!
//! A [`Timeline`] is an account of what a model was given. [`intended`] gives the one that the authors of a
//! repository's instruction files meant, and [`compare`] sets any other account against it. A [`Session`]
//! delivers it, in an agent loop of your own.
//!
//! ```
//! use std::sync::Arc;
//! use inctx_core::{OsHost, Step, intended};
//!
//! # let temp = tempfile::tempdir()?;
//! # let (repo, home) = (temp.path().join("repo"), temp.path().join("home"));
//! # std::fs::create_dir_all(repo.join("pay"))?;
//! std::fs::write(repo.join("pay/AGENTS.md"), "Pass an idempotency key.\n")?;
//!
//! let host = OsHost::new(&repo, &home);
//! let timeline = intended(Arc::new(host), &[Step::Write(repo.join("pay/retry.ts"))]);
//! let last = timeline.requests().pop().unwrap();
//! assert!(last.pieces.iter().any(|piece| piece.text() == "Pass an idempotency key."));
//! # Ok::<(), std::io::Error>(())
//! ```
#![warn(missing_docs)]

mod absence;
mod compare;
mod host;
mod piece;
mod reference;
mod step;
mod timeline;

#[doc(hidden)]
pub mod internal;
pub mod session;

pub use absence::{Absence, Cause};
pub use compare::{Delivery, Fate, compare};
pub use host::{FileKind, Host, Metadata, OsHost};
pub use piece::{Cut, Evidence, Piece, Reason, Source};
pub use reference::intended;
pub use session::Session;
pub use step::{Step, StepError};
pub use timeline::{Request, Timeline};
