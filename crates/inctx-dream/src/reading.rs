//! The analyst's first pass: it reads excerpts of sessions, and claims lessons. Its word is never taken for a quote.

use inctx_analyst::Question;
use inctx_context::tokens;
use inctx_files::secrets::redacted;
use inctx_files::sha256;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::excerpt::Excerpt;
use crate::words::one_line;

pub(crate) const TASK: &str = include_str!("reading.md");
/// A shorter quote is found anywhere, and shows nothing.
const MIN_QUOTE_BYTES: usize = 8;
const MAX_QUOTE_CHARS: usize = 400;
pub(crate) const MAX_TEXT_CHARS: usize = 600;

/// A lesson that the analyst saw in one message, whose quote has been found there.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub text: String,
    /// Whether the person states how things are to be done in general.
    pub is_standing: bool,
    pub turn: usize,
    pub quote: String,
}

#[derive(Deserialize)]
struct Answered {
    text: String,
    #[serde(default)]
    standing: bool,
    evidence: Vec<Evidence>,
}

#[derive(Deserialize)]
struct Evidence {
    session: String,
    quote: String,
}

/// Returns the key under which the claims about an excerpt are kept.
pub(crate) fn key(excerpt: &Excerpt) -> String {
    format!("claims {}", sha256(excerpt.text().as_bytes()))
}

/// Packs the excerpts in their order, so that a new session changes only the last batch.
pub(crate) fn batches(excerpts: &[Excerpt], most_tokens: usize) -> Vec<Vec<&Excerpt>> {
    let mut batches = Vec::<Vec<_>>::new();
    let mut size = 0;
    for excerpt in excerpts {
        let cost = tokens(&excerpt.text());
        match batches.last_mut() {
            Some(batch) if size + cost <= most_tokens => batch.push(excerpt),
            _ => {
                batches.push(vec![excerpt]);
                size = 0;
            }
        }
        size += cost;
    }
    batches
}

/// `background` is what the team has written down, and what matters to it.
pub(crate) fn question(background: &str, batch: &[&Excerpt]) -> Question {
    let sessions: String = batch.iter().map(|excerpt| excerpt.text()).collect();
    Question::new(
        "lessons",
        format!("{TASK}{background}\n## The sessions\n{sessions}"),
    )
}

pub(crate) struct Checked {
    /// There is a list for each excerpt of the batch.
    pub claims: Vec<Vec<Claim>>,
    /// This many lessons or quotes failed their check.
    pub dropped: usize,
}

/// Returns none if the answer has no list of lessons.
pub(crate) fn check(answer: &Value, batch: &[&Excerpt]) -> Option<Checked> {
    let mut checked = Checked {
        claims: vec![Vec::new(); batch.len()],
        dropped: 0,
    };
    for item in answer["lessons"].as_array()? {
        let lesson = match Answered::deserialize(item) {
            Ok(lesson) if (1..=MAX_TEXT_CHARS).contains(&lesson.text.chars().count()) => lesson,
            _ => {
                checked.dropped += 1;
                continue;
            }
        };
        for evidence in lesson.evidence {
            let quote = one_line(&evidence.quote);
            let mut own = batch
                .iter()
                .enumerate()
                .filter(|(_, excerpt)| excerpt.name == evidence.session);
            match own.find_map(|(index, excerpt)| Some((index, excerpt.turn_of(&quote)?))) {
                Some((index, turn)) if quote.len() >= MIN_QUOTE_BYTES => checked.claims[index]
                    .push(Claim {
                        text: one_line(&redacted(&lesson.text)),
                        is_standing: lesson.standing,
                        turn,
                        quote: quote.chars().take(MAX_QUOTE_CHARS).collect(),
                    }),
                _ => checked.dropped += 1,
            }
        }
    }
    Some(checked)
}
