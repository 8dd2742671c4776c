//! What a change to a file adds that a `code` or `text` guard looks for.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::code::{self, Language, Tree};
use crate::guard::{Guard, Trigger};

/// Past this, a diff is rougher and takes more lines as new.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// A write to a file, or its removal.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    pub kind: ChangeKind,
    pub before: String,
    /// This is none where the new text is not known. Then only the path is judged.
    pub after: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Created,
    Edited,
    Removed,
}

/// A stretch of a file that a guard matches.
#[derive(PartialEq, Eq)]
pub(crate) struct Found {
    pub range: Range<usize>,
    /// For code this leaves out the comments.
    pub text: String,
}

/// One version of a file, parsed at most once for all the guards.
pub(crate) struct Source<'a> {
    text: &'a str,
    language: Option<Language>,
    tree: OnceCell<Option<Tree>>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(text: &'a str, language: Option<Language>) -> Self {
        Self {
            text: text.trim_start_matches('\u{feff}'),
            language,
            tree: OnceCell::new(),
        }
    }

    pub(crate) fn matches(&self, guard: &Guard) -> Vec<Found> {
        let mut found = Vec::new();
        match (&guard.trigger, self.language) {
            (Trigger::Code(codes), Some(language)) => {
                for code in codes
                    .iter()
                    .filter(|code| code.is_for(language) && code.may_be_in(self.text))
                {
                    for pattern in code.patterns(language) {
                        if let Some(tree) = self.tree.get_or_init(|| language.parse(self.text)) {
                            found.extend(
                                code::matches(tree, pattern)
                                    .into_iter()
                                    .map(|(range, text)| Found { range, text }),
                            );
                        }
                    }
                }
            }
            (Trigger::Text(expressions), _) => {
                for regex in expressions
                    .iter()
                    .filter(|expression| expression.may_be_in(self.text))
                    .filter_map(|expression| expression.regex().ok())
                {
                    found.extend(matching_lines(regex, self.text));
                }
            }
            _ => {}
        }
        found.sort_by_key(|found| (found.range.start, found.range.end));
        found.dedup();
        found.retain(|found| !guard.excuses(&found.text));
        found
    }
}

/// Returns the whole lines of each match.
fn matching_lines(regex: &Regex, text: &str) -> Vec<Found> {
    let mut found = Vec::new();
    let mut next = 0;
    while next < text.len()
        && let Some(hit) = regex.find_at(text, next)
    {
        let start = text[..hit.start()].rfind('\n').map_or(0, |at| at + 1);
        let last = text.floor_char_boundary(hit.end().saturating_sub(1).max(hit.start()));
        next = text[last..]
            .find('\n')
            .map_or(text.len(), |at| last + at + 1);
        found.push(Found {
            range: start..next,
            text: text[start..next].to_owned(),
        });
    }
    found
}

/// The two versions of a changed file. Whatever several guards need is worked out once.
pub(crate) struct Versions<'a> {
    old: Source<'a>,
    new: Source<'a>,
    /// These are the indexes of the new version's lines that the change wrote.
    written_lines: OnceCell<Vec<Range<usize>>>,
    line_ends: OnceCell<Vec<usize>>,
}

/// A match that is the change's doing.
pub(crate) struct Added {
    pub line: usize,
    pub text: String,
}

impl<'a> Versions<'a> {
    pub(crate) fn of(change: &'a Change) -> Self {
        let language = Language::of(&change.path);
        Self {
            old: Source::new(&change.before, language),
            new: Source::new(change.after.as_deref().unwrap_or_default(), language),
            written_lines: OnceCell::new(),
            line_ends: OnceCell::new(),
        }
    }

    /// A match is the change's doing if it starts on a line that the change wrote, or if its text did not match before.
    pub(crate) fn added(&self, guard: &Guard) -> Vec<Added> {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let earlier = OnceCell::<HashSet<_>>::new();
        let earlier_matches = || {
            self.old
                .matches(guard)
                .iter()
                .map(|found| squeezed(&found.text))
                .collect()
        };
        let mut added = Vec::new();
        for found in self.new.matches(guard) {
            let ends = self.line_ends.get_or_init(|| {
                self.new
                    .text
                    .match_indices('\n')
                    .map(|(at, _)| at)
                    .collect()
            });
            let index = ends.partition_point(|end| *end < found.range.start);
            let written = self
                .written_lines
                .get_or_init(|| written_lines(self.old.text, self.new.text));
            let is_written = written.iter().any(|lines| lines.contains(&index));
            if is_written
                || !earlier
                    .get_or_init(earlier_matches)
                    .contains(&squeezed(&found.text))
            {
                added.push(Added {
                    line: index + 1,
                    text: found.text,
                });
            }
        }
        added
    }
}

fn written_lines(before: &str, after: &str) -> Vec<Range<usize>> {
    let old: Vec<_> = before.lines().collect();
    let new: Vec<_> = after.lines().collect();
    let steps = capture_diff_slices_deadline(
        Algorithm::Myers,
        &old,
        &new,
        Some(Instant::now() + DIFF_TIME),
    );
    steps
        .iter()
        .filter(|step| step.tag() != DiffTag::Equal)
        .map(|step| step.new_range())
        .collect()
}
