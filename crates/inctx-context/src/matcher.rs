//! Attributes a request's text to files by its content, through a harness's wrapping, escaping, stripping and cutting.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Source;
use crate::plain_line;
use crate::skill::Skill;
use inctx_files::frontmatter::{self, Repair};
use inctx_files::{Document, paths};

/// Less than this of a file, or one line from its middle, may be a chance likeness.
const MIN_BYTES: usize = 48;
/// A line that a whole file repeats is looked up at no more of its places.
const MAX_PLACES: usize = 16;

/// A stretch of a request.
#[derive(Clone, Debug)]
pub struct Span {
    pub source: Source,
    pub file: Option<Arc<Document>>,
    pub text: String,
    /// The file's prose that is not in this stretch, or the part of a skill's description.
    pub lacking: Vec<Range<usize>>,
}

struct Known {
    file: Arc<Document>,
    /// Blank lines are left out.
    lines: Vec<Line>,
    skill: Option<Skill>,
}

struct Line {
    text: String,
    range: Range<usize>,
    /// Frontmatter and comments are not prose.
    is_prose: bool,
}

/// The indexes of a known file and of a line in it.
#[derive(Clone, Copy)]
struct Place {
    file: usize,
    line: usize,
}

/// The lines of a request that are a skill's entry in a list.
struct Entry {
    line_count: usize,
    /// The bytes of the description that are not there.
    lost_bytes: usize,
}

/// What some lines of a request come from.
struct Match<'a> {
    line_count: usize,
    source: Source,
    known: Option<&'a Known>,
    lacking: Vec<Range<usize>>,
}

pub struct Matcher {
    files: Vec<Known>,
    places: FxHashMap<String, Vec<Place>>,
}

/// The forms that a line of a request may have had in a file.
fn forms(line: &str) -> [String; 2] {
    [plain_line(line), plain_line(&bare(line))]
}

fn bare(line: &str) -> String {
    static PREFIX: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^(?: *[0-9]+(?:\t|→|\||: |\. )|> ?)").ok());
    unescaped(
        &PREFIX
            .as_ref()
            .map_or(line.into(), |prefix| prefix.replace(line, "")),
    )
}

pub fn unescaped(text: &str) -> String {
    [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&apos;", "'"),
        ("&#39;", "'"),
        ("&amp;", "&"),
    ]
    .iter()
    .fold(text.to_owned(), |text, (escape, mark)| {
        text.replace(escape, mark)
    })
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Known {
    fn new(file: Arc<Document>) -> Self {
        let prose = frontmatter::prose(&file).ranges();
        let mut lines = Vec::new();
        let mut start = 0;
        for line in file.text.split_inclusive('\n') {
            let range = start..start + line.len();
            start = range.end;
            let text = plain_line(line);
            if !text.is_empty() {
                let is_prose = prose
                    .iter()
                    .any(|part| part.start < range.end && range.start < part.end);
                lines.push(Line {
                    text,
                    range,
                    is_prose,
                });
            }
        }
        let skill = (paths::name(&file.path) == "SKILL.md")
            .then(|| Skill::lenient(file.clone(), Repair::Everything));
        Self { file, lines, skill }
    }

    /// Returns the file's lines that follow one another in `shown` from line `first` on, and how many of `shown` they take.
    fn run(&self, first: usize, shown: &[[String; 2]]) -> (Vec<usize>, usize) {
        let mut found = Vec::new();
        let mut taken = 0;
        let mut next = first;
        for (at, forms) in shown
            .iter()
            .enumerate()
            .filter(|(_, forms)| !forms[1].is_empty())
        {
            // What is not prose may have been stripped.
            let skippable = self.lines[next..]
                .iter()
                .take_while(|line| !line.is_prose)
                .count();
            let Some(ahead) = self.lines[next..]
                .iter()
                .take(skippable + 1)
                .position(|line| forms.contains(&line.text))
            else {
                break;
            };
            found.push(next + ahead);
            next = next + ahead + 1;
            taken = at + 1;
        }
        (found, taken)
    }

    /// Whether its path stands in `text`.
    fn is_named_in(&self, text: &str) -> bool {
        let paths = [&self.file.path, &self.file.real];
        paths
            .iter()
            .any(|path| text.contains(&*path.to_string_lossy()))
    }

    /// Whether one of the latest spans is a part of it, so that the rest may follow.
    fn is_open(&self, spans: &[Span]) -> bool {
        spans
            .iter()
            .rev()
            .take(6)
            .any(|span| span.is_from(&self.file) && !span.lacking.is_empty())
    }

    /// Matches the start of `shown` with its text from line `first` on. A short match counts only if `is_expected`.
    fn text_at(&self, first: usize, shown: &[[String; 2]], is_expected: bool) -> Option<Match<'_>> {
        let (found, line_count) = self.run(first, shown);
        let mut lacking = Vec::new();
        let mut count = 0;
        let mut bytes = 0;
        let mut opens = false;
        for (at, line) in self.lines.iter().enumerate() {
            if !line.is_prose {
                continue;
            }
            if found.binary_search(&at).is_ok() {
                opens |= lacking.is_empty();
                count += 1;
                bytes += line.text.len();
            } else {
                lacking.push(line.range.clone());
            }
        }
        let is_sure = lacking.is_empty()
            || is_expected
            || (bytes >= MIN_BYTES && (opens || count > 1))
            || (opens && self.file.text.contains('@'));
        if !is_sure || bytes == 0 {
            return None;
        }
        let source = if self.skill.is_some() {
            Source::SkillBody
        } else {
            Source::File
        };
        Some(Match {
            line_count,
            source,
            known: Some(self),
            lacking,
        })
    }

    /// Matches the start of `lines` with its entry in a list of skills.
    fn entry(&self, lines: &[&str]) -> Option<Entry> {
        let skill = self.skill.as_ref()?;
        let first = lines.first()?.trim();
        let name = first.strip_prefix("- ").map(|rest| {
            rest.split(": ")
                .next()
                .unwrap_or(rest)
                .trim_end_matches(':')
        });
        let name = name.or_else(|| first.strip_prefix("<name>")?.strip_suffix("</name>"))?;
        if name != skill.name && name != paths::name(skill.folder()) {
            return None;
        }
        let goes_on = |line: &&&str| {
            !line.trim().is_empty()
                && !line.trim_start().starts_with("- ")
                && !line.trim_start().starts_with("</")
        };
        let most = if first.starts_with('<') {
            lines.len()
        } else {
            skill.description().text().lines().count()
        };
        let count = 1 + lines[1..]
            .iter()
            .take(most.saturating_sub(1))
            .take_while(goes_on)
            .count();
        let shown = squeezed(&unescaped(&lines[..count].concat()));
        let whole = squeezed(&skill.description().text());
        let ends: Vec<_> = whole
            .char_indices()
            .map(|(at, mark)| at + mark.len_utf8())
            .collect();
        let kept = ends[..ends.partition_point(|end| shown.contains(&whole[..*end]))]
            .last()
            .copied()
            .unwrap_or(0);
        let lost_bytes = if kept < 8.min(whole.len()) {
            whole.len()
        } else {
            whole.len() - kept
        };
        Some(Entry {
            line_count: count,
            lost_bytes,
        })
    }
}

impl Matcher {
    /// Of files with the same text, the one whose path stands near wins, and then the earlier.
    pub fn new(files: impl IntoIterator<Item = Arc<Document>>) -> Self {
        let files: Vec<_> = files.into_iter().map(Known::new).collect();
        let mut places: FxHashMap<_, Vec<Place>> = FxHashMap::default();
        for (file, known) in files.iter().enumerate() {
            for (line, Line { text, .. }) in known.lines.iter().enumerate() {
                let all = places.entry(text.clone()).or_default();
                let in_this_file = all.iter().rev().take_while(|place| place.file == file);
                if in_this_file.count() < MAX_PLACES {
                    all.push(Place { file, line });
                }
            }
        }
        Self { files, places }
    }

    /// Returns the best match of the start of `shown` with a file's text. `near` is the request's text around it.
    fn best_text(&self, shown: &[[String; 2]], near: &str, spans: &[Span]) -> Option<Match<'_>> {
        let mut ranked = Vec::new();
        for place in shown[0]
            .iter()
            .filter_map(|form| self.places.get(form))
            .flatten()
        {
            let known = &self.files[place.file];
            let is_named = known.is_named_in(near);
            if let Some(found) = known.text_at(place.line, shown, is_named || known.is_open(spans))
            {
                let rank = (
                    found.line_count,
                    found.lacking.is_empty(),
                    is_named,
                    Reverse(place.file),
                );
                ranked.push((rank, found));
            }
        }
        let (_, best) = ranked.into_iter().max_by_key(|(rank, _)| *rank)?;
        Some(best)
    }

    /// Returns the best match of the start of `lines` with a skill's entry.
    fn best_entry(&self, lines: &[&str], near: &str) -> Option<Match<'_>> {
        let entries = self
            .files
            .iter()
            .rev()
            .filter_map(|known| Some((known, known.entry(lines)?)));
        let (known, entry) = entries
            .max_by_key(|(known, entry)| (entry.lost_bytes == 0, known.is_named_in(near)))?;
        let mut lacking = Vec::new();
        if entry.lost_bytes > 0 {
            for range in known.skill.as_ref()?.description().ranges() {
                lacking
                    .push(range.end.saturating_sub(entry.lost_bytes).max(range.start)..range.end);
            }
        }
        Some(Match {
            line_count: entry.line_count,
            source: Source::SkillEntry,
            known: Some(known),
            lacking,
        })
    }

    /// Returns all of `text`, in order. What matches nothing is unattributed.
    pub fn spans(&self, text: &str) -> Vec<Span> {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let shown: Vec<_> = lines.iter().map(|line| forms(line)).collect();
        let mut spans: Vec<Span> = Vec::new();
        let mut at = 0;
        while at < lines.len() {
            let near = lines[at.saturating_sub(4)..lines.len().min(at + 4)].concat();
            let found = self
                .best_text(&shown[at..], &near, &spans)
                .or_else(|| self.best_entry(&lines[at..], &near))
                .unwrap_or(Match {
                    line_count: 1,
                    source: Source::Unattributed,
                    known: None,
                    lacking: Vec::new(),
                });
            let text = lines[at..at + found.line_count].concat();
            match spans.last_mut() {
                Some(last) if last.file.is_none() && found.known.is_none() => last.text += &text,
                _ => spans.push(Span {
                    source: found.source,
                    file: found.known.map(|known| known.file.clone()),
                    text,
                    lacking: found.lacking,
                }),
            }
            at += found.line_count;
        }
        spans.retain(|span| !span.text.trim().is_empty());
        join_parts(&mut spans);
        spans
    }
}

/// A file that imports split, or whose middle was cut, lacks only what all its parts do.
fn join_parts(spans: &mut [Span]) {
    for at in 0..spans.len() {
        if spans[at].source == Source::SkillEntry {
            continue;
        }
        let Some(file) = spans[at].file.clone() else {
            continue;
        };
        let is_part = |span: &&Span| span.source != Source::SkillEntry && span.is_from(&file);
        let mut lacking = spans[at].lacking.clone();
        // An import may have taken its own line's place.
        lacking.retain(|line| {
            !file.slice(line.clone()).contains('@')
                && spans.iter().filter(is_part).all(|span| {
                    span.lacking
                        .binary_search_by_key(&line.start, |other| other.start)
                        .is_ok()
                })
        });
        spans[at].lacking = lacking;
    }
}

impl Span {
    fn is_from(&self, file: &Arc<Document>) -> bool {
        self.file.as_ref().is_some_and(|own| Arc::ptr_eq(own, file))
    }

    /// Returns the span's text without the numbers and escapes that a tool put on the file's lines.
    pub fn bare_text(&self) -> String {
        let own: FxHashSet<_> = self
            .file
            .iter()
            .flat_map(|file| file.text.lines())
            .map(plain_line)
            .collect();
        let line = |line: &str| {
            if own.contains(&plain_line(line)) {
                line.to_owned()
            } else {
                bare(line)
            }
        };
        self.text
            .lines()
            .map(line)
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .to_owned()
    }

    /// The bytes that arrived and those of the whole, if they differ.
    pub fn cut(&self) -> Option<(usize, usize)> {
        let file = self.file.as_ref()?;
        let lost = inctx_files::ranges::total(&self.lacking);
        let total = if self.source == Source::SkillEntry {
            Skill::lenient(file.clone(), Repair::Everything)
                .description()
                .text()
                .len()
        } else {
            file.text.len()
        };
        (lost > 0).then(|| (total.saturating_sub(lost), total))
    }
}
