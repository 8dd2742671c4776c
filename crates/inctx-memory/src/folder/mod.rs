//! Keeps a folder of plain files and the memory in step, both ways.

mod git;
mod reconcile;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use inctx_files::{paths, sha256};
use unicode_normalization::UnicodeNormalization;

use crate::{Error, Memory, NotePath, Report, ReportAction, Result, Tier, disk};
use git::Checkout;
use reconcile::FolderSync;
use state::{Journal, STATE_FOLDER, Step};

/// As files, notes with these names would be loaded as instructions.
const LIVE_NAMES: [&str; 6] = [
    "AGENTS.md",
    "AGENTS.local.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
];

fn may_be_a_file(path: &str) -> bool {
    let is_live = LIVE_NAMES
        .iter()
        .any(|live| live.eq_ignore_ascii_case(paths::name(Path::new(path))));
    !(is_live || path.contains("/.") || path.contains(':') || path.ends_with('~'))
}

impl FolderSync<'_> {
    /// Returns the report for a path that is left alone because of the repository around the folder.
    fn held_back(&mut self, path: &NotePath, is_stored: bool) -> Result<Option<Report>> {
        let Some(checkout) = &self.checkout else {
            return Ok(None);
        };
        if checkout.unmerged.contains(path.as_str()) {
            return Ok(Some(
                Report::new(path, ReportAction::Refused)
                    .because("git has a conflict in it; resolve that first"),
            ));
        }
        if !path.tier.is_private() {
            return Ok(None);
        }
        let report = if self.journal.state.is_guest {
            Report::new(path, ReportAction::Skipped).because(format!(
                "this folder's private notes are another store's or user's; to take them over, remove {STATE_FOLDER}"
            ))
        } else if let Some(failure) = &checkout.failure {
            Report::new(path, ReportAction::Skipped)
                .because(format!("it is private, and git may track it: {failure}"))
        } else if checkout.tracks(path.as_str()) {
            // Ignoring has no effect on a tracked file. If the store has no such note, it is a teammate's.
            self.journal.record(Step::Forgotten {
                path: path.to_string(),
            })?;
            Report::new(path, if is_stored { ReportAction::Refused } else { ReportAction::Skipped })
                .because("it is private, but git tracks its file; take that out with `git rm`, which leaves the note")
        } else {
            return Ok(None);
        };
        Ok(Some(report))
    }

    fn is_in_step(&self, path: &str, name: &str, stored: Option<&String>) -> bool {
        stored.is_some()
            && stored == self.journal.state.shared.get(path)
            && disk::read(&self.top.join(name))
                .is_ok_and(|text| stored == Some(&sha256(text.as_bytes())))
    }

    fn all(&mut self) -> Result<Vec<Report>> {
        let tiers = self.memory.tiers()?;
        let stored: BTreeMap<_, _> = self
            .memory
            .under("/", false)?
            .into_iter()
            .map(|note| (note.path, note.sha256))
            .collect();
        let on_disk: BTreeMap<_, _> = disk::files(self.top)?
            .into_iter()
            .map(|name| (format!("/{}", name.nfc()), name))
            .collect();
        let all: BTreeSet<_> = stored
            .keys()
            .chain(on_disk.keys())
            .chain(self.journal.state.shared.keys())
            .cloned()
            .collect();
        let mut reports = Vec::new();
        for whole in all {
            let name = on_disk.get(&whole).map_or(&whole[1..], String::as_str);
            let report = match whole.parse::<NotePath>() {
                Err(error) => Report::of_error(&whole, error)?,
                Ok(_) if !may_be_a_file(&whole) => Report::new(&whole, ReportAction::Skipped)
                    .because("a file must not have that name"),
                Ok(path) if !tiers.contains(&path.tier) => {
                    Report::new(&whole, ReportAction::Skipped).because("you may not read that tier")
                }
                Ok(path) => match self.held_back(&path, stored.contains_key(&whole))? {
                    Some(report) => report,
                    None if on_disk.contains_key(&whole)
                        && self.is_in_step(&whole, name, stored.get(&whole)) =>
                    {
                        continue;
                    }
                    None => self
                        .reconcile(&path, name)
                        .or_else(|error| Report::of_error(&whole, error))?,
                },
            };
            if report.action != ReportAction::Unchanged {
                reports.push(report);
            }
        }
        Ok(reports)
    }
}

/// Syncs the folder `top`, which holds a folder for each tier. `identity` tells this store and project from any other.
pub fn sync(memory: &dyn Memory, top: &Path, identity: &str, project: &str) -> Result<Vec<Report>> {
    let identity = sha256((memory.caller()? + identity).as_bytes());
    fs::create_dir_all(top).map_err(|cause| Error::file(top, cause))?;
    let checkout = Checkout::around(top)?;
    let mut journal = Journal::open(
        top,
        &identity,
        &sha256(project.as_bytes()),
        checkout.as_ref(),
    )?;
    journal.recover(memory, top)?;

    let branch = checkout
        .as_ref()
        .map(|checkout| checkout.branch.clone().unwrap_or("HEAD".into()));
    let has_switched_branch = journal.state.branch.is_some() && journal.state.branch != branch;
    let mut sync = FolderSync {
        memory,
        top,
        journal,
        checkout,
        has_switched_branch,
    };
    for tier in Tier::ALL {
        if fs::symlink_metadata(top.join(tier.name())).is_ok_and(|found| found.is_dir()) {
            sync.hide_if_private(tier)?;
        }
    }
    // After a failure the journal stays, since a change may have reached the store although its answer was lost.
    let reports = sync.all()?;
    sync.journal.state.branch = branch;
    sync.journal.save()?;
    Ok(reports)
}
