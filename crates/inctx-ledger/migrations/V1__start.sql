-- A transcript: a file, or with a key one thread in a database.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    key TEXT NOT NULL,
    stamp TEXT NOT NULL,
    UNIQUE (path, key)
);

-- Times are microseconds since 1970. `facts` is JSON: the turns, their usage, and what the transcript records.
CREATE TABLE threads (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    harness TEXT NOT NULL,
    session TEXT NOT NULL,
    name TEXT NOT NULL,
    folder TEXT NOT NULL,
    ended INTEGER NOT NULL,
    turns INTEGER NOT NULL,
    facts TEXT NOT NULL
);
CREATE INDEX threads_by_source ON threads (source);
CREATE INDEX threads_by_session ON threads (session, harness, folder, ended, name);

-- By the SHA-256 of the text after its secrets were redacted.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    text TEXT NOT NULL
);

CREATE TABLE loads (
    id INTEGER PRIMARY KEY,
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    source TEXT NOT NULL,
    path TEXT,
    name TEXT,
    reason TEXT NOT NULL,
    trigger TEXT,
    text INTEGER,
    sha256 TEXT,
    time INTEGER NOT NULL,
    first_turn INTEGER NOT NULL,
    last_turn INTEGER,
    lasts INTEGER NOT NULL
);
CREATE INDEX loads_by_thread ON loads (thread);

-- The calls that may have written a file. The text is the call as JSON.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    time INTEGER NOT NULL,
    folder TEXT NOT NULL,
    text INTEGER NOT NULL
);
CREATE INDEX calls_by_thread ON calls (thread);

-- So that a search for transcripts does not bring them back.
CREATE TABLE forgotten_sessions (session TEXT PRIMARY KEY);
CREATE TABLE forgotten_times (before INTEGER NOT NULL);
