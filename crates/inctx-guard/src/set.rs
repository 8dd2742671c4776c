//! The guards of a project. They hold on every harness, whichever one's folder their rule is in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_files::layout::STANDARD;
use inctx_files::{Document, Walk, World, paths};
use inctx_harness::HARNESSES;

use crate::guard::{Fault, Guard};
use crate::judge::{self, Change, Violation};
use inctx_actions::shell::Command;

#[derive(Default)]
pub struct Guards {
    pub(crate) all: Vec<Guard>,
    faults: Vec<Fault>,
    /// The folders that were searched.
    seen: BTreeSet<PathBuf>,
}

fn rule_folders() -> impl Iterator<Item = &'static str> {
    STANDARD
        .rules
        .iter()
        .chain(HARNESSES.iter().flat_map(|harness| harness.own.rules))
        .map(|folder| folder.path)
}

/// If `path` may hold guards, the folder that they are for.
pub(crate) fn base_of(path: &Path) -> Option<&Path> {
    let folder = path
        .ancestors()
        .find(|above| rule_folders().any(|rules| above.ends_with(rules)));
    match folder {
        Some(folder) => matches!(path.extension()?.to_str()?, "md" | "mdc")
            .then_some(folder.parent()?.parent()?),
        None => path
            .parent()
            .filter(|_| paths::name(path) == STANDARD.files[0]),
    }
}

pub(crate) fn is_rule(path: &Path) -> bool {
    base_of(path).is_some()
        || HARNESSES
            .iter()
            .flat_map(|harness| harness.own.files)
            .any(|name| path.ends_with(name))
}

impl Guards {
    /// Adds the user's guards, whose globs start at the repository's root.
    pub fn add_personal(&mut self, world: &World) {
        for path in world.files_under(&world.home.join(STANDARD.rules[0].path), Walk::ALL) {
            base_of(&path)
                .and_then(|_| world.read(&path))
                .iter()
                .for_each(|rule| self.add(rule, world.root()));
        }
    }

    /// Adds those of each folder from the repository's root down to `bottom`.
    pub fn add_above(&mut self, world: &World, bottom: &Path) {
        for folder in paths::down(world.root(), bottom) {
            if self.seen.insert(folder.to_owned()) {
                let rules = rule_folders()
                    .flat_map(|rules| world.files_under(&folder.join(rules), Walk::ALL));
                rules
                    .chain([folder.join(STANDARD.files[0])])
                    .for_each(|path| self.add_file(world, &path));
            }
        }
    }

    /// Adds the guards of one of the repository's files, unless a link leads out of it.
    pub fn add_file(&mut self, world: &World, path: &Path) {
        let base =
            base_of(path).filter(|_| world.is_file(path) && world.inside(world.root(), path));
        if let Some((base, rule)) = base.and_then(|base| Some((base, world.read(path)?))) {
            self.add(&rule, base);
        }
    }

    pub(crate) fn add(&mut self, rule: &Arc<Document>, base: &Path) {
        for guard in Guard::all_in(rule, base) {
            match guard {
                Ok(guard) => self.push(guard),
                Err(fault) if !self.faults.contains(&fault) => self.faults.push(fault),
                Err(_) => {}
            }
        }
    }

    /// A guard that is kept for two harnesses runs once.
    pub(crate) fn push(&mut self, guard: Guard) {
        if !self.all.iter().any(|other| other.is_like(&guard)) {
            self.all.push(guard);
        }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// Whether one of them has something to say about `file`.
    pub fn cover(&self, file: &Path) -> bool {
        self.all.iter().any(|guard| guard.covers(file))
    }

    /// The files of those that do.
    pub fn rules_for(&self, file: &Path) -> impl Iterator<Item = &Path> {
        self.all
            .iter()
            .filter(move |guard| guard.covers(file))
            .map(|guard| &*guard.rule)
    }

    pub fn judge(&self, change: &Change) -> Vec<Violation<'_>> {
        judge::change(self.all.iter(), change)
    }

    pub fn judge_script(&self, commands: &[&Command]) -> Vec<Violation<'_>> {
        self.all
            .iter()
            .filter_map(|guard| judge::script(guard, commands))
            .collect()
    }

    /// The guards that could not be read.
    pub fn unread(&self) -> &[Fault] {
        &self.faults
    }

    /// Those, and the ones whose code does not parse.
    pub fn faults(&self) -> Vec<Fault> {
        self.faults
            .iter()
            .cloned()
            .chain(self.all.iter().filter_map(Guard::syntax_fault))
            .collect()
    }

    pub fn failed_examples(&self) -> Vec<Fault> {
        self.all.iter().flat_map(Guard::failed_examples).collect()
    }
}
