//! The targets that someone is waiting for, and when to stop waiting.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use brine_protocol::client::Absence;
use brine_protocol::{Activity, Jid, JobOrder, JobReturn, MinionId, Reply};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::Master;
use crate::news::{Feed, News};

pub(crate) const PRESENCE_CHECK: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) struct Watchers(Mutex<HashMap<Jid, Watcher>>);

struct Watcher {
    /// When to give up on each target. One that is connected and has the job has no deadline.
    awaited: HashMap<MinionId, Option<Instant>>,
    feed: Feed,
    is_withdrawn: bool,
    wants_steps: bool,
    /// The targets that have sent their render times, if those are wanted.
    timed: Option<HashSet<MinionId>>,
    /// From other masters: the returns to show in place of those that are about to be stored.
    unmasked: HashMap<MinionId, JobReturn>,
    emptied: Arc<Notify>,
}

/// Feeds one piece of news for each target that it expects, until it is dropped.
pub(crate) struct Watch<'a> {
    watchers: &'a Watchers,
    jid: Jid,
    emptied: Arc<Notify>,
}

impl Watchers {
    pub fn watch(&self, JobOrder { jid, handling, .. }: &JobOrder, feed: Feed) -> Watch<'_> {
        let emptied = Arc::new(Notify::new());
        let (wants_steps, timed) = (handling.progress.is_some(), handling.times_renders.then(HashSet::new));
        let watcher = Watcher {
            awaited: HashMap::new(),
            feed,
            is_withdrawn: false,
            wants_steps,
            timed,
            unmasked: HashMap::new(),
            emptied: emptied.clone(),
        };
        self.all().insert(jid.clone(), watcher);
        Watch { watchers: self, jid: jid.clone(), emptied }
    }

    /// Notes that the target has the job.
    pub fn confirm(&self, jid: &Jid, id: &MinionId) {
        if let Some(deadline) = self.all().get_mut(jid).and_then(|watcher| watcher.awaited.get_mut(id)) {
            *deadline = None;
        }
    }

    /// A refusal tells the minion to stop reporting.
    pub fn pass_on(&self, jid: &Jid, id: &MinionId, activity: Activity) -> Reply {
        let mut all = self.all();
        if let Some(watcher) = all.get_mut(jid).filter(|watcher| watcher.awaited.contains_key(id))
            && match activity {
                Activity::Step { .. } => watcher.wants_steps,
                Activity::Renders { .. } => {
                    watcher.timed.as_mut().is_some_and(|timed| timed.insert(id.clone()))
                }
            }
        {
            watcher.feed.push(News::Activity(id.clone(), activity.bounded()));
            return Reply::Done {};
        }
        Reply::Refused { message: format!("Nobody is watching job {jid}") }
    }

    pub fn has(&self, jid: &Jid) -> bool {
        self.all().contains_key(jid)
    }

    pub fn keep_unmasked(&self, jid: &Jid, id: &MinionId, result: JobReturn) {
        if let Some(watcher) = self.all().get_mut(jid).filter(|watcher| watcher.awaited.contains_key(id)) {
            watcher.unmasked.insert(id.clone(), result);
        }
    }

    pub fn take_unmasked(&self, jid: &Jid, id: &MinionId) -> Option<JobReturn> {
        self.all().get_mut(jid)?.unmasked.remove(id)
    }

    pub fn awaited_among(&self, jid: &Jid, mut ids: Vec<MinionId>) -> Vec<MinionId> {
        let all = self.all();
        let awaited = all.get(jid).map(|watcher| &watcher.awaited);
        ids.retain(|id| awaited.is_some_and(|awaited| awaited.contains_key(id)));
        ids
    }

    pub fn all_awaited(&self) -> Vec<(Jid, Vec<MinionId>)> {
        self.all().iter().map(|(jid, it)| (jid.clone(), it.awaited.keys().cloned().collect())).collect()
    }

    pub fn note_withdrawal(&self, jid: &Jid) {
        if let Some(watcher) = self.all().get_mut(jid) {
            watcher.is_withdrawn = true;
        }
    }

    /// Passes on what became of a target, if that is still awaited.
    pub fn settle(&self, jid: &Jid, news: News) {
        let mut all = self.all();
        let Some(watcher) = all.get_mut(jid) else { return };
        if news.target().and_then(|id| watcher.awaited.remove(id)).is_some() {
            watcher.feed.push(news);
            if watcher.awaited.is_empty() {
                watcher.emptied.notify_one();
            }
        }
    }

    fn all(&self) -> MutexGuard<'_, HashMap<Jid, Watcher>> {
        self.0.lock()
    }
}

impl Watch<'_> {
    pub fn expect(&self, ids: impl IntoIterator<Item = MinionId>, time_to_confirm: Duration) {
        let deadline = Some(Instant::now() + time_to_confirm);
        if let Some(watcher) = self.watchers.all().get_mut(&self.jid) {
            watcher.awaited.extend(ids.into_iter().map(|id| (id, deadline)));
        }
    }

    /// Gives every target at least so long from now.
    pub fn postpone(&self, by: Duration) {
        let (mut all, earliest) = (self.watchers.all(), Instant::now() + by);
        let deadlines = all.get_mut(&self.jid).into_iter().flat_map(|watcher| watcher.awaited.values_mut());
        deadlines.flatten().for_each(|deadline| *deadline = earliest.max(*deadline));
    }

    pub fn is_withdrawn(&self) -> bool {
        self.watchers.all().get(&self.jid).is_some_and(|watcher| watcher.is_withdrawn)
    }

    /// The targets whose time is up. Those that are away have until `grace` at the latest, unless they get a reprieve.
    fn overdue(
        &self,
        is_away: impl Fn(&MinionId) -> bool,
        grace: Instant,
        reprieve: impl Fn(&MinionId) -> Option<Instant>,
    ) -> Vec<MinionId> {
        let (mut all, now) = (self.watchers.all(), Instant::now());
        let mut overdue = Vec::new();
        for (id, deadline) in all.get_mut(&self.jid).into_iter().flat_map(|watcher| &mut watcher.awaited) {
            if is_away(id) {
                *deadline = Some(deadline.map_or(grace, |deadline| deadline.min(grace)));
            }
            *deadline = deadline.map(|deadline| reprieve(id).unwrap_or(deadline));
            if deadline.is_some_and(|deadline| deadline <= now) {
                overdue.push(id.clone());
            }
        }
        overdue
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.watchers.all().remove(&self.jid);
    }
}

impl Master {
    /// Ends once no target is awaited. One that is connected and has the job is waited for without end.
    pub(crate) async fn time_out_silent_targets(&self, watch: &Watch<'_>, patience: Duration) {
        while timeout(PRESENCE_CHECK, watch.emptied.notified()).await.is_err() {
            self.give_up_on_overdue(watch, patience, |_| false);
        }
    }

    /// A target's time to confirm starts afresh for as long as it is excused.
    pub(crate) fn give_up_on_overdue(
        &self,
        watch: &Watch,
        patience: Duration,
        is_excused: impl Fn(&MinionId) -> bool,
    ) {
        let afresh = Instant::now() + self.time_to_confirm(patience);
        let reprieve = |id: &MinionId| is_excused(id).then_some(afresh);
        for id in watch.overdue(|id| !self.roster.is_connected(id), Instant::now() + patience, reprieve) {
            self.watchers.settle(&watch.jid, News::Missing(id, Absence::NoResponse));
        }
    }
}
