//! A guard that nobody has accepted yet.

use inctx_guard::{Guard, Guards};
use serde_json::{Map, Value};

use crate::Rule;

/// A quote that is longer than this would only clutter the guard's file.
const MAX_QUOTE_CHARS: usize = 400;
const MAX_ID_CHARS: usize = 40;
/// These keys change nothing of what a guard lets through.
const DESCRIPTIVE_KEYS: [&str; 4] = ["id", "rule", "message", "examples"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// The rule's own words spell it out.
    Derived,
    Analyst,
}

#[derive(Clone)]
pub struct Suggestion {
    /// This is an index into the rulebook.
    pub rule: usize,
    pub author: Author,
    /// These are its keys as they would be written, with `id` and `rule` first.
    pub fields: Map<String, Value>,
}

/// Returns a name that is safe for a file, such as `no-npm-publish`.
pub fn slug(words: &str) -> String {
    let mut slug = String::new();
    for word in words
        .to_lowercase()
        .split(|mark: char| !mark.is_ascii_alphanumeric())
    {
        if !word.is_empty() && slug.len() + word.len() < MAX_ID_CHARS {
            slug = format!("{slug}-{word}");
        }
    }
    slug.strip_prefix('-').unwrap_or("guard").to_owned()
}

/// Returns the keys that decide what a guard lets through.
pub(crate) fn substance(fields: &Map<String, Value>) -> Map<String, Value> {
    let mut fields = fields.clone();
    fields.retain(|key, _| !DESCRIPTIVE_KEYS.contains(&key.as_str()));
    fields
}

impl Suggestion {
    /// The id is made from `name`. Whatever `keys` say of the id and of the rule's words is passed over.
    pub(crate) fn new(
        index: usize,
        rule: &Rule,
        author: Author,
        name: &str,
        keys: Map<String, Value>,
    ) -> Self {
        let words: Vec<_> = rule.text().split_whitespace().collect();
        let quote: String = words.join(" ").chars().take(MAX_QUOTE_CHARS).collect();
        let mut fields = Map::new();
        fields.insert("id".into(), slug(name).into());
        fields.insert("rule".into(), quote.into());
        for (key, value) in keys {
            fields.entry(key).or_insert(value);
        }
        Self {
            rule: index,
            author,
            fields,
        }
    }

    pub fn id(&self) -> &str {
        self.fields
            .get("id")
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    /// Gives it an id that `is_taken` does not know.
    pub(crate) fn rename_while(&mut self, is_taken: impl Fn(&str) -> bool) {
        let name = self.id().to_owned();
        let mut number = 1;
        while is_taken(self.id()) {
            number += 1;
            self.fields
                .insert("id".into(), format!("{name}-{number}").into());
        }
    }

    /// Returns it as a set of one guard, or of none and a fault.
    pub(crate) fn guards(&self, rule: &Rule) -> Guards {
        Guards::unwritten(&rule.base, &[Value::Object(self.fields.clone())])
    }

    pub(crate) fn is_like(&self, rule: &Rule, guard: &Guard) -> bool {
        guard.base == rule.base
            && guard.written.as_object().map(substance) == Some(substance(&self.fields))
    }
}
