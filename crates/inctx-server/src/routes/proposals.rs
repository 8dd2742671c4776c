//! The queue of proposals.

use axum::extract::Path;
use axum::{Extension, Json};
use inctx_memory::proposal::{Decision, Draft, Proposal};
use inctx_memory::{Error, Local, Memory};

use super::{Asking, Reply};
use crate::wire::Page;

/// The oldest first, decided ones too.
#[utoipa::path(get, path = "/v1/memory_stores/{store}/proposals", params(("store" = String, Path)), responses((status = OK, body = Page<Proposal>)))]
pub(super) async fn list_proposals(
    Extension(asker): Asking,
    Path(store): Path<String>,
) -> Reply<Page<Proposal>> {
    Ok(Json(
        asker
            .in_store(store, |memory, tier| memory.proposals(tier))
            .await?
            .into(),
    ))
}

/// One that is already there is returned as it is.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/proposals", params(("store" = String, Path)), request_body = Draft, responses((status = OK, body = Proposal)))]
pub(super) async fn propose(
    Extension(asker): Asking,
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
    Ok(Json(asker.in_store(store, propose).await?))
}

/// Accepts or rejects it. A rule file is not written here, but by the client.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/proposals/{id}", params(("store" = String, Path), ("id" = i64, Path)), request_body = Decision, responses((status = OK, body = Proposal)))]
pub(super) async fn decide(
    Extension(asker): Asking,
    Path((store, id)): Path<(String, i64)>,
    Json(decision): Json<Decision>,
) -> Reply<Proposal> {
    Ok(Json(
        asker
            .in_store(store, move |memory, tier| {
                memory.decide(tier, id, &decision)
            })
            .await?,
    ))
}
