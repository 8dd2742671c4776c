//! Sets each write of a session against the rules of its own time.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::Evidence;
use inctx_files::secrets::MARK;
use inctx_files::{Host, World, paths};
use inctx_harness::Selected;
use inctx_harness::transcript::{Call, MAIN, Thread};
use inctx_ledger::Listed;

use crate::attribute::{Attribution, date_versions};
use crate::held::Held;
use crate::history::History;
use crate::past::Site;
use crate::report::{Audited, AuditedThread};
use crate::roots::{Roots, checkouts};
use crate::writes::Writes;

pub struct Auditor {
    host: Arc<dyn Host>,
    histories: RefCell<HashMap<PathBuf, Option<Arc<History>>>>,
    /// Whether the user has said that the sessions are those of the working folder's repository.
    takes_all: bool,
}

impl Auditor {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self {
            host,
            histories: RefCell::default(),
            takes_all: false,
        }
    }

    /// With `true`, every session is judged as one of the working folder's repository, wherever it ran.
    pub fn taking_all(self, takes_all: bool) -> Self {
        Self { takes_all, ..self }
    }

    fn history(&self, checkout: &Path) -> Option<Arc<History>> {
        self.histories
            .borrow_mut()
            .entry(checkout.into())
            .or_insert_with(|| History::open(checkout).map(Arc::new))
            .clone()
    }

    /// Whether a session that ran in a folder which is not on this machine is one of the repository `here`.
    fn is_of(&self, here: &World, thread: &Thread, roots: &Roots) -> bool {
        let has_name = thread
            .folder
            .ancestors()
            .any(|above| above.file_name() == here.root().file_name());
        let has_commit = thread.revision.as_ref().is_some_and(|name| {
            name.len() >= 40
                && self
                    .history(here.root())
                    .is_some_and(|history| history.commit(name).is_some())
        });
        self.takes_all || has_name || has_commit || roots.likeness.is_convincing()
    }

    /// Finds a session's repository, and moves the work that it did in other worktrees into its own.
    fn site(&self, threads: &mut [Thread]) -> Option<Site> {
        let here = World::new(self.host.clone());
        let folder = threads.first()?.folder.clone();
        let there = here.starting_in(&folder);
        let is_foreign =
            self.takes_all && !checkouts(&here).iter().any(|root| root == there.root());
        let is_on_disk = folder.is_absolute() && here.is_folder(&folder) && !is_foreign;
        let repository = if is_on_disk { &there } else { &here };
        let roots = Roots::of(repository, threads);
        let can_be_here = folder.is_absolute() && (here.git_root.is_some() || self.takes_all);
        if !(is_on_disk || (can_be_here && self.is_of(&here, &threads[0], &roots))) {
            return None;
        }
        roots.relocate(threads, &roots.main);
        let checkout = repository.root().to_owned();
        let history = self.history(&checkout);
        let tip = |name: &str| history.as_ref()?.tip(name);
        let head = tip("HEAD");
        Some(Site {
            disk: self.host.clone(),
            folder,
            root: roots.main,
            tip: threads[0].revision.as_deref().and_then(tip).or(head),
            head,
            checkout,
            history,
        })
    }

    /// With `with_commits` each version is looked for in git's history, which takes longer.
    pub fn audit(&self, session: &Listed, mut threads: Vec<Thread>, with_commits: bool) -> Audited {
        let site = self.site(&mut threads);
        self.audit_at(site, session, threads, with_commits)
    }

    /// Finds only what each request held, and judges no write.
    pub fn loads(&self, session: &Listed, mut threads: Vec<Thread>) -> Audited {
        let site = self.site(&mut threads);
        for thread in &mut threads {
            thread.calls.clear();
        }
        self.audit_at(site, session, threads, false)
    }

    fn audit_at(
        &self,
        site: Option<Site>,
        session: &Listed,
        threads: Vec<Thread>,
        with_commits: bool,
    ) -> Audited {
        let notes: BTreeSet<_> = threads
            .iter()
            .flat_map(|thread| thread.notes.clone())
            .collect();
        let mut audited = Audited {
            session: session.clone(),
            root: site.as_ref().map(|site| site.root.clone()),
            home: self.host.home().into(),
            threads: Vec::new(),
            findings: Vec::new(),
            notes: notes.into_iter().collect(),
        };
        // A subagent that was given no instructions has no row that shows them to be recorded.
        let records = threads
            .iter()
            .find(|thread| thread.name == MAIN)
            .map(|main| main.records)
            .unwrap_or_default();
        for mut thread in threads {
            thread.records.start_files |= records.start_files && thread.version.is_some();
            thread.records.attached_files |= records.attached_files;
            let own_site = match &site {
                Some(site) if thread.folder.starts_with(&site.root) => Some(Site {
                    folder: thread.folder.clone(),
                    ..site.clone()
                }),
                _ => self.site(std::slice::from_mut(&mut thread)),
            };
            self.add(&mut audited, thread, own_site.as_ref());
        }
        if let Some(site) = &site
            && with_commits
        {
            let held = audited
                .threads
                .iter_mut()
                .flat_map(|thread| &mut thread.held);
            date_versions(
                site,
                &mut held.filter(|one| !one.is_entry()).collect::<Vec<_>>(),
            );
        }
        audited.notes.extend(limits(&audited, site.as_ref()));
        audited
    }

    fn add(&self, audited: &mut Audited, mut thread: Thread, site: Option<&Site>) {
        let loads = std::mem::take(&mut thread.loads);
        let mut calls = std::mem::take(&mut thread.calls);
        calls.retain(Call::may_have_written);
        let versioned = thread
            .version
            .as_ref()
            .and_then(|version| format!("{}@{version}", thread.harness).parse().ok());
        let selected: Option<Selected> = versioned.or_else(|| thread.harness.parse().ok());
        let here = World::new(self.host.clone());
        let (mut held, writes) = match site.zip(selected.as_ref()) {
            Some((site, selected)) => {
                let held = Attribution {
                    site,
                    selected,
                    thread: &thread,
                }
                .of(loads);
                let parent = audited
                    .threads
                    .first()
                    .filter(|main| main.thread.name == MAIN);
                let (writes, findings) = Writes {
                    site,
                    selected,
                    thread: &thread,
                    held: &held,
                    parent,
                }
                .judge(&calls);
                audited.findings.extend(findings);
                (held, writes)
            }
            None => (
                loads
                    .into_iter()
                    .map(|load| Held::new(load, Evidence::Observed))
                    .collect(),
                Writes::unjudged(&here, &calls),
            ),
        };
        let due: HashSet<&Path> = writes
            .iter()
            .flat_map(|write| &write.rules)
            .map(|(path, _)| &**path)
            .collect();
        Attribution::keep_instructions(&here, &mut held, &due);
        // The start of a hash served to find the version, and is not one.
        for one in &mut held {
            one.load.sha256.take_if(|hash| hash.len() != 64);
        }
        audited.threads.push(AuditedThread {
            misses: crate::cache::misses(&thread, &held),
            thread,
            held,
            writes,
        });
    }
}

/// What the reader of an audit must know about how far it goes.
fn limits(audited: &Audited, site: Option<&Site>) -> Vec<String> {
    let folder = audited.session.folder.display();
    let main = audited.threads.first();
    let records = main.map(|main| main.thread.records).unwrap_or_default();
    let place = match site {
        None => Some(format!(
            "It ran in {folder}, which is not on this machine, so its writes are not judged. If it is a session of this repository, name it with `--sessions`."
        )),
        Some(site) if site.root != site.checkout => Some(format!(
            "It ran in {folder}, and is judged by the files and history of {}.",
            site.checkout.display()
        )),
        Some(_) => None,
    };
    let unrecorded = match (records.start_files, records.attached_files) {
        (true, _) => None,
        (false, true) => Some(
            "This transcript does not record the files loaded at the start. They are predicted, and never called missing.",
        ),
        (false, false) => Some(
            "This transcript does not record instruction files. Those at the start are predicted, and the rest are unknown.",
        ),
    };
    let mut writes = audited.threads.iter().flat_map(|thread| &thread.writes);
    let secret = writes.find(|write| write.added.iter().any(|line| line.contains(MARK))).map(|write| {
        let name = paths::name(&write.file);
        format!("What looks like a secret was written to {name}. It is redacted, so no guard here can match it; `inctx guard` can.")
    });
    place
        .into_iter()
        .chain(unrecorded.map(str::to_owned))
        .chain(secret)
        .collect()
}
