//! Brings transcripts into the ledger, each in one step and only if it has changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::thread;

use inctx_files::{World, in_parallel, paths};
use inctx_harness::confirmed_main_checkout;
use inctx_harness::transcript::{self, Thread, Transcript};
use inctx_ledger::{Ledger, Listed};

use crate::merge::{self, Loaded};

/// Each may hold a long line, and the one writer keeps up with no more.
const MAX_READERS: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Transcript(#[from] transcript::Error),
    #[error(transparent)]
    Ledger(#[from] inctx_ledger::Error),
    #[error("cannot read the log {path}")]
    Log {
        path: PathBuf,
        source: std::io::Error,
    },
}

pub struct Importer<'a> {
    world: &'a World,
    pub ledger: Ledger,
    log: Vec<Loaded>,
    /// The repository's main checkout and its worktrees.
    roots: Vec<PathBuf>,
}

pub fn ledger_path(world: &World) -> PathBuf {
    inctx_hook::data_folder(world).join("ledger.sqlite")
}

/// How many transcripts to read at once.
pub fn readers() -> usize {
    thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MAX_READERS)
}

impl<'a> Importer<'a> {
    /// `log` is a file of Claude Code's `InstructionsLoaded` events.
    pub fn new(world: &'a World, log: Option<&Path>) -> Result<Self, Error> {
        let main = confirmed_main_checkout(world).unwrap_or_else(|| world.root().to_owned());
        let pointers = world
            .list(&main.join(".git/worktrees"))
            .into_iter()
            .filter_map(|folder| world.read(&folder.join("gitdir")));
        let mut roots: Vec<_> = pointers
            .map(|file| {
                paths::parent(&paths::resolve(paths::parent(&file.path), file.text.trim()))
                    .to_owned()
            })
            .collect();
        roots.push(main);
        let log = log
            .map(|path| {
                merge::read_log(path).map_err(|source| Error::Log {
                    path: path.into(),
                    source,
                })
            })
            .transpose()?;
        let ledger = Ledger::open(&ledger_path(world))?;
        Ok(Self {
            world,
            ledger,
            log: log.unwrap_or_default(),
            roots,
        })
    }

    pub fn is_ours(&self, folder: &Path) -> bool {
        self.roots.iter().any(|root| folder.starts_with(root))
    }

    /// This repository's sessions in the ledger, the newest first.
    pub fn sessions(&self) -> Result<Vec<Listed>, Error> {
        Ok(self
            .ledger
            .sessions()?
            .into_iter()
            .filter(|session| self.is_ours(&session.folder))
            .collect())
    }

    /// This repository's transcripts that are new or have changed.
    pub fn waiting(&self) -> Result<Vec<Transcript>, Error> {
        let stamps = self.ledger.stamps()?;
        let has_changed = |one: &Transcript| {
            !self.log.is_empty()
                || stamps.get(&(one.path.clone(), one.key.clone())) != Some(&one.stamp)
        };
        let all = Transcript::all(self.world).into_iter();
        Ok(all
            .filter(|one| {
                has_changed(one) && one.folder().is_some_and(|folder| self.is_ours(&folder))
            })
            .collect())
    }

    /// Reads them on several threads. One that cannot be read is noted, and the others go on.
    pub fn import(
        &self,
        transcripts: &[Transcript],
        on_each: impl Fn(&Transcript),
    ) -> Result<(), Error> {
        in_parallel(
            transcripts,
            readers(),
            || (),
            |(), transcript| transcript.read(),
            |transcript, threads| {
                match threads {
                    Ok(threads) => drop(self.put(transcript, threads, false)?),
                    Err(error) => self.world.diagnostics.note(&transcript.path, error.told()),
                }
                on_each(transcript);
                Ok(())
            },
        )
    }

    /// Imports a file that the user names, and returns its sessions, the newest first.
    pub fn import_file(&self, path: &Path) -> Result<Vec<Listed>, Error> {
        let mut ids = BTreeSet::new();
        for transcript in Transcript::named(path)? {
            for session in self.put(&transcript, transcript.read()?, true)? {
                transcript
                    .companions(&session)
                    .iter()
                    .try_for_each(|other| self.put(other, other.read()?, true).map(drop))?;
                ids.insert((transcript.harness.name, session));
            }
        }
        let is_in_file = |session: &Listed| {
            ids.iter()
                .any(|(harness, id)| (*harness, id) == (&session.harness, &session.id))
        };
        Ok(self
            .ledger
            .sessions()?
            .into_iter()
            .filter(is_in_file)
            .collect())
    }

    fn put(
        &self,
        transcript: &Transcript,
        mut threads: Vec<Thread>,
        is_asking: bool,
    ) -> Result<BTreeSet<String>, Error> {
        for thread in &mut threads {
            merge::journal(self.world, thread);
            merge::log(&self.log, thread);
        }
        self.ledger.put(transcript, &threads, is_asking)?;
        Ok(threads.into_iter().map(|thread| thread.session).collect())
    }
}
