//! Text that arrives twice, and which copy can go.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use inctx_files::Document;
use inctx_harness::survey::Survey;
use inctx_rules::split::{Directive, split};

use crate::sections::managed_parts;
use crate::{Move, Sources};

/// A shorter text may mean something else under another heading.
const MIN_BYTES: usize = 40;

/// A copy that is taken out.
pub struct Repeat {
    pub file: Arc<Document>,
    /// These are its whole lines.
    pub range: Range<usize>,
    pub kept_in: Arc<Document>,
}

/// Whether every harness that gets `copy` has the whole of `original` from the start.
fn is_covered(surveys: &[Survey], copy: &Document, original: &Document) -> bool {
    let gets_copy = |survey: &&Survey| {
        survey
            .outcomes
            .get(copy.real.as_os_str())
            .is_some_and(|fate| !fate.pieces.is_empty())
    };
    let has_original = |survey: &Survey| {
        let fate = survey.outcomes.get(original.real.as_os_str());
        // A harness that has the same text from another file counts as having this one, which is no help here.
        fate.is_some_and(|fate| {
            fate.at_start
                && fate.lost.is_empty()
                && fate
                    .pieces
                    .iter()
                    .any(|piece| piece.real_path() == Some(&original.real))
        })
    };
    let mut readers = surveys.iter().filter(gets_copy).peekable();
    readers.peek().is_some() && readers.all(has_original)
}

/// Returns the whole lines of a directive that stands by itself: no numbered step, row of a table, or part of a list with a lead-in.
fn own_lines(file: &Document, directive: &Directive) -> Option<Range<usize>> {
    let Range { start, end } = directive.range;
    let source = &file.text[start..end];
    let rest = &file.text[end..];
    let is_bound = directive.lead_in.ends_with([':', '：'])
        || source.starts_with(|mark: char| mark == '|' || mark == '`' || mark.is_ascii_digit())
        || source.ends_with([':', '：'])
        || rest
            .trim_start_matches(['\r', '\n'])
            .starts_with([' ', '\t']);
    if is_bound || source.len() < MIN_BYTES || !(start == 0 || file.text[..start].ends_with('\n')) {
        return None;
    }
    let mut lines = rest.split_inclusive('\n');
    let mut end = end + lines.next().unwrap_or_default().len();
    let follows_a_gap = file.text[..start].trim_end_matches('\r').ends_with("\n\n")
        || file.text[..start].ends_with("\n\r\n");
    if let Some(next) = lines
        .next()
        .filter(|next| follows_a_gap && next.trim().is_empty())
    {
        end += next.len();
    }
    Some(start..end)
}

/// `surveys` are of the files as they are. Nothing that one of `moves` takes counts as a copy or as its original.
pub(crate) fn find(sources: &Sources, surveys: &[Survey], moves: &[Move]) -> Vec<Repeat> {
    let mut residents: Vec<_> = sources.files.iter().collect();
    residents.sort_by_key(|file| !file.real.ends_with("AGENTS.md"));
    let mut originals = HashMap::<String, &Arc<Document>>::new();
    let mut repeats = Vec::new();
    for (index, file) in residents
        .iter()
        .copied()
        .chain(&sources.scoped_files)
        .enumerate()
    {
        // GitHub's code review reads these files and no others, and inctx has no model of it.
        if index > 0
            && file
                .real
                .components()
                .any(|part| part.as_os_str() == ".github")
        {
            continue;
        }
        let managed = managed_parts(file);
        let directives = split(&file.text).directives;
        let mut left = directives.len();
        for directive in directives {
            let Some(range) = own_lines(file, &directive) else {
                continue;
            };
            if moves.iter().any(|one| one.section.overlaps(file, &range))
                || managed.iter().any(|part| part.contains(&range.start))
            {
                continue;
            }
            let words = file
                .slice(directive.range)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ");
            match originals.get(&words) {
                // A file is never emptied.
                Some(original) if left > 1 && is_covered(surveys, file, original) => {
                    repeats.push(Repeat {
                        file: file.clone(),
                        range,
                        kept_in: Arc::clone(original),
                    });
                    left -= 1;
                }
                None if index < residents.len() => drop(originals.insert(words, file)),
                _ => {}
            }
        }
    }
    repeats
}
