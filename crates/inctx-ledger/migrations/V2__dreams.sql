-- What `inctx dream` took from a transcript, or had a model say of a session, so that neither is done twice.
-- `content` is JSON, and is used only while `stamp` holds. It goes when its session is forgotten.
CREATE TABLE digests (
    key TEXT NOT NULL,
    session TEXT NOT NULL,
    stamp TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (key, session)
);
