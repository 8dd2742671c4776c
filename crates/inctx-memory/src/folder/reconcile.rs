//! Brings one file and its note into step.

use std::fs;
use std::path::{Path, PathBuf};

use inctx_files::{paths, sha256};

use super::git::{self, Checkout};
use super::state::{Ancestor, Journal, Step};
use crate::proposal::Status;
use crate::{
    Base, ChangeOutcome, Edit, Error, Memory, Note, NotePath, Report, ReportAction, Result, Tier,
    Version, VersionFilter, disk, merge,
};

/// One run of the sync.
pub(super) struct FolderSync<'a> {
    pub memory: &'a dyn Memory,
    pub top: &'a Path,
    pub journal: Journal,
    pub checkout: Option<Checkout>,
    /// Whether git has checked out another branch since the last sync, so that a missing or older file is nobody's edit.
    pub has_switched_branch: bool,
}

/// A note and its file, as the sync has read them.
struct Pair<'a> {
    path: &'a NotePath,
    file: PathBuf,
    on_disk: Option<String>,
    /// The file's text without the line ends that git gave it.
    text: Option<String>,
    note: Option<Note>,
    /// The note's versions without their texts, the newest first.
    history: Vec<Version>,
}

/// What both sides last had.
#[derive(Default)]
struct Common {
    sha256: Option<String>,
    is_redacted: bool,
}

fn hash(text: &str) -> String {
    sha256(text.as_bytes())
}

fn read_if_present(file: &Path) -> Result<Option<String>> {
    if file.exists() {
        Ok(Some(disk::read(file)?))
    } else {
        Ok(None)
    }
}

impl Pair<'_> {
    fn file_hash(&self) -> Option<String> {
        self.text.as_deref().map(hash)
    }

    fn note_hash(&self) -> Option<String> {
        self.note.as_ref().map(|note| note.sha256.clone())
    }

    /// Someone may be editing the file.
    fn check_unchanged(&self) -> Result<()> {
        if read_if_present(&self.file)? != self.on_disk {
            return Err(Error::file(
                &self.file,
                "it changed during the sync; run it again",
            ));
        }
        Ok(())
    }
}

impl FolderSync<'_> {
    fn is_tracked(&self, path: &str) -> bool {
        self.checkout
            .as_ref()
            .is_some_and(|checkout| checkout.tracks(path))
    }

    /// This is done outside a repository too, since the folder may later be put into one.
    pub(super) fn hide_if_private(&self, tier: Tier) -> Result<()> {
        if tier.is_private() {
            git::ignore(&self.top.join(tier.name()), "*")?;
        }
        Ok(())
    }

    fn read_pair<'a>(&self, path: &'a NotePath, name: &str) -> Result<Pair<'a>> {
        let file = self.top.join(name);
        if file
            .ancestors()
            .take_while(|above| *above != self.top)
            .any(Path::is_symlink)
        {
            return Err(Error::file(&file, "it is behind a link"));
        }
        let on_disk = read_if_present(&file)?;
        let note = self.memory.get(path)?;
        let history = self
            .memory
            .versions(path.tier, Some(path), &VersionFilter::default())?;
        let mut text = on_disk.clone();
        // On Windows, git checks a note out with CRLF, which is nobody's edit.
        if self.is_tracked(path.as_str())
            && let Some(text) = &mut text
        {
            let plain = text.replace("\r\n", "\n");
            let is_note_plain = match &note {
                Some(note) => !note.text.contains('\r'),
                None => self.journal.state.shared.get(path.as_str()) == Some(&hash(&plain)),
            };
            if is_note_plain {
                *text = plain;
            }
        }
        Ok(Pair {
            path,
            file,
            on_disk,
            text,
            note,
            history,
        })
    }

    /// Gives the file a text that is based on `ancestor`.
    fn write(&mut self, pair: &mut Pair, text: &str, ancestor: Ancestor) -> Result<()> {
        if pair.text.as_deref() != Some(text) {
            self.hide_if_private(pair.path.tier)?;
            self.journal.stage(pair.path, &pair.file, text, &ancestor)?;
            pair.check_unchanged()?;
            self.journal.replace(&pair.file)?;
            pair.on_disk = Some(text.into());
            pair.text = Some(text.into());
        }
        self.journal.record(Step::Agreed {
            path: pair.path.to_string(),
            ancestor: Some(ancestor),
        })
    }

    /// Makes the file what the note is.
    fn pull(&mut self, pair: &mut Pair) -> Result<Report> {
        if let Some(note) = pair.note.clone() {
            self.write(pair, &note.text, Ancestor::from(&note))?;
            return Ok(Report::new(pair.path, ReportAction::Pulled));
        }
        if pair.on_disk.is_some() {
            self.journal.record(Step::Removing {
                path: pair.path.to_string(),
            })?;
            pair.check_unchanged()?;
            fs::remove_file(&pair.file).map_err(|cause| Error::file(&pair.file, cause))?;
        }
        self.journal.record(Step::Agreed {
            path: pair.path.to_string(),
            ancestor: None,
        })?;
        Ok(Report::new(pair.path, ReportAction::RemovedHere))
    }

    /// The file gets the store's text, and its own goes beside it, in the folder and in the store.
    fn keep_both(&mut self, pair: &mut Pair, text: &str) -> Result<Report> {
        let stem = pair.path.as_str().trim_end_matches(".md");
        let aside: NotePath = format!("{stem}.conflict-{:.8}.md", hash(text)).parse()?;
        let file = self.top.join(&aside.as_str()[1..]);
        inctx_edit::write_file(&file, text.as_bytes())
            .map_err(|cause| Error::file(&file, cause))?;
        pair.note = self.memory.get(pair.path)?;
        self.pull(pair)?;
        self.reconcile(&aside, &aside.as_str()[1..])?;
        Ok(Report::new(pair.path, ReportAction::Conflict)
            .because(format!("both changed; the folder's text is now {aside}")))
    }

    /// The file gets the store's text, and its own goes into a hidden file, which neither a sync nor git sends.
    fn set_aside(&mut self, pair: &mut Pair, text: &str, why: &str) -> Result<Report> {
        if !pair.path.tier.is_private() {
            git::ignore(
                &self.top.join(pair.path.tier.name()),
                git::SET_ASIDE_PATTERNS,
            )?;
        }
        let file =
            pair.file
                .with_file_name(format!(".{}.{:.8}", paths::name(&pair.file), hash(text)));
        inctx_edit::write_file(&file, text.as_bytes())
            .map_err(|cause| Error::file(&file, cause))?;
        self.pull(pair)?;
        Ok(
            Report::new(pair.path, ReportAction::Conflict).because(format!(
                "{why}; the folder's text is now {}",
                file.display()
            )),
        )
    }

    /// A store that never had the recorded version is a new one, and what it lacks was not removed.
    fn common(&self, pair: &Pair) -> Result<Common> {
        let path = pair.path;
        let Some(hash) = self.journal.state.shared.get(path.as_str()).cloned() else {
            return Ok(Common::default());
        };
        let time = self.journal.state.times.get(path.as_str()).copied();
        let is_intact = |version: &Version| {
            version.sha256.as_ref() == Some(&hash) && version.path.as_deref() == Some(path.as_str())
        };
        if pair
            .history
            .iter()
            .any(|version| Some(version.time) == time && is_intact(version))
        {
            return Ok(Common {
                sha256: Some(hash),
                is_redacted: false,
            });
        }
        // The note may have moved, so the whole tier is searched.
        let by_hash = VersionFilter {
            sha256: Some(hash.clone()),
            limit: Some(1),
            ..VersionFilter::default()
        };
        let is_known = !self.memory.versions(path.tier, None, &by_hash)?.is_empty();
        let by_time = VersionFilter {
            from: time,
            until: time,
            ..VersionFilter::default()
        };
        // A state from release 0.1.0 has no times, so there only the note's own history can tell.
        let only_note = if time.is_none() { Some(path) } else { None };
        let candidates = self.memory.versions(path.tier, only_note, &by_time)?;
        let is_redacted = candidates
            .iter()
            .any(|version| version.redacted.is_some() && !is_intact(version));
        // Scratch notes expire with their history.
        let is_ours = is_known || is_redacted || path.tier == Tier::Agent;
        Ok(Common {
            sha256: is_ours.then_some(hash),
            is_redacted,
        })
    }

    /// Whether the file only lags behind the store, as in a new clone or on another branch. A file that has gone back to
    /// a version from before the last sync, or has come back after its removal, was changed on purpose.
    fn is_behind(&self, pair: &Pair) -> bool {
        let is_switched = self.has_switched_branch && !pair.path.tier.is_private();
        let Some(hash) = pair.file_hash() else {
            return is_switched;
        };
        let Some(version) = pair
            .history
            .iter()
            .find(|version| version.sha256.as_ref() == Some(&hash))
        else {
            return false;
        };
        let state = &self.journal.state;
        if is_switched {
            return true;
        }
        match state.times.get(pair.path.as_str()) {
            Some(time) => version.time > *time,
            None => !state.shared.contains_key(pair.path.as_str()) && !state.was_removed(pair.path),
        }
    }

    fn waits_for_review(&self, path: &NotePath) -> Result<bool> {
        let proposals = self.memory.proposals(path.tier)?;
        Ok(proposals
            .iter()
            .any(|one| one.status == Status::Pending && one.draft.path == path.as_str()))
    }

    /// Merges the store's changes into the file, and returns whether it could. Doing that before the push leaves two
    /// steps, each of which changes only one side.
    fn merge_into_file(&mut self, pair: &mut Pair, common: &str) -> Result<bool> {
        let (Some(text), Some(note)) = (&pair.text, &pair.note) else {
            return Ok(false);
        };
        let filter = VersionFilter {
            sha256: Some(common.into()),
            limit: Some(1),
            with_text: true,
            ..VersionFilter::default()
        };
        let old = self
            .memory
            .versions(pair.path.tier, Some(pair.path), &filter)?
            .pop();
        let Some(old) = old.and_then(|version| version.text) else {
            return Ok(false);
        };
        let Some(merged) = merge::merged(&old, &note.text, text) else {
            return Ok(false);
        };
        let ancestor = Ancestor::from(note);
        self.write(pair, &merged, ancestor)?;
        Ok(true)
    }

    /// Makes the note what the file is. `common` is the hash of the version that the file is based on.
    fn push(&mut self, pair: &mut Pair, mut common: Option<String>) -> Result<Report> {
        let original = pair.file_hash();
        if let Some(hash) = &common
            && common != pair.note_hash()
            && self.merge_into_file(pair, hash)?
        {
            common = pair.note_hash();
        }
        let base = match common {
            None => Base::Absent,
            Some(hash) if pair.text.is_some() => Base::Merge(hash),
            Some(hash) => Base::Hash(hash),
        };
        let edit = pair.text.clone().map_or(Edit::Remove, Edit::Write);
        let after = pair.history.first().map(|version| version.id);
        self.journal.record(Step::Sending {
            path: pair.path.to_string(),
            sha256: pair.file_hash(),
            after,
        })?;
        match self.memory.change(pair.path, edit, base) {
            Ok(ChangeOutcome::Written(note)) => {
                self.write(pair, &note.text, Ancestor::from(&note))?;
                let action = if Some(note.sha256) == original {
                    ReportAction::Pushed
                } else {
                    ReportAction::Merged
                };
                Ok(Report::new(pair.path, action))
            }
            Ok(ChangeOutcome::Removed) => {
                self.journal.record(Step::Agreed {
                    path: pair.path.to_string(),
                    ancestor: None,
                })?;
                Ok(Report::new(pair.path, ReportAction::RemovedThere))
            }
            Ok(ChangeOutcome::Proposed(_)) => {
                self.journal.record(Step::Proposed {
                    path: pair.path.to_string(),
                    sha256: pair.file_hash(),
                })?;
                Ok(Report::new(pair.path, ReportAction::Proposed))
            }
            Err(error) => match pair.text.clone() {
                Some(text) if matches!(error, Error::Stale { .. }) => self.keep_both(pair, &text),
                _ => Err(error),
            },
        }
    }

    /// `name` is the file's, which may differ from the note's path in its Unicode form.
    pub(super) fn reconcile(&mut self, path: &NotePath, name: &str) -> Result<Report> {
        let pair = &mut self.read_pair(path, name)?;
        let here = pair.file_hash();
        let there = pair.note_hash();
        if here == there {
            self.pull(pair)?;
            return Ok(Report::new(path, ReportAction::Unchanged));
        }
        let common = self.common(pair)?;
        // An edit outweighs a removal.
        let is_edited_there_and_removed_here = here.is_none() && there != common.sha256;
        if here == common.sha256 || is_edited_there_and_removed_here || self.is_behind(pair) {
            return self.pull(pair);
        }
        let is_proposed = self.journal.state.proposed.get(path.as_str()) == Some(&here);
        if is_proposed && self.waits_for_review(path)? {
            return Ok(Report::new(path, ReportAction::Proposed));
        }
        match pair.text.clone() {
            Some(text) if is_proposed => {
                self.set_aside(pair, &text, "its proposal was rejected or edited")
            }
            None if is_proposed => self.pull(pair),
            Some(text) if common.is_redacted => self.set_aside(
                pair,
                &text,
                "it was edited from a text that is now redacted",
            ),
            _ if there.is_none() => self.push(pair, None),
            _ => self.push(pair, common.sha256),
        }
    }
}
