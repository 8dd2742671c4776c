-- Times are microseconds since 1970.

-- One owner's part of a tier: the organisation's, a project's, a user's or an agent's.
CREATE TABLE spaces (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tier TEXT NOT NULL,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    metadata TEXT NOT NULL,
    created BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    archived BIGINT,
    UNIQUE (tier, owner)
);

-- A note that was removed has no hash, and keeps its path until another note moves there.
CREATE TABLE notes (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    space BIGINT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    path TEXT COLLATE "C",
    version BIGINT NOT NULL,
    sha256 TEXT,
    summary TEXT NOT NULL,
    created BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    UNIQUE (space, path)
);
CREATE INDEX notes_by_time ON notes (space, updated);

-- Redaction takes a version's path, text and hash.
CREATE TABLE versions (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    note BIGINT NOT NULL REFERENCES notes ON DELETE CASCADE,
    version BIGINT NOT NULL,
    operation TEXT NOT NULL,
    path TEXT,
    sha256 TEXT,
    size BIGINT,
    author TEXT NOT NULL,
    agent TEXT,
    session TEXT,
    turn BIGINT,
    reason TEXT,
    proposal BIGINT,
    time BIGINT NOT NULL,
    redacted BIGINT,
    redacted_by TEXT,
    text TEXT,
    UNIQUE (note, version)
);

-- `content` is JSON: the change, who proposed it, and its evidence.
CREATE TABLE proposals (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    space BIGINT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    status TEXT NOT NULL,
    created BIGINT NOT NULL,
    decided BIGINT,
    decided_by TEXT,
    content TEXT NOT NULL
);

-- `grant_` is JSON: the role, the user, and the tiers and projects.
CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    sha256 TEXT NOT NULL UNIQUE,
    grant_ TEXT NOT NULL,
    created BIGINT NOT NULL,
    revoked BIGINT
);

-- `rules` is JSON.
CREATE TABLE policies (tier TEXT PRIMARY KEY, rules TEXT NOT NULL);

-- What each client of a server's tools last read.
CREATE TABLE reads (
    client TEXT NOT NULL,
    path TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    time BIGINT NOT NULL,
    PRIMARY KEY (client, path)
);
CREATE INDEX reads_by_time ON reads (time);

-- PostgreSQL's own text search has no BM25, which needs these counts.
CREATE TABLE lengths (
    note BIGINT PRIMARY KEY REFERENCES notes ON DELETE CASCADE,
    space BIGINT NOT NULL,
    length BIGINT NOT NULL
);
CREATE TABLE postings (
    term TEXT COLLATE "C" NOT NULL,
    note BIGINT NOT NULL REFERENCES lengths ON DELETE CASCADE,
    count BIGINT NOT NULL,
    PRIMARY KEY (term, note)
);
CREATE INDEX postings_by_note ON postings (note);
