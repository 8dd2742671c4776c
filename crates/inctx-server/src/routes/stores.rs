//! Stores, each of which is one project's `/project`.

use std::collections::BTreeMap;

use axum::extract::{Path, Query};
use axum::{Extension, Json};
use inctx_api::{self as api, ApiId, Deleted, Page};
use inctx_memory::{Error, Local, Result, Space, SpaceId, Tier};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::common::{Paging, Period, Reply};
use crate::client::Client;

#[derive(Serialize, ToSchema)]
pub(super) struct MemoryStore {
    r#type: &'static str,
    id: String,
    name: String,
    description: String,
    metadata: BTreeMap<String, String>,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    updated_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    archived_at: Option<Timestamp>,
    /// What tokens, `--project` and `x-inctx-project` call it.
    project: String,
}

impl From<Space> for MemoryStore {
    fn from(space: Space) -> Self {
        Self {
            r#type: "memory_store",
            id: api::store_id(&space.tier, Some(space.id)),
            name: space.name,
            description: space.description,
            metadata: serde_json::from_str(&space.metadata).unwrap_or_default(),
            created_at: api::time(space.created),
            updated_at: api::time(space.updated),
            archived_at: space.archived.map(api::time),
            project: space.owner,
        }
    }
}

#[derive(Deserialize, ToSchema)]
pub(super) struct StoreChange {
    /// A new store needs one.
    name: Option<String>,
    description: Option<String>,
    /// It is merged in, and null removes a key.
    metadata: Option<BTreeMap<String, Option<String>>>,
}

impl StoreChange {
    fn apply(self, space: &mut Space) -> Result<()> {
        let mut metadata: BTreeMap<String, Option<String>> =
            serde_json::from_str(&space.metadata).unwrap_or_default();
        metadata.extend(self.metadata.into_iter().flatten());
        metadata.retain(|_, value| value.is_some());
        if let Some(name) = self.name {
            space.name = name;
        }
        if let Some(description) = self.description {
            space.description = description;
        }
        space.metadata = serde_json::json!(metadata).to_string();
        let fits = |text: &str, most: usize| text.chars().count() <= most;
        let pairs_fit = metadata
            .iter()
            .all(|(key, value)| fits(key, 64) && fits(value.as_deref().unwrap_or_default(), 512));
        let is_valid = !space.name.is_empty()
            && fits(&space.name, 255)
            && fits(&space.description, 1024)
            && metadata.len() <= 16
            && pairs_fit;
        if !is_valid {
            return Err(Error::Invalid(
                "a store has a name of 1 to 255 characters, a description of 1,024, and 16 pairs of 64 and 512".into(),
            ));
        }
        Ok(())
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Archives {
    include_archived: Option<bool>,
}

/// Makes a project. Its name is what the project is called by, unless another has that.
#[utoipa::path(post, path = "/v1/memory_stores", request_body = StoreChange, responses((status = OK, body = MemoryStore)))]
pub(super) async fn create_store(
    Extension(client): Extension<Client>,
    Json(change): Json<StoreChange>,
) -> Reply<MemoryStore> {
    let create = move |mut memory: Local| {
        let name = change
            .name
            .clone()
            .filter(|name| !name.contains('\0'))
            .ok_or_else(|| Error::Invalid("a store needs a name".into()))?;
        let is_taken = memory.store.space(Tier::Project.name(), &name)?.is_some();
        memory.caller.project = Some(if is_taken {
            format!("{name}-{:.8}", inctx_memory::tokens::random()?)
        } else {
            name
        });
        memory.manage(Tier::Project, |space| change.apply(space))
    };
    Ok(Json(client.run(create).await?.into()))
}

/// The projects that the caller may read, the newest first.
#[utoipa::path(get, path = "/v1/memory_stores", params(Paging, Period, Archives), responses((status = OK, body = Page<MemoryStore>)))]
pub(super) async fn list_stores(
    Extension(client): Extension<Client>,
    Query(paging): Query<Paging>,
    Query(period): Query<Period>,
    Query(archives): Query<Archives>,
) -> Reply<Page<MemoryStore>> {
    let limit = paging.limit(false)?;
    let mut spaces = client.run(|memory| memory.projects()).await?;
    let period = period.start().unwrap_or(i64::MIN)..=period.end().unwrap_or(i64::MAX);
    spaces.retain(|space| period.contains(&space.created));
    if archives.include_archived != Some(true) {
        spaces.retain(|space| space.archived.is_none());
    }
    if let Some(page) = &paging.page {
        let last = SpaceId::from_api(page);
        spaces.retain(|space| last.is_some_and(|last| space.id < last));
    }
    let stores = spaces.into_iter().map(MemoryStore::from).collect();
    Ok(Json(Page::new(stores, limit, |store| store.id.clone())))
}

#[utoipa::path(get, path = "/v1/memory_stores/{store}", params(("store" = String, Path)), responses((status = OK, body = MemoryStore)))]
pub(super) async fn get_store(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
) -> Reply<MemoryStore> {
    let answer = client
        .in_store(store, |memory, tier| memory.describe(tier))
        .await?;
    Ok(Json(answer.into()))
}

#[utoipa::path(post, path = "/v1/memory_stores/{store}", params(("store" = String, Path)), request_body = StoreChange, responses((status = OK, body = MemoryStore)))]
pub(super) async fn update_store(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
    Json(change): Json<StoreChange>,
) -> Reply<MemoryStore> {
    let answer = client
        .in_store(store, |memory, tier| {
            memory.manage(tier, |space| change.apply(space))
        })
        .await?;
    Ok(Json(answer.into()))
}

/// Removes it with all its history.
#[utoipa::path(delete, path = "/v1/memory_stores/{store}", params(("store" = String, Path)), responses((status = OK, body = Deleted)))]
pub(super) async fn delete_store(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
) -> Reply<Deleted> {
    client
        .in_store(store.clone(), |memory, tier| memory.remove_all(tier))
        .await?;
    Ok(Json(Deleted {
        r#type: "memory_store_deleted",
        id: store,
    }))
}

/// Stops all writes to it, for good.
#[utoipa::path(post, path = "/v1/memory_stores/{store}/archive", params(("store" = String, Path)), responses((status = OK, body = MemoryStore)))]
pub(super) async fn archive_store(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
) -> Reply<MemoryStore> {
    let answer = client
        .in_store(store, |memory, tier| memory.archive(tier))
        .await?;
    Ok(Json(answer.into()))
}
