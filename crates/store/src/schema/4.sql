CREATE TABLE sessions (
    hash BLOB PRIMARY KEY,
    expire INTEGER NOT NULL,
    session BLOB NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_by_expiry ON sessions (expire);
