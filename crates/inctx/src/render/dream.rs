//! What `inctx dream` read, spent and proposes.

use std::collections::BTreeMap;

use inctx_analyst::Model;
use inctx_dream::analysts::{Plan, Spent};
use inctx_dream::patterns::Rate;
use inctx_files::{World, paths};
use inctx_harness::transcript::Transcript;
use inctx_memory::proposal::{Proposal, Status};
use serde_json::{Value, json};

use super::page::{BAD, DIM, PLAIN, Page, STRONG, WARN};
use super::words::{count, number, some_of};
use super::{json, notes, proposals};

#[derive(Default)]
pub(crate) struct Dream {
    pub is_dry: bool,
    pub transcripts: usize,
    /// Those that no earlier run has read.
    pub new: usize,
    pub sessions: usize,
    /// One that is not in the queue has the id 0.
    pub proposals: Vec<Proposal>,
    /// How many more were accepted or rejected before.
    pub decided: usize,
    pub outgoing: Option<Outgoing>,
    /// And whether there are sessions beyond those that were planned.
    pub spent: Option<(Spent, bool)>,
}

/// What a model would be sent.
pub(crate) struct Outgoing {
    address: String,
    system: String,
    requests: Vec<String>,
    tokens: usize,
}

impl Outgoing {
    pub(crate) fn of(model: &Model, plan: &Plan) -> Self {
        let requests = plan.batches.iter().map(|batch| batch.text()).collect();
        let tokens = plan.batches.iter().map(|batch| plan.cost(batch)).sum();
        Self {
            address: model.address.clone(),
            system: plan.system.clone(),
            requests,
            tokens,
        }
    }
}

/// For each harness, how many there are and the folder that holds them all.
pub(crate) fn sources(world: &World, transcripts: &[Transcript]) -> String {
    let mut by_harness = BTreeMap::new();
    for one in transcripts {
        let (total, place) = by_harness
            .entry(one.harness.name)
            .or_insert((0, &*one.path));
        *total += 1;
        *place = place
            .ancestors()
            .find(|above| one.path.starts_with(above))
            .unwrap_or(paths::parent(place));
    }
    some_of(
        &by_harness
            .iter()
            .map(|(name, (total, place))| {
                format!("{} of {name} in {}", number(*total), world.show(place))
            })
            .collect::<Vec<_>>(),
        9,
    )
}

pub(crate) fn reading(sources: &str, new: usize, all: usize) -> String {
    match all {
        0 => Page::saying(
            "No transcript of this repository was found or chosen, so only its notes and rules are read.",
        ),
        _ => Page::saying(&format!(
            "Reading {} ({} new): {sources}.",
            count(all, "transcript", "transcripts"),
            number(new)
        )),
    }
}

pub(crate) fn question<'a>(unsent: impl Iterator<Item = &'a Proposal>) -> String {
    let mut page = Page::default();
    for proposal in unsent {
        proposals::write(&mut page, proposal);
    }
    page.finish() + "\nSend these, with their quotes, to the store that your team shares?"
}

impl Dream {
    fn write_model(&self, page: &mut Page) {
        if let Some(Outgoing {
            address,
            system,
            requests,
            tokens,
        }) = &self.outgoing
        {
            page.blank();
            page.paragraph(
                0,
                &format!(
                    "{} would go to {address}, for about {} tokens and the model's thinking. Each starts with this:",
                    count(requests.len(), "request", "requests"),
                    number(*tokens)
                ),
                STRONG,
            );
            page.quote(system);
            for (at, text) in (1..).zip(requests) {
                page.paragraph(0, &format!("Request {at}"), STRONG);
                page.quote(text);
            }
        }
        let Some((spent, has_more)) = &self.spent else {
            return;
        };
        page.blank();
        let answered = count(spent.answered, "request", "requests");
        let dropped = count(spent.dropped, "claim", "claims");
        page.paragraph(
            0,
            &format!(
                "The model answered {answered}, for {} tokens. {dropped} failed the check.",
                number(spent.tokens)
            ),
            PLAIN,
        );
        if spent.malformed > 0 {
            page.paragraph(
                0,
                &format!(
                    "{} not usable; the next run asks again.",
                    count(spent.malformed, "other reply was", "other replies were")
                ),
                WARN,
            );
        }
        match &spent.failure {
            Some(error) => page.labelled(
                &[("error: ", BAD)],
                &format!("{error}. What was answered is kept, and the next run goes on."),
                PLAIN,
            ),
            None if spent.left > 0 || *has_more => page.paragraph(
                0,
                "The budget did not cover all sessions. Run it again for the rest, or raise --budget.",
                WARN,
            ),
            None => {}
        }
    }

    pub(crate) fn text(&self, world: &World) -> String {
        let mut page = Page::default();
        for proposal in &self.proposals {
            proposals::write(&mut page, proposal);
        }
        self.write_model(&mut page);
        notes::write(&mut page, world);
        page.blank();
        let is_pending = |one: &Proposal| one.status == Status::Pending;
        let next = if self.is_dry {
            " Nothing was sent or queued."
        } else if self.proposals.iter().any(|one| one.id.is_none()) {
            " Those without a number were not sent to the shared store; --yes sends them."
        } else if self.proposals.iter().any(is_pending) {
            " Decide with `inctx memory review ID` and --accept, --edit or --reject."
        } else if self.proposals.is_empty() && self.sessions > 0 && self.spent.is_none() {
            " A lower --min-sessions takes rarer patterns, and --model looks for more kinds."
        } else {
            ""
        };
        let decided = if self.decided > 0 {
            format!(", besides {} decided before", self.decided)
        } else {
            String::new()
        };
        page.paragraph(
            0,
            &format!(
                "{} from {}{decided}.{next}",
                count(self.proposals.len(), "proposal", "proposals"),
                count(self.sessions, "session", "sessions")
            ),
            PLAIN,
        );
        format!("\n{}", page.finish())
    }

    pub(crate) fn json(&self, world: &World) -> String {
        let spent = |(spent, has_more): &(Spent, bool)| {
            json!({"tokens": spent.tokens, "answered": spent.answered, "malformed": spent.malformed, "dropped": spent.dropped,
                "complete": spent.left + spent.malformed == 0 && !has_more, "error": spent.failure.as_ref().map(ToString::to_string)})
        };
        json::document(
            world,
            json!({
                "proposals": self.proposals.iter().map(|one| json::proposals::ProposalJson::new(world, one)).collect::<Vec<_>>(),
                "read": {"transcripts": self.transcripts, "new": self.new, "sessions": self.sessions},
                "model": self.spent.as_ref().map(spent),
                "outgoing": self.outgoing.as_ref().map(|all| json!({"url": all.address, "system": all.system, "requests": all.requests, "tokens": all.tokens})),
            }),
        )
    }
}

pub(crate) fn effects(
    world: &World,
    all: &[(&Proposal, Option<[Rate; 2]>)],
    is_json: bool,
) -> String {
    if is_json {
        let effect = |(proposal, rates): &(&Proposal, Option<[Rate; 2]>)| {
            let [before, since] = [0, 1]
                .map(|at| rates.map(|rates| json!({"sessions": rates[at].0, "of": rates[at].1})));
            json!({"id": proposal.id, "path": json::proposals::target_path(world, proposal), "accepted": proposal.decided, "before": before, "since": since})
        };
        return json::document(
            world,
            json!({"effects": all.iter().map(effect).collect::<Value>()}),
        );
    }
    let mut page = Page::default();
    for (proposal, rates) in all {
        page.line(&[(&proposals::heading(proposal), STRONG)]);
        match rates {
            Some([(seen, of), (_, 0)]) => page.paragraph(
                2,
                &format!("In {seen} of {of} sessions before. No session has begun since."),
                PLAIN,
            ),
            Some([(seen, of), (later, total)]) => page.paragraph(
                2,
                &format!("In {seen} of {of} sessions before, and {later} of {total} since."),
                PLAIN,
            ),
            None => page.paragraph(
                2,
                "These sessions do not show its pattern. A model's needs --model.",
                DIM,
            ),
        }
    }
    page.blank();
    page.paragraph(
        0,
        if all.is_empty() {
            "No proposal of a dream has been accepted yet."
        } else {
            "These are counts, and the work may have changed too. `inctx eval` tests a cause."
        },
        DIM,
    );
    format!("\n{}", page.finish())
}
