//! Text as terms to search by. Both databases get the same ones.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The words that make a sentence a question, and say nothing of its subject.
const FILLERS: &str = "a an and are as at be been but by can could did do does for from had has have he her him his how i if in is it its \
    me my of on or our s she should so t that the their them they this to was we were what when where which who whom why will with would you your";
const MAX_TERM_BYTES: usize = 64;
const MAX_QUERY_TERMS: usize = 64;
const SNIPPET_CHARS: usize = 200;

/// Chinese, Japanese and Korean, whose words no space sets apart.
fn is_unspaced(mark: char) -> bool {
    matches!(mark, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3134f}')
}

/// In lower case and without accents. A run of unspaced characters gives each one and each pair, so that no dictionary
/// is needed.
fn words(text: &str) -> Vec<String> {
    let plain: Vec<char> = text
        .nfkd()
        .filter(|mark| !matches!(mark, '\u{300}'..='\u{36f}'))
        .nfc()
        .flat_map(char::to_lowercase)
        .collect();
    let kind = |mark: &char| {
        (
            mark.is_alphanumeric() || is_combining_mark(*mark),
            is_unspaced(*mark),
        )
    };
    let mut words = Vec::new();
    for run in plain.chunk_by(|one, other| kind(one) == kind(other)) {
        match kind(&run[0]) {
            (true, true) => {
                words.extend(run.windows(2).chain(run.chunks(1)).map(String::from_iter))
            }
            (true, false) => words.push(String::from_iter(run)),
            _ => {}
        }
    }
    words.retain(|word| word.len() <= MAX_TERM_BYTES);
    words
}

fn stems(words: Vec<String>) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    words
        .into_iter()
        .map(|word| {
            if word.is_ascii() {
                stemmer.stem(&word).into_owned()
            } else {
                word
            }
        })
        .collect()
}

/// Those that tell what a text is about, without fillers and single unspaced characters.
pub fn telling(text: &str) -> Vec<String> {
    let mut words = words(text);
    words.retain(|word| {
        word.chars().count() > 1 && !FILLERS.split(' ').any(|filler| filler == word)
    });
    stems(words)
}

pub(crate) fn of_text(text: &str) -> Vec<String> {
    stems(words(text))
}

/// Any text is a query. Fillers count only if it has nothing else.
pub(crate) fn of_query(query: &str) -> Vec<String> {
    let (fillers, telling): (Vec<_>, Vec<_>) = words(query)
        .into_iter()
        .partition(|word| FILLERS.split(' ').any(|filler| filler == word));
    let (mut terms, mut seen) = (
        stems(if telling.is_empty() { fillers } else { telling }),
        BTreeSet::new(),
    );
    terms.retain(|term| seen.len() < MAX_QUERY_TERMS && seen.insert(term.clone()));
    terms
}

/// The stretch of a line that has most of the terms.
pub(crate) fn snippet(text: &str, terms: &[String]) -> String {
    let lines: Vec<Vec<char>> = text
        .lines()
        .map(|line| line.trim().chars().collect())
        .collect();
    let stretches = lines.iter().flat_map(|line| {
        let starts =
            (0..line.len().saturating_sub(SNIPPET_CHARS / 2).max(1)).step_by(SNIPPET_CHARS / 2);
        starts.map(move |start| {
            let end = line.len().min(start + SNIPPET_CHARS);
            format!(
                "{}{}{}",
                if start > 0 { "…" } else { "" },
                String::from_iter(&line[start..end]),
                if end < line.len() { "…" } else { "" }
            )
        })
    });
    let score = |stretch: &String| {
        let own = of_text(stretch);
        (
            terms.iter().filter(|term| own.contains(term)).count(),
            !own.is_empty(),
        )
    };
    stretches
        .min_by_key(|stretch| std::cmp::Reverse(score(stretch)))
        .unwrap_or_default()
}
