//! The one answer to "does the model have this rule?"
//!
//! A prediction, a transcript, the hook's journal and a `Session`'s log each know different things about a request. All
//! of them describe what it holds as [`Carrier`]s, and ask [`Rule::holding`].

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;

use inctx_files::{links, ranges, secrets};
use rustc_hash::FxHashSet;

use crate::{Piece, Source};

/// Another file is a copy of a rule if it has this many of the rule's first lines in a row.
const OPENING_LINES: usize = 3;

/// What became of an intended piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fate {
    /// Its text is there.
    Delivered,
    /// It is there, but came only with the result of the write that it was meant to guide.
    Late,
    /// Only part of it is there.
    Cut,
    /// Only another version of it is there.
    Stale,
    /// It is not there.
    Missing,
}

/// Something in a request that may carry a rule.
pub struct Carrier<'a> {
    /// The file that it comes from, with links resolved.
    pub real: Option<&'a Path>,
    pub shown: Shown<'a>,
    /// Whether it is known to have been cut.
    pub is_cut: bool,
}

/// What is known of a carrier's text.
pub enum Shown<'a> {
    /// It has these bytes of the rule's text as that is now.
    Bytes(Vec<Range<usize>>),
    /// It has these lines, each as [`plain_line`] gives it.
    Lines(&'a [String]),
    /// It is another version of the rule's file.
    OtherVersion,
    /// It is the rule's file, and nothing suggests that any of it is missing.
    Whole,
}

/// How much of a rule a request holds.
#[derive(Debug)]
pub struct Holding {
    /// This is never [`Fate::Late`], which takes two requests to tell.
    pub fate: Fate,
    /// The bytes of the rule that no carrier has. Blank space is left out.
    pub lacking: Vec<Range<usize>>,
}

struct Line {
    range: Range<usize>,
    text: String,
}

/// A piece that is meant to be in a request.
pub struct Rule<'a> {
    pub piece: &'a Piece,
    /// Transcripts are kept without their secrets, so a rule that is compared with one must lose them too.
    is_redacted: bool,
    opening: OnceCell<Vec<Line>>,
    lines: OnceCell<Vec<Line>>,
}

impl<'a> Rule<'a> {
    pub fn new(piece: &'a Piece) -> Self {
        Self {
            piece,
            is_redacted: false,
            opening: OnceCell::new(),
            lines: OnceCell::new(),
        }
    }

    pub fn redacted(piece: &'a Piece) -> Self {
        Self {
            is_redacted: true,
            ..Self::new(piece)
        }
    }

    fn lines(&self) -> &[Line] {
        self.lines.get_or_init(|| self.first_lines(usize::MAX))
    }

    fn first_lines(&self, most: usize) -> Vec<Line> {
        let mut lines = Vec::new();
        let Some(document) = self.piece.document() else {
            return lines;
        };
        for part in self.piece.ranges() {
            let mut start = document.text.floor_char_boundary(part.start);
            for line in document.slice(part).split_inclusive('\n') {
                if lines.len() == most {
                    return lines;
                }
                let text = if self.is_redacted {
                    plain_line(&secrets::redacted(line))
                } else {
                    plain_line(line)
                };
                if !text.is_empty() {
                    lines.push(Line {
                        range: start..start + line.len(),
                        text,
                    });
                }
                start += line.len();
            }
        }
        lines
    }

    /// Whether the carrier has this rule, a part of it or another version of it: its own file, or a copy.
    pub fn is_carried_by(&self, carrier: &Carrier) -> bool {
        let Shown::Lines(shown) = carrier.shown else {
            return true;
        };
        let opening = self.opening.get_or_init(|| self.first_lines(OPENING_LINES));
        let is_opening = |run: &[String]| {
            run.iter()
                .zip(opening)
                .all(|(shown, line)| *shown == line.text)
        };
        (carrier.real.is_some() && carrier.real == self.piece.real_path())
            || (!opening.is_empty() && shown.windows(opening.len()).any(is_opening))
    }

    /// Returns how much of the rule these carriers have between them. Each must be one that carries it.
    pub fn holding(&self, carriers: &[Carrier]) -> Holding {
        let mut held = Vec::new();
        let mut shown = FxHashSet::default();
        for carrier in carriers {
            match &carrier.shown {
                Shown::Whole => {
                    return Holding {
                        fate: Fate::Delivered,
                        lacking: Vec::new(),
                    };
                }
                Shown::Bytes(bytes) => held.extend(bytes.iter().cloned()),
                Shown::Lines(lines) => shown.extend(lines.iter().map(String::as_str)),
                Shown::OtherVersion => {}
            }
        }
        if !shown.is_empty() {
            for line in self.lines() {
                if shown.contains(line.text.as_str()) || self.is_excused(line, &shown) {
                    held.push(line.range.clone());
                }
            }
        }
        let mut lacking = ranges::subtract(&self.piece.ranges(), &held);
        if let Some(document) = self.piece.document() {
            let has_words = |line: &str| !plain_line(line).is_empty();
            lacking.retain(|range| document.slice(range.clone()).lines().any(has_words));
        }
        let is_a_part =
            |carrier: &Carrier| carrier.is_cut || matches!(carrier.shown, Shown::Bytes(_));
        let fate = if carriers.is_empty() {
            Fate::Missing
        } else if lacking.is_empty() {
            Fate::Delivered
        } else if carriers.iter().any(is_a_part) {
            Fate::Cut
        } else {
            Fate::Stale
        };
        Holding { fate, lacking }
    }

    /// In a transcript, some harnesses have an imported file in place of its line, and some tools have redacted more
    /// than inctx does.
    fn is_excused(&self, line: &Line, shown: &FxHashSet<&str>) -> bool {
        if !self.is_redacted {
            return false;
        }
        let Some(document) = self.piece.document() else {
            return false;
        };
        let is_its_redaction = |other: &&str| {
            other
                .split_once("REDACTED")
                .is_some_and(|(start, _)| line.text.starts_with(start.trim_end_matches('[')))
        };
        document
            .outline()
            .mentions
            .iter()
            .any(|mention| line.text.contains(mention.name()))
            || shown.iter().any(is_its_redaction)
    }
}

/// Returns a line as it is compared. A bridge's copy has no `@` before an import, and other paths in its links, so
/// neither counts.
pub fn plain_line(line: &str) -> String {
    links::without_relative_paths(line)
        .replace('@', "")
        .trim_start_matches('\u{feff}')
        .trim()
        .to_owned()
}

/// Returns the lines of a piece that are not blank, as they are compared.
pub fn plain_lines(piece: &Piece) -> Vec<String> {
    // A harness that rewrites a word in a pasted copy has still sent that copy.
    let text = if piece.source == Source::File {
        piece.excerpt.text_as_written().into()
    } else {
        piece.text()
    };
    text.lines()
        .map(plain_line)
        .filter(|line| !line.is_empty())
        .collect()
}

/// Returns those lines with a line end before and after each, so that only whole lines match.
pub fn plain_text(piece: &Piece) -> String {
    plain_lines(piece)
        .iter()
        .fold(String::from("\n"), |all, line| all + line + "\n")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use inctx_files::{Document, Excerpt};

    use super::*;
    use crate::Reason;

    #[test]
    fn every_kind_of_record_gives_the_same_answer() {
        let text = "One.\n\nSee [two](a.md).\nThree.\nFour.\n";
        let file = Arc::new(Document::new(
            "/a.md".into(),
            "/a.md".into(),
            text.into(),
            text.len() as u64,
        ));
        let piece = Piece::file(Excerpt::whole(&file), Reason::Start);
        let rule = Rule::new(&piece);
        let lines = |text: &str| text.lines().map(plain_line).collect::<Vec<_>>();
        let copy = lines("From a.md:\nOne.\nSee [two](../a.md).\nThree.\nFour.");
        let other = lines("One.\nThree.\nFour.");
        let table = [
            (Shown::Whole, false, Fate::Delivered, ""),
            (Shown::Bytes(vec![0..6, 6..30]), false, Fate::Cut, "Four."),
            (Shown::Lines(&copy), false, Fate::Delivered, ""),
            (Shown::Lines(&copy[..4]), true, Fate::Cut, "Four."),
            (Shown::Lines(&copy[..4]), false, Fate::Stale, "Four."),
            (Shown::OtherVersion, false, Fate::Stale, text.trim()),
            (Shown::Lines(&other), false, Fate::Missing, text.trim()),
        ];
        for (shown, is_cut, fate, lacking) in table {
            let mut carriers = vec![Carrier {
                real: None,
                shown,
                is_cut,
            }];
            carriers.retain(|carrier| rule.is_carried_by(carrier));
            let holding = rule.holding(&carriers);
            let words: String = holding
                .lacking
                .into_iter()
                .map(|range| &text[range])
                .collect();
            assert_eq!((holding.fate, words.trim()), (fate, lacking));
        }
    }
}
