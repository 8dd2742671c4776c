//! The reference rules, delivered by your own agent loop.
//!
//! You own the network and the tools. A [`Session`] decides what each request holds, and can say afterwards why. It only
//! ever appends, so a provider's prompt cache keeps serving it.
//!
//! ```
//! use std::sync::Arc;
//! use inctx_core::session::{Api, Next, Tool};
//! use inctx_core::{OsHost, Session};
//! use serde_json::json;
//!
//! # let temp = tempfile::tempdir()?;
//! # let repo = temp.path().join("repo");
//! # let home = temp.path().join("home");
//! # std::fs::create_dir_all(repo.join("pay"))?;
//! # let write = |id| json!({"content": [{"type": "tool_use", "id": id, "name": "write", "input": {"path": "pay/a.ts"}}]});
//! # let mut replies = [write("1"), write("2"), json!({"content": [{"type": "text", "text": "Done."}]})].into_iter();
//! # let mut send = |_: &str| replies.next().unwrap().to_string();
//! std::fs::write(repo.join("pay/AGENTS.md"), "Pass an idempotency key.\n")?;
//!
//! let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}});
//! let mut session = Session::builder(Api::Messages, Arc::new(OsHost::new(&repo, &home)))
//!     .parameter("model", "claude-sonnet-5")
//!     .parameter("max_tokens", 8192)
//!     .tool(Tool::new("write", "Write a file.", schema).writes("path"))
//!     .open(temp.path().join("session.jsonl"))?;
//!
//! session.user("Add a retry.")?;
//! loop {
//!     match session.advance()? {
//!         Next::Request(body) => drop(session.reply(&send(&body))?),
//!         Next::Run(call) => session.result(&call.id, Ok("Written."))?,
//!         _ => break,
//!     }
//! }
//! // The first write was held, and the second request brought its rule.
//! assert_eq!(session.in_context(1).count(), 0);
//! assert_eq!(session.in_context(2).next().unwrap().text, "Pass an idempotency key.");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "guards")]
pub use inctx_guard::GuardGate as Guards;
pub use inctx_session::{
    Api, Builder, Call, Cue, Error, Failure, Gate, Load, MemoryIndex, Next, Note, Progress, Reply,
    Session, Source, Tool, Verdict,
};
