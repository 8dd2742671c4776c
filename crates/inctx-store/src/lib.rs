//! The memory store, on SQLite or PostgreSQL. It keeps records, and knows nothing of who may do what.

mod backend;
mod error;
mod ids;
mod notes;
mod people;
mod postgres;
mod proposals;
mod spaces;
mod sqlite;
mod store;
mod versions;

pub use error::Error;
pub use ids::{NoteId, ProposalId, SpaceId, VersionId};
pub use notes::{Listing, Note, ScoredNote};
pub use people::TokenRow;
pub use proposals::ProposalRow;
pub use spaces::Space;
pub use store::{Store, now};
pub use versions::{NewVersion, Operation, Stamp, Version, VersionFilter};
