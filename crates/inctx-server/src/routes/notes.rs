//! Notes, which the store API calls memories.

use axum::extract::{Path, Query};
use axum::{Extension, Json};
use inctx_memory::{
    Base, Edit, Error, Hit, Listing, Local, Memory, NotePath, Outcome, Result, Tier,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Asking, Paging, Reply, View, Viewing};
use crate::failure::Failure;
use crate::wire::{self, Deleted, NOTE, Note, Page};

#[derive(Deserialize, ToSchema)]
pub(super) struct NewMemory {
    path: String,
    content: Option<String>,
}

#[derive(Deserialize, ToSchema)]
struct Precondition {
    content_sha256: String,
    /// Whether to merge edits that do not overlap, if the hash is stale.
    #[serde(default)]
    merge: bool,
}

#[derive(Deserialize, ToSchema)]
pub(super) struct MemoryChange {
    path: Option<String>,
    content: Option<String>,
    /// Without one it is overwritten, and the old version is kept.
    precondition: Option<Precondition>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Expected {
    expected_content_sha256: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Selection {
    /// Only the note at this path.
    path: Option<String>,
    path_prefix: Option<String>,
    /// With 1, what lies deeper is given as its folder.
    #[param(maximum = 1)]
    depth: Option<u8>,
    /// The latest first, in one page. Otherwise they come by path.
    newest_first: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub(super) enum Entry {
    Note(Box<Note>),
    Folder { r#type: FolderType, path: String },
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum FolderType {
    MemoryPrefix,
}

impl Entry {
    fn path(&self) -> String {
        match self {
            Self::Note(note) => note.path.clone(),
            Self::Folder { path, .. } => path.clone(),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Search {
    /// Any words.
    query: String,
    /// All that the caller may read, if not given.
    tier: Option<Tier>,
}

pub(super) fn path_in(tier: Tier, inner: &str) -> Result<NotePath> {
    if inner.starts_with('/') {
        wire::whole(tier, inner).parse()
    } else {
        Err(Error::Invalid("a path starts with `/`".into()))
    }
}

fn by_id(memory: &Local, tier: Tier, id: &str) -> Result<inctx_memory::Note> {
    memory
        .get_by_id(tier, wire::number(NOTE, id))?
        .ok_or_else(|| Error::NotFound("such memory".into()))
}

fn written(outcome: Outcome, viewing: &Viewing) -> Reply<Note> {
    match outcome {
        Outcome::Written(note) => Ok(Json(Note::new(note, viewing.is_full(View::Basic)))),
        Outcome::Proposed(id) => Err(Failure::proposed(id)),
        Outcome::Removed => Err(Error::NotFound("such memory".into()).into()),
    }
}

#[utoipa::path(post, path = "/v1/memory_stores/{store}/memories", params(("store" = String, Path), Viewing), request_body = NewMemory, responses((status = OK, body = Note)))]
pub(super) async fn create_memory(
    Extension(asker): Asking,
    Path(store): Path<String>,
    Query(viewing): Query<Viewing>,
    Json(new): Json<NewMemory>,
) -> Reply<Note> {
    let create = move |memory: &Local, tier| match memory.change(
        &path_in(tier, &new.path)?,
        Edit::Write(new.content.unwrap_or_default()),
        Base::Absent,
    ) {
        Err(Error::Stale {
            path,
            current: Some(note),
        }) => Err(Error::Taken { path, id: note.id }),
        outcome => outcome,
    };
    written(asker.in_store(store, create).await?, &viewing)
}

/// Up to `limit` entries after the one at `last`.
fn entries(
    memory: &Local,
    tier: Tier,
    selection: Selection,
    mut last: Option<String>,
    limit: usize,
    with_text: bool,
) -> Result<Vec<Entry>> {
    let (prefix, mut entries) = (selection.path_prefix.unwrap_or("/".into()), Vec::new());
    let entry = |note| Entry::Note(Note::new(note, with_text).into());
    if let Some(path) = &selection.path {
        return Ok(Vec::from_iter(
            memory.get(&path_in(tier, path)?)?.map(entry),
        ));
    }
    if !prefix.starts_with('/') || !prefix.ends_with('/') || selection.depth > Some(1) {
        return Err(Error::Invalid(
            "`path_prefix` starts and ends with `/`, and `depth` is 0 or 1".into(),
        ));
    }
    let listing = Listing {
        prefix: wire::whole(tier, &prefix),
        with_text,
        is_newest_first: selection.newest_first == Some(true),
        limit: Some(limit),
        after: None,
    };
    // The last character of Unicode is after everything in a folder.
    let after = |last: &String| {
        wire::whole(tier, last)
            + if last.ends_with('/') {
                "\u{10ffff}"
            } else {
                ""
            }
    };
    if selection.depth != Some(1) || listing.is_newest_first {
        return Ok(memory
            .list(
                tier,
                &Listing {
                    after: last.as_ref().map(after),
                    ..listing
                },
            )?
            .into_iter()
            .map(entry)
            .collect());
    }
    while entries.len() < limit
        && let Some(note) = memory
            .list(
                tier,
                &Listing {
                    after: last.as_ref().map(after),
                    limit: Some(1),
                    ..listing.clone()
                },
            )?
            .pop()
    {
        let folder = note.path[listing.prefix.len()..]
            .split_once('/')
            .map(|(name, _)| format!("{prefix}{name}/"));
        entries.push(folder.map_or_else(
            || entry(note),
            |path| Entry::Folder {
                r#type: FolderType::MemoryPrefix,
                path,
            },
        ));
        last = entries.last().map(Entry::path);
    }
    Ok(entries)
}

#[utoipa::path(get, path = "/v1/memory_stores/{store}/memories", params(("store" = String, Path), Paging, Viewing, Selection), responses((status = OK, body = Page<Entry>)))]
pub(super) async fn list_memories(
    Extension(asker): Asking,
    Path(store): Path<String>,
    Query(paging): Query<Paging>,
    Query(viewing): Query<Viewing>,
    Query(selection): Query<Selection>,
) -> Reply<Page<Entry>> {
    let is_full = viewing.is_full(View::Basic);
    let (limit, spare) = (
        paging.limit(is_full)?,
        usize::from(selection.newest_first != Some(true)),
    );
    let found = asker
        .in_store(store, move |memory, tier| {
            entries(memory, tier, selection, paging.page, limit + spare, is_full)
        })
        .await?;
    Ok(Json(Page::new(found, limit, Entry::path)))
}

#[utoipa::path(get, path = "/v1/memory_stores/{store}/memories/{id}", params(("store" = String, Path), ("id" = String, Path), Viewing), responses((status = OK, body = Note)))]
pub(super) async fn get_memory(
    Extension(asker): Asking,
    Path((store, id)): Path<(String, String)>,
    Query(viewing): Query<Viewing>,
) -> Reply<Note> {
    Ok(Json(Note::new(
        asker
            .in_store(store, move |memory, tier| by_id(memory, tier, &id))
            .await?,
        viewing.is_full(View::Full),
    )))
}

#[utoipa::path(post, path = "/v1/memory_stores/{store}/memories/{id}", params(("store" = String, Path), ("id" = String, Path), Viewing), request_body = MemoryChange, responses((status = OK, body = Note)))]
pub(super) async fn update_memory(
    Extension(asker): Asking,
    Path((store, id)): Path<(String, String)>,
    Query(viewing): Query<Viewing>,
    Json(change): Json<MemoryChange>,
) -> Reply<Note> {
    let update = move |memory: &Local, tier| {
        let path: NotePath = by_id(memory, tier, &id)?.path.parse()?;
        let to = change
            .path
            .map_or(Ok(path.clone()), |to| path_in(tier, &to))?;
        let base = change.precondition.map_or(Base::Any, |given| {
            if given.merge {
                Base::Merge(given.content_sha256)
            } else {
                Base::Hash(given.content_sha256)
            }
        });
        memory.change(&path, Edit::Move(to, change.content), base)
    };
    written(asker.in_store(store, update).await?, &viewing)
}

/// Its history is kept.
#[utoipa::path(delete, path = "/v1/memory_stores/{store}/memories/{id}", params(("store" = String, Path), ("id" = String, Path), Expected), responses((status = OK, body = Deleted)))]
pub(super) async fn delete_memory(
    Extension(asker): Asking,
    Path((store, id)): Path<(String, String)>,
    Query(expected): Query<Expected>,
) -> Reply<Deleted> {
    let (deleted, base) = (
        Deleted {
            r#type: "memory_deleted",
            id: id.clone(),
        },
        expected
            .expected_content_sha256
            .map_or(Base::Any, Base::Hash),
    );
    match asker
        .in_store(store, move |memory, tier| {
            memory.change(&by_id(memory, tier, &id)?.path.parse()?, Edit::Remove, base)
        })
        .await?
    {
        Outcome::Proposed(id) => Err(Failure::proposed(id)),
        _ => Ok(Json(deleted)),
    }
}

/// The notes that match best, in one page.
#[utoipa::path(get, path = "/v1/search", params(Search, Paging), responses((status = OK, body = Page<Hit>)))]
pub(super) async fn search(
    Extension(asker): Asking,
    Query(search): Query<Search>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Hit>> {
    let limit = paging.limit(false)?;
    Ok(Json(
        asker
            .run(move |memory| memory.search(search.tier, &search.query, limit))
            .await?
            .into(),
    ))
}
