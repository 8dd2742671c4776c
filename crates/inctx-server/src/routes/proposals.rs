//! The queue of proposals.

use axum::extract::Path;
use axum::{Extension, Json};
use inctx_api::Page;
use inctx_memory::proposal::{Decision, Draft, Proposal};
use inctx_memory::{Error, Local, Memory, ProposalId};

use super::common::Reply;
use crate::client::Client;

/// The oldest first, decided ones too.
#[utoipa::path(get, path = "/v1/memory_stores/{store}/proposals", params(("store" = String, Path)), responses((status = OK, body = Page<Proposal>)))]
pub(super) async fn list_proposals(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
) -> Reply<Page<Proposal>> {
    let answer = client
        .in_store(store, |memory, tier| memory.proposals(tier))
        .await?;
    Ok(Json(answer.into()))
}

/// One that is already there is returned as it is.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/proposals", params(("store" = String, Path)), request_body = Draft, responses((status = OK, body = Proposal)))]
pub(super) async fn propose(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
    Json(draft): Json<Draft>,
) -> Reply<Proposal> {
    let propose = |memory: &Local, tier| {
        if draft.tier()? == tier {
            memory.propose(draft)
        } else {
            Err(Error::Invalid("that path is in another store".into()))
        }
    };
    Ok(Json(client.in_store(store, propose).await?))
}

/// Accepts or rejects it. A rule file is not written here, but by the client.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/proposals/{id}", params(("store" = String, Path), ("id" = i64, Path)), request_body = Decision, responses((status = OK, body = Proposal)))]
pub(super) async fn decide(
    Extension(client): Extension<Client>,
    Path((store, id)): Path<(String, i64)>,
    Json(decision): Json<Decision>,
) -> Reply<Proposal> {
    let answer = client
        .in_store(store, move |memory, tier| {
            memory.decide(tier, ProposalId(id), &decision)
        })
        .await?;
    Ok(Json(answer))
}
