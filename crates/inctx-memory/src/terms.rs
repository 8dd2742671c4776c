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

/// Returns whether a character is Chinese, Japanese or Korean, whose words no space sets apart.
fn is_unspaced(mark: char) -> bool {
    matches!(mark, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3134f}')
}

#[derive(PartialEq)]
enum CharacterKind {
    Separator,
    Spaced,
    Unspaced,
}

fn kind(mark: char) -> CharacterKind {
    if !mark.is_alphanumeric() && !is_combining_mark(mark) {
        CharacterKind::Separator
    } else if is_unspaced(mark) {
        CharacterKind::Unspaced
    } else {
        CharacterKind::Spaced
    }
}

fn is_filler(word: &str) -> bool {
    FILLERS.split(' ').any(|filler| filler == word)
}

/// Returns the words in lower case and without accents. A run of unspaced characters gives each one and each pair, so
/// that no dictionary is needed.
fn words(text: &str) -> Vec<String> {
    let plain: Vec<char> = text
        .nfkd()
        .filter(|mark| !matches!(mark, '\u{300}'..='\u{36f}'))
        .nfc()
        .flat_map(char::to_lowercase)
        .collect();
    let mut words = Vec::new();
    for run in plain.chunk_by(|one, other| kind(*one) == kind(*other)) {
        match kind(run[0]) {
            CharacterKind::Unspaced => {
                words.extend(run.windows(2).chain(run.chunks(1)).map(String::from_iter))
            }
            CharacterKind::Spaced => words.push(String::from_iter(run)),
            CharacterKind::Separator => {}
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

/// Returns the terms that tell what a text is about, without fillers and single unspaced characters.
pub fn telling(text: &str) -> Vec<String> {
    let mut words = words(text);
    words.retain(|word| word.chars().count() > 1 && !is_filler(word));
    stems(words)
}

/// Returns every term of a text, in order.
pub fn of_text(text: &str) -> Vec<String> {
    stems(words(text))
}

/// Any text is a query. Fillers count only if it has nothing else.
pub fn of_query(query: &str) -> Vec<String> {
    let mut words = words(query);
    if !words.iter().all(|word| is_filler(word)) {
        words.retain(|word| !is_filler(word));
    }
    let mut terms = stems(words);
    let mut seen = BTreeSet::new();
    terms.retain(|term| seen.len() < MAX_QUERY_TERMS && seen.insert(term.clone()));
    terms
}

/// Cuts a line into stretches that overlap by half.
fn stretches(line: &str) -> Vec<String> {
    let line: Vec<char> = line.trim().chars().collect();
    let half = SNIPPET_CHARS / 2;
    let mut stretches = Vec::new();
    for start in (0..line.len().saturating_sub(half).max(1)).step_by(half) {
        let end = line.len().min(start + SNIPPET_CHARS);
        let before = if start > 0 { "…" } else { "" };
        let after = if end < line.len() { "…" } else { "" };
        stretches.push(format!(
            "{before}{}{after}",
            String::from_iter(&line[start..end])
        ));
    }
    stretches
}

/// Returns the first stretch of a line that has most of the terms, preferring one with words to one without.
pub(crate) fn snippet(text: &str, terms: &[String]) -> String {
    let rank = |stretch: &String| {
        let own = of_text(stretch);
        let missing = terms.iter().filter(|term| !own.contains(term)).count();
        (missing, own.is_empty())
    };
    text.lines()
        .flat_map(stretches)
        .min_by_key(rank)
        .unwrap_or_default()
}
