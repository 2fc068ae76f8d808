//! A transaction that writes. Each holds one lock from its start to its end, across all masters.
//!
//! So none can deadlock, each sees all that came before it, and cursors and positions are given in the order of their
//! commits. The price is that the cluster writes no faster than one connection can, with its writes in groups.

use std::collections::HashMap;
use std::sync::Arc;

use brine_master::store::{Instance, JobNews, Topic};
use brine_protocol::frame::pack;
use brine_protocol::{Jid, MinionId};
use brine_value::Str;
use parking_lot::Mutex;
use tokio_postgres::Row;

use crate::failure::Attempt;
use crate::rows::column;
use crate::session::{Parameters, Session};

/// The number is arbitrary, but masters of every release must agree on it.
pub(crate) const BEGIN: &str = "BEGIN; SELECT pg_advisory_xact_lock(422826438245)";
/// What a fired event takes beside its content, in its row and the indexes.
const ROW_BYTES: i64 = 128;

const CONCLUDE: &str = "
    WITH noted AS (
        INSERT INTO events (cursor, stamp, size, kind, jid, minion, tag, number, total, content)
        SELECT $1::bigint + place, $2, size, kind, jid, minion, tag, number, total, content
        FROM unnest($3::bigint[], $4::text[], $5::text[], $6::text[], $7::text[], $8::bigint[], $9::bigint[], $10::bytea[])
            WITH ORDINALITY AS new (size, kind, jid, minion, tag, number, total, content, place)
        ON CONFLICT DO NOTHING
    ), trimmed AS (
        DELETE FROM events WHERE total <= $11::bigint - $12::bigint
    ), changed AS (
        INSERT INTO changes SELECT $13, $14, $15::bytea WHERE $15 IS NOT NULL
    )
    UPDATE cluster SET cursor = $1 + cardinality($3), total = $11, position = $13 RETURNING pg_notify('brine', '')";

#[derive(Clone)]
pub(crate) struct Transaction {
    session: Arc<Session>,
    pub instance: Instance,
    notes: Arc<Mutex<Notes>>,
}

/// What is written last, in one statement.
#[derive(Default)]
struct Notes {
    position: i64,
    cursor: i64,
    total: i64,
    most_bytes: Option<i64>,
    events: Vec<NewEvent>,
    changes: Vec<(Topic, Vec<MinionId>)>,
    places: HashMap<Topic, usize>,
}

#[derive(Clone, Default)]
pub(crate) struct NewEvent {
    pub size: i64,
    pub kind: &'static str,
    pub jid: Option<Jid>,
    pub minion: Option<MinionId>,
    pub tag: Option<Str>,
    pub number: Option<i64>,
    pub total: Option<i64>,
    pub content: Option<Arc<[u8]>>,
}

impl Transaction {
    /// `None` unless the instance is a member, with as many commits as it believes.
    pub async fn begin(session: Arc<Session>, instance: Instance, commits: i64) -> Attempt<Option<Self>> {
        let script = format!(
            "{BEGIN}; SELECT position, cursor, total FROM cluster;
             UPDATE commits SET count = count + 1 WHERE instance = {instance} AND count = {commits} RETURNING count"
        );
        let notes = match (&*session.script(&script).await?, instance) {
            (&[position, cursor, total], 0) | (&[position, cursor, total, _], _) => {
                Notes { position, cursor, total, ..Notes::default() }
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { session, instance, notes: Arc::new(Mutex::new(notes)) }))
    }

    pub async fn query(&self, text: &'static str, parameters: Parameters<'_>) -> Attempt<Vec<Row>> {
        self.session.query(text, parameters).await
    }

    /// Has every master look at these minions again.
    pub fn tell(&self, topic: Topic, ids: impl IntoIterator<Item = MinionId>) {
        let mut ids = ids.into_iter().peekable();
        if ids.peek().is_none() && !matches!(topic, Topic::Masters | Topic::Withdrawn(_)) {
            return;
        }
        let Notes { changes, places, .. } = &mut *self.notes.lock();
        let place = *places.entry(topic).or_insert_with_key(|topic| {
            changes.push((topic.clone(), Vec::new()));
            changes.len() - 1
        });
        changes[place].1.extend(ids);
    }

    pub fn note(&self, news: JobNews, jid: &Jid, minion: Option<&MinionId>, size: usize) {
        let (size, jid, minion) = (size as i64, Some(jid.clone()), minion.cloned());
        self.notes.lock().events.push(NewEvent {
            size,
            kind: news.name(),
            jid,
            minion,
            ..NewEvent::default()
        });
    }

    /// The oldest fired events go, down to `most_bytes`.
    pub fn fire(&self, event: NewEvent, most_bytes: i64) {
        let mut notes = self.notes.lock();
        notes.total += event.size + ROW_BYTES;
        notes.most_bytes = Some(most_bytes.max(1));
        let total = Some(notes.total);
        notes.events.push(NewEvent { total, ..event });
    }

    /// Writes the notes. All that is left is to commit.
    pub async fn conclude(&self) -> Attempt<()> {
        let Notes { position, cursor, total, most_bytes, events, changes, .. } =
            std::mem::take(&mut *self.notes.lock());
        if events.is_empty() && changes.is_empty() {
            return Ok(());
        }
        let content = (!changes.is_empty()).then(|| pack(&changes)).transpose()?;
        let parameters: Parameters = &[
            &cursor,
            &brine_master::microseconds(),
            &column(&events, |it| it.size),
            &column(&events, |it| it.kind),
            &column(&events, |it| it.jid.as_deref()),
            &column(&events, |it| it.minion.as_deref()),
            &column(&events, |it| it.tag.as_deref()),
            &column(&events, |it| it.number),
            &column(&events, |it| it.total),
            &column(&events, |it| it.content.as_deref()),
            &total,
            &most_bytes,
            &(position + i64::from(content.is_some())),
            &self.instance,
            &content,
        ];
        self.query(CONCLUDE, parameters).await.map(drop)
    }
}
