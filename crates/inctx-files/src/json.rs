//! JSON as JavaScript writes it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// An escaped backslash, a whole pair, or half of one.
static ESCAPE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))").ok());

/// `text` with U+FFFD for each half of a surrogate pair. A harness that cuts an emoji writes one, and no Rust string
/// can hold it.
pub fn well_formed(text: &str) -> Cow<'_, str> {
    let mended = |found: &Captures| found.get(1).map_or(&found[0], |_| r"\ufffd").to_owned();
    let escape = if text.contains(r"\ud") {
        ESCAPE.as_ref()
    } else {
        None
    };
    escape.map_or(text.into(), |escape| escape.replace_all(text, mended))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_half_a_pair_is_replaced() {
        let text = crate::well_formed(r#""\ud83d \ud83d\ude00 \\ud83d \ude00""#);
        assert_eq!(
            serde_json::from_str::<String>(&text).unwrap(),
            "\u{fffd} 😀 \\ud83d \u{fffd}"
        );
    }
}
