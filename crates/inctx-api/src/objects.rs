//! Notes, versions and pages of them.

use inctx_memory::{self as memory, Operation, ProposalId, Result, Stamp, Tier};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::names::{ApiId, id_from_server, path_with_tier, path_without_tier, store_id};

/// The most items that a page may have.
pub const MAX_PAGE: usize = 100;

/// Converts a time from the store's unit.
pub fn time(microseconds: i64) -> Timestamp {
    Timestamp::from_microsecond(microseconds).unwrap_or_default()
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub data: Vec<T>,
    /// Give it as `page` for the next items.
    pub next_page: Option<String>,
}

impl<T> Page<T> {
    /// `data` has one item over the limit if there are more.
    pub fn new(mut data: Vec<T>, limit: usize, key: impl Fn(&T) -> String) -> Self {
        let mut next_page = None;
        if data.len() > limit {
            data.truncate(limit);
            next_page = data.last().map(key);
        }
        Self { data, next_page }
    }
}

impl<T> From<Vec<T>> for Page<T> {
    fn from(data: Vec<T>) -> Self {
        Self {
            data,
            next_page: None,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Deleted {
    pub r#type: &'static str,
    pub id: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Memory)]
pub struct Note {
    r#type: String,
    pub id: String,
    memory_store_id: String,
    memory_version_id: String,
    pub path: String,
    content: Option<String>,
    content_sha256: String,
    content_size_bytes: i64,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    updated_at: Timestamp,
    /// Counted from 1.
    version: i64,
    /// Its description, or else its first line.
    summary: String,
}

impl Note {
    pub fn new(note: memory::Note, is_full: bool) -> Self {
        Self {
            r#type: "memory".into(),
            id: note.id.to_api(),
            memory_store_id: store_id(note.path.split('/').nth(1).unwrap_or_default(), note.space),
            memory_version_id: note.version_id.to_api(),
            path: path_without_tier(&note.path),
            content: is_full.then_some(note.text),
            content_sha256: note.sha256,
            content_size_bytes: note.size,
            created_at: time(note.created),
            updated_at: time(note.updated),
            version: note.version,
            summary: note.summary,
        }
    }

    pub fn into_note(self, tier: Tier) -> Result<memory::Note> {
        Ok(memory::Note {
            id: id_from_server(&self.id)?,
            space: None,
            path: path_with_tier(tier, &self.path),
            version: self.version,
            version_id: id_from_server(&self.memory_version_id)?,
            sha256: self.content_sha256,
            size: self.content_size_bytes,
            summary: self.summary,
            created: self.created_at.as_microsecond(),
            updated: self.updated_at.as_microsecond(),
            text: self.content.unwrap_or_default(),
        })
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
enum Actor {
    #[serde(rename = "session_actor")]
    Session { session_id: String },
    #[serde(rename = "api_actor")]
    Api { api_key_id: String },
    #[serde(rename = "user_actor")]
    User { user_id: String },
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = MemoryVersion)]
pub struct Version {
    r#type: String,
    pub id: String,
    memory_id: String,
    memory_store_id: String,
    /// `created`, `modified` or `deleted`.
    #[schema(value_type = String)]
    operation: Operation,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
    path: Option<String>,
    content: Option<String>,
    content_sha256: Option<String>,
    content_size_bytes: Option<i64>,
    created_by: Actor,
    #[schema(value_type = Option<String>, format = DateTime)]
    redacted_at: Option<Timestamp>,
    redacted_by: Option<Actor>,
    version: i64,
    author: String,
    /// Null for a person.
    agent: Option<String>,
    session: Option<String>,
    turn: Option<i64>,
    reason: Option<String>,
    /// The proposal that was accepted, which has the evidence.
    #[schema(value_type = Option<i64>)]
    proposal_id: Option<ProposalId>,
}

impl Version {
    pub fn new(tier: Tier, version: memory::Version) -> Self {
        let Stamp {
            author,
            agent,
            session,
            turn,
            reason,
        } = version.stamp;
        Self {
            r#type: "memory_version".into(),
            id: version.id.to_api(),
            memory_id: version.note.to_api(),
            memory_store_id: store_id(tier.name(), version.space),
            operation: version.operation,
            created_at: time(version.time),
            path: version.path.as_deref().map(path_without_tier),
            content: version.text,
            content_sha256: version.sha256,
            content_size_bytes: version.size,
            created_by: match (session.clone(), &agent) {
                (Some(session_id), _) => Actor::Session { session_id },
                (_, Some(_)) => Actor::Api {
                    api_key_id: author.clone(),
                },
                _ => Actor::User {
                    user_id: author.clone(),
                },
            },
            redacted_at: version.redacted.map(time),
            redacted_by: version.redacted_by.map(|user_id| Actor::User { user_id }),
            version: version.version,
            author,
            agent,
            session,
            turn,
            reason,
            proposal_id: version.proposal,
        }
    }

    pub fn into_version(self, tier: Tier) -> Result<memory::Version> {
        let Self {
            author,
            agent,
            session,
            turn,
            reason,
            ..
        } = self;
        Ok(memory::Version {
            id: id_from_server(&self.id)?,
            note: id_from_server(&self.memory_id)?,
            space: None,
            version: self.version,
            operation: self.operation,
            path: self.path.map(|path| path_with_tier(tier, &path)),
            sha256: self.content_sha256,
            size: self.content_size_bytes,
            stamp: Stamp {
                author,
                agent,
                session,
                turn,
                reason,
            },
            proposal: self.proposal_id,
            time: self.created_at.as_microsecond(),
            redacted: self.redacted_at.map(Timestamp::as_microsecond),
            redacted_by: if let Some(Actor::User { user_id }) = self.redacted_by {
                Some(user_id)
            } else {
                None
            },
            text: self.content,
        })
    }
}

/// Who a token is.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Me {
    pub name: String,
    /// `reader`, `agent`, `member` or `admin`.
    #[schema(value_type = String)]
    pub role: memory::access::Role,
    pub user: String,
    pub project: Option<String>,
    /// Those that it may read.
    pub tiers: Vec<Tier>,
}
