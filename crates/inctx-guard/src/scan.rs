//! Runs the guards over files that are already written: whole, staged, or changed since a commit.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use inctx_files::{MAX_FILE_BYTES, World, paths};

use crate::git::{Files, Git};
use crate::guard::{Fault, Test};
use crate::judge::{self, Change, Violation};
use crate::set::Guards;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the git repository: {0}")]
    Git(String),
    #[error("`{0}` is not a commit here; a shallow clone may need to fetch it")]
    Revision(String),
    #[error("cannot read {path}")]
    Read { path: PathBuf, source: io::Error },
    #[error("{0} is not a file or folder in this repository")]
    Path(PathBuf),
    #[error("cannot search the repository")]
    Walk(#[from] ignore::Error),
}

pub enum Subject {
    /// Files and folders, whole.
    Paths(Vec<PathBuf>),
    /// With the index file to use, if not the usual one.
    Staged(Option<PathBuf>),
    Since(String),
}

#[derive(Default)]
pub struct Scan {
    pub guards: Guards,
    /// Guards that the change removes or alters. They still run on it.
    pub dropped: Vec<Fault>,
    /// How many guarded files were looked at.
    pub count: usize,
    files: Vec<Entry>,
    git: Option<Git>,
}

/// A file to judge. Its texts are read in turn, so that a large repository is never in memory whole.
struct Entry {
    path: PathBuf,
    before: Option<gix::ObjectId>,
    after: Version,
    /// Whether it was only met in a folder. Then nobody says that it was written, and `path` guards pass it.
    is_bystander: bool,
}

enum Version {
    Gone,
    OnDisk,
    Blob(gix::ObjectId),
}

/// The files under `top` that git does not ignore.
fn walk(top: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut walker = ignore::WalkBuilder::new(top);
    walker.hidden(false).ignore(false).require_git(false);
    walker.filter_entry(|entry| {
        entry.file_name() != ".git" && !(entry.depth() > 0 && entry.path().join(".git").exists())
    });
    let entries = walker.build().collect::<Result<Vec<_>, _>>()?;
    Ok(entries
        .into_iter()
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
        .map(|entry| entry.into_path())
        .collect())
}

/// None for a file that is too large. A link, or a file behind one, has no text of its own here.
fn read(world: &World, path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match world.size(path) as u64 {
        _ if !world.is_file(path) || world.real(path) != path => Ok(Some(Vec::new())),
        size if size > MAX_FILE_BYTES => Ok(None),
        size => world
            .host()
            .read(path, size)
            .map(Some)
            .map_err(|source| Error::Read {
                path: path.into(),
                source,
            }),
    }
}

impl Scan {
    pub fn of(world: &World, subject: Subject) -> Result<Self, Error> {
        let mut scan = Self::default();
        match subject {
            Subject::Paths(tops) => scan.add_whole(world, &tops)?,
            Subject::Staged(index) => scan.add_staged(Git::open(world.root())?, index)?,
            Subject::Since(name) => scan.add_since(world, Git::open(world.root())?, &name)?,
        }
        scan.files.sort_by(|one, other| one.path.cmp(&other.path));
        scan.files.dedup_by(|one, other| one.path == other.path);
        scan.files.retain(|entry| scan.guards.cover(&entry.path));
        scan.count = scan.files.len();
        Ok(scan)
    }

    fn add_whole(&mut self, world: &World, tops: &[PathBuf]) -> Result<(), Error> {
        for top in tops {
            if !world.exists(top) || !top.starts_with(world.root()) {
                return Err(Error::Path(top.clone()));
            }
            for path in walk(top)? {
                self.guards.add_above(world, paths::parent(&path));
                self.files.push(Entry {
                    is_bystander: path != *top,
                    path,
                    before: None,
                    after: Version::OnDisk,
                });
            }
        }
        Ok(())
    }

    fn add_staged(&mut self, git: Git, index: Option<PathBuf>) -> Result<(), Error> {
        let old = git
            .commit("HEAD")
            .map_or(Ok(Files::new()), |head| git.committed(head))?;
        let new = git.staged(index)?;
        self.guards = git.guards(&new)?;
        self.keep_earlier(git.guards(&old)?);
        let all: BTreeSet<_> = old.keys().chain(new.keys()).collect();
        let changed = all
            .into_iter()
            .filter(|path| old.get(*path) != new.get(*path));
        self.add_changed(
            &old,
            changed
                .map(|path| (path.clone(), new.get(path).map(|(blob, _)| *blob)))
                .collect(),
            Version::Blob,
        );
        self.git = Some(git);
        Ok(())
    }

    fn add_since(&mut self, world: &World, git: Git, name: &str) -> Result<(), Error> {
        let commit = git.commit(name)?;
        let old = git.committed(git.fork_point(commit))?;
        let tracked = old.keys().cloned().chain(git.staged(None)?.into_keys());
        let all: BTreeSet<_> = tracked.chain(walk(world.root())?).collect();
        all.iter()
            .for_each(|path| self.guards.add_above(world, paths::parent(path)));
        self.keep_earlier(git.guards(&old)?);
        git.guards(&git.committed(commit)?)?
            .all
            .into_iter()
            .for_each(|guard| self.guards.push(guard));

        let (mut changed, sparse) = (Vec::new(), git.not_checked_out()?);
        for path in all
            .into_iter()
            .filter(|path| self.guards.cover(path) && !sparse.contains(path))
        {
            let bytes = match world.host().link_target(&path) {
                Ok(target) => paths::slashed(&target).into_bytes(),
                Err(_) => read(world, &path)?.unwrap_or_default(),
            };
            // A checkout may have changed its line ends.
            let plain = git.id_of(
                String::from_utf8_lossy(&bytes)
                    .replace("\r\n", "\n")
                    .as_bytes(),
            );
            let (before, after) = (
                old.get(&path).map(|(blob, _)| *blob),
                git.id_of(&bytes).filter(|_| world.holds_file(&path)),
            );
            if before != after && (after.is_none() || before != plain) {
                changed.push((path, after));
            }
        }
        self.add_changed(&old, changed, |_| Version::OnDisk);
        self.git = Some(git);
        Ok(())
    }

    /// A file that only moved, from a guarded place, adds nothing.
    fn add_changed(
        &mut self,
        old: &Files,
        changed: Vec<(PathBuf, Option<gix::ObjectId>)>,
        version: fn(gix::ObjectId) -> Version,
    ) {
        let removed = changed
            .iter()
            .filter(|(path, after)| after.is_none() && self.guards.cover(path));
        let moved: BTreeSet<_> = removed
            .filter_map(|(path, _)| Some(old.get(path)?.0))
            .collect();
        for (path, after) in changed {
            let before = old
                .get(&path)
                .map(|(blob, _)| *blob)
                .or(after.filter(|blob| moved.contains(blob)));
            self.files.push(Entry {
                path,
                before,
                after: after.map_or(Version::Gone, version),
                is_bystander: false,
            });
        }
    }

    fn keep_earlier(&mut self, earlier: Guards) {
        for guard in earlier.all {
            if !self.guards.all.iter().any(|other| other.is_like(&guard)) {
                let message = format!(
                    "This change removes or alters the guard `{}`. It was run as it stood before.",
                    guard.id
                );
                self.dropped.push(Fault {
                    rule: guard.rule.clone(),
                    line: guard.line,
                    message,
                });
                self.guards.push(guard);
            }
        }
    }

    fn blob(&self, blob: gix::ObjectId) -> Result<Option<Vec<u8>>, Error> {
        self.git.as_ref().map_or(Ok(None), |git| git.bytes(blob))
    }

    fn after(&self, world: &World, entry: &Entry) -> Result<Option<Vec<u8>>, Error> {
        match entry.after {
            Version::Gone => Ok(Some(Vec::new())),
            Version::OnDisk => read(world, &entry.path),
            Version::Blob(blob) => self.blob(blob),
        }
    }

    pub fn violations(&self, world: &World) -> Result<Vec<Violation<'_>>, Error> {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        let mut violations = Vec::new();
        for entry in &self.files {
            let before = entry
                .before
                .map(|blob| self.blob(blob))
                .transpose()?
                .flatten()
                .map(text)
                .unwrap_or_default();
            let change = Change {
                path: entry.path.clone(),
                before,
                after: self.after(world, entry)?.map(text),
            };
            if change.after.is_none() {
                world.diagnostics.remark(format!(
                    "{} is over {} MiB, so its text was not judged.",
                    world.show(&entry.path),
                    MAX_FILE_BYTES >> 20
                ));
            }
            let guards = self
                .guards
                .all
                .iter()
                .filter(|guard| !(entry.is_bystander && matches!(guard.test, Test::Path(_))));
            violations.extend(judge::change(guards, &change));
        }
        Ok(violations)
    }
}
