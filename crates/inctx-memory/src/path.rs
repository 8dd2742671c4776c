//! Where a note is.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result};

/// Both are those of Anthropic's memory stores, and leave the tier out.
const MAX_BYTES: usize = 1024;
const MAX_PARTS: usize = 20;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Org,
    Project,
    User,
    Agent,
}

/// A tier and a name below it, such as `/project/build/flaky.md`, in NFC.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NotePath {
    pub tier: Tier,
    whole: String,
}

impl Tier {
    pub const ALL: [Self; 4] = [Self::Org, Self::Project, Self::User, Self::Agent];

    /// Whether each person or agent has their own, which nobody else may see.
    pub(crate) fn is_private(self) -> bool {
        matches!(self, Self::User | Self::Agent)
    }

    pub fn name(self) -> &'static str {
        ["org", "project", "user", "agent"][self as usize]
    }
}

impl FromStr for Tier {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL
            .into_iter()
            .find(|tier| tier.name() == text.trim_matches('/'));
        found.ok_or_else(|| {
            Error::Invalid(format!(
                "{:?} is no tier; a path starts with /org, /project, /user or /agent",
                format!("{text:.60}")
            ))
        })
    }
}

/// Whether it leads elsewhere as it is, with its escapes decoded, or with look-alike characters made plain.
fn is_traversal(part: &str) -> bool {
    let plain: String = part.nfkc().collect();
    let is_bad = plain.chars().all(|mark| mark == '.') || plain.contains(['/', '\\', '\0']);
    is_bad
        || percent_encoding::percent_decode_str(&plain)
            .decode_utf8()
            .map_or(true, |decoded| decoded != plain && is_traversal(&decoded))
}

impl FromStr for NotePath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        static UNSEEN: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\x{10ffff}]").ok());
        let refusal = |why: &str| {
            Err(Error::Invalid(format!(
                "{:?} is no note's path: {why}",
                format!("{text:.80}")
            )))
        };
        let (tier, rest) = text
            .strip_prefix('/')
            .unwrap_or(text)
            .split_once('/')
            .unwrap_or((text, ""));
        if rest.len() >= MAX_BYTES || rest.split('/').count() > MAX_PARTS {
            return refusal("it may have 1,024 bytes and 20 parts");
        }
        let (tier, rest) = (Tier::from_str(tier)?, rest.nfc().collect::<String>());
        match () {
            () if rest.split('/').any(str::is_empty) => {
                refusal("it needs a name after its tier, and after each `/`")
            }
            () if !rest.bytes().all(|byte| (0x20..0x7f).contains(&byte))
                && UNSEEN.as_ref().is_none_or(|unseen| unseen.is_match(&rest)) =>
            {
                refusal("it has a control or an invisible character")
            }
            () if rest.split('/').any(is_traversal) => {
                refusal("it has `.`, `..` or `\\`, plain or encoded")
            }
            () => Ok(Self {
                tier,
                whole: format!("/{}/{rest}", tier.name()),
            }),
        }
    }
}

impl NotePath {
    pub fn as_str(&self) -> &str {
        &self.whole
    }
}

impl fmt::Display for NotePath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.whole)
    }
}

/// A folder's tier, unless it is the top, and the start of the paths in it.
pub(crate) fn folder(text: &str) -> Result<(Option<Tier>, String)> {
    match text.trim_matches('/') {
        "" => Ok((None, "/".into())),
        tier if !tier.contains('/') => Ok((Some(tier.parse()?), format!("/{tier}/"))),
        below => below
            .parse()
            .map(|path: NotePath| (Some(path.tier), format!("{path}/"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_encoding_leads_out_of_a_tier() {
        for rest in [
            "..",
            "a/../b",
            "./a",
            "a//b",
            "a/",
            "..\\a",
            "%2e%2e/a",
            "%252e%252E/a",
            "a%2fb",
            "%c0%ae",
            "．．/a",
            "a／b",
            "a\0",
            "a%00",
            "a\u{202e}",
        ] {
            assert!(
                format!("/project/{rest}").parse::<NotePath>().is_err(),
                "{rest}"
            );
        }
        for (given, kept) in [
            ("user/缓存 100%.md", "/user/缓存 100%.md"),
            ("/org/e\u{301}/a%20b..md", "/org/é/a%20b..md"),
        ] {
            assert_eq!(
                given
                    .parse::<NotePath>()
                    .map(|path| path.to_string())
                    .ok()
                    .as_deref(),
                Some(kept)
            );
        }
    }
}
