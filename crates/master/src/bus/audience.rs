//! Those who follow every event, such as the API's streams. However many they are, an event is read from the store
//! once, and they are served a few at a time, so that a job's tasks never queue behind them all.

use std::sync::{Arc, Weak};
use std::time::Duration;

use brine_protocol::client::Answer;
use brine_value::Result;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::sleep;

use super::{Follower, Occurrence};
use crate::Master;
use crate::commands::Answers;
use crate::store::Cursor;

/// A larger crowd takes longer to go round, and so gets more events for each write.
const TURNS_BETWEEN_PAUSES: usize = 8;
const PAUSE: Duration = Duration::from_millis(1);
/// What each follower adds to the wait after an event, in which a short job ends and its events join one page.
const GATHERING: Duration = Duration::from_micros(25);

/// It holds nothing while nobody follows.
#[derive(Default)]
pub(super) struct Audience(Mutex<Weak<Shared>>);

struct Shared {
    latest: watch::Receiver<Page>,
    turn: Arc<Turn>,
}

/// It is given in the order of asking, and counts how often.
type Turn = tokio::sync::Mutex<usize>;

#[derive(Clone)]
struct Page {
    after: Cursor,
    end: Cursor,
    events: Arc<[Occurrence]>,
}

impl Master {
    /// It ends only when the operator leaves.
    pub(crate) async fn follow_all(&self, answers: &Answers) -> Result<()> {
        let start = self.newest_event().await?;
        answers.give(Answer::Listening {}).await?;
        tokio::select! {
            outcome = self.pass_on_events(start, answers) => outcome,
            () = answers.unwanted() => Ok(()),
        }
    }

    async fn pass_on_events(&self, mut position: Cursor, answers: &Answers) -> Result<()> {
        let shared = self.join_audience(position);
        let mut latest = shared.latest.clone();
        while latest.wait_for(|page| page.end > position).await.is_ok() {
            let mut turn = shared.turn.lock().await;
            let mut page = latest.borrow().clone();
            if page.after > position {
                page = next_page(&mut self.follow(position, |_| true)).await;
            }
            *turn += 1;
            if turn.is_multiple_of(TURNS_BETWEEN_PAUSES) {
                sleep(PAUSE).await;
            }
            drop(turn);
            for Occurrence { event, .. } in page.events.iter().filter(|it| it.cursor > position) {
                answers.give(Answer::Event { event: event.clone() }).await?;
            }
            position = page.end;
        }
        Ok(())
    }

    fn join_audience(&self, start: Cursor) -> Arc<Shared> {
        let mut current = self.bus.audience.0.lock();
        current.upgrade().unwrap_or_else(|| {
            let (pages, latest) = watch::channel(Page { after: start, end: start, events: [].into() });
            let shared = Arc::new(Shared { latest, turn: Arc::default() });
            tokio::spawn(read_for_all(self.follow(start, |_| true), pages, shared.turn.clone()));
            *current = Arc::downgrade(&shared);
            shared
        })
    }
}

async fn read_for_all(mut follower: Follower, pages: watch::Sender<Page>, turn: Arc<Turn>) {
    loop {
        tokio::select! {
            page = gather(&mut follower, GATHERING * pages.receiver_count() as u32) => drop(pages.send_replace(page)),
            () = pages.closed() => return,
        }
        // Those who were woken line up meanwhile, and all have this page before the next is read.
        sleep(PAUSE).await;
        drop(turn.lock().await);
    }
}

async fn gather(follower: &mut Follower, wait: Duration) -> Page {
    let first = next_page(follower).await;
    if wait < PAUSE {
        return first;
    }
    sleep(wait).await;
    follower.position = first.after;
    next_page(follower).await
}

async fn next_page(follower: &mut Follower) -> Page {
    let after = follower.position();
    let events = follower.next().await.into();
    Page { after, end: follower.position(), events }
}
