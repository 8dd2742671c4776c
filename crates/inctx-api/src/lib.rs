//! The objects of Anthropic's memory store API, with inctx's own fields added. The server and its client share them.
//!
//! The doc comments of types that derive `ToSchema` are the descriptions in the OpenAPI document.

mod error;
mod names;
mod objects;

pub use error::{Detail, ErrorBody, ErrorType};
pub use names::{ApiId, path_with_tier, path_without_tier, store_id};
pub use objects::{Deleted, MAX_PAGE, Me, Note, Page, Version, time};

/// The headers in which a client says where a request is from, and why. Their values are percent-encoded.
pub mod headers {
    pub const PROJECT: &str = "x-inctx-project";
    pub const AGENT: &str = "x-inctx-agent";
    pub const SESSION: &str = "x-inctx-session";
    pub const TURN: &str = "x-inctx-turn";
    pub const REASON: &str = "x-inctx-reason";
}
