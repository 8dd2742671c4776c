//! inctx's lines between two markers, in a Markdown file that a person may also write in.

use std::ops::Range;

use crate::with_line_ends_of;

// Hermes blocks a file with a comment that has a word such as "ignore" or "override".
const START: &str =
    "<!-- inctx sync wrote this part. Edit AGENTS.md or the files in .agents instead. -->";
const END: &str = "<!-- end of inctx sync -->";

pub(crate) fn marked(body: &str) -> String {
    format!("{START}\n\n{}\n\n{END}\n", body.trim_end())
}

/// Returns the range from the start marker to the end of the end marker's line or, without that one, of the text.
pub fn find(text: &str) -> Option<Range<usize>> {
    let start = text.find(START)?;
    let end = text
        .rfind(END)
        .filter(|end| *end > start)
        .map_or(text.len(), |end| end + END.len());
    let line_end = ["\r\n", "\n"]
        .iter()
        .find(|ending| text[end..].starts_with(**ending));
    Some(start..end + line_end.map_or(0, |ending| ending.len()))
}

/// `text` with `block` in place of the one that it has, or else at its end.
pub(crate) fn replaced(text: &str, block: &str) -> String {
    let gap = match text {
        "" => "",
        _ if text.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    match find(text) {
        Some(old) => [
            &text[..old.start],
            &with_line_ends_of(text, block),
            &text[old.end..],
        ]
        .concat(),
        None if block.is_empty() => text.to_owned(),
        None => text.to_owned() + &with_line_ends_of(text, &format!("{gap}{block}")),
    }
}
