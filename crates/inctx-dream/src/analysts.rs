//! Stage two's coordinator: it cuts sessions into batches, keeps to the budget, and pays for nothing twice.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use inctx_analyst::{MAX_OUTPUT_TOKENS, Model};
use inctx_context::tokens;
use inctx_files::secrets::redacted;
use inctx_files::{in_parallel, sha256};
use inctx_harness::config::DreamOptions;
use inctx_harness::transcript::{MAIN, Said, Speech, Thread};
use inctx_ledger::Ledger;
use serde_json::json;

use crate::Error;
use crate::claims::{self, Line, Part, Voice};
use crate::known::Known;
use crate::sessions::{Session, Sighting};
use crate::words::quote;

/// Parts end at fixed places, so that a session that grows keeps its earlier ones.
const PART_TOKENS: usize = 3_000;
/// A request is sent only if the budget leaves its reply at least this much.
const MIN_REPLY_TOKENS: usize = 2_000;
const BRIEF: &str = include_str!("brief.md");

/// One request.
pub struct Batch {
    parts: Vec<Part>,
}

pub struct Plan<'a> {
    model: &'a Model,
    /// The brief, and the notes and rules.
    pub system: String,
    /// The latest sessions first, as many as the budget could pay for.
    pub batches: Vec<Batch>,
    /// What a kept answer is good for.
    stamp: String,
    pub has_more: bool,
}

#[derive(Default)]
pub struct Spent {
    pub tokens: usize,
    pub answered: usize,
    pub malformed: usize,
    /// Claims that failed their check.
    pub dropped: usize,
    /// Batches that the budget or a failure kept from being sent.
    pub left: usize,
    pub failure: Option<Error>,
}

impl Batch {
    pub fn text(&self) -> String {
        self.parts.iter().map(Part::text).collect()
    }
}

fn lines(thread: &Thread, said: &Said) -> Vec<Line> {
    let line = |voice, label: &str, text: &str, chars| Line {
        voice,
        turn: said.turn,
        label: label.into(),
        text: quote(text, chars),
    };
    let name = match &said.kind {
        Speech::Prompt if thread.name == MAIN && !said.text.starts_with('<') => {
            return vec![line(Voice::Person, "PERSON", &said.text, 1_500)];
        }
        Speech::Prompt => return vec![line(Voice::Tool, "HARNESS", &said.text, 200)],
        Speech::Reply => return vec![line(Voice::Agent, "AGENT", &said.text, 400)],
        Speech::Other(name) => quote(name, 60),
        kind => format!("{kind:?}"),
    };
    let output = if said.is_ok == Some(false) {
        line(Voice::Tool, "FAILED", &said.output, 600)
    } else {
        line(Voice::Tool, "OUTPUT", &said.output, 200)
    };
    [
        line(Voice::Agent, &format!("CALL {name}"), &said.text, 300),
        output,
    ]
    .into_iter()
    .filter(|line| !line.text.is_empty())
    .collect()
}

fn parts(at: usize, session: &Session) -> Result<Vec<Part>, Error> {
    let mut parts = Vec::new();
    for thread in session
        .transcript
        .read_whole()?
        .iter()
        .filter(|thread| thread.session == session.digest.session)
    {
        let mut size = PART_TOKENS;
        for line in thread.talk.iter().flat_map(|said| lines(thread, said)) {
            if size >= PART_TOKENS {
                parts.push(Part {
                    at,
                    session: thread.session.clone(),
                    lines: Vec::new(),
                });
                size = 0;
            }
            size += tokens(&line.text) + 5;
            if let Some(part) = parts.last_mut() {
                part.lines.push(line);
            }
        }
    }
    Ok(parts)
}

fn key(part: &Part) -> String {
    format!("model {}", sha256(part.text().as_bytes()))
}

/// With as many of the notes and rules as `room` tokens hold, the short ones first.
fn system(known: &Known, options: &DreamOptions, mut room: usize) -> String {
    let list = |title: &str, items: &[String]| {
        if items.is_empty() {
            String::new()
        } else {
            format!("\n{title}: {}\n", items.join("; "))
        }
    };
    let mut texts: Vec<_> = known
        .texts
        .iter()
        .filter(|(path, _)| !known.skills.contains(path))
        .collect();
    texts.sort_by_key(|(_, text)| text.len());
    let fitting = texts.into_iter().take_while(|(_, text)| {
        room.checked_sub(tokens(text) + 20)
            .map(|rest| room = rest)
            .is_some()
    });
    let documents: String = fitting
        .map(|(path, text)| {
            format!(
                "\n<document path={}>\n{}\n</document>\n",
                json!(path),
                redacted(text).trim()
            )
        })
        .collect();
    format!(
        "{BRIEF}{}{}{documents}",
        list("What matters to this team", &options.focus),
        list("What to ignore", &options.ignore)
    )
}

impl<'a> Plan<'a> {
    /// Adds to the sessions what the model has said of them before, and plans the rest.
    pub fn new(
        model: &'a Model,
        known: &Known,
        options: &DreamOptions,
        ledger: &Ledger,
        sessions: &mut [Session],
        batch_tokens: usize,
        budget: usize,
    ) -> Result<Self, Error> {
        let system = system(known, options, batch_tokens / 2);
        let stamp = sha256(
            json!([BRIEF, model.name, options.focus, options.ignore])
                .to_string()
                .as_bytes(),
        );
        let mut plan = Self {
            model,
            system,
            batches: Vec::new(),
            stamp,
            has_more: false,
        };
        let mut seen = BTreeSet::new();
        let mut size = usize::MAX;
        let mut total = 0;
        // Of the checkpoints of one session the longest comes first, and has all the others.
        let is_checkpoint = |sessions: &[Session], at: usize| {
            at > 0
                && (
                    sessions[at - 1].digest.started,
                    &sessions[at - 1].digest.session,
                ) == (sessions[at].digest.started, &sessions[at].digest.session)
        };
        for at in (0..sessions.len())
            .rev()
            .filter(|at| !is_checkpoint(sessions, *at))
            .collect::<Vec<_>>()
        {
            for part in parts(at, &sessions[at])?
                .into_iter()
                .filter(|part| seen.insert(key(part)))
            {
                let cost = tokens(&part.text());
                if let Some(kept) = ledger
                    .digests(&key(&part), &plan.stamp)?
                    .pop()
                    .and_then(|text| serde_json::from_str::<Vec<Sighting>>(&text).ok())
                {
                    sessions[at].digest.sightings.extend(kept);
                } else if total > budget {
                    plan.has_more = true;
                } else {
                    if size.saturating_add(cost) > batch_tokens {
                        plan.batches.push(Batch { parts: Vec::new() });
                        size = 0;
                    }
                    size += cost;
                    total += cost;
                    if let Some(batch) = plan.batches.last_mut() {
                        batch.parts.push(part);
                    }
                }
            }
        }
        Ok(plan)
    }

    /// The estimate of tokens is rough, so it has a margin.
    fn input_cost(&self, batch: &Batch) -> usize {
        (tokens(&self.system) + tokens(&batch.text())) * 3 / 2
    }

    /// Estimates what a batch costs, apart from the model's thinking.
    pub fn cost(&self, batch: &Batch) -> usize {
        self.input_cost(batch) + MIN_REPLY_TOKENS
    }

    /// Each answer is kept as it comes. A request is sent only if the budget covers it and all that are under way.
    pub fn run(
        &self,
        known: &Known,
        ledger: &Ledger,
        sessions: &mut [Session],
        jobs: usize,
        budget: usize,
        on_each: impl Fn(),
    ) -> Result<Spent, Error> {
        let reserved = AtomicUsize::new(0);
        let has_failed = AtomicBool::new(false);
        let mut spent = Spent::default();
        let ask = |(): &(), batch: &Batch| {
            let order = Ordering::SeqCst;
            let input = self.input_cost(batch);
            // The reply's cap is what this job's share of the remaining budget allows.
            let cap = |so_far: usize| {
                let share = budget.saturating_sub(so_far) / jobs.max(1);
                share
                    .saturating_sub(input)
                    .clamp(MIN_REPLY_TOKENS, MAX_OUTPUT_TOKENS)
            };
            let before = reserved
                .fetch_update(order, order, |so_far| {
                    let all = so_far.saturating_add(input + cap(so_far));
                    (all <= budget && !has_failed.load(order)).then_some(all)
                })
                .ok()?;
            let cost = input + cap(before);
            let reply = self
                .model
                .ask(&self.system, &batch.text(), cap(before))
                .inspect_err(|_| has_failed.store(true, order));
            let paid = reply
                .as_ref()
                .map_or(0, |reply| reply.tokens.unwrap_or(self.cost(batch)));
            reserved
                .fetch_update(order, order, |so_far| {
                    Some((so_far - cost).saturating_add(paid))
                })
                .ok();
            Some(reply.map(|reply| (reply, paid)))
        };
        in_parallel(
            &self.batches,
            jobs,
            || (),
            ask,
            |batch, reply| {
                on_each();
                let Some((completion, paid)) = reply.and_then(|reply| {
                    reply
                        .map_err(|error| spent.failure = Some(error.into()))
                        .ok()
                }) else {
                    spent.left += 1;
                    return Ok(());
                };
                spent.tokens = spent.tokens.saturating_add(paid);
                if let Some(reason) = &completion.early_end {
                    let remark =
                        format!("A reply of the model ended early, for the reason `{reason}`.");
                    known.world.diagnostics.remark(remark);
                }
                let Some((found, dropped)) = claims::checked(&completion.text, &batch.parts, known)
                else {
                    spent.malformed += 1;
                    return Ok(());
                };
                spent.answered += 1;
                spent.dropped += dropped;
                let row = |(part, found): (&Part, &Vec<Sighting>)| {
                    [
                        key(part),
                        part.session.clone(),
                        self.stamp.clone(),
                        json!(found).to_string(),
                    ]
                };
                ledger
                    .keep_digests(&batch.parts.iter().zip(&found).map(row).collect::<Vec<_>>())?;
                for (part, found) in batch.parts.iter().zip(found) {
                    sessions[part.at].digest.sightings.extend(found);
                }
                Ok::<_, Error>(())
            },
        )?;
        Ok(spent)
    }
}
