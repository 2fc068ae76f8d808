-- Each bytea but a key or a hash is msgpack with named fields, as on the link. No table has a foreign key, since one
-- transaction writes at a time.

-- One row. `position` and `cursor` are those of the newest change and event, and `total` the size of all fired events.
CREATE TABLE cluster (
    version integer NOT NULL,
    position bigint NOT NULL DEFAULT 0,
    cursor bigint NOT NULL DEFAULT 0,
    total bigint NOT NULL DEFAULT 0
);
INSERT INTO cluster (version) VALUES (0);

-- What every master must have alike: the public key, and a proof of the key that seals secrets.
CREATE TABLE agreements (
    name text PRIMARY KEY,
    value bytea NOT NULL
);

CREATE TABLE masters (
    instance bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    beat timestamptz NOT NULL DEFAULT clock_timestamp(),
    position bigint NOT NULL,
    host text,
    port integer
);

-- How many transactions each instance has committed. It is apart from `masters`, so that no heartbeat waits for one.
CREATE TABLE commits (
    instance bigint PRIMARY KEY,
    count bigint NOT NULL DEFAULT 0
);

-- A row for each transaction that other masters must act on.
CREATE TABLE changes (
    position bigint PRIMARY KEY,
    author bigint NOT NULL,
    content bytea NOT NULL
);

-- What each instance serves: a digest of each tree, and of each file.
CREATE TABLE trees (
    instance bigint PRIMARY KEY,
    digests bytea NOT NULL,
    files bytea NOT NULL
);

CREATE TABLE keys (
    minion text COLLATE "C" NOT NULL,
    status text NOT NULL,
    key bytea NOT NULL,
    PRIMARY KEY (minion, status)
);

CREATE TABLE pins (
    minion text COLLATE "C" PRIMARY KEY,
    key bytea NOT NULL
);

CREATE TABLE minions (
    id text COLLATE "C" PRIMARY KEY,
    key bytea NOT NULL,
    grains bytea NOT NULL,
    pillar bytea NOT NULL,
    mine bytea NOT NULL,
    is_preserved boolean NOT NULL DEFAULT false
);

CREATE TABLE sightings (
    minion text COLLATE "C" PRIMARY KEY,
    seen bigint NOT NULL
);

CREATE TABLE highstates (
    minion text COLLATE "C" NOT NULL,
    is_dry boolean NOT NULL,
    summary bytea NOT NULL,
    PRIMARY KEY (minion, is_dry)
);

CREATE TABLE presence (
    minion text COLLATE "C" NOT NULL,
    instance bigint NOT NULL,
    connection bigint NOT NULL,
    is_native boolean NOT NULL,
    sole_since bigint,
    PRIMARY KEY (minion, instance)
);

-- `owner` is the instance that runs a batch or a runner, or 0 once that has ended. `size` counts the targets.
CREATE TABLE jobs (
    jid text COLLATE "C" PRIMARY KEY,
    created bigint NOT NULL,
    size bigint NOT NULL,
    owner bigint,
    record bytea NOT NULL
);
CREATE INDEX jobs_by_age ON jobs (created);
CREATE INDEX owned_jobs ON jobs (owner) WHERE owner IS NOT NULL;

-- `expires` is until when the job may be sent, in seconds since 1970. The next four say what it last went by.
CREATE TABLE targets (
    jid text COLLATE "C" NOT NULL,
    minion text COLLATE "C" NOT NULL,
    status text NOT NULL,
    expires bigint NOT NULL DEFAULT 0,
    instance bigint,
    connection bigint,
    spool bigint,
    sole_since bigint,
    retcode integer,
    result bytea,
    PRIMARY KEY (jid, minion)
);
CREATE INDEX open_targets ON targets (minion) WHERE status IN ('held', 'queued', 'sent', 'delivered', 'running');
CREATE INDEX queued_targets ON targets (expires) WHERE status = 'queued';

-- `stamp` is in microseconds since 1970, and `size` is what reading the event costs. The last four are for events of
-- the kind 'fired'; `total` is the size of this one and of all before it.
CREATE TABLE events (
    cursor bigint PRIMARY KEY,
    stamp bigint NOT NULL,
    size bigint NOT NULL,
    kind text NOT NULL,
    jid text COLLATE "C",
    minion text COLLATE "C",
    tag text,
    number bigint,
    total bigint,
    content bytea
);
CREATE INDEX fired_events ON events (total) WHERE total IS NOT NULL;
CREATE UNIQUE INDEX numbered_events ON events (minion, number) WHERE number IS NOT NULL;

CREATE TABLE leases (
    name text COLLATE "C" PRIMARY KEY,
    holder text NOT NULL,
    instance bigint NOT NULL,
    fence bigint NOT NULL,
    expires bigint NOT NULL,
    bookmarks bytea
);

CREATE TABLE sessions (
    hash bytea PRIMARY KEY,
    expire bigint NOT NULL,
    session bytea NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expire);
