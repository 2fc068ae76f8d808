//! Events. One that tells of a job holds only its jid, and goes when the job does.

use std::collections::HashMap;
use std::sync::Arc;

use brine_master::store::{Cursor, EventPage, Fired, Happening, JobNews, StoredEvent, TagFilter};
use brine_protocol::frame::{pack, packed_size, unpack};
use brine_protocol::{JobRecord, MinionId};
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::failure::{Attempt, Failure};
use crate::jobs;

/// A page ends at whichever of these comes first.
const PAGE_ROWS: i64 = 4096;
const PAGE_EVENTS: usize = 256;
const PAGE_BYTES: usize = 1 << 20;
/// What an event takes beside its content, in its row and the indexes.
const ROW_BYTES: usize = 128;

pub(crate) fn note(database: &Connection, news: JobNews, jid: &str, minion: Option<&str>) -> Attempt<()> {
    let mut insert =
        database.prepare_cached("INSERT INTO events (kind, jid, minion, stamp) VALUES (?, ?, ?, ?)")?;
    insert.execute(params![news.name(), jid, minion, brine_master::microseconds()])?;
    Ok(())
}

pub(crate) fn append(
    database: &Connection,
    origin: Option<&str>,
    events: &[Fired],
    most_bytes: i64,
) -> Attempt<()> {
    let mut select = database.prepare_cached("SELECT max(total) FROM events WHERE total IS NOT NULL")?;
    let mut total = select.query_row([], |row| row.get::<_, Option<i64>>(0))?.unwrap_or_default();
    let mut insert = database.prepare_cached(
        "INSERT INTO events (kind, minion, stamp, tag, number, total, content) VALUES ('fired', ?, ?, ?, ?, ?, ?)
         ON CONFLICT DO NOTHING",
    )?;
    for fired in events {
        let (content, stamp, event) = (pack(fired)?, brine_master::microseconds(), &fired.event);
        let after = total + (content.len() + ROW_BYTES) as i64;
        if insert.execute(params![origin, stamp, &*event.tag, event.number, after, content])? > 0 {
            total = after;
        }
    }
    database.prepare_cached("DELETE FROM events WHERE total <= ?")?.execute([total - most_bytes.max(1)])?;
    Ok(())
}

pub(crate) fn prune(database: &Connection, before: i64) -> Attempt<()> {
    let last = last_before(database, before.saturating_mul(1_000_000))?;
    database.execute("DELETE FROM events WHERE cursor <= ? AND total IS NOT NULL", [last.0])?;
    Ok(())
}

pub(crate) fn last_before(database: &Connection, microseconds: i64) -> Attempt<Cursor> {
    let mut select =
        database.prepare_cached("SELECT cursor FROM events WHERE stamp >= ? ORDER BY cursor LIMIT 1")?;
    let first: Option<i64> = select.query_row([microseconds], |row| row.get(0)).optional()?;
    first.map_or_else(|| newest(database), |first| Ok(Cursor(first - 1)))
}

pub(crate) fn newest(database: &Connection) -> Attempt<Cursor> {
    let mut select = database.prepare_cached("SELECT seq FROM sqlite_sequence WHERE name = 'events'")?;
    Ok(Cursor(select.query_row([], |row| row.get(0)).optional()?.unwrap_or_default()))
}

pub(crate) fn page(database: &Connection, after: Cursor, wanted: &TagFilter) -> Attempt<EventPage> {
    let mut select = database.prepare_cached(
        "SELECT cursor, stamp, kind, jid, minion, tag FROM events WHERE cursor > ? ORDER BY cursor LIMIT ?",
    )?;
    let mut rows = select.query([after.0, PAGE_ROWS])?;
    let (mut page, mut reader) = (EventPage { events: Vec::new(), end: after }, Reader::new(database));
    while page.events.len() < PAGE_EVENTS
        && reader.bytes < PAGE_BYTES
        && let Some(row) = rows.next()?
    {
        page.end = Cursor(row.get(0)?);
        if let Some(happening) = reader.read(row, wanted)? {
            page.events.push(StoredEvent { cursor: page.end, stamp: row.get(1)?, happening });
        }
    }
    Ok(page)
}

/// Loads what the rows of one page point at.
struct Reader<'a> {
    database: &'a Connection,
    jobs: HashMap<String, Arc<JobRecord>>,
    bytes: usize,
}

impl<'a> Reader<'a> {
    fn new(database: &'a Connection) -> Self {
        Self { database, jobs: HashMap::new(), bytes: 0 }
    }

    fn read(&mut self, row: &Row, wanted: &TagFilter) -> Attempt<Option<Happening>> {
        let text = |column| Attempt::Ok(row.get::<_, Option<String>>(column)?.unwrap_or_default());
        let kind = text(2)?;
        if kind == "fired" {
            return wanted(&text(5)?).then(|| self.fired(row.get(0)?)).transpose();
        }
        let Some(news) = JobNews::from_name(&kind) else {
            return Err(Failure::unknown("event", &kind));
        };
        let (jid, minion) = (text(3)?, text(4)?);
        if wanted(&news.tag(&jid, &minion)) { self.of_job(news, jid, minion) } else { Ok(None) }
    }

    fn fired(&mut self, cursor: i64) -> Attempt<Happening> {
        let mut select = self.database.prepare_cached("SELECT content FROM events WHERE cursor = ?")?;
        let content: Vec<u8> = select.query_row([cursor], |row| row.get(0))?;
        self.bytes += content.len();
        Ok(Happening::Fired(unpack(&content)?))
    }

    fn of_job(&mut self, news: JobNews, jid: String, minion: String) -> Attempt<Option<Happening>> {
        if !self.jobs.contains_key(&jid) {
            let Some(job) = jobs::get(self.database, &jid)? else { return Ok(None) };
            self.bytes += packed_size(&job)?;
            self.jobs.insert(jid.clone(), Arc::new(job));
        }
        let job = self.jobs[&jid].clone();
        Ok(match news {
            JobNews::New => {
                Some(Happening::JobCreated { job, targets: jobs::target_ids(self.database, &jid)? })
            }
            JobNews::Lost => Some(Happening::Lost { job, id: minion.try_into()? }),
            JobNews::Return => {
                let id = MinionId::try_from(minion)?;
                let target = jobs::named_targets(self.database, &jid, std::slice::from_ref(&id))?.pop();
                let result = target.and_then(|target| target.result);
                self.bytes += packed_size(&result)?;
                result.map(|result| Happening::Returned { job, id, result })
            }
        })
    }
}
