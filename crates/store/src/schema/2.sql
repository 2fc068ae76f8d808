-- Until when the job may be sent, in seconds since 1970; then the connection and spool that it last went to.
ALTER TABLE targets ADD COLUMN expires INTEGER NOT NULL DEFAULT 0;
ALTER TABLE targets ADD COLUMN connection INTEGER;
ALTER TABLE targets ADD COLUMN spool INTEGER;
UPDATE targets SET connection = 0 WHERE status IN ('sent', 'running', 'lost');

DROP INDEX open_targets;
CREATE INDEX open_targets ON targets (minion)
    WHERE status IN ('held', 'queued', 'sent', 'delivered', 'running');
CREATE INDEX queued_targets ON targets (expires) WHERE status = 'queued';

CREATE TABLE sightings (
    minion TEXT PRIMARY KEY,
    seen INTEGER NOT NULL
) STRICT;
