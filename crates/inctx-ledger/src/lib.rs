//! The ledger: a SQLite file of what transcripts say, which only its user can read.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use inctx_harness::transcript::{MAIN, Thread, Transcript};
use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior, params};

use inctx_sqlite::Cause;
mod rows;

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

    /// What was kept under `key`, unless that was with another stamp.
    pub fn digests(&self, key: &str, stamp: &str) -> Result<Vec<String>, Error> {
        const KEPT: &str = "SELECT content FROM digests WHERE key = ? AND stamp = ?";
        self.with(|database| {
            database
                .prepare_cached(KEPT)?
                .query_map([key, stamp], |row| row.get(0))?
                .collect()
        })
    }

    /// None of that text stays in the file on their account.
    pub fn drop_digests_with(&self, text: &str) -> Result<(), Error> {
        let escaped = serde_json::Value::from(text).to_string();
        self.with(|database| {
            database.execute(
                "DELETE FROM digests WHERE instr(content, ?)",
                [&escaped[1..escaped.len() - 1]],
            )?;
            database.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
        })
    }

    /// Each is a key, a session, a stamp and the content.
    pub fn keep_digests(&self, digests: &[[String; 4]]) -> Result<(), Error> {
        const KEEP: &str = "INSERT OR REPLACE INTO digests VALUES (?, ?, ?, ?)";
        self.at_once(TransactionBehavior::Immediate, |database| {
            digests
                .iter()
                .try_for_each(|row| database.execute(KEEP, row.each_ref()).map(drop))
        })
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
    /// and then the recorded one.
    pub fn threads(&self, session: &Listed, file: Option<&Path>) -> Result<Vec<Thread>, Error> {
        const COPIES: &str = "SELECT name, threads.id FROM threads JOIN sources ON sources.id = source
            WHERE session = ? AND harness = ? ORDER BY name, path IS ? DESC, turns DESC, path = '' DESC";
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
        self.at_once(TransactionBehavior::Immediate, |database| {
            for session in sessions {
                database.execute("DELETE FROM threads WHERE session = ? AND harness = ?", [&session.id, &session.harness])?;
                database.execute("INSERT OR IGNORE INTO forgotten_sessions VALUES (?)", [&session.id])?;
            }
            // A digest may quote several sessions, and all can be made again.
            database.execute("DELETE FROM digests", [])?;
            before.iter().try_for_each(|time| database.execute("INSERT INTO forgotten_times VALUES (?)", [time.as_microsecond()]).map(drop))?;
            database.execute_batch("DELETE FROM texts WHERE id NOT IN (SELECT text FROM loads WHERE text IS NOT NULL UNION SELECT text FROM calls)")
        })?;
        self.with(|database| database.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"))
    }
}
