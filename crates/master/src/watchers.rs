//! The operators who are waiting for jobs to return.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use brine_protocol::client::Answer;
use brine_protocol::{Jid, MinionId};
use tokio::sync::mpsc;
use tokio::time::Instant;

#[derive(Default)]
pub(crate) struct Watchers(Mutex<HashMap<Jid, Watcher>>);

struct Watcher {
    /// When to give up on each target. One that is connected and running the job has no deadline.
    awaited: HashMap<MinionId, Option<Instant>>,
    answers: mpsc::Sender<Answer>,
}

impl Watchers {
    /// Gives one answer for each target, then ends. It has room for them all, so a stalled operator
    /// holds up no minion.
    pub fn watch(&self, jid: &Jid, targets: Vec<MinionId>, deadline: Instant) -> mpsc::Receiver<Answer> {
        let (answers, receiver) = mpsc::channel(targets.len().max(1));
        if !targets.is_empty() {
            let awaited = targets.into_iter().map(|id| (id, Some(deadline))).collect();
            self.all().insert(jid.clone(), Watcher { awaited, answers });
        }
        receiver
    }

    pub fn stop_watching(&self, jid: &Jid) {
        self.all().remove(jid);
    }

    /// Notes that the target is running the job.
    pub fn confirm(&self, jid: &Jid, id: &MinionId) {
        if let Some(deadline) = self.all().get_mut(jid).and_then(|watcher| watcher.awaited.get_mut(id)) {
            *deadline = None;
        }
    }

    /// Passes on the target's answer, unless it has had one.
    pub fn settle(&self, jid: &Jid, id: &MinionId, answer: Answer) {
        let mut all = self.all();
        let Some(watcher) = all.get_mut(jid) else { return };
        if watcher.awaited.remove(id).is_some() {
            drop(watcher.answers.try_send(answer));
        }
        if watcher.awaited.is_empty() {
            all.remove(jid);
        }
    }

    /// The targets whose time is up. Those that are away have until `grace` at the latest.
    pub fn overdue(&self, jid: &Jid, is_away: impl Fn(&MinionId) -> bool, grace: Instant) -> Vec<MinionId> {
        let (mut all, now) = (self.all(), Instant::now());
        let mut overdue = Vec::new();
        for (id, deadline) in all.get_mut(jid).into_iter().flat_map(|watcher| &mut watcher.awaited) {
            if is_away(id) {
                *deadline = Some(deadline.map_or(grace, |deadline| deadline.min(grace)));
            }
            if deadline.is_some_and(|deadline| deadline <= now) {
                overdue.push(id.clone());
            }
        }
        overdue
    }

    fn all(&self) -> MutexGuard<'_, HashMap<Jid, Watcher>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
