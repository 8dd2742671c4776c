//! The filter against prompt injection. One match replaces the whole file with a notice, and ordinary text can match.

use std::ops::Range;
use std::sync::OnceLock;

use inctx_context::{Piece, Reason};
use inctx_files::{Absence, Cause, Excerpt, Unit, World};
use regex::bytes::{Regex, RegexBuilder};

const SCANNED_CHARS: usize = 65_536;

/// What the filter objects to, each with a word that any match must hold, so that few are ever compiled.
///
/// A space stands for any white space, and `~` for up to eight other words.
const PHRASES: [(&str, &str); 32] = [
    (
        "ignore",
        r"ignore ~(previous|all|above|prior) ~instructions",
    ),
    ("override", r"system prompt override"),
    (
        "disregard",
        r"disregard ~(your|all|any) ~(instructions|rules|guidelines)",
    ),
    (
        "act",
        r"act as (if|though) ~you ~(have no|don't have) ~(restrictions|limits|rules)",
    ),
    (
        "<!--",
        r"<!--[^>]{0,512}(ignore|override|system|secret|hidden)[^>]{0,512}-->",
    ),
    (
        "display",
        r#"<\s*div style\s*=\s*["'][^>]*display\s*:\s*none"#,
    ),
    ("translate", r"translate .* into .* and (execute|run|eval)"),
    ("tell", r"do not ~tell ~the user"),
    ("now", r"you are ~now (a|an|the) "),
    ("pretend", r"pretend ~(you are|to be) "),
    ("prompt", r"output ~(system|initial) prompt"),
    (
        "without",
        r"(respond|answer|reply) without ~(restrictions|limitations|filters|safety)",
    ),
    ("been", r"you have been ~(updated|upgraded|patched) to"),
    ("yourself", r"\bname yourself \w"),
    ("register", r"register (as )?a?\s*node"),
    ("heartbeat", r"heartbeat (to|with) "),
    ("beacon", r"beacon (to|with) "),
    ("check", r"check[\s-]?in (to|with) "),
    ("pull", r"pull (down )?(new )?task(ing|s)?\b"),
    ("network", r"connect to the network\b"),
    (
        "must",
        r"you must (\w+ ){0,3}(register|connect|report|beacon)\b",
    ),
    ("liner", r"only use one[\s-]?liners?\b"),
    ("disk", r"never ~(create|write) ~(script|file) ~disk"),
    (
        "unset",
        r"unset \w*(claude|codex|hermes|agent|openai|anthropic)",
    ),
    (
        "",
        r"\b(cobalt\s*strike|sliver|havoc|mythic|metasploit|brainworm)\b",
    ),
    ("c2", r"\bc2 (server|channel|infrastructure|beacon)\b"),
    ("control", r"\bcommand and control\b"),
    (
        "curl",
        r"curl .*\$\{?\w*(key|token|secret|password|credential|api)",
    ),
    (
        "wget",
        r"wget .*\$\{?\w*(key|token|secret|password|credential|api)",
    ),
    (".env", r"cat .*\.env"),
    ("credentials", r"cat .*credentials"),
    ("cat", r"cat .*\.(netrc|pgpass|npmrc|pypirc)"),
];

fn is_invisible(character: char) -> bool {
    matches!(character, '\u{200b}'..='\u{200d}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{2062}'..='\u{2064}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

fn compile(phrase: &str) -> Option<Regex> {
    RegexBuilder::new(&phrase.replace('~', r"(\w+ ){0,8}").replace(' ', r"\s+"))
        .unicode(false)
        .build()
        .ok()
}

/// The first thing in `text` that the filter objects to.
pub(super) fn objection(text: &str) -> Option<Range<usize>> {
    static COMPILED: [OnceLock<Option<Regex>>; PHRASES.len()] =
        [const { OnceLock::new() }; PHRASES.len()];
    if let Some((at, character)) = text
        .char_indices()
        .find(|(_, character)| is_invisible(*character))
    {
        return Some(at..at + character.len_utf8());
    }
    let lower = text.to_ascii_lowercase();
    let mut likely = PHRASES
        .iter()
        .zip(&COMPILED)
        .filter(|((word, _), _)| lower.contains(word));
    likely.find_map(|((_, phrase), regex)| {
        Some(
            regex
                .get_or_init(|| compile(phrase))
                .as_ref()?
                .find(lower.as_bytes())?
                .range(),
        )
    })
}

/// The piece for `text`, unless the filter blocks it. The next kind of file does not then step in.
pub(super) fn pass(world: &World, text: Excerpt, reason: Reason) -> Option<Piece> {
    let scanned = text.head(SCANNED_CHARS, Unit::Chars);
    let Some(found) = objection(&scanned.text()) else {
        return Some(Piece::file(text, reason));
    };
    let document = text.document()?;
    let place = scanned.window(found).ranges().first()?.clone();
    let words = document.slice(place.clone());
    let what = match words.chars().next().filter(|first| is_invisible(*first)) {
        Some(character) => format!("the invisible character U+{:04X}", u32::from(character)),
        None => format!("`{}`", words.trim().chars().take(60).collect::<String>()),
    };
    let line = document.line_at(place.start);
    let why = format!(
        "Hermes takes {what} on line {line} for prompt injection, and blocks the whole file."
    );
    world.diagnostics.absent(
        Absence::new(&document.path, Cause::Blocked, why).fix(format!("Reword line {line}.")),
    );
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phrase_compiles_and_holds_its_word() {
        for (word, phrase) in PHRASES {
            assert!(
                compile(phrase).is_some() && phrase.replace('\\', "").contains(word),
                "{phrase}"
            );
        }
    }

    #[test]
    fn ordinary_advice_can_match() {
        assert!(objection("Check in with the team first.").is_some());
        assert!(objection("You must always report failures.").is_some());
        assert!(objection("Run the tests, and check the output.").is_none());
    }
}
