//! Text for a terminal. Everything that goes in is made safe here, so no file can send it a control character.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

pub(crate) const WIDTH: usize = 80;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

/// Control characters, and those that reorder the text around them.
pub(crate) fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with each such character written as its escape.
pub(crate) fn clean(text: &str) -> String {
    let mut cleaned = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            cleaned.extend(character.escape_default())
        } else {
            cleaned.push(character)
        }
    }
    cleaned
}

pub(crate) fn paint(text: &str, style: Style) -> String {
    format!("{style}{}{style:#}", clean(text))
}

/// The columns that `text` takes once it is cleaned.
pub(crate) fn width(text: &str) -> usize {
    clean(text).width()
}

/// `text` and then spaces, to fill `columns`.
pub(crate) fn padded(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(width(text))))
}

#[derive(Default)]
pub(crate) struct Page(String);

impl Page {
    /// A page of one paragraph.
    pub(crate) fn saying(text: &str) -> String {
        let mut page = Self::default();
        page.paragraph(0, text, PLAIN);
        page.finish()
    }

    pub(crate) fn line(&mut self, parts: &[(&str, Style)]) {
        for (at, (text, style)) in parts.iter().enumerate() {
            self.0 += &paint(
                if at + 1 == parts.len() {
                    text.trim_end()
                } else {
                    text
                },
                *style,
            );
        }
        self.0.push('\n');
    }

    /// One empty line, except at the top or after another.
    pub(crate) fn blank(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    pub(crate) fn paragraph(&mut self, indent: usize, text: &str, style: Style) {
        self.labelled(&[(&" ".repeat(indent), PLAIN)], text, style);
    }

    /// `text` beside a label, wrapped so that all its lines start in the same column.
    pub(crate) fn labelled(&mut self, label: &[(&str, Style)], text: &str, style: Style) {
        let indent: usize = label.iter().map(|(part, _)| width(part)).sum();
        let options = textwrap::Options::new(WIDTH.saturating_sub(indent).max(20))
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for (at, line) in textwrap::wrap(&clean(text), options).iter().enumerate() {
            match at {
                0 => self.line(&[label, &[(line, style)]].concat()),
                _ => self.line(&[(&" ".repeat(indent), PLAIN), (line, style)]),
            }
        }
    }

    /// A file's own lines, with their tabs, and not wrapped.
    pub(crate) fn quote(&mut self, text: &str) {
        for line in text.lines() {
            self.0 += &line.split('\t').map(clean).collect::<Vec<_>>().join("\t");
            self.0.push('\n');
        }
    }

    pub(crate) fn finish(mut self) -> String {
        self.0.truncate(self.0.trim_end_matches('\n').len());
        self.0 + "\n"
    }
}
