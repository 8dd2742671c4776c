//! What a change to a file, or a command, does that a guard forbids.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::code::{self, Language, Tree};
use crate::guard::{Guard, Test};
use inctx_actions::shell::Command;

/// Past this, a diff is rougher and takes more lines as new.
const DIFF_TIME: Duration = Duration::from_secs(2);
const MAX_QUOTE_CHARS: usize = 200;

/// A write to a file, or its removal.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    pub before: String,
    /// None where it is not known. Then only the path is judged.
    pub after: Option<String>,
}

pub struct Violation<'a> {
    pub guard: &'a Guard,
    /// None for a command.
    pub path: Option<PathBuf>,
    pub line: Option<usize>,
    /// The start of the code or command that matched, on one line. What a `text` guard finds may be a secret, and is
    /// not repeated.
    pub quote: Option<String>,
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
            text,
            language,
            tree: OnceCell::new(),
        }
    }

    /// Where the guard matches, and the text there without comments.
    pub(crate) fn matches(&self, guard: &Guard) -> Vec<(Range<usize>, String)> {
        let text = self.text;
        let mut found = match (&guard.test, self.language) {
            (Test::Code(code), Some(language)) => {
                let patterns = code
                    .patterns(language)
                    .iter()
                    .filter(|pattern| text.contains(&*pattern.fixed_string()));
                let tree = || self.tree.get_or_init(|| language.parse(text)).as_ref();
                let mut found: Vec<_> = patterns
                    .filter_map(|pattern| Some(code::matches(tree()?, pattern)))
                    .flatten()
                    .collect();
                found.sort_by_key(|(range, _)| (range.start, range.end));
                found.dedup();
                found
            }
            (Test::Text(regex), _) => {
                let (mut found, mut next) = (Vec::new(), 0);
                while let Some(hit) = (next < text.len())
                    .then(|| regex.find_at(text, next))
                    .flatten()
                {
                    let start = text[..hit.start()].rfind('\n').map_or(0, |at| at + 1);
                    let last =
                        text.floor_char_boundary(hit.end().saturating_sub(1).max(hit.start()));
                    next = text[last..]
                        .find('\n')
                        .map_or(text.len(), |at| last + at + 1);
                    found.push((start..next, text[start..next].to_owned()));
                }
                found
            }
            _ => Vec::new(),
        };
        found.retain(|(_, text)| !guard.excuses(text));
        found
    }
}

fn quoted(text: &str) -> String {
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(MAX_QUOTE_CHARS)
        .collect()
}

/// The indexes of the lines of `after` that are new or changed.
fn added_lines(before: &str, after: &str) -> Vec<Range<usize>> {
    let [old, new] = [before, after].map(|text| {
        text.trim_start_matches('\u{feff}')
            .lines()
            .collect::<Vec<_>>()
    });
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

/// A match is the change's doing if it starts on a line that the change wrote, or if its text did not match before.
pub(crate) fn change<'a>(
    guards: impl Iterator<Item = &'a Guard>,
    change: &Change,
) -> Vec<Violation<'a>> {
    let (language, text) = (
        Language::of(&change.path),
        change
            .after
            .as_deref()
            .unwrap_or_default()
            .trim_start_matches('\u{feff}'),
    );
    let (old, new) = (
        Source::new(change.before.trim_start_matches('\u{feff}'), language),
        Source::new(text, language),
    );
    let (added, line_ends) = (OnceCell::new(), OnceCell::<Vec<_>>::new());
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let mut violations = Vec::new();
    for guard in guards.filter(|guard| guard.covers(&change.path)) {
        let violation = |line, quote| Violation {
            guard,
            path: Some(change.path.clone()),
            line,
            quote,
        };
        if let Test::Path(_) = guard.test {
            let name = change
                .path
                .strip_prefix(&guard.base)
                .unwrap_or(&change.path)
                .to_string_lossy();
            violations.extend((!guard.excuses(&name)).then(|| violation(None, None)));
        }
        let earlier = OnceCell::<HashSet<_>>::new();
        for (range, matched) in new.matches(guard) {
            let ends =
                line_ends.get_or_init(|| text.match_indices('\n').map(|(at, _)| at).collect());
            let line = ends.partition_point(|end| *end < range.start);
            let is_written = added
                .get_or_init(|| added_lines(&change.before, text))
                .iter()
                .any(|lines| lines.contains(&line));
            let earlier = || {
                earlier.get_or_init(|| {
                    old.matches(guard)
                        .iter()
                        .map(|(_, text)| squeezed(text))
                        .collect()
                })
            };
            if is_written || !earlier().contains(&squeezed(&matched)) {
                violations.push(violation(
                    Some(line + 1),
                    matches!(guard.test, Test::Code(_)).then(|| quoted(&matched)),
                ));
            }
        }
    }
    violations
}

pub(crate) fn script<'a>(guard: &'a Guard, commands: &[&Command]) -> Option<Violation<'a>> {
    let Test::Command(pattern) = &guard.test else {
        return None;
    };
    let matched = pattern
        .matches(commands)
        .into_iter()
        .find(|found| !guard.excuses(&found.text) && !guard.asks_for_wrapper(found))?;
    Some(Violation {
        guard,
        path: None,
        line: None,
        quote: Some(quoted(&matched.text)),
    })
}
