//! The ledger: a SQLite file of what transcripts say, which only its user can read.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use inctx_harness::transcript::{MAIN, Thread, Transcript};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use inctx_sqlite::Cause;

mod kept;
mod rows;

pub use kept::{Digest, VerdictKey};

refinery::embed_migrations!("migrations");

#[derive(Debug, thiserror::Error)]
#[error("cannot use the ledger {path}")]
pub struct Error {
    path: PathBuf,
    source: Cause,
}

impl Error {
    fn new(path: &Path, cause: Cause) -> Self {
        const RECOVERY: &str = "The next `inctx audit` then makes a new one from the transcripts that are still there. \
            That will lack what `inctx record` saw, and bring back sessions that you had it forget.";
        Self {
            path: path.into(),
            source: inctx_sqlite::with_recovery(cause, RECOVERY),
        }
    }
}

pub struct Ledger {
    path: PathBuf,
    database: Connection,
}

/// A session in the ledger.
#[derive(Clone, Debug)]
pub struct Listed {
    pub harness: String,
    pub id: String,
    pub folder: PathBuf,
    pub ended: Timestamp,
}

impl Listed {
    /// Whether it is a recording that began in the middle of `whole`, which has that one's id and an ending.
    pub fn is_part_of(&self, whole: &Self) -> bool {
        let ending = self
            .id
            .strip_prefix(&whole.id)
            .and_then(|rest| rest.strip_prefix('-'));
        self.harness == whole.harness
            && ending.is_some_and(|ending| {
                ending.len() == 6 && ending.bytes().all(|digit| digit.is_ascii_hexdigit())
            })
    }
}

/// Drops the verdicts on a thread's session, and the thread's copies from files that have since moved to `path`.
fn drop_outdated(database: &Connection, thread: &Thread, path: &Path) -> rusqlite::Result<()> {
    const COPIES: &str = "SELECT threads.id, path FROM threads JOIN sources ON sources.id = source
        WHERE session = ? AND harness = ? AND name = ? AND path != ''";
    database
        .prepare_cached("DELETE FROM verdicts WHERE session = ?")?
        .execute([&thread.session])?;
    let copies: Vec<(i64, String)> = database
        .prepare_cached(COPIES)?
        .query_map([&thread.session, &thread.harness, &thread.name], |row| {
            row.try_into()
        })?
        .collect::<Result<_, _>>()?;
    for (id, old_path) in copies {
        let old_path = Path::new(&old_path);
        if old_path.file_name() == path.file_name() && !old_path.exists() {
            database.execute("DELETE FROM threads WHERE id = ?", [id])?;
        }
    }
    Ok(())
}

impl Ledger {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let open = || -> Result<Connection, Cause> {
            let (mut database, _turn) = inctx_sqlite::open(path)?;
            database.execute_batch("PRAGMA synchronous = NORMAL")?;
            migrations::runner().set_grouped(true).run(&mut database)?;
            Ok(database)
        };
        Ok(Self {
            database: open().map_err(|cause| Error::new(path, cause))?,
            path: path.into(),
        })
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        work(&self.database).map_err(|cause| Error::new(&self.path, cause.into()))
    }

    /// All of it happens or, after a failure or a kill, none.
    fn at_once<T>(
        &self,
        behaviour: TransactionBehavior,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        self.with(|database| {
            let transaction = rusqlite::Transaction::new_unchecked(database, behaviour)?;
            let done = work(&transaction)?;
            transaction.commit().map(|()| done)
        })
    }

    /// By path and key, each transcript's stamp when it was imported.
    pub fn stamps(&self) -> Result<HashMap<(PathBuf, String), String>, Error> {
        let entry =
            |row: &rusqlite::Row| Ok(((row.get::<_, String>(0)?.into(), row.get(1)?), row.get(2)?));
        self.with(|database| {
            database
                .prepare("SELECT path, key, stamp FROM sources")?
                .query_map([], entry)?
                .collect()
        })
    }

    /// Replaces what it has of a transcript. A forgotten session stays so, unless the user `is_asking` for this one.
    pub fn put(
        &self,
        transcript: &Transcript,
        threads: &[Thread],
        is_asking: bool,
    ) -> Result<(), Error> {
        self.replace(
            [
                &transcript.path.to_string_lossy(),
                &transcript.key,
                &transcript.stamp,
            ],
            threads,
            is_asking,
        )
    }

    /// Replaces what it has of a thread whose requests were recorded. Its source has no path.
    pub fn put_recorded(&self, thread: &Thread) -> Result<(), Error> {
        let key = format!("{} {}", thread.session, thread.name);
        self.replace(["", &key, ""], std::slice::from_ref(thread), false)
    }

    fn replace(
        &self,
        [path, key, stamp]: [&str; 3],
        threads: &[Thread],
        is_asking: bool,
    ) -> Result<(), Error> {
        let prepared: Vec<_> = threads.iter().map(rows::Prepared::new).collect();
        self.at_once(TransactionBehavior::Immediate, |database| {
            database.execute(
                "DELETE FROM sources WHERE path = ? AND key = ?",
                params![path, key],
            )?;
            database.execute(
                "INSERT INTO sources (path, key, stamp) VALUES (?, ?, ?)",
                params![path, key, stamp],
            )?;
            let source = database.last_insert_rowid();
            for (thread, prepared) in threads.iter().zip(prepared) {
                if is_asking || !self.was_forgotten(&thread.session, thread.ended())? {
                    drop_outdated(database, thread, Path::new(path))?;
                    prepared.insert(database, source)?;
                }
            }
            Ok(())
        })
    }

    fn was_forgotten(&self, session: &str, ended: Timestamp) -> rusqlite::Result<bool> {
        const IS_FORGOTTEN: &str =
            "SELECT EXISTS (SELECT 1 FROM forgotten_sessions WHERE session = ?1)
            OR EXISTS (SELECT 1 FROM forgotten_times WHERE before > ?2)";
        self.database.query_row(
            IS_FORGOTTEN,
            params![session, ended.as_microsecond()],
            |row| row.get(0),
        )
    }

    pub fn is_forgotten(&self, session: &str, ended: Timestamp) -> Result<bool, Error> {
        self.with(|_| self.was_forgotten(session, ended))
    }

    /// The newest first.
    pub fn sessions(&self) -> Result<Vec<Listed>, Error> {
        const ALL: &str = "SELECT harness, session, coalesce(min(iif(name = ?, folder, NULL)), min(folder)), max(ended)
            FROM threads GROUP BY session, harness ORDER BY 4 DESC";
        let listed = |row: &rusqlite::Row| {
            Ok(Listed {
                harness: row.get(0)?,
                id: row.get(1)?,
                folder: row.get::<_, String>(2)?.into(),
                ended: rows::time(row.get(3)?),
            })
        };
        self.with(|database| database.prepare(ALL)?.query_map([MAIN], listed)?.collect())
    }

    /// Returns the ids of the sessions that have a thread in a transcript.
    pub fn sessions_in(&self, transcript: &Transcript) -> Result<Vec<String>, Error> {
        const WITHIN: &str =
            "SELECT DISTINCT session FROM threads JOIN sources ON sources.id = source
            WHERE path = ? AND key = ?";
        let values = params![transcript.path.to_string_lossy(), transcript.key];
        self.with(|database| {
            database
                .prepare_cached(WITHIN)?
                .query_map(values, |row| row.get(0))?
                .collect()
        })
    }

    /// Returns the path and the key of the transcript that has most of a session's own thread.
    pub fn transcript_of(&self, session: &Listed) -> Result<Option<(PathBuf, String)>, Error> {
        const LONGEST: &str = "SELECT path, key FROM threads JOIN sources ON sources.id = source
            WHERE session = ? AND harness = ? AND name = ? AND path != '' ORDER BY turns DESC, threads.id DESC";
        let place = |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?.into(), row.get(1)?));
        self.with(|database| {
            database
                .query_row(LONGEST, [&session.id, &session.harness, MAIN], place)
                .optional()
        })
    }

    /// The sessions with a call that has this text.
    pub fn sessions_naming(&self, text: &str) -> Result<BTreeSet<String>, Error> {
        const NAMING: &str =
            "SELECT DISTINCT session FROM calls JOIN threads ON threads.id = thread
            JOIN texts ON texts.id = calls.text WHERE instr(texts.text, ?)";
        self.with(|database| {
            database
                .prepare(NAMING)?
                .query_map([text], |row| row.get(0))?
                .collect()
        })
    }

    /// A session's threads, its own first. Of several copies of one it takes that in `file`, or else the longest,
    /// then the recorded one, and then the one that ended or was read last.
    pub fn threads(&self, session: &Listed, file: Option<&Path>) -> Result<Vec<Thread>, Error> {
        const COPIES: &str = "SELECT name, threads.id FROM threads JOIN sources ON sources.id = source
            WHERE session = ? AND harness = ? ORDER BY name, path IS ? DESC, turns DESC, path = '' DESC, ended DESC, threads.id DESC";
        self.at_once(TransactionBehavior::Deferred, |database| {
            let mut copies = database.prepare_cached(COPIES)?;
            let copies = copies.query_map(
                params![session.id, session.harness, file.map(Path::to_string_lossy)],
                |row| row.try_into(),
            )?;
            let mut copies: Vec<(String, i64)> = copies.collect::<Result<_, _>>()?;
            copies.dedup_by(|one, other| one.0 == other.0);
            let mut threads = copies
                .iter()
                .map(|(_, id)| rows::thread(database, *id))
                .collect::<Result<Vec<_>, _>>()?;
            threads.sort_by_key(|thread| (thread.name != MAIN, thread.started));
            Ok(threads)
        })
    }

    /// Removes these sessions, and keeps out any that ended `before`. None of their text stays in the file.
    pub fn forget(&self, sessions: &[Listed], before: Option<Timestamp>) -> Result<(), Error> {
        const DROP_UNUSED_TEXTS: &str = "DELETE FROM texts
            WHERE id NOT IN (SELECT text FROM loads WHERE text IS NOT NULL UNION SELECT text FROM calls)";
        self.at_once(TransactionBehavior::Immediate, |database| {
            for session in sessions {
                let names = [&session.id, &session.harness];
                database.execute(
                    "DELETE FROM threads WHERE session = ? AND harness = ?",
                    names,
                )?;
                database.execute(
                    "DELETE FROM verdicts WHERE session = ? AND harness = ?",
                    names,
                )?;
                database.execute(
                    "INSERT OR IGNORE INTO forgotten_sessions VALUES (?)",
                    [&session.id],
                )?;
            }
            // A digest may quote several sessions, and all can be made again.
            database.execute("DELETE FROM digests", [])?;
            if let Some(time) = before {
                database.execute(
                    "INSERT INTO forgotten_times VALUES (?)",
                    [time.as_microsecond()],
                )?;
            }
            database.execute_batch(DROP_UNUSED_TEXTS)
        })?;
        self.with(|database| database.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"))
    }
}
