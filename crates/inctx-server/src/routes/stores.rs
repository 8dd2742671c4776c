//! Stores, each of which is one project's `/project`.

use std::collections::BTreeMap;

use axum::extract::{Path, Query};
use axum::{Extension, Json};
use inctx_memory::{Error, Local, Result, Tier};
use inctx_store::Space;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Asking, Paging, Reply};
use crate::wire::{self, Deleted, Page, STORE};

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
            id: if space.tier == Tier::Project.name() {
                wire::id(STORE, space.id)
            } else {
                space.tier
            },
            name: space.name,
            description: space.description,
            metadata: serde_json::from_str(&space.metadata).unwrap_or_default(),
            created_at: wire::time(space.created),
            updated_at: wire::time(space.updated),
            archived_at: space.archived.map(wire::time),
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
        space.name = self.name.unwrap_or(space.name.clone());
        space.description = self.description.unwrap_or(space.description.clone());
        space.metadata = serde_json::json!(metadata).to_string();
        let pairs = metadata
            .iter()
            .flat_map(|(key, value)| [(&**key, 64), (value.as_deref().unwrap_or_default(), 512)]);
        let is_long = pairs
            .chain([(&*space.name, 255), (&*space.description, 1024)])
            .any(|(text, most)| text.chars().count() > most);
        if space.name.is_empty() || metadata.len() > 16 || is_long {
            return Err(Error::Invalid(
                "a store has a name of 1 to 255 characters, a description of 1,024, and 16 pairs of 64 and 512".into(),
            ));
        }
        Ok(())
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Period {
    #[serde(rename = "created_at[gte]")]
    #[param(value_type = Option<String>, format = DateTime)]
    from: Option<Timestamp>,
    #[serde(rename = "created_at[lte]")]
    #[param(value_type = Option<String>, format = DateTime)]
    until: Option<Timestamp>,
}

impl Period {
    pub(super) fn bounds(&self) -> [Option<i64>; 2] {
        [self.from, self.until].map(|time| time.map(Timestamp::as_microsecond))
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
    Extension(asker): Asking,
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
    Ok(Json(asker.run(create).await?.into()))
}

/// The projects that the caller may read, the newest first.
#[utoipa::path(get, path = "/v1/memory_stores", params(Paging, Period, Archives), responses((status = OK, body = Page<MemoryStore>)))]
pub(super) async fn list_stores(
    Extension(asker): Asking,
    Query(paging): Query<Paging>,
    Query(period): Query<Period>,
    Query(archives): Query<Archives>,
) -> Reply<Page<MemoryStore>> {
    let (limit, [from, until], mut spaces) = (
        paging.limit(false)?,
        period.bounds(),
        asker.run(|memory| memory.projects()).await?,
    );
    spaces.retain(|space| {
        (from.unwrap_or(i64::MIN)..=until.unwrap_or(i64::MAX)).contains(&space.created)
    });
    spaces.retain(|space| space.archived.is_none() || archives.include_archived == Some(true));
    spaces.retain(|space| {
        paging
            .page
            .as_ref()
            .is_none_or(|last| space.id < wire::number(STORE, last))
    });
    Ok(Json(Page::new(
        spaces.into_iter().map(MemoryStore::from).collect(),
        limit,
        |store| store.id.clone(),
    )))
}

#[utoipa::path(get, path = "/v1/memory_stores/{store}", params(("store" = String, Path)), responses((status = OK, body = MemoryStore)))]
pub(super) async fn get_store(
    Extension(asker): Asking,
    Path(store): Path<String>,
) -> Reply<MemoryStore> {
    Ok(Json(
        asker
            .in_store(store, |memory, tier| memory.describe(tier))
            .await?
            .into(),
    ))
}

#[utoipa::path(post, path = "/v1/memory_stores/{store}", params(("store" = String, Path)), request_body = StoreChange, responses((status = OK, body = MemoryStore)))]
pub(super) async fn update_store(
    Extension(asker): Asking,
    Path(store): Path<String>,
    Json(change): Json<StoreChange>,
) -> Reply<MemoryStore> {
    Ok(Json(
        asker
            .in_store(store, |memory, tier| {
                memory.manage(tier, |space| change.apply(space))
            })
            .await?
            .into(),
    ))
}

/// Removes it with all its history.
#[utoipa::path(delete, path = "/v1/memory_stores/{store}", params(("store" = String, Path)), responses((status = OK, body = Deleted)))]
pub(super) async fn delete_store(
    Extension(asker): Asking,
    Path(store): Path<String>,
) -> Reply<Deleted> {
    asker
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
    Extension(asker): Asking,
    Path(store): Path<String>,
) -> Reply<MemoryStore> {
    Ok(Json(
        asker
            .in_store(store, |memory, tier| memory.archive(tier))
            .await?
            .into(),
    ))
}
