//! The queue of proposals as a page. It has no script.

use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use inctx_api::ApiId;
use inctx_html::Head;
use inctx_memory::proposal::{Decision, Proposal, Status};
use inctx_memory::{Local, Memory, Note, ProposalId, Result, Tier};
use maud::{Markup, html};
use serde::Deserialize;

use crate::auth::REVIEW_ROUTE;
use crate::client::Client;
use crate::failure::Failure;

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'";

/// The form that a reviewer sends.
#[derive(Clone, Deserialize)]
pub(super) struct Choice {
    store: String,
    id: ProposalId,
    action: Action,
    text: String,
    /// The hash of the note that the text was edited from.
    sha256: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Accept,
    Edit,
    Reject,
}

/// A choice that could not be carried out. The page shows why, and keeps what the reviewer typed.
struct Refused {
    choice: Choice,
    failure: Failure,
}

/// One space's queue.
struct Queue {
    tier: Tier,
    /// The store's id in the API.
    store: String,
    project: Option<String>,
}

fn evidence(proposal: &Proposal) -> Markup {
    html! {
        @if let Some(grounds) = &proposal.draft.grounds {
            h3 { (grounds.extent()) }
            @if let Some(warning) = proposal.warning() {
                p.bad { (warning) }
            }
            @for one in &grounds.evidence {
                blockquote { (one.quote) br; small { "session " (one.session) ", turn " (one.turn) } }
            }
        }
    }
}

/// `edited` is what the reviewer typed before a refusal.
fn card(
    queue: &Queue,
    proposal: &Proposal,
    current: Option<&Note>,
    edited: Option<&str>,
) -> Result<Markup> {
    let id = proposal.queued_id()?;
    let draft = &proposal.draft;
    let is_note = draft.is_for_note();
    let applied = draft.applied(current.map(|note| note.text.as_str()));
    let is_in_conflict = is_note && applied.is_none();
    let text = applied.flatten().or(draft.text.clone()).unwrap_or_default();
    let place = queue.project.as_ref().unwrap_or(&queue.store);
    let time = proposal.created.strftime("%F %R");
    Ok(html! {
        section id={ "proposal-" (id) } {
            h2 { (id) ". " (draft.path) }
            p.dim { (place) " · proposed by " (proposal.sender()) " · " (time) " UTC" }
            p { (draft.why) }
            (inctx_html::diff(&draft.diff()))
            (evidence(proposal))
            @if is_in_conflict {
                p.bad {
                    "The note has since been moved, removed or changed in the same lines. "
                    "Edit the text to keep what is right of both. It now has:"
                }
                pre { (current.map_or("(Nothing is there.)", |note| &note.text)) }
            }
            form method="post" {
                input type="hidden" name="store" value=(queue.store);
                input type="hidden" name="id" value=(id);
                input type="hidden" name="sha256" value=(current.map_or("", |note| &note.sha256));
                details open[is_in_conflict || edited.is_some()] hidden[!is_note] {
                    summary { "Edit" }
                    textarea name="text" rows="10" aria-label="The note's whole text" {
                        // A browser drops a first line end here.
                        "\n" (edited.unwrap_or(&text))
                    }
                    button.action name="action" value="edit" { "Accept with this text" }
                }
                @if !is_note {
                    p { "To accept it, run " code { "inctx memory review " (id) " --accept" } " in the repository." }
                } @else if !is_in_conflict {
                    button.action.good name="action" value="accept" { "Accept" }
                }
                button.action name="action" value="reject" { "Reject" }
            }
        }
    })
}

fn queues(memory: &Local) -> Result<Vec<Queue>> {
    let mut queues = Vec::new();
    for tier in memory.tiers()? {
        if tier != Tier::Project {
            queues.push(Queue {
                tier,
                store: tier.name().into(),
                project: None,
            });
        }
    }
    for space in memory.projects()? {
        queues.push(Queue {
            tier: Tier::Project,
            store: space.id.to_api(),
            project: Some(space.owner),
        });
    }
    Ok(queues)
}

fn cards(mut memory: Local, refused: Option<&Choice>) -> Result<Vec<Markup>> {
    let mut cards = Vec::new();
    for queue in queues(&memory)? {
        memory.caller.project.clone_from(&queue.project);
        for proposal in memory.proposals(queue.tier)? {
            if proposal.status != Status::Pending {
                continue;
            }
            let current = match proposal.draft.note()? {
                Some(path) => memory.get(&path)?,
                None => None,
            };
            let edited = refused
                .filter(|choice| Some(choice.id) == proposal.id && choice.action == Action::Edit)
                .map(|choice| choice.text.as_str());
            cards.push(card(&queue, &proposal, current.as_ref(), edited)?);
        }
    }
    Ok(cards)
}

async fn page(client: Client, refused: Option<Refused>) -> std::result::Result<Response, Failure> {
    let choice = refused.as_ref().map(|refused| refused.choice.clone());
    let cards = client
        .run(move |memory| cards(memory, choice.as_ref()))
        .await?;
    let body = html! {
        body.narrow {
            h1 { "Review" }
            p.lead.dim {
                @match cards.len() {
                    0 => "Nothing waits for review.",
                    1 => "1 proposal waits.",
                    count => { (count) " proposals wait." }
                }
            }
            @if let Some(refused) = &refused {
                section.bad role="alert" { "Nothing was changed: " (refused.failure.message()) }
            }
            @for card in cards { (card) }
        }
    };
    let head = Head {
        title: "Review · inctx",
        ..Head::default()
    };
    let status = refused.map_or(StatusCode::OK, |refused| refused.failure.status);
    let headers = [(header::CONTENT_SECURITY_POLICY, POLICY)];
    Ok((status, headers, Html(inctx_html::document(&head, &body))).into_response())
}

pub(super) async fn show(
    Extension(client): Extension<Client>,
) -> std::result::Result<Response, Failure> {
    page(client, None).await
}

pub(super) async fn decide(
    Extension(client): Extension<Client>,
    Form(choice): Form<Choice>,
) -> std::result::Result<Response, Failure> {
    let text = match choice.action {
        // A form sends every line end as CRLF.
        Action::Edit => Some(choice.text.replace("\r\n", "\n")),
        Action::Accept | Action::Reject => None,
    };
    let decision = Decision {
        accept: choice.action != Action::Reject,
        text,
        content_sha256: Some(choice.sha256.clone()),
    };
    let id = choice.id;
    let decide = move |memory: &Local, tier| memory.decide(tier, id, &decision);
    match client.clone().in_store(choice.store.clone(), decide).await {
        Ok(_) => Ok(Redirect::to(REVIEW_ROUTE).into_response()),
        Err(error) => {
            let failure = error.into();
            page(client, Some(Refused { choice, failure })).await
        }
    }
}
