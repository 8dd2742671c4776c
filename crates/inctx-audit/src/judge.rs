//! Sets each write of a session against the rules of its own time.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::Evidence;
use inctx_files::secrets::MARK;
use inctx_files::{Host, World, paths};
use inctx_harness::Selected;
use inctx_harness::transcript::{MAIN, Thread};
use inctx_ledger::Listed;

use crate::attribute::{Attribution, date_versions};
use crate::history::History;
use crate::past::Site;
use crate::report::{Audited, AuditedThread, Held};
use crate::writes::Writes;

pub struct Auditor {
    host: Arc<dyn Host>,
    histories: RefCell<HashMap<PathBuf, Option<Arc<History>>>>,
}

impl Auditor {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self {
            host,
            histories: RefCell::default(),
        }
    }

    fn history(&self, checkout: &Path) -> Option<Arc<History>> {
        self.histories
            .borrow_mut()
            .entry(checkout.into())
            .or_insert_with(|| History::open(checkout).map(Arc::new))
            .clone()
    }

    /// For a session that ran elsewhere, its name for the root of `checkout`: a folder that is called the same or, if
    /// the session's commit is there, the one from which its folder has a counterpart.
    fn root_elsewhere(&self, here: &World, checkout: &Path, thread: &Thread) -> Option<PathBuf> {
        let above = || {
            thread
                .folder
                .ancestors()
                .filter(|above| above.is_absolute())
        };
        let rest = |root: &Path| {
            thread
                .folder
                .strip_prefix(root)
                .map(Path::to_owned)
                .unwrap_or_default()
        };
        let by_commit = || {
            self.history(checkout)?
                .commit(thread.revision.as_ref().filter(|name| name.len() == 40)?)?;
            above()
                .filter(|root| here.is_folder(&checkout.join(rest(root))))
                .last()
        };
        let root = above()
            .find(|root| root.file_name() == checkout.file_name())
            .or_else(by_commit)?;
        // A worktree that is gone had files of its own.
        (!rest(root)
            .iter()
            .any(|part| part.to_string_lossy().ends_with("worktrees")))
        .then(|| root.to_owned())
    }

    /// The session's own repository or, for one that ran elsewhere, the working folder's if it is the same.
    fn site(&self, thread: &Thread) -> Option<Site> {
        let (here, folder) = (World::new(self.host.clone()), &thread.folder);
        let (root, checkout) = if folder.is_absolute() && here.is_folder(folder) {
            let root = here.starting_in(folder).root().to_owned();
            (root.clone(), root)
        } else {
            let checkout = here.git_root.clone()?;
            (self.root_elsewhere(&here, &checkout, thread)?, checkout)
        };
        let history = self.history(&checkout);
        let commit = |name: &str| history.as_ref()?.commit(name);
        let head = commit("HEAD");
        let tip = thread
            .revision
            .as_deref()
            .and_then(|name| commit(name).or_else(|| commit(&format!("origin/{name}"))))
            .or(head);
        Some(Site {
            disk: self.host.clone(),
            folder: folder.clone(),
            root,
            checkout,
            history,
            tip,
            head,
        })
    }

    /// With `with_commits` each version is looked for in git's history, which takes longer.
    pub fn audit(&self, session: &Listed, threads: Vec<Thread>, with_commits: bool) -> Audited {
        let site = threads.first().and_then(|main| self.site(main));
        let notes: BTreeSet<_> = threads
            .iter()
            .flat_map(|thread| thread.notes.clone())
            .collect();
        let (root, notes) = (
            site.as_ref().map(|site| site.root.clone()),
            notes.into_iter().collect(),
        );
        let mut audited = Audited {
            session: session.clone(),
            root,
            home: self.host.home().into(),
            threads: Vec::new(),
            findings: Vec::new(),
            notes,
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
            let own_site = site
                .as_ref()
                .filter(|site| thread.folder == site.folder)
                .cloned()
                .or_else(|| self.site(&thread));
            self.add(&mut audited, thread, own_site.as_ref());
        }
        if let Some(site) = site.as_ref().filter(|_| with_commits) {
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
        let (loads, calls) = (
            std::mem::take(&mut thread.loads),
            std::mem::take(&mut thread.calls),
        );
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
        held.iter_mut().for_each(|one| {
            one.load.sha256 = one.load.sha256.take().filter(|hash| hash.len() == 64)
        });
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
    let (folder, records) = (
        audited.session.folder.display(),
        audited
            .threads
            .first()
            .map(|main| main.thread.records)
            .unwrap_or_default(),
    );
    let place = match site {
        None => Some(format!(
            "It ran in {folder}, which is not on this machine, so its writes are not judged. Run this in a clone called `{}`.",
            paths::name(&audited.session.folder)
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
