//! History: reading it, rolling it back, redacting and importing it.

use axum::extract::{Path, Query};
use axum::{Extension, Json};
use inctx_api::{ApiId, Page, Version};
use inctx_memory::access::Action;
use inctx_memory::{
    Error, ExportedVersion, Local, Memory, NoteId, Operation, Report, Rollback, VersionFilter,
    VersionId,
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::common::{Paging, Period, Reply, View, Viewing, path_in};
use crate::client::Client;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Selection {
    memory_id: Option<String>,
    /// The note that is at this path, or was when it was removed.
    path: Option<String>,
    content_sha256: Option<String>,
    /// `created`, `modified` or `deleted`.
    #[param(value_type = Option<String>)]
    operation: Option<Operation>,
    session_id: Option<String>,
    /// An author's name, or an agent's.
    #[serde(alias = "service_account_id")]
    api_key_id: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub(super) struct Secret {
    secret: String,
}

#[derive(Deserialize, ToSchema)]
pub(super) struct History {
    /// One note's lines from `inctx memory export`, the oldest first.
    #[schema(value_type = Vec<Object>)]
    versions: Vec<ExportedVersion>,
}

fn no_such_version() -> Error {
    Error::NotFound("such version".into())
}

/// The newest first.
#[utoipa::path(get, path = "/v1/memory_stores/{store}/memory_versions", params(("store" = String, Path), Paging, Viewing, Period, Selection), responses((status = OK, body = Page<Version>)))]
pub(super) async fn list_versions(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
    Query(paging): Query<Paging>,
    Query(viewing): Query<Viewing>,
    Query(period): Query<Period>,
    Query(selection): Query<Selection>,
) -> Reply<Page<Version>> {
    let with_text = viewing.is_full(View::Basic);
    let limit = paging.limit(with_text)?;
    let filter = VersionFilter {
        id: None,
        note: selection.memory_id.as_deref().and_then(NoteId::from_api),
        sha256: selection.content_sha256,
        operation: selection.operation,
        session: selection.session_id,
        author: selection.api_key_id,
        from: period.start(),
        until: period.end(),
        before_id: paging.page.as_deref().and_then(VersionId::from_api),
        limit: Some(limit + 1),
        with_text,
    };
    let has_malformed_id = (selection.memory_id.is_some() && filter.note.is_none())
        || (paging.page.is_some() && filter.before_id.is_none());
    let list = move |memory: &Local, tier| {
        let path = selection
            .path
            .map(|path| path_in(tier, &path))
            .transpose()?;
        if has_malformed_id {
            memory.caller.may(Action::Read, tier)?;
            return Ok(Vec::new());
        }
        let versions = memory.versions(tier, path.as_ref(), &filter)?;
        Ok(versions
            .into_iter()
            .map(|version| Version::new(tier, version))
            .collect())
    };
    let versions = client.in_store(store, list).await?;
    Ok(Json(Page::new(versions, limit, |version| {
        version.id.clone()
    })))
}

#[utoipa::path(get, path = "/v1/memory_stores/{store}/memory_versions/{id}", params(("store" = String, Path), ("id" = String, Path), Viewing), responses((status = OK, body = Version)))]
pub(super) async fn get_version(
    Extension(client): Extension<Client>,
    Path((store, id)): Path<(String, String)>,
    Query(viewing): Query<Viewing>,
) -> Reply<Version> {
    let find = move |memory: &Local, tier| {
        memory.caller.may(Action::Read, tier)?;
        let filter = VersionFilter {
            id: Some(VersionId::from_api(&id).ok_or_else(no_such_version)?),
            with_text: viewing.is_full(View::Full),
            ..VersionFilter::default()
        };
        let version = memory.versions(tier, None, &filter)?.pop();
        Ok(Version::new(tier, version.ok_or_else(no_such_version)?))
    };
    Ok(Json(client.in_store(store, find).await?))
}

/// Empties a version that is no longer the note's.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/memory_versions/{id}/redact", params(("store" = String, Path), ("id" = String, Path)), responses((status = OK, body = Version)))]
pub(super) async fn redact_version(
    Extension(client): Extension<Client>,
    Path((store, id)): Path<(String, String)>,
) -> Reply<Version> {
    let redact = move |memory: &Local, tier| {
        memory.caller.may(Action::Redact, tier)?;
        let id = VersionId::from_api(&id).ok_or_else(no_such_version)?;
        Ok(Version::new(tier, memory.redact_version(tier, id)?))
    };
    Ok(Json(client.in_store(store, redact).await?))
}

/// Rolls back a note, or all that a session or an author did.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/restore", params(("store" = String, Path)), request_body = Rollback, responses((status = OK, body = Page<Report>)))]
pub(super) async fn restore(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
    Json(rollback): Json<Rollback>,
) -> Reply<Page<Report>> {
    let answer = client
        .in_store(store, move |memory, tier| memory.restore(tier, &rollback))
        .await?;
    Ok(Json(answer.into()))
}

/// Removes a text from every version and proposal, and from the index.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/redact", params(("store" = String, Path)), request_body = Secret, responses((status = OK, body = Page<Report>)))]
pub(super) async fn redact(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
    Json(given): Json<Secret>,
) -> Reply<Page<Report>> {
    let answer = client
        .in_store(store, move |memory, tier| {
            memory.redact(tier, &given.secret)
        })
        .await?;
    Ok(Json(answer.into()))
}

/// Adds one note's history, with its authors and times.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/import", params(("store" = String, Path)), request_body = History, responses((status = OK, body = Report)))]
pub(super) async fn import(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
    Json(history): Json<History>,
) -> Reply<Report> {
    let answer = client
        .in_store(store, move |memory, tier| {
            memory.import(tier, &history.versions)
        })
        .await?;
    Ok(Json(answer))
}
