//! The event bus. Events go into the store and are read from it by cursor, so a reader that stalls holds no
//! memory, and misses nothing.

mod audience;
mod intake;
mod readers;
mod wording;

use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_protocol::client::{Answer, LISTENING_INTERVAL};
use brine_protocol::event::{Lineage, is_wanted};
use brine_protocol::{Bytes, Event, MinionId};
use brine_value::{Result, Str};
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};

pub use self::readers::{Reader, Readers};
use crate::commands::Answers;
use crate::store::{Cursor, Fired, TagFilter};
use crate::{Master, Operator, Store};

/// The master's own events that wait for the store. Further ones are dropped, and logged.
const MAX_ANNOUNCEMENTS: usize = 100_000;
const ANNOUNCED_AT_ONCE: usize = 1024;
const USUAL_HISTORY_BYTES: i64 = 256 << 20;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub(crate) struct Bus {
    writer: Arc<Writer>,
    announcements: mpsc::Sender<Fired>,
    audience: audience::Audience,
}

struct Writer {
    store: Arc<dyn Store>,
    /// It only wakes readers. The store is the truth.
    written: watch::Sender<()>,
    event_bytes: usize,
    history_bytes: i64,
}

/// An event as it is read.
#[derive(Clone, Debug)]
pub struct Occurrence {
    pub cursor: Cursor,
    /// In microseconds since 1970. The event's `_stamp` says the same.
    pub stamp: i64,
    pub event: Event,
    /// What the event's masks stand for. See [`Master::unseal_event`].
    pub(crate) sealed: Option<Bytes>,
    pub lineage: Option<Lineage>,
}

/// Reads the events that a filter wants, in order.
pub struct Follower {
    store: Arc<dyn Store>,
    written: watch::Receiver<()>,
    wanted: TagFilter,
    position: Cursor,
    is_behind: bool,
}

impl Bus {
    pub fn start(store: Arc<dyn Store>, config: &Config) -> Self {
        let writer = Arc::new(Writer {
            store,
            written: watch::Sender::default(),
            event_bytes: config
                .int("max_event_size")
                .and_then(|size| size.try_into().ok())
                .unwrap_or(usize::MAX),
            history_bytes: config.int("event_history_bytes").unwrap_or(USUAL_HISTORY_BYTES),
        });
        let (announcements, mut queue) = mpsc::channel(MAX_ANNOUNCEMENTS);
        let own = writer.clone();
        tokio::spawn(async move {
            let mut events = Vec::new();
            while queue.recv_many(&mut events, ANNOUNCED_AT_ONCE).await > 0 {
                let mut stored = own.append(None, events.clone()).await;
                while stored.is_err() && is_away(&*own.store).await {
                    stored = own.append(None, events.clone()).await;
                }
                events.clear();
                stored.unwrap_or_else(|error| log::error!("Events were not stored: {error}"));
            }
        });
        Self { writer, announcements, audience: audience::Audience::default() }
    }

    /// Fires an event of the master's own, without waiting for the disk.
    pub fn announce(&self, event: Event, lineage: Option<Lineage>) {
        if let Err(mpsc::error::TrySendError::Full(Fired { event, .. })) =
            self.announcements.try_send(Fired { event, lineage })
        {
            log::error!("The event {} was dropped: the store is too far behind", event.tag);
        }
    }

    /// To be called after any change that the store notes with an event.
    pub fn wake(&self) {
        self.writer.written.send_replace(());
    }
}

/// Whether a failure is part of an outage of a cluster's store. It gives the heartbeat the time to find that out.
async fn is_away(store: &dyn Store) -> bool {
    let Some(shared) = store.shared() else { return false };
    let was_away = shared.check().is_err();
    sleep(PAUSE_AFTER_FAILURE).await;
    was_away || shared.check().is_err()
}

impl Writer {
    async fn append(&self, origin: Option<MinionId>, events: Vec<Fired>) -> Result<()> {
        let trim = |fired: Fired| Fired { event: fired.event.trimmed(self.event_bytes), ..fired };
        self.store.append_events(origin, events.into_iter().map(trim).collect(), self.history_bytes).await?;
        self.written.send_replace(());
        Ok(())
    }
}

impl Master {
    /// Stores the events, with whatever tags they have.
    pub async fn fire(&self, operator: &Operator, events: Vec<Event>) -> Result<()> {
        let fired = |mut event: Event| -> Result<Fired> {
            // A login was allowed the tag that it showed.
            event.original.take_if(|_| !operator.is_trusted());
            let (real, named) = event.opened();
            real.check()?;
            Ok(Fired { event: self.seal_event(None, real, &named)?, lineage: operator.lineage().cloned() })
        };
        let events = events.into_iter().map(fired).collect::<Result<Vec<_>>>()?;
        self.bus.writer.append(None, events).await
    }

    pub async fn newest_event(&self) -> Result<Cursor> {
        self.store.newest_event().await
    }

    pub fn follow(&self, after: Cursor, wanted: impl Fn(&str) -> bool + Send + Sync + 'static) -> Follower {
        let (store, written) = (self.store.clone(), self.bus.writer.written.subscribe());
        Follower { store, written, wanted: Arc::new(wanted), position: after, is_behind: true }
    }

    /// It ends only when the operator leaves.
    pub(crate) async fn listen(
        &self,
        patterns: Vec<Str>,
        since: Option<i64>,
        answers: &Answers,
    ) -> Result<()> {
        let start = match since {
            Some(since) => self.store.last_event_before(since).await?,
            None => self.newest_event().await?,
        };
        let mut follower = self.follow(start, move |tag| is_wanted(&patterns, tag));
        loop {
            let mut next = std::pin::pin!(follower.next());
            let page = loop {
                answers.give(Answer::Listening {}).await?;
                if let Ok(page) = timeout(LISTENING_INTERVAL, &mut next).await {
                    break page;
                }
            };
            for Occurrence { event, .. } in page {
                answers.give(Answer::Event { event }).await?;
            }
        }
    }
}

impl Follower {
    /// The next page, which is empty if none of its events was wanted. It waits while there are no new
    /// events, and while the store is failing. If it is dropped, no event is skipped.
    pub async fn next(&mut self) -> Vec<Occurrence> {
        loop {
            if !self.is_behind && self.written.changed().await.is_err() {
                return std::future::pending().await;
            }
            self.is_behind = true;
            self.written.mark_unchanged();
            match self.store.events(self.position, self.wanted.clone()).await {
                Ok(page) if page.end == self.position => self.is_behind = false,
                Ok(page) => {
                    self.position = page.end;
                    return page.events.into_iter().filter_map(wording::word).collect();
                }
                Err(error) => {
                    if !is_away(&*self.store).await {
                        log::error!("Events cannot be read: {error}");
                    }
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    /// The end of the last page.
    pub fn position(&self) -> Cursor {
        self.position
    }
}
