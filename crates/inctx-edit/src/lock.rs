//! The record of what inctx wrote under one folder. It comes with a repository, so it is not trusted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use inctx_files::{FileKind, Host, World, paths};

use crate::lock_file::{Entry, Move, ParseError, Parsed, Record, add_new};
use crate::patch::{Patch, Undo, fingerprint, with_line_ends_of};
use crate::{Draft, Error, Node, block};

/// This stands beside a repository's lock, and has git merge it without a conflict.
const ATTRIBUTES: &str = "# Written by `inctx sync`, so that branches merge without a conflict.\ninctx.lock merge=union\n";

/// The folder, beside a repository's lock, for the record of what git ignores. It ignores itself.
const LOCAL_FOLDER: &str = ".inctx";

const SYNC_WAY_OUT: &str = "Restore it from git, or remove it and run `inctx sync`, which takes back its rules and marked parts";
const OTHER_WAY_OUT: &str = "Remove it and run the command again. What it recorded stays in place, and must then be removed by hand";

#[derive(Clone)]
pub struct Lock {
    path: PathBuf,
    /// The repository's root, or the home folder.
    top: PathBuf,
    /// The user's own links may be followed, and their variables may move a harness's folder anywhere.
    is_personal: bool,
    pub(crate) stored: Record,
    /// What the committed file said when it was read.
    as_read: Record,
    /// These entries say that inctx wrote the path, but not what it wrote. A merge or a lost record leaves such.
    pub(crate) unsure: BTreeSet<String>,
    /// These entries were not in the record. They were taken from inctx's mark in the file.
    pub(crate) claimed: BTreeSet<String>,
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

    /// Whether `node` holds what was written, as it was written.
    fn describes(&self, node: &Node) -> bool {
        let text = node.text().unwrap_or_default();
        match self {
            Self::File { .. } | Self::Link { .. } => self.is_whole(node),
            Self::Block { sha256, .. } => block::find(text)
                .is_some_and(|range| fingerprint(text[range].as_bytes()) == *sha256),
            Self::Settings { undo, .. } => undo.fits(text),
        }
    }
}

/// Whether a relative path stays among a repository's files.
pub(crate) fn is_plain_path(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")))
}

impl Lock {
    /// An absent file is an empty record.
    pub fn read(draft: &Draft, path: &Path, top: &Path, is_personal: bool) -> Result<Self, Error> {
        let mut lock = Self::empty(path, top, is_personal);
        lock.add_file(draft, path, OTHER_WAY_OUT)?;
        lock.as_read = lock.stored.clone();
        Ok(lock)
    }

    /// The record of `inctx sync` in a repository's root or, if it is personal, in the home folder.
    pub fn of_sync(draft: &Draft, top: &Path, is_personal: bool) -> Result<Self, Error> {
        let path = top.join(".agents/inctx.lock");
        let mut lock = Self::empty(&path, top, is_personal);
        lock.add_file(draft, &path, SYNC_WAY_OUT)?;
        lock.as_read = lock.stored.clone();
        lock.add_file(draft, &lock.local_path(), OTHER_WAY_OUT)?;
        Ok(lock)
    }

    fn empty(path: &Path, top: &Path, is_personal: bool) -> Self {
        Self {
            path: path.into(),
            top: top.into(),
            is_personal,
            stored: Record::default(),
            as_read: Record::default(),
            unsure: BTreeSet::new(),
            claimed: BTreeSet::new(),
        }
    }

    fn add_file(&mut self, draft: &Draft, path: &Path, way_out: &'static str) -> Result<(), Error> {
        let damaged = |cause: String| Error::Damaged {
            path: path.to_owned(),
            cause,
            way_out,
        };
        let Some(node) = draft.node(path) else {
            return Ok(());
        };
        let text = node
            .text()
            .ok_or_else(|| damaged("it is not a text file".into()))?;
        let Parsed { record, rivals, .. } = Parsed::of(text).map_err(|error| match error {
            ParseError::Newer => Error::Damaged {
                path: path.into(),
                cause: error.to_string(),
                way_out: "Upgrade inctx",
            },
            _ => damaged(error.to_string()),
        })?;
        let moved = record
            .moves
            .iter()
            .flat_map(|moved| [&moved.from, &moved.into]);
        for name in record.files.keys().chain(moved) {
            if !self.is_personal && !is_plain_path(Path::new(name)) {
                return Err(damaged(format!(
                    "`{name}` is not a path among the repository's files"
                )));
            }
        }
        self.stored.copy |= record.copy;
        add_new(&mut self.stored.harnesses, record.harnesses);
        add_new(&mut self.stored.moves, record.moves);
        for (name, entry) in record.files.into_iter().chain(rivals) {
            self.add_entry(draft, name, entry);
        }
        Ok(())
    }

    /// Of two entries for one path, the one that describes the file holds. Settings from both are inctx's.
    fn add_entry(&mut self, draft: &Draft, name: String, mut entry: Entry) {
        let Some(mut rival) = self.stored.files.remove(&name) else {
            self.stored.files.insert(name, entry);
            return;
        };
        if let (
            Entry::Settings { settings, .. },
            Entry::Settings {
                settings: others, ..
            },
        ) = (&mut entry, &mut rival)
        {
            add_new(others, settings.clone());
            settings.clone_from(others);
        }
        let node = draft.node(&self.top.join(&name)).unwrap_or(Node::Other);
        let kept = if entry.describes(&node) { entry } else { rival };
        if kept.describes(&node) {
            self.unsure.remove(&name);
        } else {
            self.unsure.insert(name.clone());
        }
        self.stored.files.insert(name, kept);
    }

    /// Takes a file with inctx's mark, or the marked part in one, as inctx's although the record has lost it.
    pub fn claim(&mut self, draft: &Draft, path: &Path) {
        let name = self.name(path);
        let Some(text) = draft.text(path) else { return };
        if self.stored.files.contains_key(&name) {
            return;
        }
        let entry = if block::find(&text).is_some() {
            let rest = block::replaced(&text, "");
            let before = if rest.trim().is_empty() {
                None
            } else {
                Some(rest.as_str())
            };
            Entry::Block {
                sha256: String::new(),
                undo: Undo::new(before, &text),
            }
        } else {
            Entry::File {
                sha256: String::new(),
            }
        };
        self.unsure.insert(name.clone());
        self.claimed.insert(name.clone());
        self.stored.files.insert(name, entry);
    }

    /// A record for the same folder, of nothing.
    pub fn emptied(&self) -> Self {
        Self::empty(&self.path, &self.top, self.is_personal)
    }

    /// Tells `world`, which shows the draft, what is not a person's.
    pub fn mark(&self, draft: &Draft, world: &mut World) {
        world.add_bridges(self.whole_paths(draft));
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The record of the bridges that git ignores, which are this clone's alone.
    pub fn local_path(&self) -> PathBuf {
        self.path.with_file_name(LOCAL_FOLDER).join("local.lock")
    }

    /// Whether `path` is the lock, or one of the files that go with it.
    pub fn is_record(&self, path: &Path) -> bool {
        path == self.path
            || path == self.path.with_file_name(".gitattributes")
            || path.starts_with(self.path.with_file_name(LOCAL_FOLDER))
    }

    /// Puts the record itself into the draft, or removes an empty one.
    pub fn write(&self, draft: &mut Draft) -> Result<(), Error> {
        self.write_record(draft, &self.path, &self.stored)
    }

    /// Does the same for a repository's lock, which is committed. The entries for paths that git ignores differ from
    /// clone to clone and may quote private settings, so they go into a record of their own.
    ///
    /// Returns whether the committed lock now says something else.
    pub fn write_shared(
        &self,
        draft: &mut Draft,
        is_local: impl Fn(&Path) -> bool,
    ) -> Result<bool, Error> {
        let take_local = |record: &mut Record| -> BTreeMap<String, Entry> {
            record
                .files
                .extract_if(.., |name, _| is_local(&self.top.join(name)))
                .collect()
        };
        let mut shared = self.stored.clone();
        let local = Record {
            files: take_local(&mut shared),
            ..Record::default()
        };
        self.write_companion(
            draft,
            &self.local_path().with_file_name(".gitignore"),
            "*\n",
            !local.files.is_empty(),
        );
        self.write_record(draft, &self.local_path(), &local)?;

        let before = draft.text(&self.path);
        self.write_record(draft, &self.path, &shared)?;
        let after = draft.text(&self.path);
        if before == after {
            return Ok(false);
        }
        self.write_companion(
            draft,
            &self.path.with_file_name(".gitattributes"),
            ATTRIBUTES,
            after.is_some(),
        );
        let mut as_read = self.as_read.clone();
        take_local(&mut as_read);
        let has_conflict = before
            .as_deref()
            .and_then(crate::merge_conflict::sides)
            .is_some();
        Ok(has_conflict || as_read != shared)
    }

    /// A person's own file of that name is left alone.
    fn write_companion(&self, draft: &mut Draft, path: &Path, text: &str, is_wanted: bool) {
        if !self.may_write(draft, path) {
            return;
        }
        if is_wanted && draft.node(path).is_none() {
            draft.put(path, Some(Node::file(text)));
        } else if !is_wanted
            && draft
                .text(path)
                .is_some_and(|old| old.replace("\r\n", "\n") == text)
        {
            draft.put(path, None);
        }
    }

    fn write_record(&self, draft: &mut Draft, path: &Path, record: &Record) -> Result<(), Error> {
        let old = draft.text(path);
        // The harnesses alone are worth keeping a file for, but not worth making one.
        let is_empty = record.files.is_empty()
            && record.moves.is_empty()
            && (old.is_none() || record.harnesses.is_empty());
        let is_current = match &old {
            None => is_empty,
            Some(old) => {
                let says_the_same =
                    |parsed: Parsed| parsed.rivals.is_empty() && parsed.record == *record;
                serde_json::from_str::<serde::de::IgnoredAny>(old).is_ok()
                    && Parsed::of(old).is_ok_and(says_the_same)
            }
        };
        if is_current {
            return Ok(());
        }
        // A record outside the folder is in a place of the user's own.
        if path.starts_with(&self.top) && !self.may_write(draft, path) {
            return Err(Error::Unusable {
                path: path.to_owned(),
                cause: "its folder is a link or a file".into(),
            });
        }
        let text = with_line_ends_of(&old.unwrap_or_default(), &record.text());
        draft.put(path, (!is_empty).then(|| Node::file(text)));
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
        self.stored
            .files
            .iter()
            .map(|(name, entry)| (self.top.join(name), entry))
    }

    /// The files in which it wrote a marked part.
    pub fn blocks(&self) -> impl Iterator<Item = PathBuf> {
        self.entries()
            .filter(|(_, entry)| matches!(entry, Entry::Block { .. }))
            .map(|(path, _)| path)
    }

    /// Whether it wrote a link at `path`, or a copy in place of one.
    pub fn has_link(&self, path: &Path) -> bool {
        matches!(
            self.stored.files.get(&self.name(path)),
            Some(Entry::Link { .. } | Entry::File { .. })
        )
    }

    /// Whether each folder above `path` is a folder or can become one. In a repository none may be a link.
    pub fn may_write(&self, draft: &Draft, path: &Path) -> bool {
        let kind = |path: &Path| draft.metadata(path).map(|metadata| metadata.kind).ok();
        let is_open = |folder: &Path| match kind(folder) {
            Some(FileKind::Link) if self.is_personal => draft.resolve(folder).is_ok(),
            found => matches!(found, None | Some(FileKind::Folder)),
        };
        let mut folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.top);
        (self.is_personal || path.starts_with(&self.top)) && folders.all(is_open)
    }

    /// Where the settings at `path` are edited. In the home folder that is often a link to a folder of dotfiles.
    pub fn settings_file(&self, draft: &Draft, path: &Path) -> PathBuf {
        if self.is_personal
            && let Ok(real) = draft.resolve(path)
        {
            real
        } else {
            path.to_owned()
        }
    }

    /// The paths that hold nothing but what inctx wrote.
    fn whole_paths(&self, draft: &Draft) -> Vec<PathBuf> {
        let is_whole = |(path, entry): &(PathBuf, &Entry)| match (entry, draft.node(path)) {
            (_, None) => false,
            (Entry::Block { undo, .. } | Entry::Settings { undo, .. }, Some(node)) => {
                undo.was_new()
                    && node
                        .text()
                        .is_some_and(|text| undo.fits(&text.replace("\r\n", "\n")))
            }
            (_, Some(node)) => entry.is_whole(&node),
        };
        self.entries()
            .filter(is_whole)
            .map(|(path, _)| path)
            .collect()
    }

    /// Removes the text file `from`, whose words are all in `text`, the new text of `into`.
    pub fn move_text(&mut self, draft: &mut Draft, from: &Path, into: &Path, text: String) {
        let link = draft
            .link_target(into)
            .ok()
            .map(|target| paths::slashed(&target));
        let patch = Patch::between(&text, &draft.text(from).unwrap_or_default());
        let undo = Undo::new(draft.text(into).as_deref(), &text);
        self.stored.moves.push(Move {
            from: self.name(from),
            into: self.name(into),
            patch,
            undo,
            link,
        });
        draft.put(into, Some(Node::file(text)));
        draft.put(from, None);
    }

    /// Takes back each move, newest first. Returns where from and where to for those that stay, since a file changed.
    pub fn take_back_moves(&mut self, draft: &mut Draft) -> Vec<(PathBuf, PathBuf)> {
        let mut kept = Vec::new();
        for moved in std::mem::take(&mut self.stored.moves).into_iter().rev() {
            let from = self.top.join(&moved.from);
            let into = self.top.join(&moved.into);
            let is_free = draft.node(&from).is_none()
                && self.may_write(draft, &from)
                && self.may_write(draft, &into);
            let text = draft
                .text(&into)
                .filter(|text| is_free && moved.undo.fits(text));
            match text.and_then(|text| Some((moved.patch.apply(&text)?, moved.undo.before(&text))))
            {
                Some((original, before)) => {
                    draft.put(&from, Some(Node::file(original)));
                    draft.put(
                        &into,
                        before
                            .map(Node::file)
                            .or(moved.link.map(|to| Node::Link(to.into()))),
                    );
                }
                None => kept.push((from, into)),
            }
        }
        kept
    }
}
