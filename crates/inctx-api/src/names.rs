//! Ids and paths as the API writes them.

use inctx_memory::{Error, NoteId, Result, SpaceId, Tier, VersionId};

/// An id that the API writes with a prefix, as in `mem_7`.
pub trait ApiId: Sized + std::fmt::Display {
    const PREFIX: &str;

    fn from_number(number: i64) -> Self;

    fn to_api(&self) -> String {
        format!("{}{self}", Self::PREFIX)
    }

    /// Returns `None` for a text that is no id of this kind.
    fn from_api(text: &str) -> Option<Self> {
        let number = text.strip_prefix(Self::PREFIX)?.parse().ok()?;
        Some(Self::from_number(number))
    }
}

impl ApiId for SpaceId {
    const PREFIX: &str = "memstore_";

    fn from_number(number: i64) -> Self {
        Self(number)
    }
}

impl ApiId for NoteId {
    const PREFIX: &str = "mem_";

    fn from_number(number: i64) -> Self {
        Self(number)
    }
}

impl ApiId for VersionId {
    const PREFIX: &str = "memver_";

    fn from_number(number: i64) -> Self {
        Self(number)
    }
}

/// Reads an id in a server's answer.
pub(crate) fn id_from_server<T: ApiId>(text: &str) -> Result<T> {
    T::from_api(text).ok_or_else(|| Error::Server(format!("it sent the malformed id {text:?}")))
}

/// Returns the id of a store. Only a project's store has an id of its own; any other goes by the name of its tier.
pub fn store_id(tier: &str, space: Option<SpaceId>) -> String {
    match space {
        Some(space) if tier == Tier::Project.name() => space.to_api(),
        _ => tier.into(),
    }
}

pub fn path_without_tier(path: &str) -> String {
    format!("/{}", path.splitn(3, '/').nth(2).unwrap_or_default())
}

pub fn path_with_tier(tier: Tier, path: &str) -> String {
    format!("/{}{path}", tier.name())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_id_of_the_right_kind_is_read() {
        for (text, expected) in [
            ("mem_7", Some(NoteId(7))),
            ("memver_7", None),
            ("mem_", None),
            ("7", None),
        ] {
            assert_eq!(NoteId::from_api(text), expected, "{text}");
        }
    }
}
