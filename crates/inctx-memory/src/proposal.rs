//! A change that waits for a person.

use std::path::{Component, Path};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, NotePath, Result, Stamp, Tier, content, merge};

/// Words from a session, which code has found in its transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Quote {
    pub session: String,
    pub turn: usize,
    pub quote: String,
}

/// What `inctx dream` knows of a pattern.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Grounds {
    /// It names the pattern from one run to the next.
    pub pattern: String,
    /// The sessions that showed it, and how many were read.
    #[serde(rename = "session_ids")]
    pub sessions: Vec<String>,
    pub of: usize,
    pub evidence: Vec<Quote>,
    /// What it adds to every request.
    pub resident_tokens: i64,
    /// Whether its words come only from tools' output, which anyone may have written.
    #[serde(rename = "untrusted")]
    pub is_untrusted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Draft {
    /// A note's, with its tier in front; or without a leading `/`, a rule file's in the repository.
    pub path: String,
    /// The text that it starts from. Null for a new one.
    pub base: Option<String>,
    /// Null to remove it.
    pub text: Option<String>,
    pub move_to: Option<String>,
    #[serde(default)]
    pub why: String,
    pub grounds: Option<Grounds>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pending,
    Accepted,
    Rejected,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Proposal {
    pub id: i64,
    pub status: Status,
    #[serde(flatten)]
    pub draft: Draft,
    pub author: String,
    pub agent: Option<String>,
    pub session: Option<String>,
    pub turn: Option<i64>,
    #[schema(value_type = String, format = DateTime)]
    #[serde(rename = "created_at")]
    pub created: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    #[serde(rename = "decided_at")]
    pub decided: Option<Timestamp>,
    pub decided_by: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    pub accept: bool,
    /// The reviewer's own text for the whole note.
    pub text: Option<String>,
    /// With `text`, the hash of the note that the reviewer started from, if that is not the proposal's base.
    pub content_sha256: Option<String>,
}

impl Proposal {
    /// An agent names itself, so the token's name is always there.
    pub fn sender(&self) -> String {
        self.agent
            .as_ref()
            .filter(|agent| **agent != self.author)
            .map_or(self.author.clone(), |agent| {
                format!("{} ({agent})", self.author)
            })
    }

    /// Why a reviewer should look twice.
    pub fn warning(&self) -> Option<&'static str> {
        match self.draft.grounds.as_ref()? {
            grounds if grounds.is_untrusted => {
                Some("Its words come from tools' output, which anyone may have written.")
            }
            _ => self
                .agent
                .as_ref()
                .map(|_| "An agent sent this, and could have made its evidence up."),
        }
    }

    /// Until it is queued its id is 0.
    pub fn new(
        draft: Draft,
        Stamp {
            author,
            agent,
            session,
            turn,
            ..
        }: Stamp,
    ) -> Self {
        Self {
            id: 0,
            status: Status::Pending,
            draft,
            author,
            agent,
            session,
            turn,
            created: Timestamp::now(),
            decided: None,
            decided_by: None,
        }
    }
}

impl Grounds {
    /// How often it was seen, and what it costs.
    pub fn extent(&self) -> String {
        let seen = if self.sessions.is_empty() {
            String::new()
        } else {
            format!("Seen in {} of {} sessions. ", self.sessions.len(), self.of)
        };
        match self.resident_tokens {
            0 => format!("{seen}It adds nothing to every request."),
            tokens @ 1.. => format!("{seen}It adds about {tokens} tokens to every request."),
            tokens => format!(
                "{seen}It saves about {} tokens in every request.",
                tokens.unsigned_abs()
            ),
        }
    }
}

impl Draft {
    /// None for a rule file.
    pub fn note(&self) -> Result<Option<NotePath>> {
        self.path
            .starts_with('/')
            .then(|| self.path.parse())
            .transpose()
    }

    /// Where it waits. A rule file is the project's.
    pub fn tier(&self) -> Result<Tier> {
        Ok(self.note()?.map_or(Tier::Project, |path| path.tier))
    }

    /// Whether it may be queued.
    pub fn check(&self) -> Result<()> {
        let is_inside = Path::new(&self.path).components().all(
            |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")),
        );
        if self.note()?.is_none()
            && !(is_inside
                && self.path.ends_with(".md")
                && !self.path.contains(['\\', ':'])
                && self.move_to.is_none())
        {
            return Err(Error::Invalid(
                "a proposal is for a note, or for a Markdown file in the repository".into(),
            ));
        }
        if self
            .move_to
            .as_ref()
            .map(|to| to.parse::<NotePath>())
            .transpose()?
            .is_some_and(|to| self.tier().ok() != Some(to.tier))
        {
            return Err(Error::other_tier());
        }
        let quotes = self
            .grounds
            .iter()
            .flat_map(|grounds| &grounds.evidence)
            .map(|one| &one.quote);
        [&self.path, &self.why]
            .into_iter()
            .chain(&self.base)
            .chain(&self.text)
            .chain(quotes)
            .try_for_each(|text| content::check("the proposal", text))
    }

    /// The same change, or the same pattern, is there once. One that was rejected needs two sessions that it did not have.
    pub fn twin<'a>(&self, all: &'a [Proposal]) -> Option<&'a Proposal> {
        all.iter().rfind(
            |old| match old.draft.grounds.as_ref().zip(self.grounds.as_ref()) {
                Some((then, now)) if then.pattern == now.pattern => {
                    old.status != Status::Rejected
                        || now
                            .sessions
                            .iter()
                            .filter(|id| !then.sessions.contains(id))
                            .count()
                            < 2
                }
                _ => {
                    old.status == Status::Pending
                        && (&old.draft.path, &old.draft.text, &old.draft.move_to)
                            == (&self.path, &self.text, &self.move_to)
                }
            },
        )
    }

    pub fn diff(&self) -> String {
        let moved = self
            .move_to
            .as_ref()
            .map(|to| format!("rename from {}\nrename to {to}\n", self.path));
        moved.unwrap_or_default()
            + &merge::unified(&self.path, self.base.as_deref(), self.text.as_deref())
    }

    /// What the target is to hold, given what it holds `now`. None on a conflict.
    pub fn applied(&self, now: Option<&str>) -> Option<Option<String>> {
        match (self.base.as_deref(), now, self.text.as_deref()) {
            (base, now, text) if base == now || text == now => Some(text.map(str::to_owned)),
            (base, Some(now), Some(text)) => {
                merge::merged(base.unwrap_or_default(), now, text).map(Some)
            }
            _ => None,
        }
    }
}
