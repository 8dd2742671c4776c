//! What a note may hold, and its summary.

use std::sync::Arc;

use inctx_context::label::on_one_line;
use inctx_files::Document;
use inctx_files::frontmatter::{self, Frontmatter, Repair};
use inctx_files::invisible::hidden;
use inctx_files::secrets::redacted;

use crate::{Error, Result};

/// The limit is the same as in Anthropic's memory stores.
pub const MAX_NOTE_BYTES: usize = 102_400;
const MAX_SUMMARY_CHARS: usize = 110;

/// Refuses a text that may not be stored. `what` names the text in the error, which never repeats a secret.
pub(crate) fn check(what: &str, text: &str) -> Result<()> {
    let refusal = |at: usize, why: &str| {
        let line = text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1;
        Err(Error::Invalid(format!(
            "{what} is refused: line {line} {why}"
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
    let clean = redacted(text);
    if clean != text {
        let at = text
            .bytes()
            .zip(clean.bytes())
            .take_while(|(one, other)| one == other)
            .count();
        return refusal(at, "looks like a credential; say where it is kept instead");
    }
    Ok(())
}

pub(crate) fn document(text: &str) -> Arc<Document> {
    Arc::new(Document::new(
        Default::default(),
        Default::default(),
        text.into(),
        text.len() as u64,
    ))
}

/// Returns a note's `description`, or else its first line.
pub(crate) fn summary(text: &str) -> String {
    let file = document(text);
    let fields = Frontmatter::or_empty(&file, Repair::Everything);
    let description = fields.text("description").unwrap_or_default();
    let body = frontmatter::body(&file);
    let body = body.text();
    let line = description
        .lines()
        .chain(body.lines())
        .map(|line| line.trim_start_matches(['#', '-', ' ', '\u{feff}']).trim())
        .find(|line| !line.is_empty());
    on_one_line(line.unwrap_or_default())
        .chars()
        .take(MAX_SUMMARY_CHARS)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_says_why_and_repeats_no_secret() {
        let key = format!("ok\nkey ghp_{}", "a1B2".repeat(9));
        for (text, why) in [
            ("a\0b", "line 1 has a NUL"),
            (&"x".repeat(MAX_NOTE_BYTES + 1), "over 102,400 bytes"),
            (&key, "line 2 looks like a credential"),
            ("a\u{e0041}", "U+E0041"),
            ("a\u{202e}b", "U+202E"),
        ] {
            let message = check("it", text).unwrap_err().to_string();
            assert!(
                message.contains(why) && !message.contains("ghp_"),
                "{message}"
            );
        }
        check("it", "\u{feff}缓存\r\n\t👩\u{200d}💻 \u{1b}[31m").unwrap();
    }

    #[test]
    fn the_summary_is_the_description_or_the_first_line() {
        for (text, expected) in [
            ("\n# Tests need Redis\n\nMore.", "Tests need Redis"),
            (
                "---\ndescription: Be brief\n---\nShort answers.",
                "Be brief",
            ),
            ("---\ntype: user\n---\n- Likes tea", "Likes tea"),
            ("", ""),
        ] {
            assert_eq!(summary(text), expected);
        }
    }
}
