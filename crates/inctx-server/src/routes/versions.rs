//! History: reading it, rolling it back, redacting and importing it.

use axum::extract::{Path, Query};
use axum::{Extension, Json};
use inctx_memory::{Error, Local, Memory, Operation, Report, Rollback, VersionFilter};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::notes::path_in;
use super::stores::Period;
use super::{Asking, Paging, Reply, View, Viewing};
use crate::wire::{self, NOTE, Page, VERSION, Version};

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
    versions: Vec<inctx_memory::Version>,
}

/// The newest first.
#[utoipa::path(get, path = "/v1/memory_stores/{store}/memory_versions", params(("store" = String, Path), Paging, Viewing, Period, Selection), responses((status = OK, body = Page<Version>)))]
pub(super) async fn list_versions(
    Extension(asker): Asking,
    Path(store): Path<String>,
    Query(paging): Query<Paging>,
    Query(viewing): Query<Viewing>,
    Query(period): Query<Period>,
    Query(selection): Query<Selection>,
) -> Reply<Page<Version>> {
    let (with_text, [from, until]) = (viewing.is_full(View::Basic), period.bounds());
    let (
        limit,
        Selection {
            memory_id,
            path,
            content_sha256: sha256,
            operation,
            session_id: session,
            api_key_id: author,
        },
    ) = (paging.limit(with_text)?, selection);
    let (note, before_id) = (
        memory_id.map(|id| wire::number(NOTE, &id)),
        paging.page.map(|id| wire::number(VERSION, &id)),
    );
    let filter = VersionFilter {
        id: None,
        note,
        sha256,
        operation,
        session,
        author,
        from,
        until,
        before_id,
        limit: Some(limit + 1),
        with_text,
    };
    let list = move |memory: &Local, tier| {
        let versions = memory.versions(
            tier,
            path.map(|path| path_in(tier, &path)).transpose()?.as_ref(),
            &filter,
        )?;
        Ok(versions
            .into_iter()
            .map(|version| Version::new(tier, version))
            .collect())
    };
    Ok(Json(Page::new(
        asker.in_store(store, list).await?,
        limit,
        |version| version.id.clone(),
    )))
}

#[utoipa::path(get, path = "/v1/memory_stores/{store}/memory_versions/{id}", params(("store" = String, Path), ("id" = String, Path), Viewing), responses((status = OK, body = Version)))]
pub(super) async fn get_version(
    Extension(asker): Asking,
    Path((store, id)): Path<(String, String)>,
    Query(viewing): Query<Viewing>,
) -> Reply<Version> {
    let filter = VersionFilter {
        id: Some(wire::number(VERSION, &id)),
        with_text: viewing.is_full(View::Full),
        ..VersionFilter::default()
    };
    let found = asker.in_store(store, move |memory, tier| {
        Ok(memory
            .versions(tier, None, &filter)?
            .pop()
            .map(|version| Version::new(tier, version)))
    });
    Ok(Json(
        found
            .await?
            .ok_or_else(|| Error::NotFound("such version".into()))?,
    ))
}

/// Empties a version that is no longer the note's.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/memory_versions/{id}/redact", params(("store" = String, Path), ("id" = String, Path)), responses((status = OK, body = Version)))]
pub(super) async fn redact_version(
    Extension(asker): Asking,
    Path((store, id)): Path<(String, String)>,
) -> Reply<Version> {
    Ok(Json(
        asker
            .in_store(store, move |memory, tier| {
                Ok(Version::new(
                    tier,
                    memory.redact_version(tier, wire::number(VERSION, &id))?,
                ))
            })
            .await?,
    ))
}

/// Rolls back a note, or all that a session or an author did.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/restore", params(("store" = String, Path)), request_body = Rollback, responses((status = OK, body = Page<Report>)))]
pub(super) async fn restore(
    Extension(asker): Asking,
    Path(store): Path<String>,
    Json(rollback): Json<Rollback>,
) -> Reply<Page<Report>> {
    Ok(Json(
        asker
            .in_store(store, move |memory, tier| memory.restore(tier, &rollback))
            .await?
            .into(),
    ))
}

/// Removes a text from every version and proposal, and from the index.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/redact", params(("store" = String, Path)), request_body = Secret, responses((status = OK, body = Page<Report>)))]
pub(super) async fn redact(
    Extension(asker): Asking,
    Path(store): Path<String>,
    Json(given): Json<Secret>,
) -> Reply<Page<Report>> {
    Ok(Json(
        asker
            .in_store(store, move |memory, tier| {
                memory.redact(tier, &given.secret)
            })
            .await?
            .into(),
    ))
}

/// Adds one note's history, with its authors and times.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/import", params(("store" = String, Path)), request_body = History, responses((status = OK, body = Report)))]
pub(super) async fn import(
    Extension(asker): Asking,
    Path(store): Path<String>,
    Json(history): Json<History>,
) -> Reply<Report> {
    Ok(Json(
        asker
            .in_store(store, move |memory, tier| {
                memory.import(tier, &history.versions)
            })
            .await?,
    ))
}
