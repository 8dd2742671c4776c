//! From sightings to proposals: grouping, counting, and the choice of a place.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use inctx_context::tokens;
use inctx_files::frontmatter::body_start;
use inctx_files::sha256;
use inctx_memory::proposal::{Draft, Grounds, Proposal, Quote, Status};
use serde_json::json;

use crate::known::Known;
use crate::sessions::{self, Kind, Session, Sighting};
use crate::topics::topics;
use crate::words::{self, Terms, are_alike, slug, terms};
use crate::{claims, corrections, failures, findings, lookups, tidying};

const MAX_QUOTES: usize = 3;
/// Of one run, besides those that were decided before. Nobody reviews more.
const MAX_PATTERNS: usize = 100;

/// The occasions of one pattern, the oldest first.
pub(crate) struct Group<'a> {
    /// It stays the same from one run to the next.
    pub pattern: String,
    pub seen: Vec<(&'a Session, &'a Sighting)>,
}

pub(crate) enum Target {
    /// A new note, or with a glob a new path rule.
    New {
        name: String,
        text: String,
        glob: Option<String>,
    },
    /// The whole new text of a note or a rule file.
    File(String, String),
    Removal(String),
}

pub(crate) struct Lesson {
    pub target: Target,
    pub why: String,
    pub is_untrusted: bool,
}

impl Lesson {
    pub(crate) fn new(target: Target, why: String) -> Self {
        Self {
            target,
            why,
            is_untrusted: false,
        }
    }

    pub(crate) fn note(about: &str, text: String, why: String) -> Self {
        Self::new(
            Target::New {
                name: slug(about),
                text,
                glob: None,
            },
            why,
        )
    }

    pub(crate) fn for_paths(mut self, paths: &str) -> Self {
        if let Target::New { glob, .. } = &mut self.target {
            *glob = Some(paths.into());
        }
        self
    }
}

impl Group<'_> {
    pub(crate) fn count(&self) -> usize {
        sessions::count(self.seen.iter().map(|(session, _)| *session))
    }
}

/// The indices of the texts that say the same, each group with its earliest first.
fn alike(kind: Kind, texts: &[&str]) -> Vec<Vec<usize>> {
    let all: Vec<_> = texts.iter().map(|text| terms(text)).collect();
    let close = words::groups(&all);
    if kind == Kind::Correction {
        topics(&all, close)
    } else {
        close
    }
}

/// People and models word one thing in many ways, so such a pattern takes the name of an earlier proposal like it.
fn groups<'a>(sessions: &'a [Session], proposals: &[Proposal]) -> Vec<Group<'a>> {
    let (mut by_key, mut occasions) = (BTreeMap::<_, Vec<_>>::new(), HashSet::new());
    for (session, one) in sessions.iter().flat_map(|session| {
        session
            .digest
            .sightings
            .iter()
            .map(move |one| (session, one))
    }) {
        // A copy of a session would pass for a second opinion.
        if !occasions.insert((session.family, one.kind, &one.key, &one.details)) {
            continue;
        }
        let is_worded = matches!(one.kind, Kind::Correction | Kind::Question | Kind::Model);
        by_key
            .entry((one.kind, if is_worded { "" } else { &one.key }))
            .or_default()
            .push((session, one));
    }
    let mut all = Vec::new();
    for ((kind, key), seen) in by_key {
        let label = format!("{}: ", json!(kind).as_str().unwrap_or_default());
        if !key.is_empty() {
            all.push(Group {
                pattern: label + key,
                seen,
            });
            continue;
        }
        let earlier: Vec<_> = proposals
            .iter()
            .filter_map(|one| one.draft.grounds.as_ref()?.pattern.strip_prefix(&label))
            .collect();
        let texts: Vec<_> = earlier
            .iter()
            .copied()
            .chain(seen.iter().map(|(_, one)| &*one.key))
            .collect();
        for members in alike(kind, &texts) {
            let seen = members
                .iter()
                .filter_map(|at| Some(seen[at.checked_sub(earlier.len())?]))
                .collect();
            all.push(Group {
                pattern: format!("{label}{}", texts[members[0]]),
                seen,
            });
        }
    }
    all
}

/// What a text at this path adds to every request.
fn resident_tokens(known: &Known, path: &str, text: Option<&str>) -> i64 {
    let (text, is_skill) = (
        text.unwrap_or_default(),
        known.skills.iter().any(|skill| skill == path),
    );
    let (head, body) = text.split_at(body_start(text));
    let resident = match () {
        () if path.starts_with('/') => text
            .lines()
            .next()
            .map(|line| format!("- {path} (v1): {line:.110}"))
            .unwrap_or_default(),
        () if is_skill && !head.contains("disable-model-invocation: true") => head.into(),
        () if is_skill
            || head.contains("\npaths:")
            || (path.contains('/') && !path.starts_with('.')) =>
        {
            String::new()
        }
        () => body.into(),
    };
    tokens(&resident) as i64
}

pub(crate) fn draft(
    known: &Known,
    lesson: Lesson,
    grounds: Grounds,
    is_taken: impl Fn(&str) -> bool,
) -> Draft {
    let (path, text) = match lesson.target {
        Target::File(path, text) => (path, Some(text)),
        Target::Removal(path) => (path, None),
        Target::New { name, text, glob } => {
            let place = |name: &str| {
                if glob.is_some() {
                    format!(".agents/rules/{name}.md")
                } else {
                    format!("/project/{name}.md")
                }
            };
            let free =
                Some(place(&name)).filter(|path| known.text(path).is_none() && !is_taken(path));
            let head = glob
                .as_ref()
                .map(|glob| format!("---\npaths: {}\n---\n", json!([glob])))
                .unwrap_or_default();
            (
                free.unwrap_or_else(|| {
                    place(&format!("{name}-{:.4}", sha256(grounds.pattern.as_bytes())))
                }),
                Some(format!("{head}{text}\n")),
            )
        }
    };
    let base = known.text(&path);
    let resident_tokens = resident_tokens(known, &path, text.as_deref())
        - resident_tokens(known, &path, base.as_deref());
    Draft {
        path,
        base,
        text,
        move_to: None,
        why: lesson.why,
        grounds: Some(Grounds {
            resident_tokens,
            is_untrusted: lesson.is_untrusted,
            ..grounds
        }),
    }
}

fn grounds(group: &Group, sessions: &[Session]) -> Grounds {
    let mut families = BTreeSet::new();
    let firsts: Vec<_> = group
        .seen
        .iter()
        .filter(|(session, _)| families.insert(session.family))
        .collect();
    let quote = |(session, one): &&(&Session, &Sighting)| Quote {
        session: session.digest.session.clone(),
        turn: one.turn,
        quote: one.quote.clone(),
    };
    let (evidence, ids) = (
        firsts.iter().take(MAX_QUOTES).map(quote).collect(),
        firsts
            .iter()
            .map(|(session, _)| session.digest.session.clone()),
    );
    Grounds {
        pattern: group.pattern.clone(),
        sessions: ids.collect(),
        of: sessions::count(sessions),
        evidence,
        ..Grounds::default()
    }
}

/// Those seen in the most sessions first. A pattern needs `least` sessions, and must not be written down already.
pub fn drafts(known: &Known, sessions: &[Session], least: usize) -> Vec<Draft> {
    let (mut groups, mut drafts) = (groups(sessions, &known.proposals), Vec::<Draft>::new());
    groups.retain(|group| group.count() >= least.max(1));
    groups.sort_by_cached_key(|group| std::cmp::Reverse(group.count()));
    let mut said: Vec<Terms> = known.lines();
    let all = sessions::count(sessions);
    let most = MAX_PATTERNS
        + known
            .proposals
            .iter()
            .filter(|one| one.status == Status::Rejected)
            .count();
    for group in &groups {
        if drafts.len() == most {
            break;
        }
        let lesson = match group.seen[0].1.kind {
            Kind::Failure => failures::lesson(group),
            Kind::Correction => corrections::lesson(group, known, sessions),
            Kind::Lookup | Kind::Question => lookups::lesson(group, all),
            Kind::Model => claims::lesson(group, known),
            _ => findings::lesson(group, known),
        };
        let Some(lesson) = lesson else { continue };
        if let Target::New { text, .. } = &lesson.target {
            let own = terms(text);
            // A line that names all the same commands and files says the same, and one that lacks any does not.
            let code = terms(
                &text
                    .split('`')
                    .skip(1)
                    .step_by(2)
                    .collect::<Vec<_>>()
                    .join(" "),
            );
            let is_same = |line: &Terms| {
                code.is_subset(line)
                    && (code.len() > 2
                        || (are_alike(line, &own) && own.difference(line).count() * 5 <= own.len()))
            };
            if said.iter().any(is_same) {
                continue;
            }
            said.push(own);
        }
        let is_others = |one: &Draft| {
            one.grounds
                .as_ref()
                .is_none_or(|grounds| grounds.pattern != group.pattern)
        };
        let is_taken = |path: &str| {
            drafts
                .iter()
                .chain(known.proposals.iter().map(|one| &one.draft))
                .any(|one| one.path == path && is_others(one))
        };
        drafts.push(draft(known, lesson, grounds(group, sessions), is_taken));
    }
    drafts.extend(tidying::drafts(known, sessions));
    drafts
}

/// How many sessions showed a pattern, and how many there were.
pub type Rate = (usize, usize);

/// For each accepted proposal, before and since it was accepted. None for one whose pattern these sessions do not show.
pub fn effects<'a>(
    known: &'a Known,
    sessions: &[Session],
) -> Vec<(&'a Proposal, Option<[Rate; 2]>)> {
    let groups = groups(sessions, &known.proposals);
    let starts: BTreeMap<_, _> = sessions
        .iter()
        .rev()
        .map(|session| (session.family, session.digest.started))
        .collect();
    let effect = |proposal: &'a Proposal| {
        let (grounds, time) = proposal
            .draft
            .grounds
            .as_ref()
            .zip(proposal.decided)
            .filter(|_| proposal.status == Status::Accepted)?;
        let rate = |group: &Group, is_since: bool| {
            // A family belongs to the time when its first session began.
            let is_then = |session: &&Session| (starts[&session.family] >= time) == is_since;
            (
                sessions::count(
                    group
                        .seen
                        .iter()
                        .map(|(session, _)| *session)
                        .filter(is_then),
                ),
                sessions::count(sessions.iter().filter(is_then)),
            )
        };
        let group = groups
            .iter()
            .find(|group| group.pattern == grounds.pattern && !group.seen.is_empty());
        Some((
            proposal,
            group.map(|group| [rate(group, false), rate(group, true)]),
        ))
    };
    known.proposals.iter().filter_map(effect).collect()
}
