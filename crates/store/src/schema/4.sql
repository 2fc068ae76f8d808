CREATE TABLE sessions (
    hash BLOB PRIMARY KEY,
    expire INTEGER NOT NULL,
    session BLOB NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_by_expiry ON sessions (expire);

-- NULL for a return that was stored before this version.
ALTER TABLE targets ADD COLUMN retcode INTEGER;
CREATE INDEX failed_targets ON targets (jid) WHERE retcode != 0;

CREATE TABLE highstates (
    minion TEXT NOT NULL,
    is_dry INTEGER NOT NULL,
    summary BLOB NOT NULL,
    PRIMARY KEY (minion, is_dry)
) STRICT;
