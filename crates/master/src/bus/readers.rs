//! Readers that carry on after a restart from where they had come to. One master at a time has them.

use std::sync::Arc;
use std::time::Duration;

use brine_value::{ErrorKind, Result, Str, bail};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::{Follower, Occurrence};
use crate::Master;
use crate::cluster::Tenure;
use crate::store::{Bookmarks, Cursor, Lease};

const RENEWAL: Duration = Duration::from_secs(20);
/// After a crash, up to this much is read again.
const SAVING_PAUSE: Duration = Duration::from_millis(500);

pub struct Readers {
    master: Arc<Master>,
    lease: Lease,
    tenure: Tenure,
    /// Of the readers that there were before the restart. One that is not asked for again is forgotten.
    earlier: parking_lot::Mutex<Bookmarks>,
    bookmarks: watch::Sender<Bookmarks>,
}

/// Its bookmark goes when it is dropped.
pub struct Reader {
    name: String,
    follower: Follower,
    bookmarks: watch::Sender<Bookmarks>,
}

impl Master {
    /// Waits until this master holds the lease of that name.
    pub async fn readers(self: &Arc<Self>, name: &str) -> Result<Readers> {
        loop {
            let mut vacancies = self.vacancies();
            if let Some(readers) = self.insist(|| self.readers_if_free(name)).await? {
                return Ok(readers);
            }
            drop(timeout(RENEWAL, vacancies.changed()).await);
        }
    }

    /// `None` while another master holds the lease.
    pub async fn readers_if_free(self: &Arc<Self>, name: &str) -> Result<Option<Readers>> {
        let tenure = self.tenure();
        let Some(lease) = self.take_lease(name.into()).await? else { return Ok(None) };
        let earlier = self.store.bookmarks(lease.clone()).await?.into();
        Ok(Some(Readers {
            master: self.clone(),
            lease,
            tenure,
            earlier,
            bookmarks: watch::Sender::default(),
        }))
    }

    /// It has no term of its own, and so passes on as soon as its holder has ended.
    pub(crate) async fn take_lease(&self, name: Str) -> Result<Option<Lease>> {
        self.store.acquire_lease(name, self.node.id.clone(), 0..0).await
    }
}

impl Readers {
    /// A reader of a new name begins after the newest event.
    pub async fn open(
        &self,
        name: &str,
        wanted: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) -> Result<Reader> {
        let earlier = self.earlier.lock().remove(name);
        let start = match earlier {
            Some(cursor) => cursor,
            None => self.master.newest_event().await?,
        };
        let (follower, bookmarks) = (self.master.follow(start, wanted), self.bookmarks.clone());
        let reader = Reader { name: name.into(), follower, bookmarks };
        reader.mark(start);
        Ok(reader)
    }

    /// How many events the slowest reader has still to look at.
    pub async fn lag(&self) -> Result<u64> {
        let (newest, slowest) =
            (self.master.newest_event().await?, self.bookmarks.borrow().values().min().copied());
        Ok(slowest.map_or(0, |slowest| (newest.0 - slowest.0).max(0) as u64))
    }

    /// Call it once every reader is open, and before any event that they must not miss.
    pub async fn save(&self) -> Result<()> {
        let bookmarks = self.bookmarks.borrow().clone();
        if !self.master.store.save_bookmarks(self.lease.clone(), bookmarks).await? {
            bail!(Cancelled, "Another master has taken over '{}'", self.lease.name);
        }
        Ok(())
    }

    /// Saves the bookmarks as they move. It ends if the lease is lost.
    pub async fn keep_saved(&self) {
        let mut moves = self.bookmarks.subscribe();
        let saving = async {
            loop {
                drop(timeout(RENEWAL, moves.changed()).await);
                sleep(SAVING_PAUSE).await;
                moves.mark_unchanged();
                match self.master.insist(|| self.save()).await {
                    Err(error) if error.kind() == ErrorKind::Cancelled => return,
                    saved => saved.unwrap_or_else(|error| log::error!("{error}")),
                }
            }
        };
        tokio::select! {
            () = self.tenure.ended() => {}
            () = saving => {}
        }
    }
}

impl Reader {
    /// As [`Follower::next`], with the end of the page.
    pub async fn next(&mut self) -> (Vec<Occurrence>, Cursor) {
        (self.follower.next().await, self.follower.position())
    }

    /// Notes that every event up to here has been dealt with.
    pub fn mark(&self, cursor: Cursor) {
        self.bookmarks.send_modify(|all| _ = all.insert(self.name.clone(), cursor));
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.bookmarks.send_modify(|all| _ = all.remove(&self.name));
    }
}
