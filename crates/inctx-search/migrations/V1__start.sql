-- A transcript as it was when it was indexed.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    key TEXT NOT NULL,
    stamp TEXT NOT NULL,
    UNIQUE (path, key)
);

-- Ids only grow, because FTS5 is fastest when its row ids do. Times are microseconds since 1970.
CREATE TABLE threads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    harness TEXT NOT NULL,
    session TEXT NOT NULL,
    name TEXT NOT NULL,
    folder TEXT NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER NOT NULL
);
CREATE INDEX threads_by_source ON threads (source);

-- The files that a thread read, wrote or removed, from the repository's root.
CREATE TABLE touched (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    path TEXT NOT NULL,
    PRIMARY KEY (thread, path)
) WITHOUT ROWID;

-- A message, or a part of a long one. `PassageId` says how an id holds the thread and the speaker.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL,
    time INTEGER NOT NULL,
    continues INTEGER NOT NULL,
    text TEXT NOT NULL
);

-- The terms of each passage, under its id. They are made in Rust, so the tokenizer only splits at spaces.
CREATE VIRTUAL TABLE terms USING fts5 (words, content = '', contentless_delete = 1, tokenize = 'ascii');
