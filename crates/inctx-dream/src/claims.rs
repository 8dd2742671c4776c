//! What a model says of sessions, checked against them. Its counts and its word are never taken.

use inctx_files::secrets::redacted;
use inctx_memory::proposal::{Draft, Grounds};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::known::Known;
use crate::patterns::{self, Group, Lesson, Target};
use crate::sessions::{Kind, Session, Sighting};
use crate::words::{self, Terms, pattern, terms};

/// A shorter quote is found anywhere, and shows nothing.
const MIN_QUOTE_BYTES: usize = 12;
const MAX_TEXT_CHARS: usize = 600;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Voice {
    Person,
    Agent,
    Tool,
}

#[derive(Clone)]
pub(crate) struct Line {
    pub voice: Voice,
    pub turn: usize,
    pub label: String,
    pub text: String,
}

/// A stretch of one session.
#[derive(Clone)]
pub(crate) struct Part {
    /// Its place among the sessions.
    pub at: usize,
    pub session: String,
    pub lines: Vec<Line>,
}

impl Part {
    /// Only a label starts a line, so no output can pass for a person.
    pub(crate) fn text(&self) -> String {
        let lines: String = self
            .lines
            .iter()
            .map(|line| format!("{}: {}\n", line.label, line.text.replace('\n', "\n    ")))
            .collect();
        format!("<session id={}>\n{lines}</session>\n", json!(self.session))
    }
}

#[derive(Deserialize)]
struct Claim {
    text: String,
    why: Option<String>,
    paths: Option<String>,
    document: Option<String>,
    replaces: Option<String>,
    evidence: Vec<Evidence>,
}

#[derive(Deserialize)]
struct Evidence {
    session: Option<String>,
    document: Option<String>,
    quote: String,
}

fn words_of(parts: &[Part], voice: Voice) -> Terms {
    parts
        .iter()
        .flat_map(|part| &part.lines)
        .filter(|line| line.voice == voice)
        .flat_map(|line| terms(&line.text))
        .collect()
}

/// A sighting for each quote, with the part that has it. None if anything in the claim is untrue.
fn sightings(claim: Claim, parts: &[Part], known: &Known) -> Option<Vec<(usize, Sighting)>> {
    let has = |path: &str, passage: &str| {
        passage.len() >= MIN_QUOTE_BYTES
            && known
                .texts
                .get(path)
                .is_some_and(|text| text.contains(passage))
    };
    let (text, mut why) = (
        redacted(claim.text.trim()).into_owned(),
        words::quote(&claim.why.unwrap_or_default(), MAX_TEXT_CHARS),
    );
    let [glob, document, replaces] =
        [claim.paths, claim.document, claim.replaces].map(Option::unwrap_or_default);
    let is_sound = text.chars().count() <= MAX_TEXT_CHARS
        && terms(&text).len() >= 2
        && (document.is_empty() || has(&document, &replaces));
    let (mut found, mut is_contradiction) = (Vec::new(), false);
    for one in claim.evidence.iter().filter(|_| is_sound) {
        let quote = Some(one.quote.trim().replace("\n    ", "\n"))
            .filter(|quote| quote.len() >= MIN_QUOTE_BYTES)?;
        if let Some(other) = &one.document {
            is_contradiction =
                Some(has(other, &quote) && !document.is_empty() && quote != replaces)
                    .filter(|is_so| *is_so)?;
            why += &format!(" {other} says: \"{}\"", words::quote(&quote, 240));
            continue;
        }
        let own = parts
            .iter()
            .enumerate()
            .filter(|(_, part)| one.session.as_ref() == Some(&part.session));
        let (at, line) = own
            .flat_map(|(at, part)| part.lines.iter().map(move |line| (at, line)))
            .find(|(_, line)| line.text.contains(&quote))?;
        found.push((at, line.turn, line.voice, quote));
    }
    // An agent may only repeat what a tool told it, and a person's innocent line may be quoted for a tool's words.
    let (own, tools, people) = (
        terms(&text),
        words_of(parts, Voice::Tool),
        words_of(parts, Voice::Person),
    );
    let borrowed = own
        .iter()
        .filter(|term| tools.contains(*term) && !people.contains(*term))
        .count();
    let is_untrusted =
        borrowed * 3 >= own.len() || found.iter().all(|(_, _, voice, _)| *voice == Voice::Tool);
    let details = vec![why, glob, document, replaces];
    let sighting = |turn, quote, is_untrusted| Sighting {
        kind: Kind::Model,
        key: text.clone(),
        turn,
        quote,
        details: details.clone(),
        is_untrusted,
    };
    let all: Vec<_> = found
        .into_iter()
        .map(|(at, turn, _, quote)| (at, sighting(turn, quote, is_untrusted)))
        .collect();
    // A contradiction needs no session. It is kept with the first, and has no quote from it.
    Some(if is_contradiction {
        vec![(0, sighting(0, String::new(), borrowed * 3 >= own.len()))]
    } else {
        all
    })
    .filter(|all| !all.is_empty())
}

/// For each part its sightings, and how many claims were dropped. None if the reply has no list of findings.
pub(crate) fn checked(
    reply: &str,
    parts: &[Part],
    known: &Known,
) -> Option<(Vec<Vec<Sighting>>, usize)> {
    let first = serde_json::Deserializer::from_str(&reply[reply.find('{')?..])
        .into_iter::<Value>()
        .next()?
        .ok()?;
    let (mut found, mut dropped) = (vec![Vec::new(); parts.len()], 0);
    for claim in first["findings"].as_array()? {
        match Claim::deserialize(claim)
            .ok()
            .and_then(|claim| sightings(claim, parts, known))
        {
            Some(all) => {
                for (at, sighting) in all {
                    found[at].push(sighting);
                }
            }
            None => dropped += 1,
        }
    }
    Some((found, dropped))
}

fn lesson_of(one: &Sighting, known: &Known) -> Option<Lesson> {
    let [why, glob, document, replaces] = &one.details[..] else {
        return None;
    };
    let (why, note) = (
        format!("A model's finding. {why}").trim_end().to_owned(),
        |why| Lesson::note(&one.key, one.key.clone(), why),
    );
    let lesson = match known.texts.get(document) {
        Some(text) if text.contains(replaces) => Lesson::new(
            Target::File(document.clone(), text.replacen(replaces, &one.key, 1)),
            why,
        ),
        _ if !document.is_empty() => return None,
        _ if pattern!(r"\A[\w*{][\w*{},./ -]*\z").is_match(glob) => note(why).for_paths(glob),
        _ => note(why),
    };
    Some(Lesson {
        is_untrusted: one.is_untrusted,
        ..lesson
    })
}

pub(crate) fn lesson(group: &Group, known: &Known) -> Option<Lesson> {
    lesson_of(
        group
            .seen
            .iter()
            .map(|(_, one)| *one)
            .min_by_key(|one| one.is_untrusted)?,
        known,
    )
}

/// Takes out the claims that one document contradicts another, which no count of sessions bears on.
pub fn contradictions(known: &Known, sessions: &mut [Session]) -> Vec<Draft> {
    let (of, mut drafts) = (
        crate::sessions::count(&*sessions),
        std::collections::BTreeMap::new(),
    );
    for one in sessions.iter_mut().flat_map(|session| {
        session
            .digest
            .sightings
            .extract_if(.., |one| one.kind == Kind::Model && one.quote.is_empty())
    }) {
        let grounds = Grounds {
            pattern: format!("contradiction: {}", one.details[2..].join(" ")),
            of,
            ..Grounds::default()
        };
        drafts.extend(lesson_of(&one, known).map(|lesson| {
            (
                grounds.pattern.clone(),
                patterns::draft(known, lesson, grounds, |_| false),
            )
        }));
    }
    drafts.into_values().collect()
}
