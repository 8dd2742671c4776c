//! Text that remembers which bytes of a file it was made from.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::{Document, ranges};

#[derive(Clone, Debug)]
pub struct Excerpt {
    document: Option<Arc<Document>>,
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
enum Part {
    /// The file's own bytes.
    Copied(Range<usize>),
    /// Other text that stands for those bytes, such as a YAML value without its quotes. A harness's own words stand
    /// for an empty range.
    Rendered(String, Range<usize>),
}

/// What a harness counts when it measures text.
#[derive(Clone, Copy, Debug)]
pub enum Unit {
    Bytes,
    /// Code points, as Python and Rust count characters.
    Chars,
    /// UTF-16 units, as JavaScript counts characters.
    Utf16,
}

impl Unit {
    fn of(self, character: char) -> usize {
        match self {
            Self::Bytes => character.len_utf8(),
            Self::Chars => 1,
            Self::Utf16 => character.len_utf16(),
        }
    }

    pub fn count(self, text: &str) -> usize {
        match self {
            Self::Bytes => text.len(),
            Self::Chars => text.chars().count(),
            Self::Utf16 => text.encode_utf16().count(),
        }
    }

    /// The length in bytes of the longest start of `text` that counts no more than `limit`.
    fn offset(self, text: &str, limit: usize) -> usize {
        if text.len() <= limit {
            return text.len();
        }
        let mut used = 0;
        let over = text.char_indices().find(|(_, character)| {
            used += self.of(*character);
            used > limit
        });
        over.map_or(text.len(), |(at, _)| at)
    }
}

impl Excerpt {
    pub fn whole(document: &Arc<Document>) -> Self {
        Self::starting_at(document, 0)
    }

    pub fn starting_at(document: &Arc<Document>, start: usize) -> Self {
        Self::of(document, std::iter::once(start..document.text.len()))
    }

    pub fn of(document: &Arc<Document>, ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        Self {
            document: Some(Arc::clone(document)),
            parts: ranges.into_iter().map(Part::Copied).collect(),
        }
    }

    /// Text that stands for `range` of a file. If it is there to the letter, the range narrows to that place.
    pub fn rendered(document: &Arc<Document>, text: &str, range: Range<usize>) -> Self {
        let part = match document.text[range.clone()].rfind(text) {
            Some(at) => Part::Copied(range.start + at..range.start + at + text.len()),
            None => Part::Rendered(text.to_owned(), range),
        };
        Self {
            document: Some(Arc::clone(document)),
            parts: vec![part],
        }
    }

    /// Text from no file.
    pub fn literal(text: impl Into<String>) -> Self {
        Self {
            document: None,
            parts: vec![Part::Rendered(text.into(), 0..0)],
        }
    }

    pub fn document(&self) -> Option<&Arc<Document>> {
        self.document.as_ref()
    }

    fn part_text<'a>(&'a self, part: &'a Part) -> &'a str {
        match (part, &self.document) {
            (Part::Copied(range), Some(document)) => &document.text[range.clone()],
            (Part::Copied(_), None) => "",
            (Part::Rendered(text, _), _) => text,
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        match self.parts.as_slice() {
            [only] => Cow::Borrowed(self.part_text(only)),
            parts => parts.iter().map(|part| self.part_text(part)).collect(),
        }
    }

    pub fn count(&self, unit: Unit) -> usize {
        self.parts
            .iter()
            .map(|part| unit.count(self.part_text(part)))
            .sum()
    }

    pub fn is_blank(&self) -> bool {
        self.parts
            .iter()
            .all(|part| self.part_text(part).trim().is_empty())
    }

    pub fn ranges(&self) -> Vec<Range<usize>> {
        ranges::merge(
            self.parts
                .iter()
                .map(|(Part::Copied(range) | Part::Rendered(_, range))| range.clone())
                .collect(),
        )
    }

    /// Puts the harness's own words in front.
    pub fn after(mut self, label: impl Into<String>) -> Self {
        self.parts.insert(0, Part::Rendered(label.into(), 0..0));
        self
    }

    /// Puts the harness's own words behind.
    pub fn then(mut self, label: impl Into<String>) -> Self {
        self.parts.push(Part::Rendered(label.into(), 0..0));
        self
    }

    /// Adds the harness's own words, which it sends in place of the file's bytes in `range`.
    pub fn then_in_place_of(mut self, range: Range<usize>, text: String) -> Self {
        self.parts.push(Part::Rendered(text, range));
        self
    }

    /// The stretches of the file for which other text is sent.
    pub fn replaced(&self) -> Vec<Range<usize>> {
        let mut replaced = Vec::new();
        for part in &self.parts {
            if let Part::Rendered(_, range) = part
                && !range.is_empty()
            {
                replaced.push(range.clone());
            }
        }
        replaced
    }

    /// The text with the file's own words in those stretches.
    pub fn text_as_written(&self) -> String {
        let mut text = String::new();
        for part in &self.parts {
            text += match (part, &self.document) {
                (Part::Rendered(_, range), Some(document)) if !range.is_empty() => {
                    document.slice(range.clone())
                }
                _ => self.part_text(part),
            };
        }
        text
    }

    /// Adds more of the same file.
    pub fn join(mut self, more: Self) -> Self {
        self.parts.extend(more.parts);
        self
    }

    /// The bytes `window` of the text.
    pub fn window(&self, window: Range<usize>) -> Self {
        let mut parts = Vec::new();
        let mut at = 0;
        for part in &self.parts {
            let length = self.part_text(part).len();
            let start = window.start.saturating_sub(at);
            let end = window.end.saturating_sub(at).min(length);
            at += length;
            if start >= end {
                continue;
            }
            parts.push(match part {
                Part::Copied(range) => Part::Copied(range.start + start..range.start + end),
                Part::Rendered(text, range) => {
                    let scaled = |offset: usize| range.start + range.len() * offset / length;
                    Part::Rendered(text[start..end].to_owned(), scaled(start)..scaled(end))
                }
            });
        }
        Self {
            document: self.document.clone(),
            parts,
        }
    }

    /// Returns the excerpt without outer white space or a byte order mark.
    pub fn trim(&self) -> Self {
        let text = self.text();
        let start = text.len() - text.trim_start_matches('\u{feff}').trim_start().len();
        self.window(start..text.trim_end().len())
    }

    pub fn head(&self, limit: usize, unit: Unit) -> Self {
        self.window(0..unit.offset(&self.text(), limit))
    }

    pub fn tail(&self, limit: usize, unit: Unit) -> Self {
        let text = self.text();
        self.window(unit.offset(&text, unit.count(&text).saturating_sub(limit))..text.len())
    }

    /// The whole lines at the start that fit both limits.
    pub fn head_lines(&self, lines: usize, bytes: usize) -> Self {
        let mut end = 0;
        for line in self.text().split_inclusive('\n').take(lines) {
            if end + line.trim_end_matches('\n').len() > bytes {
                break;
            }
            end += line.len();
        }
        self.window(0..end)
    }

    /// Cut to `limit`, `mark` included, if it is longer than that.
    pub fn abridged(&self, limit: usize, unit: Unit, mark: &str) -> Self {
        if self.count(unit) <= limit {
            return self.clone();
        }
        self.head(limit.saturating_sub(unit.count(mark)), unit)
            .then(mark)
    }

    /// The file's own bytes in this excerpt, less `holes`.
    pub fn without(&self, holes: &[Range<usize>]) -> Self {
        let parts = ranges::subtract(&self.ranges(), holes)
            .into_iter()
            .map(Part::Copied)
            .collect();
        Self {
            document: self.document.clone(),
            parts,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn whole(text: &str) -> Excerpt {
        Excerpt::whole(&Arc::new(Document::new(
            "/a".into(),
            "/a".into(),
            text.into(),
            text.len() as u64,
        )))
    }

    #[test]
    fn text_maps_to_its_source_through_holes_labels_and_cuts() {
        let excerpt = whole("\u{feff} one two three ")
            .without(&[0..0, 8..12])
            .trim()
            .after("> ")
            .head(8, Unit::Chars);
        assert_eq!(excerpt.text(), "> one th");
        assert_eq!(excerpt.ranges(), [4..8, 12..14]);
    }

    #[test]
    fn units_differ_beyond_ascii() {
        let excerpt = whole("中😀文");
        assert_eq!(excerpt.head(6, Unit::Bytes).text(), "中");
        assert_eq!(excerpt.head(2, Unit::Chars).text(), "中😀");
        assert_eq!(excerpt.head(2, Unit::Utf16).text(), "中");
        assert_eq!(excerpt.tail(1, Unit::Chars).text(), "文");
    }
}
