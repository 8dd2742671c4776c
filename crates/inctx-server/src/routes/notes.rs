//! Notes, which the store API calls memories.

use axum::extract::{Path, Query};
use axum::{Extension, Json};
use inctx_api::{ApiId, Deleted, Note, Page, path_with_tier};
use inctx_memory::access::Action;
use inctx_memory::{
    Base, ChangeOutcome, Edit, Error, Hit, Listing, Local, Memory, NoteId, NotePath, Result, Tier,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::common::{Paging, Reply, View, Viewing, path_in};
use crate::client::Client;
use crate::failure::Failure;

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

fn by_id(memory: &Local, tier: Tier, id: &str) -> Result<inctx_memory::Note> {
    memory.caller.may(Action::Read, tier)?;
    let missing = || Error::NotFound("such memory".into());
    let id = NoteId::from_api(id).ok_or_else(missing)?;
    memory.get_by_id(tier, id)?.ok_or_else(missing)
}

fn written(outcome: ChangeOutcome, viewing: &Viewing) -> Reply<Note> {
    match outcome {
        ChangeOutcome::Written(note) => Ok(Json(Note::new(note, viewing.is_full(View::Basic)))),
        ChangeOutcome::Proposed(id) => Err(Failure::proposed(id)),
        ChangeOutcome::Removed => Err(Error::NotFound("such memory".into()).into()),
    }
}

#[utoipa::path(post, path = "/v1/memory_stores/{store}/memories", params(("store" = String, Path), Viewing), request_body = NewMemory, responses((status = OK, body = Note)))]
pub(super) async fn create_memory(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
    Query(viewing): Query<Viewing>,
    Json(new): Json<NewMemory>,
) -> Reply<Note> {
    let create = move |memory: &Local, tier| {
        let path = path_in(tier, &new.path)?;
        let edit = Edit::Write(new.content.unwrap_or_default());
        match memory.change(&path, edit, Base::Absent) {
            Err(Error::Stale {
                path,
                current: Some(note),
            }) => Err(Error::Taken { path, id: note.id }),
            outcome => outcome,
        }
    };
    written(client.in_store(store, create).await?, &viewing)
}

/// Returns the path after which a listing goes on, when its last entry was `last`.
fn resume_after(tier: Tier, last: &str) -> String {
    let mut path = path_with_tier(tier, last);
    if last.ends_with('/') {
        // The last character of Unicode is after everything in a folder.
        path.push('\u{10ffff}');
    }
    path
}

/// Returns up to `limit` entries after the one at `last`.
fn entries(
    memory: &Local,
    tier: Tier,
    selection: Selection,
    last: Option<&str>,
    limit: usize,
    with_text: bool,
) -> Result<Vec<Entry>> {
    let note_entry = |note| Entry::Note(Box::new(Note::new(note, with_text)));
    if let Some(path) = &selection.path {
        let note = memory.get(&path_in(tier, path)?)?;
        return Ok(Vec::from_iter(note.map(note_entry)));
    }
    let prefix = selection.path_prefix.unwrap_or("/".into());
    if !prefix.starts_with('/') || !prefix.ends_with('/') || selection.depth > Some(1) {
        return Err(Error::Invalid(
            "`path_prefix` starts and ends with `/`, and `depth` is 0 or 1".into(),
        ));
    }
    let mut listing = Listing {
        prefix: path_with_tier(tier, &prefix),
        with_text,
        is_newest_first: selection.newest_first == Some(true),
        limit: Some(limit),
        after: last.map(|last| resume_after(tier, last)),
    };
    if selection.depth != Some(1) || listing.is_newest_first {
        return Ok(memory
            .list(tier, &listing)?
            .into_iter()
            .map(note_entry)
            .collect());
    }
    // Each entry is asked for by itself, so that the contents of a folder can be skipped.
    listing.limit = Some(1);
    let mut entries = Vec::new();
    while entries.len() < limit
        && let Some(note) = memory.list(tier, &listing)?.pop()
    {
        let entry = match note.path[listing.prefix.len()..].split_once('/') {
            Some((folder, _)) => Entry::Folder {
                r#type: FolderType::MemoryPrefix,
                path: format!("{prefix}{folder}/"),
            },
            None => note_entry(note),
        };
        listing.after = Some(resume_after(tier, &entry.path()));
        entries.push(entry);
    }
    Ok(entries)
}

#[utoipa::path(get, path = "/v1/memory_stores/{store}/memories", params(("store" = String, Path), Paging, Viewing, Selection), responses((status = OK, body = Page<Entry>)))]
pub(super) async fn list_memories(
    Extension(client): Extension<Client>,
    Path(store): Path<String>,
    Query(paging): Query<Paging>,
    Query(viewing): Query<Viewing>,
    Query(selection): Query<Selection>,
) -> Reply<Page<Entry>> {
    let is_full = viewing.is_full(View::Basic);
    let limit = paging.limit(is_full)?;
    // One more entry shows whether there is a next page, which a listing by time never has.
    let wanted = if selection.newest_first == Some(true) {
        limit
    } else {
        limit + 1
    };
    let found = client
        .in_store(store, move |memory, tier| {
            entries(
                memory,
                tier,
                selection,
                paging.page.as_deref(),
                wanted,
                is_full,
            )
        })
        .await?;
    Ok(Json(Page::new(found, limit, Entry::path)))
}

#[utoipa::path(get, path = "/v1/memory_stores/{store}/memories/{id}", params(("store" = String, Path), ("id" = String, Path), Viewing), responses((status = OK, body = Note)))]
pub(super) async fn get_memory(
    Extension(client): Extension<Client>,
    Path((store, id)): Path<(String, String)>,
    Query(viewing): Query<Viewing>,
) -> Reply<Note> {
    let note = client
        .in_store(store, move |memory, tier| by_id(memory, tier, &id))
        .await?;
    Ok(Json(Note::new(note, viewing.is_full(View::Full))))
}

#[utoipa::path(post, path = "/v1/memory_stores/{store}/memories/{id}", params(("store" = String, Path), ("id" = String, Path), Viewing), request_body = MemoryChange, responses((status = OK, body = Note)))]
pub(super) async fn update_memory(
    Extension(client): Extension<Client>,
    Path((store, id)): Path<(String, String)>,
    Query(viewing): Query<Viewing>,
    Json(change): Json<MemoryChange>,
) -> Reply<Note> {
    let update = move |memory: &Local, tier| {
        let path: NotePath = by_id(memory, tier, &id)?.path.parse()?;
        let to = match change.path {
            Some(to) => path_in(tier, &to)?,
            None => path.clone(),
        };
        let base = match change.precondition {
            None => Base::Any,
            Some(given) if given.merge => Base::Merge(given.content_sha256),
            Some(given) => Base::Hash(given.content_sha256),
        };
        let text = change.content;
        memory.change(&path, Edit::Move { to, text }, base)
    };
    written(client.in_store(store, update).await?, &viewing)
}

/// Its history is kept.
#[utoipa::path(delete, path = "/v1/memory_stores/{store}/memories/{id}", params(("store" = String, Path), ("id" = String, Path), Expected), responses((status = OK, body = Deleted)))]
pub(super) async fn delete_memory(
    Extension(client): Extension<Client>,
    Path((store, id)): Path<(String, String)>,
    Query(expected): Query<Expected>,
) -> Reply<Deleted> {
    let deleted = Deleted {
        r#type: "memory_deleted",
        id: id.clone(),
    };
    let base = expected
        .expected_content_sha256
        .map_or(Base::Any, Base::Hash);
    let remove = move |memory: &Local, tier| {
        let path = by_id(memory, tier, &id)?.path.parse()?;
        memory.change(&path, Edit::Remove, base)
    };
    match client.in_store(store, remove).await? {
        ChangeOutcome::Proposed(id) => Err(Failure::proposed(id)),
        _ => Ok(Json(deleted)),
    }
}

/// The notes that match best, in one page.
#[utoipa::path(get, path = "/v1/search", params(Search, Paging), responses((status = OK, body = Page<Hit>)))]
pub(super) async fn search(
    Extension(client): Extension<Client>,
    Query(search): Query<Search>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Hit>> {
    let limit = paging.limit(false)?;
    let answer = client
        .run(move |memory| memory.search(search.tier, &search.query, limit))
        .await?;
    Ok(Json(answer.into()))
}
