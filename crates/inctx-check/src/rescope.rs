//! Writes a rule's scope in another form, and leaves all its other lines as they are.

use std::sync::Arc;

use inctx_edit::with_line_ends_of;
use inctx_files::frontmatter::{self, Frontmatter, Repair};
use inctx_files::{Document, ranges};

/// The keys with which some harness says when a rule applies.
pub(crate) const SCOPE_KEYS: [&str; 5] = ["paths", "applyTo", "globs", "alwaysApply", "trigger"];

/// A rule's text in three parts.
pub(crate) struct Parts {
    /// The lines that give its scope.
    pub scope: String,
    /// The frontmatter's other lines.
    pub others: String,
    pub body: String,
}

impl Parts {
    /// Returns `None` if the frontmatter cannot be read, or a scope's lines hold a comment that would be lost.
    pub(crate) fn of(file: &Arc<Document>) -> Option<Self> {
        let text = &file.text;
        let fields = match Frontmatter::parse(file, Repair::Everything) {
            Ok(fields) => fields,
            Err(frontmatter::Error::Missing) => {
                return Some(Self {
                    scope: String::new(),
                    others: String::new(),
                    body: text.clone(),
                });
            }
            Err(_) => return None,
        };
        let written = SCOPE_KEYS.iter().map(|key| (key, fields.range_of(key)));
        let scope: Vec<_> = written
            .filter(|(key, at)| text[at.clone()].starts_with(**key))
            .map(|(_, at)| at)
            .collect();
        let joined = |parts: Vec<_>| {
            parts
                .into_iter()
                .map(|part| &text[part])
                .collect::<String>()
        };
        let others = joined(ranges::subtract(&[fields.range()], &scope));
        let body = text[fields.range().end..]
            .split_once('\n')
            .map_or("", |(_, body)| body)
            .to_owned();
        Some(Self {
            scope: joined(scope),
            others,
            body,
        })
        .filter(|parts| !parts.scope.contains('#'))
    }

    /// The text with `scope` for its own, in the line ends of `model`.
    pub(crate) fn with_scope(&self, model: &str, scope: &str) -> String {
        let fields = format!("{scope}{}", self.others);
        let head = if fields.is_empty() {
            fields
        } else {
            format!("---\n{fields}---\n")
        };
        with_line_ends_of(model, &head) + &self.body
    }
}
