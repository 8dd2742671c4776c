//! Keeps a folder of plain files and the memory in step, both ways.

mod git;
mod reconcile;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use inctx_files::{paths, sha256};
use unicode_normalization::UnicodeNormalization;

use crate::transfer::reported;
use crate::{Error, MAX_NOTE_BYTES, Memory, NotePath, Report, Result, Tier};
use git::Checkout;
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

struct Sync<'a> {
    memory: &'a dyn Memory,
    top: &'a Path,
    journal: Journal,
    checkout: Option<Checkout>,
    /// Whether git has checked out another branch since the last sync, so that a missing or older file is nobody's edit.
    has_switched_branch: bool,
}

/// The names of the plain files below `top`, without hidden ones and editors' backups.
pub(crate) fn files(top: &Path) -> Result<Vec<String>> {
    let entries = ignore::WalkBuilder::new(top)
        .standard_filters(false)
        .hidden(true)
        .sort_by_file_name(Ord::cmp)
        .build();
    let entries = entries
        .collect::<std::result::Result<Vec<_>, _>>()
        .map_err(|cause| Error::file(top, cause))?;
    let files = entries
        .iter()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    Ok(files
        .filter_map(|entry| paths::relative(top, entry.path()))
        .filter(|name| !name.ends_with('~'))
        .collect())
}

/// Up to just past the limit, so that a longer text is refused as one.
pub fn text_of(input: impl Read) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    input
        .take(MAX_NOTE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > MAX_NOTE_BYTES {
        return Err(std::io::Error::other("it is over 102,400 bytes; split it"));
    }
    String::from_utf8(bytes).map_err(|_| std::io::Error::other("it is not UTF-8; save it as that"))
}

pub(crate) fn read(path: &Path) -> Result<String> {
    File::open(path)
        .and_then(text_of)
        .map_err(|cause| Error::file(path, cause))
}

fn may_be_a_file(path: &str) -> bool {
    let is_live = LIVE_NAMES
        .iter()
        .any(|live| live.eq_ignore_ascii_case(paths::name(Path::new(path))));
    !(is_live || path.contains("/.") || path.contains(':') || path.ends_with('~'))
}

impl Sync<'_> {
    fn is_tracked(&self, path: &str) -> bool {
        self.checkout
            .as_ref()
            .is_some_and(|checkout| checkout.tracks(path))
    }

    /// This is done outside a repository too, since the folder may later be put into one.
    fn hide_if_private(&self, tier: Tier) -> Result<()> {
        if tier.is_private() {
            git::ignore(&self.top.join(tier.name()), "*")?;
        }
        Ok(())
    }

    /// The report for a path that is left alone because of the repository around the folder.
    fn held_back(&mut self, path: &NotePath, is_stored: bool) -> Result<Option<Report>> {
        let Some(checkout) = &self.checkout else {
            return Ok(None);
        };
        if checkout.unmerged.contains(path.as_str()) {
            return Ok(Some(
                Report::new(path, "refused")
                    .because("git has a conflict in it; resolve that first"),
            ));
        }
        if !path.tier.is_private() {
            return Ok(None);
        }
        let report = if self.journal.state.is_guest {
            Report::new(path, "skipped").because(format!(
                "this folder's private notes are another store's or user's; to take them over, remove {STATE_FOLDER}"
            ))
        } else if let Some(failure) = &checkout.failure {
            Report::new(path, "skipped")
                .because(format!("it is private, and git may track it: {failure}"))
        } else if checkout.tracks(path.as_str()) {
            // Ignoring has no effect on a tracked file. If the store has no such note, it is a teammate's.
            self.journal.record(Step::Forgotten {
                path: path.to_string(),
            })?;
            Report::new(path, if is_stored { "refused" } else { "skipped" })
                .because("it is private, but git tracks its file; take that out with `git rm`, which leaves the note")
        } else {
            return Ok(None);
        };
        Ok(Some(report))
    }

    fn is_in_step(&self, path: &str, name: &str, stored: Option<&String>) -> bool {
        stored.is_some()
            && stored == self.journal.state.shared.get(path)
            && read(&self.top.join(name)).is_ok_and(|text| stored == Some(&sha256(text.as_bytes())))
    }

    fn all(&mut self) -> Result<Vec<Report>> {
        let tiers = self.memory.tiers()?;
        let stored: BTreeMap<_, _> = self
            .memory
            .under("/", false)?
            .into_iter()
            .map(|note| (note.path, note.sha256))
            .collect();
        let on_disk: BTreeMap<_, _> = files(self.top)?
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
                Err(error) => reported(&whole, Err(error))?,
                Ok(_) if !may_be_a_file(&whole) => {
                    Report::new(&whole, "skipped").because("a file must not have that name")
                }
                Ok(path) if !tiers.contains(&path.tier) => {
                    Report::new(&whole, "skipped").because("you may not read that tier")
                }
                Ok(path) => match self.held_back(&path, stored.contains_key(&whole))? {
                    Some(report) => report,
                    None if on_disk.contains_key(&whole)
                        && self.is_in_step(&whole, name, stored.get(&whole)) =>
                    {
                        continue;
                    }
                    None => reported(&whole, self.reconcile(&path, name))?,
                },
            };
            if report.action != "unchanged" {
                reports.push(report);
            }
        }
        Ok(reports)
    }
}

/// The folder holds one for each tier. `identity` tells this store and project from any other.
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
    let mut sync = Sync {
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
