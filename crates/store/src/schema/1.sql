-- Each BLOB but a key is msgpack with named fields, as on the link.

CREATE TABLE jobs (
    jid TEXT PRIMARY KEY,
    created INTEGER NOT NULL,
    record BLOB NOT NULL
) STRICT;
CREATE INDEX jobs_by_age ON jobs (created);

CREATE TABLE targets (
    jid TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion TEXT NOT NULL,
    status TEXT NOT NULL,
    result BLOB,
    PRIMARY KEY (jid, minion)
) STRICT;
CREATE INDEX open_targets ON targets (minion) WHERE status IN ('sent', 'running');

CREATE TABLE minions (
    id TEXT PRIMARY KEY,
    key BLOB NOT NULL,
    grains BLOB NOT NULL,
    pillar BLOB NOT NULL,
    mine BLOB NOT NULL
) STRICT;

-- AUTOINCREMENT, so that no cursor is used again after pruning.
CREATE TABLE events (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    jid TEXT REFERENCES jobs ON DELETE CASCADE,
    minion TEXT
) STRICT;
CREATE INDEX events_by_job ON events (jid);

CREATE TABLE leases (
    name TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    fence INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    cursor INTEGER NOT NULL DEFAULT 0
) STRICT;
