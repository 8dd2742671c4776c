//! Attributes a request's text to files by its content, through a harness's wrapping, escaping, stripping and cutting.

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
    /// Each line that is not blank, with its place and whether it is prose, as frontmatter and comments are not.
    lines: Vec<(String, Range<usize>, bool)>,
    skill: Option<Skill>,
}

pub struct Matcher {
    files: Vec<Known>,
    /// The indexes of a file and of its line.
    places: FxHashMap<String, Vec<(usize, usize)>>,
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
        let (prose, mut end) = (frontmatter::prose(&file).ranges(), 0);
        let line = |line: &str| {
            end += line.len();
            let range = end - line.len()..end;
            (
                plain_line(line),
                range.clone(),
                prose
                    .iter()
                    .any(|part| part.start < range.end && range.start < part.end),
            )
        };
        let lines = file
            .text
            .split_inclusive('\n')
            .map(line)
            .filter(|(line, ..)| !line.is_empty())
            .collect();
        let skill = (paths::name(&file.path) == "SKILL.md")
            .then(|| Skill::lenient(file.clone(), Repair::Everything));
        Self { file, lines, skill }
    }

    /// Its lines that follow one another in `shown` from line `first` on, and how many of `shown` they take.
    fn run(&self, first: usize, shown: &[[String; 2]]) -> (Vec<usize>, usize) {
        let (mut found, mut taken, mut next) = (Vec::new(), 0, first);
        for (at, forms) in shown
            .iter()
            .enumerate()
            .filter(|(_, forms)| !forms[1].is_empty())
        {
            // What is not prose may have been stripped.
            let skippable = self.lines[next..]
                .iter()
                .take_while(|(.., is_prose)| !is_prose)
                .count();
            let Some(ahead) = self.lines[next..]
                .iter()
                .take(skippable + 1)
                .position(|(line, ..)| forms.contains(line))
            else {
                break;
            };
            found.push(next + ahead);
            (next, taken) = (next + ahead + 1, at + 1);
        }
        (found, taken)
    }

    /// How many of `lines` are its entry in a list of skills, and how much of its description is there.
    fn entry(&self, lines: &[&str]) -> Option<(usize, usize)> {
        let (skill, first) = (self.skill.as_ref()?, lines.first()?.trim());
        let name = first.strip_prefix("- ").map(|rest| {
            rest.split(": ")
                .next()
                .unwrap_or(rest)
                .trim_end_matches(':')
        });
        let name = name.or_else(|| first.strip_prefix("<name>")?.strip_suffix("</name>"))?;
        (name == skill.name || name == paths::name(skill.folder())).then_some(())?;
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
        let (shown, whole) = (
            squeezed(&unescaped(&lines[..count].concat())),
            squeezed(&skill.description().text()),
        );
        let ends: Vec<_> = whole
            .char_indices()
            .map(|(at, mark)| at + mark.len_utf8())
            .collect();
        let kept = ends[..ends.partition_point(|end| shown.contains(&whole[..*end]))]
            .last()
            .copied()
            .unwrap_or(0);
        Some((
            count,
            if kept < 8.min(whole.len()) {
                whole.len()
            } else {
                whole.len() - kept
            },
        ))
    }
}

impl Matcher {
    /// Of files with the same text, the one whose path stands near wins, and then the earlier.
    pub fn new(files: impl IntoIterator<Item = Arc<Document>>) -> Self {
        let (files, mut places): (Vec<_>, FxHashMap<_, Vec<_>>) = (
            files.into_iter().map(Known::new).collect(),
            FxHashMap::default(),
        );
        for (number, known) in files.iter().enumerate() {
            for (at, (line, ..)) in known.lines.iter().enumerate() {
                let all = places.entry(line.clone()).or_default();
                all.extend(
                    (all.iter()
                        .rev()
                        .take_while(|(file, _)| *file == number)
                        .count()
                        < MAX_PLACES)
                        .then_some((number, at)),
                );
            }
        }
        Self { files, places }
    }

    /// All of `text`, in order. What matches nothing is unattributed.
    pub fn spans(&self, text: &str) -> Vec<Span> {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let shown: Vec<_> = lines.iter().map(|line| forms(line)).collect();
        let (mut spans, mut at) = (Vec::<Span>::new(), 0);
        while at < lines.len() {
            let near = lines[at.saturating_sub(4)..lines.len().min(at + 4)].concat();
            let is_named = |known: &Known| {
                [&known.file.path, &known.file.real]
                    .iter()
                    .any(|path| near.contains(&*path.to_string_lossy()))
            };
            let is_open = |known: &Known| {
                spans.iter().rev().take(6).any(|span| {
                    span.file
                        .as_ref()
                        .is_some_and(|file| Arc::ptr_eq(file, &known.file))
                        && !span.lacking.is_empty()
                })
            };
            let run = |(number, first): &(usize, usize)| {
                let known = &self.files[*number];
                let (found, taken) = known.run(*first, &shown[at..]);
                let prose = known
                    .lines
                    .iter()
                    .enumerate()
                    .filter(|(_, (.., is_prose))| *is_prose);
                let (there, lacking): (Vec<_>, Vec<_>) =
                    prose.partition(|(line, _)| found.binary_search(line).is_ok());
                let bytes: usize = there.iter().map(|(_, (line, ..))| line.len()).sum();
                let opens = there
                    .first()
                    .is_some_and(|(line, _)| lacking.first().is_none_or(|(other, _)| line < other));
                let is_sure = lacking.is_empty()
                    || (bytes >= MIN_BYTES && (opens || there.len() > 1))
                    || is_open(known)
                    || is_named(known)
                    || (opens && known.file.text.contains('@'));
                let lacking: Vec<_> = lacking
                    .into_iter()
                    .map(|(_, (_, range, _))| range.clone())
                    .collect();
                (is_sure && bytes > 0).then(|| {
                    (
                        (
                            taken,
                            lacking.is_empty(),
                            is_named(known),
                            usize::MAX - number,
                        ),
                        known,
                        lacking,
                    )
                })
            };
            let places = shown[at]
                .iter()
                .filter_map(|form| self.places.get(form))
                .flatten();
            let entries = self
                .files
                .iter()
                .rev()
                .filter_map(|known| Some((known, known.entry(&lines[at..])?)));
            let (count, source, file, lacking) =
                match places.filter_map(run).max_by_key(|(rank, ..)| *rank) {
                    Some(((count, ..), known, lacking)) => (
                        count,
                        if known.skill.is_some() {
                            Source::SkillBody
                        } else {
                            Source::File
                        },
                        Some(known),
                        lacking,
                    ),
                    None => match entries
                        .max_by_key(|(known, (_, lost))| (*lost == 0, is_named(known)))
                    {
                        Some((known, (count, lost))) => {
                            let whole = known
                                .skill
                                .iter()
                                .flat_map(|skill| skill.description().ranges());
                            let lacking = whole.filter(|_| lost > 0).map(|range| {
                                range.end.saturating_sub(lost).max(range.start)..range.end
                            });
                            (count, Source::SkillEntry, Some(known), lacking.collect())
                        }
                        None => (1, Source::Unattributed, None, Vec::new()),
                    },
                };
            let text = lines[at..at + count].concat();
            match spans.last_mut() {
                Some(last) if last.file.is_none() && file.is_none() => last.text += &text,
                _ => spans.push(Span {
                    source,
                    file: file.map(|known| known.file.clone()),
                    text,
                    lacking,
                }),
            }
            at += count;
        }
        spans.retain(|span| !span.text.trim().is_empty());
        join_parts(&mut spans);
        spans
    }
}

/// A file that imports split, or whose middle was cut, lacks only what all its parts do.
fn join_parts(spans: &mut [Span]) {
    for at in 0..spans.len() {
        let Some(file) = spans[at]
            .file
            .clone()
            .filter(|_| spans[at].source != Source::SkillEntry)
        else {
            continue;
        };
        let is_part = |span: &&Span| {
            span.source != Source::SkillEntry
                && span
                    .file
                    .as_ref()
                    .is_some_and(|other| Arc::ptr_eq(other, &file))
        };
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
    /// Its text without the numbers and escapes that a tool put on the file's lines.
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
        let (file, lost) = (
            self.file.as_ref()?,
            inctx_files::ranges::total(&self.lacking),
        );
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
