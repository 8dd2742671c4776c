//! One level of a JSON object. What lies deeper is decoded only if it is asked for, which most of a transcript is not.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::de::value::MapDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::hook::all_text;

/// A field that is absent, or of another type, reads as empty.
#[derive(Clone, Default)]
pub(crate) struct Row<'a> {
    fields: Vec<(&'a str, &'a RawValue)>,
    /// Most of a row is its body, so that is split in the same pass, and is not among `fields`.
    body: Option<(&'a str, Box<Self>)>,
}

/// The keys under which the formats have a row's body.
const BODIES: [&str; 2] = ["message", "payload"];

/// Whether it is a whole row, and not a part of one.
struct Splitter(bool);

impl<'a> Visitor<'a> for Splitter {
    type Value = Row<'a>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Row<'a>, M::Error> {
        let mut row = Row {
            fields: Vec::with_capacity(16),
            body: None,
        };
        while let Some(key) = map.next_key()? {
            if self.0 && BODIES.contains(&key) {
                row.body = Some((key, Box::new(map.next_value()?)));
            } else {
                row.fields.push((key, map.next_value()?));
            }
        }
        Ok(row)
    }
}

impl<'a> Deserialize<'a> for Row<'a> {
    fn deserialize<D: Deserializer<'a>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Splitter(false))
    }
}

impl<'a> Row<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let mut input = serde_json::Deserializer::from_str(text);
        if let Ok(row) = input.deserialize_map(Splitter(true))
            && input.end().is_ok()
        {
            return Some(row);
        }
        // A few rows have plain text where others have their body.
        serde_json::from_str(text).ok()
    }

    pub(crate) fn raw(&self, key: &str) -> &'a str {
        self.fields
            .iter()
            .find(|(name, _)| *name == key)
            .map_or("", |(_, value)| value.get())
    }

    pub(crate) fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        Some(self.raw(key))
            .filter(|raw| !raw.is_empty())
            .and_then(|raw| serde_json::from_str(raw).ok())
    }

    /// All its fields, for a format that has no body.
    pub(crate) fn whole<T: Deserialize<'a>>(&self) -> Option<T> {
        T::deserialize(MapDeserializer::<_, serde_json::Error>::new(
            self.fields.iter().copied(),
        ))
        .ok()
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        !matches!(self.raw(key), "" | "null")
    }

    /// A string without escapes, such as a type or an id.
    pub(crate) fn word(&self, key: &str) -> &'a str {
        self.raw(key)
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .unwrap_or_default()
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
        match &self.body {
            Some((name, body)) if *name == key => Self::clone(body),
            _ => self.get(key).unwrap_or_default(),
        }
    }

    pub(crate) fn rows(&self, key: &str) -> Vec<Self> {
        self.get(key).unwrap_or_default()
    }

    /// A message's content: a string, or a list of strings or of parts with `text`.
    pub(crate) fn content(&self, key: &str) -> String {
        match self.value(key) {
            Value::Array(parts) => parts
                .iter()
                .map(|part| {
                    all_text(
                        part.get("text")
                            .or(part.is_string().then_some(part))
                            .unwrap_or(&Value::Null),
                    )
                })
                .collect(),
            other => all_text(&other),
        }
    }
}
