//! The unit that is ranked: a message, or a part of a long one.

use std::ops::RangeInclusive;

use inctx_memory::terms;

use crate::{Message, Speaker};

/// Words that lie further apart than this are seldom about one thing.
const MAX_PASSAGE_BYTES: usize = 1_200;
const SPEAKERS: [Speaker; 4] = [
    Speaker::Person,
    Speaker::Agent,
    Speaker::Call,
    Speaker::Error,
];
const IDS_PER_THREAD: i64 = 1 << 32;

/// An id holds the passage's thread, its place there and its speaker, so that ranking reads no table but the terms.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PassageId(pub i64);

impl PassageId {
    pub(crate) fn new(thread: i64, number: usize, speaker: Speaker) -> Self {
        Self(thread * IDS_PER_THREAD + (number * SPEAKERS.len() + speaker as usize) as i64)
    }

    pub(crate) fn all_of(thread: i64) -> RangeInclusive<i64> {
        thread * IDS_PER_THREAD..=(thread + 1) * IDS_PER_THREAD - 1
    }

    pub(crate) fn thread(self) -> i64 {
        self.0 / IDS_PER_THREAD
    }

    pub(crate) fn speaker(self) -> Speaker {
        SPEAKERS[self.0 as usize % SPEAKERS.len()]
    }
}

pub(crate) struct Passage {
    pub message: Message,
    /// Whether it goes on from the passage before it.
    pub continues: bool,
    /// The terms have a space between them.
    pub terms: String,
}

/// Returns where the first passage of a text ends: after a line if possible, and else after a word.
fn first_end(text: &str) -> usize {
    if text.len() <= MAX_PASSAGE_BYTES {
        return text.len();
    }
    let most = &text[..text.floor_char_boundary(MAX_PASSAGE_BYTES)];
    for separator in ["\n", " ", "。"] {
        if let Some(at) = most.rfind(separator)
            && at > MAX_PASSAGE_BYTES / 2
        {
            return at + separator.len();
        }
    }
    most.len()
}

pub(crate) fn passages_of(messages: &[Message]) -> Vec<Passage> {
    let mut passages = Vec::new();
    for message in messages {
        let mut rest = message.text.as_str();
        while !rest.is_empty() {
            let (text, after) = rest.split_at(first_end(rest));
            passages.push(Passage {
                continues: rest.len() < message.text.len(),
                terms: terms::of_text(text).join(" "),
                message: Message {
                    text: text.to_owned(),
                    ..*message
                },
            });
            rest = after;
        }
    }
    passages
}
