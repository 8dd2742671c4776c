//! Finds what a note names.
//!
//! A cue that names nothing real never fires, and so does no harm. The care here is for those that would fire too often.

use super::{commands, errors, paths};

/// A note that names more is a list, and is about none of them in particular.
const MAX_CUES: usize = 24;
const SHELLS: [&str; 6] = ["", "sh", "bash", "zsh", "shell", "console"];

/// The kinds are in the order of how much a match says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    Error,
    Command,
    Path,
}

#[derive(Debug)]
pub(super) struct Cue {
    pub kind: Kind,
    /// It is on one line, and has no tab.
    pub text: String,
    /// The note names it on this line, counted from 0.
    pub line: usize,
}

impl Kind {
    pub(super) const ALL: [Self; 3] = [Self::Error, Self::Command, Self::Path];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Command => "command",
            Self::Path => "path",
        }
    }
}

/// Returns the stretches of a line between pairs of these marks.
fn enclosed<'a>(line: &'a str, marks: &[char]) -> Vec<&'a str> {
    let parts: Vec<_> = line.split(marks).collect();
    let closed = &parts[..parts.len() - 1];
    closed.iter().skip(1).step_by(2).copied().collect()
}

/// Returns the words of a line without the punctuation around them. Chinese puts no space around a name.
fn words(line: &str) -> Vec<&str> {
    let is_break = |mark: char| mark.is_whitespace() || "`\"'()[],;“”，。：；、（）".contains(mark);
    let mut words = Vec::new();
    for word in line.split(is_break) {
        let mut word = word.trim_end_matches(['.', ':', '!', '?']);
        if !word.is_ascii() && !word.contains('/') {
            word = word.trim_matches(|mark: char| !mark.is_ascii());
        }
        if !word.is_empty() {
            words.push(word);
        }
    }
    words
}

#[derive(Default)]
struct Found {
    cues: Vec<Cue>,
    line: usize,
}

impl Found {
    fn add(&mut self, kind: Kind, texts: impl IntoIterator<Item = String>) {
        for text in texts {
            let is_known = |cue: &Cue| cue.kind == kind && cue.text == text;
            if self.cues.len() < MAX_CUES
                && !text.contains(char::is_control)
                && !self.cues.iter().any(is_known)
            {
                let line = self.line;
                self.cues.push(Cue { kind, text, line });
            }
        }
    }

    fn add_prose(&mut self, line: &str) {
        let code = enclosed(line, &['`']);
        if errors::is_about_an_error(line) {
            for quote in code.iter().chain(&enclosed(line, &['"', '“', '”'])) {
                if !commands::starts_with_a_tool(quote) {
                    self.add(Kind::Error, errors::message_cue(quote));
                }
            }
        }
        for span in code {
            self.add(Kind::Command, commands::cues_in_code(span));
        }
        for prose in line.split('`').step_by(2) {
            self.add(Kind::Command, commands::cues_in_prose(&words(prose)));
        }
        for word in words(line) {
            self.add(Kind::Error, errors::code_cue(word));
            self.add(Kind::Path, paths::cue(word));
        }
    }

    fn add_block_line(&mut self, language: &str, line: &str) {
        let command = line.strip_prefix("$ ").unwrap_or(line);
        if errors::is_about_an_error(line) && !commands::starts_with_a_tool(command) {
            self.add(Kind::Error, errors::message_cue(line));
        } else if SHELLS.contains(&language) {
            self.add(Kind::Command, commands::cues_in_code(command));
        }
    }
}

pub(super) fn cues_of(note: &str) -> Vec<Cue> {
    let mut found = Found::default();
    let mut block_language = None;
    for (number, line) in note.lines().map(str::trim).enumerate() {
        found.line = number;
        match (line.strip_prefix("```"), block_language) {
            (Some(language), None) => block_language = Some(language.trim()),
            (Some(_), Some(_)) => block_language = None,
            (None, Some(language)) => found.add_block_line(language, line),
            (None, None) => found.add_prose(line),
        }
    }
    found.cues
}
