//! What a person typed, without all that harnesses and the tools around them put in the user's message.

use super::{Said, Speech};
use crate::hook::REMINDER_MARK;

/// A message that starts so is from the harness.
const NOT_TYPED: [&str; 7] = [
    "[Request interrupted",
    "Caveat:",
    "This session is being continued",
    "Stop hook feedback",
    "A previous agent",
    "Another language model",
    "# AGENTS.md instructions",
];
/// These tags hold the person's own words. Any other whose name has `-` or `_` holds a program's.
const OWN_TAGS: [&str; 6] = [
    "command-args",
    "bash-input",
    "user_query",
    "user_request",
    "user_message",
    "user-message",
];
/// An editor's context comes before this heading.
const REQUEST_HEADING: &str = "## My request for Codex:";

/// A tag such as `<system-reminder>`, with all up to its closing twin.
struct Wrapper<'a> {
    name: &'a str,
    inside: &'a str,
    length: usize,
}

/// Returns the wrapper that `text` starts with. HTML's own tags have plain names, and are none.
fn wrapper_at(text: &str) -> Option<Wrapper<'_>> {
    let rest = text.strip_prefix('<')?;
    let name =
        &rest[..rest.find(|mark: char| !mark.is_ascii_alphanumeric() && !"-_".contains(mark))?];
    if !name.contains(['-', '_']) {
        return None;
    }
    let start = text.find('>')? + 1;
    let closing = format!("</{name}>");
    let end = start + text[start..].find(&closing)?;
    Some(Wrapper {
        name,
        inside: &text[start..end],
        length: end + closing.len(),
    })
}

fn unwrapped(message: &str) -> String {
    let mut typed = String::new();
    let mut rest = message
        .rsplit_once(REQUEST_HEADING)
        .map_or(message, |(_, request)| request);
    while let Some(at) = rest.find('<') {
        typed += &rest[..at];
        rest = &rest[at..];
        let is_at_line_start =
            typed.trim_end_matches(' ').ends_with('\n') || typed.trim().is_empty();
        match wrapper_at(rest) {
            Some(wrapper) if is_at_line_start => {
                if OWN_TAGS.contains(&wrapper.name) {
                    typed += wrapper.inside;
                    typed.push('\n');
                }
                rest = &rest[wrapper.length..];
            }
            _ => {
                typed.push('<');
                rest = &rest[1..];
            }
        }
    }
    (typed + rest).trim().to_owned()
}

impl Said {
    /// Returns the person's own words in a prompt of a session's own thread, if it has any.
    pub fn typed(&self) -> Option<String> {
        if self.kind != Speech::Prompt || self.text.contains(REMINDER_MARK) {
            return None;
        }
        let typed = unwrapped(&self.text);
        let is_typed = !typed.is_empty() && !NOT_TYPED.iter().any(|start| typed.starts_with(start));
        is_typed.then_some(typed)
    }
}

#[cfg(test)]
mod tests {
    use super::unwrapped;

    #[test]
    fn wrappers_go_and_the_persons_words_stay() {
        let cases = [
            (
                "<system_instruction>\nYou are in an app.\n</system_instruction>\n\n用 pnpm",
                "用 pnpm",
            ),
            (
                "<command-name>/fix</command-name>\n<command-args>sign commits</command-args>",
                "sign commits",
            ),
            ("<local-command-stdout>Bye</local-command-stdout>", ""),
            (
                "Use <b>bold</b> in <my-tag>x</my-tag>, if a < b",
                "Use <b>bold</b> in <my-tag>x</my-tag>, if a < b",
            ),
            (
                "# Context from my IDE setup:\na.ts\n## My request for Codex:\nGo on",
                "Go on",
            ),
            ("<open_tag> never closed", "<open_tag> never closed"),
        ];
        for (message, typed) in cases {
            assert_eq!(unwrapped(message), typed);
        }
    }
}
