-- An import finds a history that it already has by the time and path of its first version.
CREATE INDEX versions_by_time ON versions (time, path);

-- Each row is a redaction whose old text may still be in the storage's bytes.
CREATE TABLE pending_scrubs (id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
