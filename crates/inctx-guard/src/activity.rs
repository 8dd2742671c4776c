//! What a session has done in one checkout, as far as `first` and `then` need to know it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// A call whose result never comes, as when the user refuses it, is forgotten after this many more.
const MAX_OPEN_CALLS: usize = 32;

/// A place in the order of a session's actions.
pub(crate) type Tick = u64;

/// Files are named by their paths from the root. No command's text is kept, since it may hold a secret.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    clock: Tick,
    pub(crate) changes: BTreeMap<String, Changed>,
    pub(crate) reads: BTreeSet<String>,
    /// The latest run of each required command is kept under the words that the guard has for it.
    pub(crate) runs: BTreeMap<String, Run>,
    /// By a guard's key, this is when a command, a read or a piece of code last set off its `then`.
    pub(crate) triggers: BTreeMap<String, Tick>,
    /// These ran programs that may have changed any file, and the disk has not been searched for that yet.
    pub(crate) scripts: Vec<ScriptRun>,
    open_calls: Vec<OpenCall>,
    /// This counts how often each `first` has denied the same thing.
    pub(crate) denials: BTreeMap<String, usize>,
    /// The agent was sent back for these obligations since the last prompt.
    pub(crate) sent_back: BTreeSet<String>,
    /// Guards with `first` or `then` were met in these folders, so they must be loaded for later calls too.
    pub folders: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Changed {
    pub tick: Tick,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_created: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    pub tick: Tick,
    /// This is false where a pipe or a later command hid its exit status.
    pub is_verified: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ScriptRun {
    pub started: SystemTime,
    pub ended: SystemTime,
    /// There is none if all its programs are required ones, whose changes make no run stale.
    pub tick: Option<Tick>,
}

/// What could be seen of a call only before it ran.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenCall {
    pub key: String,
    pub started: Option<SystemTime>,
    pub created: Vec<String>,
    /// These are the keys of the guards whose `then` it sets off.
    pub triggers: Vec<String>,
}

impl Activity {
    pub(crate) fn tick(&mut self) -> Tick {
        self.clock += 1;
        self.clock
    }

    pub(crate) fn open(&mut self, call: OpenCall) {
        self.close(&call.key);
        if self.open_calls.len() == MAX_OPEN_CALLS {
            self.open_calls.remove(0);
        }
        self.open_calls.push(call);
    }

    pub(crate) fn close(&mut self, key: &str) -> OpenCall {
        match self.open_calls.iter().position(|call| call.key == key) {
            Some(index) => self.open_calls.remove(index),
            None => OpenCall::default(),
        }
    }

    /// With no `tick` the change is a required command's, and counts as older than every run.
    pub(crate) fn change(&mut self, name: String, tick: Option<Tick>, is_created: bool) {
        let changed = self.changes.entry(name).or_insert(Changed {
            tick: 0,
            is_created,
        });
        changed.tick = changed.tick.max(tick.unwrap_or(0));
    }

    /// A file that the session made and removed again leaves nothing changed.
    pub(crate) fn remove(&mut self, name: String, tick: Option<Tick>) {
        let count = self.changes.len();
        let folder = format!("{name}/");
        self.changes.retain(|other, changed| {
            !(changed.is_created && (*other == name || other.starts_with(&folder)))
        });
        if self.changes.len() == count {
            self.change(name, tick, false);
        }
    }

    /// Notes that the user has spoken, so the agent may be sent back once more.
    pub fn prompt(&mut self) {
        self.sent_back.clear();
    }

    /// Returns the paths from the root of the files that the session has changed.
    pub fn changed_files(&self) -> impl Iterator<Item = &str> {
        self.changes.keys().map(String::as_str)
    }
}
