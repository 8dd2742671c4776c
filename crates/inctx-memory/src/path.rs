//! Where a note is.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result};

/// The first of these notes that exists takes the place of the usual guide to the memory.
pub(crate) const GUIDES: [&str; 2] = ["/project/GUIDE.md", "/org/GUIDE.md"];

/// Both limits are those of Anthropic's memory stores, and leave the tier out.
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
        match self {
            Self::Org => "org",
            Self::Project => "project",
            Self::User => "user",
            Self::Agent => "agent",
        }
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

/// Returns whether a part of a path leads elsewhere as it is, with its escapes decoded, or with look-alike characters made plain.
fn is_traversal(part: &str) -> bool {
    let plain: String = part.nfkc().collect();
    let is_bad = plain.chars().all(|mark| mark == '.') || plain.contains(['/', '\\', '\0']);
    is_bad
        || percent_encoding::percent_decode_str(&plain)
            .decode_utf8()
            .map_or(true, |decoded| decoded != plain && is_traversal(&decoded))
}

fn has_invisible_character(text: &str) -> bool {
    static INVISIBLE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\x{10ffff}]").ok());
    // Most paths are plain ASCII, and need not wait for the pattern to compile.
    if text.bytes().all(|byte| (0x20..0x7f).contains(&byte)) {
        return false;
    }
    INVISIBLE
        .as_ref()
        .is_none_or(|pattern| pattern.is_match(text))
}

impl FromStr for NotePath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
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
        let tier = Tier::from_str(tier)?;
        let rest: String = rest.nfc().collect();
        if rest.split('/').any(str::is_empty) {
            return refusal("it needs a name after its tier, and after each `/`");
        }
        if has_invisible_character(&rest) {
            return refusal("it has a control or an invisible character");
        }
        if rest.split('/').any(is_traversal) {
            return refusal("it has `.`, `..` or `\\`, plain or encoded");
        }
        Ok(Self {
            tier,
            whole: format!("/{}/{rest}", tier.name()),
        })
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

/// A folder of notes.
pub(crate) struct Folder {
    /// The top folder, `/`, is in no tier.
    pub tier: Option<Tier>,
    /// The start of the paths in the folder.
    pub prefix: String,
}

impl FromStr for Folder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim_matches('/');
        if text.is_empty() {
            return Ok(Self {
                tier: None,
                prefix: "/".into(),
            });
        }
        if !text.contains('/') {
            return Ok(Self {
                tier: Some(text.parse()?),
                prefix: format!("/{text}/"),
            });
        }
        let path: NotePath = text.parse()?;
        Ok(Self {
            tier: Some(path.tier),
            prefix: format!("{path}/"),
        })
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
