//! What a folder and one store last agreed on, kept so that a kill at any point loses none of it.
//!
//! Each step goes into a journal, and is folded into the state file when the sync ends. A step that changes a file or a
//! note is announced first, so that the next sync can find out whether it took effect.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use inctx_files::{paths, sha256};
use serde::{Deserialize, Serialize};

use super::git::{self, Checkout};
use crate::{Error, Memory, Note, NotePath, Result, Tier, VersionFilter, VersionId};

/// It has a state for each store, and git ignores it.
pub(super) const STATE_FOLDER: &str = ".inctx-sync";
/// Release 0.1.0 kept one state in these, where git could see them.
const OLD_STATE_FILE: &str = ".inctx-sync.json";
const OLD_LOCK_FILE: &str = ".inctx-sync.lock";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// A hash that stands for the store, the project and the caller.
    memory: String,
    /// A hash that stands for the project alone.
    #[serde(default)]
    project: String,
    /// Whether someone else synced this folder first, so that its private tiers are theirs.
    #[serde(default)]
    pub is_guest: bool,
    /// The branch that was checked out at the last whole sync.
    #[serde(default)]
    pub branch: Option<String>,
    /// This maps each path to the hash that its file and its note last shared.
    pub shared: BTreeMap<String, String>,
    /// This maps each path to the time of that version, which finds it even after a redaction.
    #[serde(default)]
    pub times: BTreeMap<String, i64>,
    /// This maps a path to the hash of the file that went to review, or to `None` for its removal.
    pub proposed: BTreeMap<String, Option<String>>,
    /// The paths that were removed on both sides. They are hashed, since a path may have been redacted.
    #[serde(default)]
    removed: BTreeSet<String>,
}

/// The version of a note that its file is based on.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Ancestor {
    pub sha256: String,
    pub time: i64,
}

impl From<&Note> for Ancestor {
    fn from(note: &Note) -> Self {
        Self {
            sha256: note.sha256.clone(),
            time: note.updated,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Step {
    /// The staged text is about to become the file.
    Writing { path: String, ancestor: Ancestor },
    /// The file is about to be removed, as its note was.
    Removing { path: String },
    /// The file's text, or its removal, is about to go to the store, where the note's newest version is `after`.
    Sending {
        path: String,
        sha256: Option<String>,
        after: Option<VersionId>,
    },
    /// Without an ancestor, both the file and the note are gone.
    Agreed {
        path: String,
        ancestor: Option<Ancestor>,
    },
    Proposed {
        path: String,
        sha256: Option<String>,
    },
    /// The path is left out of the sync, so what becomes of its file says nothing about the note.
    Forgotten { path: String },
}

impl State {
    pub(super) fn was_removed(&self, path: &NotePath) -> bool {
        self.removed.contains(&sha256(path.as_str().as_bytes()))
    }

    fn forget(&mut self, path: &str) {
        self.shared.remove(path);
        self.times.remove(path);
        self.proposed.remove(path);
        self.removed.remove(&sha256(path.as_bytes()));
    }

    fn apply(&mut self, step: &Step) {
        match step {
            Step::Writing { .. } | Step::Removing { .. } | Step::Sending { .. } => {}
            Step::Agreed {
                path,
                ancestor: Some(ancestor),
            } => {
                self.forget(path);
                self.shared.insert(path.clone(), ancestor.sha256.clone());
                self.times.insert(path.clone(), ancestor.time);
            }
            Step::Agreed {
                path,
                ancestor: None,
            } => {
                self.forget(path);
                self.removed.insert(sha256(path.as_bytes()));
            }
            Step::Proposed { path, sha256 } => {
                self.proposed.insert(path.clone(), sha256.clone());
            }
            Step::Forgotten { path } => self.forget(path),
        }
    }
}

fn read_if_present(file: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(file) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::file(file, cause)),
    }
}

fn remove_if_present(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::file(file, cause)),
        _ => Ok(()),
    }
}

fn read_state(file: &Path) -> Result<Option<State>> {
    let Some(bytes) = read_if_present(file)? else {
        return Ok(None);
    };
    serde_json::from_slice(&bytes).map_err(|cause| {
        Error::file(
            file,
            format!("it is damaged ({cause}); remove it and sync again, which loses no text"),
        )
    })
}

fn belongs_to_another(top: &Path, name: &str) -> Error {
    Error::file(
        top,
        format!(
            "it is in step with another store, project or user; use another folder, or remove {name}"
        ),
    )
}

/// The state that release 0.1.0 left for this store. One that came with a clone is a teammate's, and is passed over.
fn old_state(top: &Path, identity: &str, checkout: Option<&Checkout>) -> Result<Option<State>> {
    let is_committed =
        checkout.is_some_and(|checkout| checkout.tracks(&format!("/{OLD_STATE_FILE}")));
    match read_state(&top.join(OLD_STATE_FILE)) {
        Ok(Some(state)) if state.memory == identity => Ok(Some(state)),
        _ if is_committed => Ok(None),
        Ok(Some(_)) => Err(belongs_to_another(top, OLD_STATE_FILE)),
        outcome => outcome,
    }
}

/// A state for a store that is new to this folder. Only in a repository may several stores share one, for one project.
fn new_state(
    top: &Path,
    identity: &str,
    project: &str,
    checkout: Option<&Checkout>,
) -> Result<State> {
    let folder = top.join(STATE_FOLDER);
    let mut state = State {
        memory: identity.into(),
        ..State::default()
    };
    for entry in fs::read_dir(&folder).map_err(|cause| Error::file(&folder, cause))? {
        let file = entry.map_err(|cause| Error::file(&folder, cause))?.path();
        if file.extension().is_none_or(|ending| ending != "json") {
            continue;
        }
        let Some(other) = read_state(&file)? else {
            continue;
        };
        if checkout.is_none() || other.project != project {
            return Err(belongs_to_another(top, STATE_FOLDER));
        }
        state.is_guest |= !other.is_guest;
    }
    Ok(state)
}

/// One store's state, with the lock that keeps other syncs out of the folder.
pub(super) struct Journal {
    pub state: State,
    state_file: PathBuf,
    steps_file: PathBuf,
    /// A file's next text waits here. It is gone exactly when the rename has happened.
    staged_file: PathBuf,
    _lock: File,
}

impl Journal {
    /// `identity` and `project` are hashes.
    pub(super) fn open(
        top: &Path,
        identity: &str,
        project: &str,
        checkout: Option<&Checkout>,
    ) -> Result<Self> {
        let folder = top.join(STATE_FOLDER);
        if checkout.is_some_and(|checkout| checkout.tracks_below(STATE_FOLDER)) {
            return Err(Error::file(
                &folder,
                "git tracks it, but it is one clone's own; take it out with `git rm -r`",
            ));
        }
        git::ignore(&folder, "*")?;
        // Windows cannot lock a file that is open only for appending.
        let lock = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(folder.join("lock"));
        let lock = lock
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(|cause| Error::file(&folder, cause))?;

        let state_file = folder.join(format!("{identity:.16}.json"));
        let old = old_state(top, identity, checkout)?;
        let has_old = old.is_some();
        let saved = read_state(&state_file)?;
        let is_saved = saved.is_some();
        let state = match saved.or(old) {
            Some(state) => state,
            None => new_state(top, identity, project, checkout)?,
        };
        let journal = Self {
            state: State {
                project: project.into(),
                ..state
            },
            steps_file: state_file.with_extension("steps"),
            staged_file: state_file.with_extension("staged"),
            state_file,
            _lock: lock,
        };
        if !is_saved {
            journal.save()?;
        }
        if has_old {
            // That release left the texts that it set aside in git's sight.
            for tier in Tier::ALL {
                let notes = top.join(tier.name());
                if !tier.is_private() && notes.is_dir() && !notes.is_symlink() {
                    git::ignore(&notes, git::SET_ASIDE_PATTERNS)?;
                }
            }
            remove_if_present(&top.join(OLD_LOCK_FILE))?;
            remove_if_present(&top.join(OLD_STATE_FILE))?;
        }
        Ok(journal)
    }

    /// Takes in the steps of a sync that did not end.
    pub(super) fn recover(&mut self, memory: &dyn Memory, top: &Path) -> Result<()> {
        let Some(bytes) = read_if_present(&self.steps_file)? else {
            return Ok(());
        };
        let mut last = None;
        // A torn last line is a step that had not begun.
        for step in serde_json::Deserializer::from_slice(&bytes)
            .into_iter::<Step>()
            .map_while(|step| step.ok())
        {
            self.state.apply(&step);
            last = Some(step);
        }
        match last {
            Some(Step::Writing { path, ancestor }) if !self.staged_file.exists() => {
                self.state.apply(&Step::Agreed {
                    path,
                    ancestor: Some(ancestor),
                });
            }
            Some(Step::Removing { path }) if !top.join(path.trim_start_matches('/')).exists() => {
                self.state.apply(&Step::Agreed {
                    path,
                    ancestor: None,
                });
            }
            Some(Step::Sending {
                path,
                sha256,
                after,
            }) => {
                let note: NotePath = path.parse()?;
                let mut later =
                    memory.versions(note.tier, Some(&note), &VersionFilter::default())?;
                later.retain(|version| Some(version.id) > after);
                if let Some(sent) = later.iter().rfind(|version| version.sha256 == sha256) {
                    let ancestor = sha256.map(|sha256| Ancestor {
                        sha256,
                        time: sent.time,
                    });
                    self.state.apply(&Step::Agreed { path, ancestor });
                } else if let Some(redacted) =
                    later.iter().rfind(|version| version.redacted.is_some())
                {
                    // This may be what was sent. No file has the empty hash, so the file is set aside and not sent again.
                    let ancestor = Ancestor {
                        sha256: String::new(),
                        time: redacted.time,
                    };
                    self.state.apply(&Step::Agreed {
                        path,
                        ancestor: Some(ancestor),
                    });
                }
            }
            _ => {}
        }
        self.save()
    }

    pub(super) fn record(&mut self, step: Step) -> Result<()> {
        let append = || -> io::Result<()> {
            let mut file = File::options()
                .append(true)
                .create(true)
                .open(&self.steps_file)?;
            file.write_all(format!("{}\n", serde_json::to_string(&step)?).as_bytes())?;
            // An outcome that a power cut takes is worked out again from its announcement.
            if matches!(
                step,
                Step::Writing { .. } | Step::Removing { .. } | Step::Sending { .. }
            ) {
                file.sync_data()?;
            }
            Ok(())
        };
        append().map_err(|cause| Error::file(&self.steps_file, cause))?;
        self.state.apply(&step);
        Ok(())
    }

    /// Prepares the next text of `file`, which `replace` then puts in place.
    pub(super) fn stage(
        &mut self,
        path: &NotePath,
        file: &Path,
        text: &str,
        ancestor: &Ancestor,
    ) -> Result<()> {
        let write = || -> io::Result<()> {
            fs::create_dir_all(paths::parent(file))?;
            let mut staged = File::create(&self.staged_file)?;
            if let Ok(old) = fs::metadata(file) {
                staged.set_permissions(old.permissions())?;
            }
            staged.write_all(text.as_bytes())?;
            staged.sync_all()
        };
        write().map_err(|cause| Error::file(file, cause))?;
        self.record(Step::Writing {
            path: path.to_string(),
            ancestor: ancestor.clone(),
        })
    }

    pub(super) fn replace(&self, file: &Path) -> Result<()> {
        fs::rename(&self.staged_file, file).map_err(|cause| Error::file(file, cause))
    }

    /// The staged file goes last, since without it an announced write would count as done.
    pub(super) fn save(&self) -> Result<()> {
        inctx_edit::write_file(
            &self.state_file,
            serde_json::json!(self.state).to_string().as_bytes(),
        )
        .map_err(|cause| Error::file(&self.state_file, cause))?;
        remove_if_present(&self.steps_file)?;
        remove_if_present(&self.staged_file)
    }
}
