//! Makes text from files and tools safe to stand in a request.

use std::sync::LazyLock;

use regex::Regex;

use inctx_files::MAX_FILE_BYTES;
use inctx_files::invisible::hidden;
use inctx_files::secrets::redacted;

fn replaced(pattern: &Option<Regex>, text: &str, with: &str) -> String {
    pattern.as_ref().map_or(String::new(), |pattern| {
        pattern.replace_all(text, with).into_owned()
    })
}

/// So that it can neither close the session's wrappers nor open ones of its own.
pub(super) fn escaped(text: &str) -> String {
    static TAG: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?i)<([\s/]*(?:system-reminder|context-file))").ok());
    replaced(&TAG, text, "&lt;$1")
}

/// A tool's output. Secrets go last, since a colour code may have split one.
pub(super) fn cleaned(output: &str) -> String {
    static CONTROL: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x9f]").ok()
    });
    let kept = output.floor_char_boundary(MAX_FILE_BYTES as usize);
    let plain = replaced(&CONTROL, &output[..kept], "");
    let mut unseen = hidden(&plain).map(|(at, _)| at).peekable();
    let visible: String = plain
        .char_indices()
        .filter(|(at, _)| unseen.next_if_eq(at).is_none())
        .map(|(_, mark)| mark)
        .collect();
    let ending = if kept < output.len() {
        format!("\n[{} more bytes were dropped.]", output.len() - kept)
    } else {
        String::new()
    };
    escaped(&redacted(&visible)) + &ending
}

/// At most `limit` bytes of `text` from `offset` on, and a notice of how to read the rest.
pub(super) fn page(id: &str, text: &str, offset: usize, limit: usize) -> String {
    let start = text.floor_char_boundary(offset);
    let rest = &text[start..];
    if rest.len() <= limit {
        return rest.into();
    }
    let most = rest.ceil_char_boundary(limit.max(1));
    let end = rest[..most]
        .rfind('\n')
        .filter(|at| *at > most / 2)
        .map_or(most, |at| at + 1);
    let arguments = serde_json::json!({"id": id, "offset": start + end});
    format!(
        "{}\n[Cut at byte {} of {}. To read on, call read_more with {arguments}.]",
        &rest[..end],
        start + end,
        text.len()
    )
}
