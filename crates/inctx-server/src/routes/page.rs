//! The queue of proposals as a page. It has no script.

use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use inctx_memory::proposal::{Decision, Proposal, Status};
use inctx_memory::{Local, Memory, Note, Result, Tier};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde::Deserialize;

use super::Asking;
use crate::app::Asker;
use crate::failure::Failure;
use crate::{STYLE, door, wire};

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'";

#[derive(Clone, Deserialize)]
pub(super) struct Choice {
    store: String,
    id: i64,
    action: Action,
    text: String,
    /// Of the note that the text was edited from.
    sha256: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Accept,
    Edit,
    Reject,
}

fn diff(text: &str) -> Markup {
    let class = |line: &str| {
        [("+", "added"), ("-", "removed"), ("@", "dim")]
            .into_iter()
            .find(|(mark, _)| line.starts_with(mark))
            .map(|(_, class)| class)
    };
    let lines = text
        .lines()
        .enumerate()
        .filter(|(at, line)| *at > 1 || !(line.starts_with("--- ") || line.starts_with("+++ ")));
    html! { pre { @for (_, line) in lines { span class=[class(line)] { (line) "\n" } } } }
}

/// `edited` is what the reviewer typed before a refusal.
fn card(
    store: &str,
    place: &str,
    proposal: &Proposal,
    current: Option<Note>,
    edited: Option<&str>,
) -> Markup {
    let (draft, is_note) = (&proposal.draft, proposal.draft.path.starts_with('/'));
    let applied = draft.applied(current.as_ref().map(|note| &*note.text));
    let (is_in_conflict, text) = (
        is_note && applied.is_none(),
        applied.flatten().or(draft.text.clone()).unwrap_or_default(),
    );
    html! {
        section id={ "proposal-" (proposal.id) } {
            h2 { (proposal.id) ". " (draft.path) }
            p.dim { (place) " · proposed by " (proposal.sender()) " · " (proposal.created.strftime("%F %R")) " UTC" }
            p { (draft.why) }
            (diff(&draft.diff()))
            @if let Some(grounds) = &draft.grounds {
                h3 { (grounds.extent()) }
                @if let Some(warning) = proposal.warning() { p.bad { (warning) } }
                @for one in &grounds.evidence { blockquote { (one.quote) br; small { "session " (one.session) ", turn " (one.turn) } } }
            }
            @if is_in_conflict {
                p.bad { "The note has since been moved, removed or changed in the same lines. Edit the text to keep what is right of both. It now has:" }
                pre { (current.as_ref().map_or("(Nothing is there.)", |note| &note.text)) }
            }
            form method="post" {
                input type="hidden" name="store" value=(store);
                input type="hidden" name="id" value=(proposal.id);
                input type="hidden" name="sha256" value=(current.as_ref().map_or("", |note| &note.sha256));
                details open[is_in_conflict || edited.is_some()] hidden[!is_note] {
                    summary { "Edit" }
                    // A browser drops a first line end here.
                    textarea name="text" rows="10" aria-label="The note's whole text" { "\n" (edited.unwrap_or(&text)) }
                    button.action name="action" value="edit" { "Accept with this text" }
                }
                @if !is_note { p { "To accept it, run " code { "inctx memory review " (proposal.id) " --accept" } " in the repository." } }
                @if is_note && !is_in_conflict { button.action.good name="action" value="accept" { "Accept" } }
                button.action name="action" value="reject" { "Reject" }
            }
        }
    }
}

fn cards(mut memory: Local, refused: Option<&Choice>) -> Result<Vec<Markup>> {
    let own = memory
        .tiers()?
        .into_iter()
        .filter(|tier| *tier != Tier::Project)
        .map(|tier| (tier, tier.name().to_owned(), None));
    let projects = memory.projects()?.into_iter().map(|space| {
        (
            Tier::Project,
            wire::id(wire::STORE, space.id),
            Some(space.owner),
        )
    });
    let mut cards = Vec::new();
    for (tier, store, project) in own.chain(projects) {
        memory.caller.project.clone_from(&project);
        for proposal in memory
            .proposals(tier)?
            .iter()
            .filter(|proposal| proposal.status == Status::Pending)
        {
            let current = proposal
                .draft
                .note()?
                .map(|path| memory.get(&path))
                .transpose()?
                .flatten();
            let edited = refused
                .filter(|choice| choice.id == proposal.id && choice.action == Action::Edit)
                .map(|choice| &*choice.text);
            cards.push(card(
                &store,
                project.as_ref().unwrap_or(&store),
                proposal,
                current,
                edited,
            ));
        }
    }
    Ok(cards)
}

async fn page(
    asker: Asker,
    refused: Option<(Choice, Failure)>,
) -> std::result::Result<Response, Failure> {
    let (choice, failure) = refused.unzip();
    let cards = asker
        .run(move |memory| cards(memory, choice.as_ref()))
        .await?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head { meta charset="utf-8"; meta name="viewport" content="width=device-width"; title { "Review · inctx" } style { (PreEscaped(STYLE)) } }
            body.narrow {
                h1 { "Review" }
                p.lead.dim { @match cards.len() { 0 => "Nothing waits for review.", 1 => "1 proposal waits.", count => { (count) " proposals wait." } } }
                @if let Some(failure) = &failure { section.bad role="alert" { "Nothing was changed: " (failure.message()) } }
                @for card in cards { (card) }
            }
        }
    };
    Ok((
        failure.map_or(StatusCode::OK, |failure| failure.status),
        [(header::CONTENT_SECURITY_POLICY, POLICY)],
        Html(page.into_string()),
    )
        .into_response())
}

pub(super) async fn show(Extension(asker): Asking) -> std::result::Result<Response, Failure> {
    page(asker, None).await
}

pub(super) async fn decide(
    Extension(asker): Asking,
    Form(choice): Form<Choice>,
) -> std::result::Result<Response, Failure> {
    // A form sends every line end as CRLF.
    let (id, text) = (
        choice.id,
        (choice.action == Action::Edit).then(|| choice.text.replace("\r\n", "\n")),
    );
    let decision = Decision {
        accept: choice.action != Action::Reject,
        text,
        content_sha256: Some(choice.sha256.clone()),
    };
    match asker
        .clone()
        .in_store(choice.store.clone(), move |memory, tier| {
            memory.decide(tier, id, &decision)
        })
        .await
    {
        Ok(_) => Ok(Redirect::to(door::PAGE).into_response()),
        Err(error) => page(asker, Some((choice, error.into()))).await,
    }
}
