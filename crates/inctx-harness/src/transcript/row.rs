//! One level of a JSON object. What lies deeper is decoded only if it is asked for, which most of a transcript is not.

use std::path::PathBuf;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::hook::all_text;

/// A field that is absent, or of another type, reads as empty.
#[derive(Default)]
pub(crate) struct Row<'a>(FxHashMap<&'a str, &'a RawValue>);

impl<'a> Row<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    pub(crate) fn raw(&self, key: &str) -> &'a str {
        self.0.get(key).map_or("", |value| value.get())
    }

    pub(crate) fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        !matches!(self.raw(key), "" | "null")
    }

    /// A string without escapes, such as a type or an id.
    pub(crate) fn word(&self, key: &str) -> &'a str {
        self.get(key).unwrap_or_default()
    }

    pub(crate) fn text(&self, key: &str) -> String {
        self.get(key).unwrap_or_default()
    }

    pub(crate) fn path(&self, key: &str) -> Option<PathBuf> {
        self.get(key)
    }

    pub(crate) fn number(&self, key: &str) -> u64 {
        self.get(key).unwrap_or_default()
    }

    pub(crate) fn is(&self, key: &str) -> bool {
        self.raw(key) == "true"
    }

    pub(crate) fn time(&self, key: &str) -> Option<Timestamp> {
        self.word(key).parse().ok()
    }

    pub(crate) fn value(&self, key: &str) -> Value {
        self.get(key).unwrap_or_default()
    }

    pub(crate) fn row(&self, key: &str) -> Self {
        self.get(key).map(Self).unwrap_or_default()
    }

    pub(crate) fn rows(&self, key: &str) -> Vec<Self> {
        self.get::<Vec<_>>(key).unwrap_or_default().into_iter().map(Self).collect()
    }

    /// A message's content: a string, or a list of strings or of parts with `text`.
    pub(crate) fn content(&self, key: &str) -> String {
        match self.value(key) {
            Value::Array(parts) => parts
                .iter()
                .map(|part| all_text(part.get("text").or(part.is_string().then_some(part)).unwrap_or(&Value::Null)))
                .collect(),
            other => all_text(&other),
        }
    }
}
