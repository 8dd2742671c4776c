//! What is searched for. Any text is a query, and none of it is syntax.

use std::collections::BTreeSet;

use inctx_memory::terms;

use crate::Error;

const SNIPPET_CHARS: usize = 210;
/// A snippet has about this much text before its first match.
const LEAD_CHARS: usize = 50;
/// A longer run without a space, as in Chinese, is taken in parts.
const MAX_WORD_CHARS: usize = 40;

pub struct Query {
    pub(crate) text: String,
    pub(crate) terms: Vec<String>,
}

/// A word of a text with the space after it, and the terms of the query that it has.
struct Word {
    text: String,
    chars: usize,
    matches: Vec<String>,
}

/// Returns how many of these words fit into some characters.
fn fitting<'a>(words: impl Iterator<Item = &'a Word>, max_chars: usize) -> usize {
    let mut count = 0;
    let mut chars = 0;
    for word in words {
        chars += word.chars;
        if chars > max_chars {
            break;
        }
        count += 1;
    }
    count
}

impl Query {
    pub fn new(text: &str) -> Result<Self, Error> {
        let terms = terms::of_query(text);
        if terms.is_empty() {
            return Err(Error::NoWords(text.into()));
        }
        Ok(Self {
            text: text.into(),
            terms,
        })
    }

    /// Returns the share of the query's terms that a text has.
    pub(crate) fn share_in(&self, text: &str) -> f64 {
        let own = terms::of_text(text);
        let found = self.terms.iter().filter(|term| own.contains(term));
        found.count() as f64 / self.terms.len() as f64
    }

    fn words(&self, text: &str) -> Vec<Word> {
        let mut words = Vec::new();
        for run in text.split_whitespace() {
            let marks: Vec<char> = run.chars().chain([' ']).collect();
            for part in marks.chunks(MAX_WORD_CHARS) {
                let text = String::from_iter(part);
                let mut matches = terms::of_text(&text);
                matches.retain(|term| self.terms.contains(term));
                words.push(Word {
                    text,
                    chars: part.len(),
                    matches,
                });
            }
        }
        words
    }

    /// Returns, on one line, the first stretch of a text that has most of the terms.
    pub(crate) fn snippet(&self, text: &str) -> String {
        let words = self.words(text);
        let mut best = 0;
        let mut most = 0;
        for (at, word) in words.iter().enumerate() {
            if word.matches.is_empty() {
                continue;
            }
            let count = fitting(words[at..].iter(), SNIPPET_CHARS - LEAD_CHARS);
            let near = &words[at..at + count];
            let found: BTreeSet<_> = near.iter().flat_map(|word| &word.matches).collect();
            if found.len() > most {
                best = at;
                most = found.len();
            }
        }
        let with_lead = best - fitting(words[..best].iter().rev(), LEAD_CHARS);
        let last_start = words.len() - fitting(words.iter().rev(), SNIPPET_CHARS);
        let start = with_lead.min(last_start);
        let end = start + fitting(words[start..].iter(), SNIPPET_CHARS);
        let stretch: String = words[start..end].iter().map(|word| &*word.text).collect();
        let before = if start > 0 { "…" } else { "" };
        let after = if end < words.len() { "…" } else { "" };
        format!("{before}{}{after}", stretch.trim())
    }
}
