-- `calls` now has reads and commands too, each with how it ended. Transcripts that are still there are read again.
ALTER TABLE calls ADD COLUMN result TEXT NOT NULL DEFAULT 'succeeded';
UPDATE sources SET stamp = '';

-- What a command worked out about a session. `content` is JSON, and is used only while `stamp` holds.
CREATE TABLE verdicts (
    session TEXT NOT NULL,
    harness TEXT NOT NULL,
    kind TEXT NOT NULL,
    stamp TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (session, harness, kind)
);

-- Whether a folder was a worktree of a repository. Git forgets that when the worktree is removed.
CREATE TABLE worktrees (
    repository TEXT NOT NULL,
    folder TEXT NOT NULL,
    belongs INTEGER NOT NULL,
    PRIMARY KEY (repository, folder)
);
