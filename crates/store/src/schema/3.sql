-- In microseconds since 1970.
ALTER TABLE events ADD COLUMN stamp INTEGER NOT NULL DEFAULT 0;
UPDATE events SET stamp = 1000000 * (SELECT created FROM jobs WHERE jobs.jid = events.jid);

-- The rest is for events of the kind 'fired'. `total` is the size of this one and of all before it.
ALTER TABLE events ADD COLUMN tag TEXT;
ALTER TABLE events ADD COLUMN number INTEGER;
ALTER TABLE events ADD COLUMN total INTEGER;
ALTER TABLE events ADD COLUMN content BLOB;
CREATE INDEX fired_events ON events (total) WHERE total IS NOT NULL;
CREATE UNIQUE INDEX numbered_events ON events (minion, number) WHERE number IS NOT NULL;

-- Nothing ever set a lease's one cursor.
ALTER TABLE leases DROP COLUMN cursor;
ALTER TABLE leases ADD COLUMN bookmarks BLOB;
