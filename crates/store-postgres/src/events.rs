//! Events. One that tells of a job holds only its jid, and is read only while the job is kept.

use std::collections::HashMap;
use std::sync::Arc;

use brine_master::store::{Cursor, EventPage, Fired, Happening, JobNews, StoredEvent, TagFilter};
use brine_protocol::frame::{pack, unpack};
use brine_protocol::{Jid, JobRecord, JobReturn, MinionId};
use tokio_postgres::Row;

use crate::committer::Committer;
use crate::database::Database;
use crate::failure::{Attempt, Failure};
use crate::jobs::{self, PRUNED_AT_ONCE};
use crate::rows::{self, column, each};
use crate::transaction::{NewEvent, Transaction};

/// A page ends at whichever of these comes first.
const PAGE_ROWS: i64 = 256;
const PAGE_BYTES: i64 = 1 << 20;

pub(crate) fn packed(origin: &Option<MinionId>, fired: &Fired) -> Attempt<NewEvent> {
    let (content, event) = (pack(fired)?, &fired.event);
    Ok(NewEvent {
        size: content.len() as i64,
        kind: "fired",
        minion: origin.clone(),
        // The column is only for filters, and text holds no NUL.
        tag: Some(event.tag.replace('\0', "\u{fffd}").into()),
        number: event.number,
        content: Some(content.into()),
        ..NewEvent::default()
    })
}

pub(crate) async fn append(
    transaction: Transaction,
    lots: Arc<Vec<(Vec<NewEvent>, i64)>>,
) -> Attempt<Vec<()>> {
    for (events, most_bytes) in lots.iter() {
        events.iter().for_each(|event| transaction.fire(event.clone(), *most_bytes));
    }
    Ok(vec![(); lots.len()])
}

pub(crate) async fn prune(database: &Database, committer: &Committer, before: i64) -> Attempt<()> {
    let delete = "DELETE FROM events WHERE cursor = ANY(ARRAY(
            SELECT cursor FROM events WHERE cursor <= $1 AND (SELECT true FROM jobs WHERE jid = events.jid) IS NULL
            LIMIT $2
        )) RETURNING 1";
    let last = last_before(database, before.saturating_mul(1_000_000)).await?.0;
    while committer.statement(delete, vec![Box::new(last), Box::new(PRUNED_AT_ONCE)]).await?.len() as i64
        == PRUNED_AT_ONCE
    {}
    Ok(())
}

/// Stamps have no index, but they rise with the cursors, as far as the masters' clocks agree.
pub(crate) async fn last_before(database: &Database, microseconds: i64) -> Attempt<Cursor> {
    let select = "SELECT cursor FROM (SELECT cursor, stamp FROM events WHERE cursor > $1 ORDER BY cursor LIMIT 1) AS next
        WHERE stamp < $2";
    let (mut low, mut high) = (0, newest(database).await?.0);
    while low < high {
        let middle = low + (high - low) / 2;
        match rows::number(database.query(select, &[&middle, &microseconds]).await?)? {
            Some(earlier) => low = earlier,
            None => high = middle,
        }
    }
    Ok(Cursor(low))
}

pub(crate) async fn newest(database: &Database) -> Attempt<Cursor> {
    Ok(Cursor(rows::number(database.query("SELECT cursor FROM cluster", &[]).await?)?.unwrap_or_default()))
}

/// An event that is wanted, before what it points at has been read.
struct Heading {
    cursor: i64,
    stamp: i64,
    of_job: Option<(JobNews, Jid, Option<MinionId>)>,
}

pub(crate) async fn page(database: &Database, after: Cursor, wanted: TagFilter) -> Attempt<EventPage> {
    let select = "SELECT cursor, stamp, size, kind, jid, minion, tag FROM events WHERE cursor > $1 ORDER BY cursor LIMIT $2";
    let (mut headings, mut bytes, mut end) = (Vec::new(), 0, after);
    for row in database.query(select, &[&after.0, &PAGE_ROWS]).await? {
        end = Cursor(row.try_get(0)?);
        if let Some(heading) = heading(&row, &wanted)? {
            headings.push(heading);
            bytes += row.try_get::<_, i64>(2)?;
        }
        if bytes >= PAGE_BYTES {
            break;
        }
    }
    let events = if headings.is_empty() { Vec::new() } else { fill_in(database, headings).await? };
    Ok(EventPage { events, end })
}

fn heading(row: &Row, wanted: &TagFilter) -> Attempt<Option<Heading>> {
    let (cursor, stamp, kind) = (row.try_get(0)?, row.try_get(1)?, row.try_get(3)?);
    if kind == "fired" {
        return Ok(wanted(row.try_get(6)?).then_some(Heading { cursor, stamp, of_job: None }));
    }
    let news = JobNews::from_name(kind).ok_or_else(|| Failure::unknown("event", kind))?;
    let minion: Option<&str> = row.try_get(5)?;
    if !wanted(&news.tag(row.try_get(4)?, minion.unwrap_or_default())) {
        return Ok(None);
    }
    let of_job = Some((news, rows::jid(row, 4)?, minion.map(MinionId::new).transpose()?));
    Ok(Some(Heading { cursor, stamp, of_job }))
}

/// What has been pruned meanwhile is left out.
async fn fill_in(database: &Database, headings: Vec<Heading>) -> Attempt<Vec<StoredEvent>> {
    let select = "SELECT cursor,
            CASE kind WHEN 'return' THEN (SELECT result FROM targets WHERE jid = events.jid AND minion = events.minion)
                ELSE content END,
            CASE kind WHEN 'job' THEN ARRAY(SELECT minion FROM targets WHERE jid = events.jid ORDER BY minion) END
        FROM events WHERE cursor = ANY($1)";
    let found = database.query(select, &[&column(&headings, |it| it.cursor)]).await?;
    let contents: HashMap<i64, Row> =
        found.into_iter().map(|row| Ok((row.try_get(0)?, row))).collect::<Attempt<_>>()?;
    let jids: Vec<&str> = headings.iter().filter_map(|it| Some(&*it.of_job.as_ref()?.1)).collect();
    let found = if jids.is_empty() { Vec::new() } else { database.query(jobs::BY_JID, &[&jids]).await? };
    let jobs: HashMap<Jid, Arc<JobRecord>> =
        each(found, |row| rows::job(row).map(|job| (job.order.jid.clone(), Arc::new(job))))?;
    let mut events = Vec::new();
    for Heading { cursor, stamp, of_job } in headings {
        let Some(row) = contents.get(&cursor) else { continue };
        let happening = match of_job.map(|(news, jid, id)| (news, jobs.get(&jid).cloned(), id)) {
            None => Happening::Fired(unpack(row.try_get(1)?)?),
            Some((JobNews::New, Some(job), _)) => {
                let targets = row.try_get::<_, Vec<&str>>(2)?.into_iter().map(MinionId::new);
                Happening::JobCreated { job, targets: targets.collect::<Result<_, _>>()? }
            }
            Some((JobNews::Return, Some(job), Some(id))) => {
                let Some(result) = row.try_get::<_, Option<&[u8]>>(1)? else { continue };
                Happening::Returned { job, id, result: unpack::<JobReturn>(result)? }
            }
            Some((JobNews::Lost, Some(job), Some(id))) => Happening::Lost { job, id },
            Some(_) => continue,
        };
        events.push(StoredEvent { cursor: Cursor(cursor), stamp, happening });
    }
    Ok(events)
}
