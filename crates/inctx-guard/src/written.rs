//! A guard as it is written in YAML.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::code::Language;

/// What comes of a broken guard, from the mildest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Enforcement {
    Warn,
    Ask,
    #[default]
    Deny,
}

impl Enforcement {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warn => "warn",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

/// One value, or a list that means any one of its items. It is empty where the key is left out.
pub(crate) struct AnyOf<T>(pub Vec<T>);

impl<T> Default for AnyOf<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// An untagged enum would hide which key or type was wrong.
impl<'de, T: DeserializeOwned> Deserialize<'de> for AnyOf<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let items = match Value::deserialize(input)? {
            Value::Null => Vec::new(),
            Value::Array(items) if items.is_empty() => {
                return Err(Error::custom("a list is empty"));
            }
            Value::Array(items) => items,
            one => vec![one],
        };
        let parsed: Result<_, _> = items.into_iter().map(serde_json::from_value).collect();
        parsed.map(Self).map_err(Error::custom)
    }
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenGuard {
    pub id: Option<String>,
    pub rule: Option<String>,
    pub code: AnyOf<String>,
    pub text: AnyOf<String>,
    pub command: AnyOf<String>,
    pub path: AnyOf<String>,
    pub read: AnyOf<String>,
    pub paths: AnyOf<String>,
    pub created: bool,
    pub if_changed: AnyOf<String>,
    pub require: AnyOf<WrittenRequirement>,
    pub first: AnyOf<WrittenStep>,
    pub then: AnyOf<WrittenStep>,
    pub language: Option<Language>,
    pub unless: AnyOf<String>,
    pub message: Option<String>,
    pub action: Enforcement,
    pub examples: Examples,
}

/// Each key that is given must hold.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenRequirement {
    pub option: AnyOf<String>,
    pub operand: AnyOf<String>,
    pub wrapper: AnyOf<String>,
    pub message: AnyOf<String>,
    pub subject: AnyOf<String>,
    pub branch: AnyOf<String>,
    pub title: AnyOf<String>,
    pub body: AnyOf<String>,
    pub text: AnyOf<String>,
    pub path: AnyOf<String>,
    pub not: Option<Box<WrittenRequirement>>,
}

/// Each key that is given must be done.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenStep {
    pub run: AnyOf<String>,
    pub read: AnyOf<String>,
    pub change: AnyOf<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Examples {
    pub block: Vec<Example>,
    pub allow: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "an example to be a text, or a list of steps such as `write src/a.ts`"
)]
pub(crate) enum Example {
    /// This is a command, a path or a piece of a file, as the guard's trigger is.
    One(String),
    Steps(Vec<String>),
}

impl Example {
    pub(crate) fn text(&self) -> String {
        match self {
            Self::One(text) => text.trim().to_owned(),
            Self::Steps(steps) => steps.join(", "),
        }
    }
}
