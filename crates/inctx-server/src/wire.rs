//! The objects of Anthropic's memory store API, with inctx's own fields added.

use inctx_memory::{self as memory, Operation, Stamp, Tier};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) const STORE: &str = "memstore_";
pub(crate) const NOTE: &str = "mem_";
pub(crate) const VERSION: &str = "memver_";
pub(crate) const MAX_PAGE: usize = 100;

pub(crate) fn id(kind: &str, number: i64) -> String {
    format!("{kind}{number}")
}

/// 0, which nothing has, for what is no such id.
pub(crate) fn number(kind: &str, id: &str) -> i64 {
    id.strip_prefix(kind)
        .and_then(|number| number.parse().ok())
        .unwrap_or_default()
}

/// A path without its tier.
pub(crate) fn inner(path: &str) -> String {
    format!("/{}", path.splitn(3, '/').nth(2).unwrap_or_default())
}

pub(crate) fn whole(tier: Tier, inner: &str) -> String {
    format!("/{}{inner}", tier.name())
}

pub(crate) fn time(microseconds: i64) -> Timestamp {
    Timestamp::from_microsecond(microseconds).unwrap_or_default()
}

/// Only a project's store has an id of its own.
fn store_id(tier: Option<&str>, space: i64) -> String {
    tier.filter(|tier| *tier != Tier::Project.name())
        .map_or_else(|| id(STORE, space), str::to_owned)
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct Page<T> {
    pub data: Vec<T>,
    /// Give it as `page` for the next items.
    pub next_page: Option<String>,
}

impl<T> Page<T> {
    /// `data` has one item over the limit if there are more.
    pub(crate) fn new(mut data: Vec<T>, limit: usize, key: impl Fn(&T) -> String) -> Self {
        let has_more = data.len() > limit;
        data.truncate(limit);
        Self {
            next_page: data.last().filter(|_| has_more).map(key),
            data,
        }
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
pub(crate) struct Deleted {
    pub r#type: &'static str,
    pub id: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Memory)]
pub(crate) struct Note {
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
    pub(crate) fn new(note: memory::Note, is_full: bool) -> Self {
        Self {
            r#type: "memory".into(),
            id: id(NOTE, note.id),
            memory_store_id: store_id(note.path.split('/').nth(1), note.space),
            memory_version_id: id(VERSION, note.version_id),
            path: inner(&note.path),
            content: is_full.then_some(note.text),
            content_sha256: note.sha256,
            content_size_bytes: note.size,
            created_at: time(note.created),
            updated_at: time(note.updated),
            version: note.version,
            summary: note.summary,
        }
    }

    pub(crate) fn into_note(self, tier: Tier) -> memory::Note {
        memory::Note {
            id: number(NOTE, &self.id),
            space: 0,
            path: whole(tier, &self.path),
            version: self.version,
            version_id: number(VERSION, &self.memory_version_id),
            sha256: self.content_sha256,
            size: self.content_size_bytes,
            summary: self.summary,
            created: self.created_at.as_microsecond(),
            updated: self.updated_at.as_microsecond(),
            text: self.content.unwrap_or_default(),
        }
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
pub(crate) struct Version {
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
    proposal_id: Option<i64>,
}

impl Version {
    pub(crate) fn new(tier: Tier, version: memory::Version) -> Self {
        let Stamp {
            author,
            agent,
            session,
            turn,
            reason,
        } = version.stamp;
        Self {
            r#type: "memory_version".into(),
            id: id(VERSION, version.id),
            memory_id: id(NOTE, version.note),
            memory_store_id: store_id(Some(tier.name()), version.space),
            operation: version.operation,
            created_at: time(version.time),
            path: version.path.as_deref().map(inner),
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

    pub(crate) fn into_version(self, tier: Tier) -> memory::Version {
        let Self {
            author,
            agent,
            session,
            turn,
            reason,
            ..
        } = self;
        memory::Version {
            id: number(VERSION, &self.id),
            note: number(NOTE, &self.memory_id),
            space: 0,
            version: self.version,
            operation: self.operation,
            path: self.path.map(|path| whole(tier, &path)),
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
        }
    }
}

/// Who a token is.
#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct Me {
    pub name: String,
    /// `reader`, `agent`, `member` or `admin`.
    #[schema(value_type = String)]
    pub role: memory::access::Role,
    pub user: String,
    pub project: Option<String>,
    /// Those that it may read.
    pub tiers: Vec<Tier>,
}
