//! What a note may hold, and its one line.

use std::sync::Arc;

use inctx_context::label::on_one_line;
use inctx_files::Document;
use inctx_files::frontmatter::{self, Frontmatter, Repair};
use inctx_files::invisible::hidden;
use inctx_files::secrets::redacted;

use crate::{Error, Result};

/// That of Anthropic's memory stores.
pub const MAX_NOTE_BYTES: usize = 102_400;
const MAX_SUMMARY_CHARS: usize = 110;

/// `what` names the text. The refusal never repeats a secret.
pub(crate) fn check(what: &str, text: &str) -> Result<()> {
    let refusal = |at: usize, why: &str| {
        Err(Error::Invalid(format!(
            "{what} is refused: line {} {why}",
            text.as_bytes()[..at]
                .iter()
                .filter(|byte| **byte == b'\n')
                .count()
                + 1
        )))
    };
    if text.len() > MAX_NOTE_BYTES {
        return Err(Error::Invalid(format!(
            "{what} is refused: it is over 102,400 bytes; split it"
        )));
    }
    if let Some(at) = text.find('\0') {
        return refusal(at, "has a NUL character; if it is UTF-16, save it as UTF-8");
    }
    if let Some((at, mark)) = hidden(text).next() {
        return refusal(
            at,
            &format!(
                "has the invisible character U+{:04X}, which can hide text from a reviewer",
                u32::from(mark)
            ),
        );
    }
    match Some(redacted(text)).filter(|clean| clean != text) {
        Some(clean) => refusal(
            text.bytes()
                .zip(clean.bytes())
                .take_while(|(one, other)| one == other)
                .count(),
            "looks like a credential; say where it is kept instead",
        ),
        None => Ok(()),
    }
}

pub(crate) fn document(text: &str) -> Arc<Document> {
    Arc::new(Document::new(
        Default::default(),
        Default::default(),
        text.into(),
        text.len() as u64,
    ))
}

/// Its `description`, or else its first line.
pub(crate) fn summary(text: &str) -> String {
    let file = document(text);
    let (fields, body) = (
        Frontmatter::or_empty(&file, Repair::Everything),
        frontmatter::body(&file),
    );
    let body = body.text();
    let mut lines = fields
        .text("description")
        .into_iter()
        .chain([&*body])
        .flat_map(str::lines);
    let line = lines.find_map(|line| {
        Some(line.trim_start_matches(['#', '-', ' ', '\u{feff}']).trim())
            .filter(|line| !line.is_empty())
    });
    on_one_line(line.unwrap_or_default())
        .chars()
        .take(MAX_SUMMARY_CHARS)
        .collect()
}
