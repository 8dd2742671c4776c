-- Times are microseconds since 1970.

-- One owner's part of a tier: the organisation's, a project's, a user's or an agent's.
CREATE TABLE spaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tier TEXT NOT NULL,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    metadata TEXT NOT NULL,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    archived INTEGER,
    UNIQUE (tier, owner)
);

-- A note that was removed has no hash, and keeps its path until another note moves there.
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    space INTEGER NOT NULL REFERENCES spaces ON DELETE CASCADE,
    path TEXT,
    version INTEGER NOT NULL,
    sha256 TEXT,
    summary TEXT NOT NULL,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    UNIQUE (space, path)
);
CREATE INDEX notes_by_time ON notes (space, updated);

-- Redaction takes a version's path, text and hash.
CREATE TABLE versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    note INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
    version INTEGER NOT NULL,
    operation TEXT NOT NULL,
    path TEXT,
    sha256 TEXT,
    size INTEGER,
    author TEXT NOT NULL,
    agent TEXT,
    session TEXT,
    turn INTEGER,
    reason TEXT,
    proposal INTEGER,
    time INTEGER NOT NULL,
    redacted INTEGER,
    redacted_by TEXT,
    text TEXT,
    UNIQUE (note, version)
);

-- `content` is JSON: the change, who proposed it, and its evidence.
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    space INTEGER NOT NULL REFERENCES spaces ON DELETE CASCADE,
    status TEXT NOT NULL,
    created INTEGER NOT NULL,
    decided INTEGER,
    decided_by TEXT,
    content TEXT NOT NULL
);

-- `grant_` is JSON: the role, the user, and the tiers and projects.
CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    sha256 TEXT NOT NULL UNIQUE,
    grant_ TEXT NOT NULL,
    created INTEGER NOT NULL,
    revoked INTEGER
);

-- `rules` is JSON.
CREATE TABLE policies (tier TEXT PRIMARY KEY, rules TEXT NOT NULL);

-- What each client of a server's tools last read.
CREATE TABLE reads (
    client TEXT NOT NULL,
    path TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (client, path)
);
CREATE INDEX reads_by_time ON reads (time);

-- The terms are made by inctx. A row's id is its space's, shifted by 32 bits, plus its note's.
CREATE VIRTUAL TABLE search USING fts5 (terms, content = '', contentless_delete = 1, tokenize = 'ascii');

-- So that a store which is up to date is opened without a look at its migrations.
PRAGMA user_version = 1;
