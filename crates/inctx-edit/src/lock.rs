//! The record of what inctx wrote under one folder. It comes with a repository, so it is not trusted.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use inctx_core::internal::{World, paths};
use inctx_core::{FileKind, Host};
use serde::{Deserialize, Serialize};

use crate::patch::{Patch, Undo, fingerprint, with_line_ends_of};
use crate::settings::Setting;
use crate::{Draft, Error, Node};

const VERSION: u32 = 1;

#[derive(Clone)]
pub struct Lock {
    path: PathBuf,
    /// The repository's root, or the home folder.
    top: PathBuf,
    /// The user's own links may be followed, and their variables may move a harness's folder anywhere.
    is_personal: bool,
    pub(crate) stored: Stored,
}

/// Paths are from `top`, with `/` between their parts.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Stored {
    version: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    copy: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    harnesses: Vec<String>,
    pub files: BTreeMap<String, Entry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    moves: Vec<Move>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Entry {
    File { sha256: String },
    Link { to: String },
    Block { sha256: String, undo: Undo },
    Settings { settings: Vec<Setting>, undo: Undo },
}

/// A person's file, whose text went into another.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Move {
    from: String,
    into: String,
    /// From the text of `into` to that of `from`.
    patch: Patch,
    undo: Undo,
    /// What `into` was a link to, if it was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    link: Option<String>,
}

impl Entry {
    /// Whether `node` is the whole file or link that was written.
    pub(crate) fn is_whole(&self, node: &Node) -> bool {
        match (self, node) {
            (Self::File { sha256 }, Node::File { bytes, .. }) => *sha256 == fingerprint(bytes),
            (Self::Link { to }, Node::Link(target)) => target == Path::new(to),
            // Where links are off, git checks one out as a file that holds its target.
            (Self::Link { to }, _) => node.text() == Some(to),
            _ => false,
        }
    }
}

impl Lock {
    /// An absent file is an empty record.
    pub fn read(draft: &Draft, path: &Path, top: &Path, is_personal: bool) -> Result<Self, Error> {
        let error = |cause: String| Error::Unusable { path: path.to_owned(), cause };
        let mut lock = Self { path: path.into(), top: top.into(), is_personal, stored: Stored::default() };
        let Some(node) = draft.node(path) else { return Ok(lock) };
        let text = node.text().ok_or_else(|| error("it is not a text file".into()))?;
        let all: serde_json::Value = serde_json::from_str(text).map_err(|cause| error(cause.to_string()))?;
        if all["version"] != VERSION {
            return Err(error("it is from a newer inctx, or has no `version`".into()));
        }
        lock.stored = Stored::deserialize(all).map_err(|cause| error(cause.to_string()))?;
        let moved = lock.stored.moves.iter().flat_map(|moved| [&moved.from, &moved.into]);
        let is_plain = |part: Component| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let stray = lock.stored.files.keys().chain(moved).find(|name| !Path::new(name).components().all(is_plain));
        match stray.cloned() {
            Some(name) if !is_personal => Err(error(format!("`{name}` is not a path among the repository's files"))),
            _ => Ok(lock),
        }
    }

    /// The record of `inctx sync` in a repository's root or, if it is personal, in the home folder.
    pub fn of_sync(draft: &Draft, top: &Path, is_personal: bool) -> Result<Self, Error> {
        Self::read(draft, &top.join(".agents/inctx.lock"), top, is_personal)
    }

    /// A record for the same folder, of nothing.
    pub fn emptied(&self) -> Self {
        Self { stored: Stored::default(), ..self.clone() }
    }

    /// Tells `world`, which shows the draft, what is not a person's.
    pub fn mark(&self, draft: &Draft, world: &World) {
        world.mark_bridges(self.whole_paths(draft));
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts the record itself into the draft, or removes an empty one.
    pub fn write(&mut self, draft: &mut Draft) -> Result<(), Error> {
        let error = |cause: String| Error::Unusable { path: self.path.clone(), cause };
        let (old, stored) = (draft.text(&self.path), &mut self.stored);
        stored.version = VERSION;
        // The harnesses alone are worth keeping a file for, but not worth making one.
        let is_empty =
            stored.files.is_empty() && stored.moves.is_empty() && (old.is_none() || stored.harnesses.is_empty());
        if (is_empty && old.is_none()) || old.iter().any(|old| serde_json::from_str(old).ok().as_ref() == Some(stored))
        {
            return Ok(());
        }
        let text = serde_json::to_string_pretty(stored).map_err(|cause| error(cause.to_string()))? + "\n";
        // A record outside the folder is in a place of the user's own.
        if self.path.starts_with(&self.top) && !self.may_write(draft, &self.path) {
            return Err(error("its folder is a link or a file".into()));
        }
        draft.put(&self.path, (!is_empty).then(|| Node::file(with_line_ends_of(&old.unwrap_or_default(), &text))));
        Ok(())
    }

    /// Whether copies stand in for links.
    pub fn copies(&mut self) -> &mut bool {
        &mut self.stored.copy
    }

    /// The harnesses that the changes are for.
    pub fn harnesses(&mut self) -> &mut Vec<String> {
        &mut self.stored.harnesses
    }

    pub(crate) fn name(&self, path: &Path) -> String {
        paths::relative(&self.top, path).unwrap_or_else(|| paths::slashed(path))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (PathBuf, &Entry)> {
        self.stored.files.iter().map(|(name, entry)| (self.top.join(name), entry))
    }

    /// The files in which it wrote a marked part.
    pub fn blocks(&self) -> impl Iterator<Item = PathBuf> {
        self.entries().filter(|(_, entry)| matches!(entry, Entry::Block { .. })).map(|(path, _)| path)
    }

    /// Whether it wrote a link at `path`, or a copy in place of one.
    pub fn has_link(&self, path: &Path) -> bool {
        matches!(self.stored.files.get(&self.name(path)), Some(Entry::Link { .. } | Entry::File { .. }))
    }

    /// Whether each folder above `path` is a folder or can become one. In a repository none may be a link.
    pub fn may_write(&self, draft: &Draft, path: &Path) -> bool {
        let kind = |path: &Path| draft.metadata(path).map(|metadata| metadata.kind).ok();
        let is_open = |folder: &Path| match kind(folder) {
            Some(FileKind::Link) if self.is_personal => draft.resolve(folder).is_ok(),
            found => matches!(found, None | Some(FileKind::Folder)),
        };
        let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != self.top);
        (self.is_personal || path.starts_with(&self.top)) && folders.all(is_open)
    }

    /// Where the settings at `path` are edited. In the home folder that is often a link to a folder of dotfiles.
    pub fn settings_file(&self, draft: &Draft, path: &Path) -> PathBuf {
        draft.resolve(path).ok().filter(|_| self.is_personal).unwrap_or_else(|| path.to_owned())
    }

    /// The paths that hold nothing but what inctx wrote.
    fn whole_paths(&self, draft: &Draft) -> Vec<PathBuf> {
        let is_whole = |(path, entry): &(PathBuf, &Entry)| match (entry, draft.node(path)) {
            (_, None) => false,
            (Entry::Block { undo, .. } | Entry::Settings { undo, .. }, Some(node)) => {
                undo.was_new() && node.text().is_some_and(|text| undo.fits(&text.replace("\r\n", "\n")))
            }
            (_, Some(node)) => entry.is_whole(&node),
        };
        self.entries().filter(is_whole).map(|(path, _)| path).collect()
    }

    /// Removes the text file `from`, whose words are all in `text`, the new text of `into`.
    pub fn move_text(&mut self, draft: &mut Draft, from: &Path, into: &Path, text: String) {
        let link = draft.link_target(into).ok().map(|target| paths::slashed(&target));
        let patch = Patch::between(&text, &draft.text(from).unwrap_or_default());
        let undo = Undo::new(draft.text(into).as_deref(), &text);
        self.stored.moves.push(Move { from: self.name(from), into: self.name(into), patch, undo, link });
        draft.put(into, Some(Node::file(text)));
        draft.put(from, None);
    }

    /// Takes back each move, newest first. Returns where from and where to for those that stay, since a file changed.
    pub fn take_back_moves(&mut self, draft: &mut Draft) -> Vec<(PathBuf, PathBuf)> {
        let mut kept = Vec::new();
        for moved in std::mem::take(&mut self.stored.moves).into_iter().rev() {
            let (from, into) = (self.top.join(&moved.from), self.top.join(&moved.into));
            let is_free = draft.node(&from).is_none() && self.may_write(draft, &from) && self.may_write(draft, &into);
            let text = draft.text(&into).filter(|text| is_free && moved.undo.fits(text));
            match text.and_then(|text| Some((moved.patch.apply(&text)?, moved.undo.before(&text)))) {
                Some((original, before)) => {
                    draft.put(&from, Some(Node::file(original)));
                    draft.put(&into, before.map(Node::file).or(moved.link.map(|to| Node::Link(to.into()))));
                }
                None => kept.push((from, into)),
            }
        }
        kept
    }
}
