//! The guards of a file as a session's memo keeps them, so that a hook call parses no YAML and builds only those that it needs.

use std::path::Path;

use inctx_actions::Action;
use inctx_files::World;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::guard::{Guard, Origin, Trigger};

const TOPIC: &str = "guards";

/// The kind of action that a guard can have something to say about.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Concern {
    Commands,
    Reads,
    Writes,
    /// A guard with `first` or `then` follows the whole session.
    Session,
}

impl Concern {
    pub(crate) fn of_action(action: &Action) -> Self {
        match action {
            Action::Run(_) => Self::Commands,
            Action::Read(_) => Self::Reads,
            Action::Write(_) | Action::Remove(_) => Self::Writes,
        }
    }

    pub(crate) fn of_guard(guard: &Guard) -> Self {
        match guard.trigger {
            _ if guard.has_steps() => Self::Session,
            Trigger::Command(_) => Self::Commands,
            Trigger::Read(_) => Self::Reads,
            Trigger::Code(_) | Trigger::Text(_) | Trigger::Path(_) => Self::Writes,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Remembered {
    pub concern: Concern,
    line: usize,
    paths: Vec<String>,
    written: Box<RawValue>,
}

impl Remembered {
    fn of(guard: &Guard) -> Option<Self> {
        let paths = guard.scope.as_ref().map(|globs| globs.patterns.clone());
        Some(Self {
            concern: Concern::of_guard(guard),
            line: guard.line,
            paths: paths.unwrap_or_default(),
            written: to_raw_value(&guard.written).ok()?,
        })
    }

    pub(crate) fn guard(&self, world: &World, path: &Path, base: &Path) -> Option<Guard> {
        let origin = Origin {
            file: &world.read(path)?,
            line: self.line,
            base,
            paths: &self.paths,
        };
        Guard::with_unchecked_commands(serde_json::from_str(self.written.get()).ok()?, &origin).ok()
    }
}

/// `guards` are all those of the file, which has no fault.
pub(crate) fn remember(world: &World, path: &Path, guards: &[Guard]) {
    world.remember(TOPIC, path, || {
        guards
            .iter()
            .map(Remembered::of)
            .collect::<Option<Vec<_>>>()
    });
}

pub(crate) fn recall(world: &World, path: &Path) -> Option<Vec<Remembered>> {
    world.recall(TOPIC, path)
}
