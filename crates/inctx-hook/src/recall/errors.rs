//! Errors as cues. A cue is text in lower case that a command's output must have.

const MIN_MESSAGE_BYTES: usize = 12;
const MAX_MESSAGE_BYTES: usize = 120;
/// A line with one of these is about something going wrong, so what it quotes may be the message.
const SIGNS: [&str; 25] = [
    "error",
    "fail",
    "fatal",
    "panic",
    "exception",
    "crash",
    "cannot",
    "can't",
    "could not",
    "unable to",
    "not found",
    "no such",
    "denied",
    "refused",
    "timed out",
    "invalid",
    "unexpected",
    "unrecognized",
    "unknown",
    "missing",
    "already in use",
    "is locked",
    "错误",
    "报错",
    "失败",
];
/// These messages have too many causes to be about one note.
const COMMON_MESSAGES: [&str; 9] = [
    "command not found",
    "no such file or directory",
    "permission denied",
    "command failed",
    "build failed",
    "tests failed",
    "syntax error",
    "exit status 1",
    "traceback (most recent call last)",
];
/// Codes from the system and from Node start so. `ENOENT` is left out as too common.
const CODE_STARTS: [&str; 10] = [
    "EACCES",
    "EADDR",
    "EBUSY",
    "ECONN",
    "EMFILE",
    "ENOSPC",
    "EPERM",
    "ERESOLVE",
    "ETIMEDOUT",
    "ERR_",
];

pub(super) fn is_about_an_error(line: &str) -> bool {
    let line = line.to_lowercase();
    SIGNS.iter().any(|sign| line.contains(sign))
}

/// Where the note leaves out a part of the message, the cue is the longest part that it gives.
pub(super) fn message_cue(quote: &str) -> Option<String> {
    let quote = quote.to_lowercase().replace("...", "…");
    let parts = quote.split(['…', '<', '>']);
    let parts = parts.map(|part| part.trim_matches([' ', '.', ':', ',']));
    let part = parts.max_by_key(|part| part.len())?;
    let is_a_phrase = part.contains(' ') || !part.is_ascii();
    let is_common = COMMON_MESSAGES.contains(&part) || part.starts_with("exit code");
    if part.len() < MIN_MESSAGE_BYTES || !is_a_phrase || is_common {
        return None;
    }
    Some(part[..part.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned())
}

/// Takes a word such as `ECONNRESET`, `TS2345`, `E0502` or `ModuleNotFoundError`. `TypeError` says too little.
pub(super) fn code_cue(word: &str) -> Option<String> {
    let is_named = CODE_STARTS.iter().any(|start| word.starts_with(start));
    let number = word.strip_prefix("TS").or(word.strip_prefix('E'));
    let is_numbered = number.is_some_and(|rest| rest.len() == 4 && rest.parse::<u16>().is_ok());
    let class = word
        .strip_suffix("Error")
        .or(word.strip_suffix("Exception"));
    let is_class = class.is_some_and(|name| name.matches(char::is_uppercase).count() >= 2);
    (is_named || is_numbered || is_class).then(|| word.to_lowercase())
}

/// `output` is in lower case. Where the call did not fail, a message counts only on a line that speaks of an error.
pub(super) fn matches(cue: &str, has_failed: bool, output: &str) -> bool {
    if !output.contains(cue) {
        return false;
    }
    let is_a_code = cue.is_ascii() && !cue.contains(' ');
    has_failed
        || is_a_code
        || output
            .lines()
            .any(|line| line.contains(cue) && is_about_an_error(line))
}
