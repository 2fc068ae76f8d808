//! The reactor of a master: a lane for each rule, and the changes that the `reactor` runner asks for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use brine_master::{Master, Readers};
use brine_protocol::frame::{pack, unpack};
use brine_value::{Data, Result, Str, bail};
use tokio::sync::{Mutex, oneshot};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::lane::Lane;
use crate::rules::{self, Rule};
use crate::runner::Request;

pub(crate) const NAME: &str = "reactor";
const LAG_CHECK: Duration = Duration::from_secs(1);
/// The master does not wait longer than this for a store that is slow.
const TIME_TO_START: Duration = Duration::from_secs(5);

struct Reactor {
    master: Arc<Master>,
    readers: Readers,
    is_leader: Arc<AtomicBool>,
    running: Mutex<Running>,
}

#[derive(Default)]
struct Running {
    entries: Vec<Data>,
    /// Dropping a set ends its lane.
    lanes: Vec<(Rule, JoinSet<()>)>,
}

/// Call it before minions are served, so that a new rule misses none of their events.
pub async fn start(master: Arc<Master>) -> Result<()> {
    let (entries, (ready, is_ready)) = (rules::entries(&master.node().config)?, oneshot::channel());
    tokio::spawn(async move {
        let mut ready = Some(ready);
        loop {
            let served = serve(&master, entries.clone(), || drop(ready.take())).await;
            served.unwrap_or_else(|error| log::error!("The reactor cannot start: {error}"));
            sleep(LAG_CHECK).await;
        }
    });
    drop(timeout::<oneshot::Receiver<()>>(TIME_TO_START, is_ready).await);
    Ok(())
}

/// It ends if another master takes over.
async fn serve(master: &Arc<Master>, entries: Vec<Data>, mut say_ready: impl FnMut()) -> Result<()> {
    let readers = match master.readers_if_free(NAME).await {
        Ok(Some(readers)) => readers,
        _ => {
            let configured = entries.clone();
            master.answer_for(NAME, move |request| {
                Some(Box::pin(std::future::ready(stand_by(&configured, &request))))
            });
            master.metrics().reactor_lag.store(0, Ordering::Relaxed);
            say_ready();
            master.readers(NAME).await?
        }
    };
    let is_leader = Arc::new(AtomicBool::new(true));
    let reactor = Arc::new(Reactor { master: master.clone(), readers, is_leader, running: Mutex::default() });
    reactor.change(&mut *reactor.running.lock().await, entries).await?;
    let desk = Arc::downgrade(&reactor);
    master.answer_for(NAME, move |request| {
        let reactor = desk.upgrade();
        Some(Box::pin(reactor?.answer(request)))
    });
    say_ready();
    tokio::select! {
        () = reactor.readers.keep_saved() => {}
        () = reactor.show_lag() => {}
    }
    Ok(())
}

/// Answers for a master whose cluster has its reactor on another.
fn stand_by(entries: &[Data], request: &Data) -> Result<Data> {
    match unpack(&pack(request)?)? {
        Request::List {} => Ok(Data::list(entries.iter().cloned())),
        Request::Leader { set: None } => Ok(false.into()),
        _ => bail!(
            Execution,
            "Another master of the cluster is running the reactor; see reactor.is_leader on each"
        ),
    }
}

impl Reactor {
    /// A rule that stays carries on undisturbed.
    async fn change(&self, running: &mut Running, entries: Vec<Data>) -> Result<()> {
        let wanted = rules::rules(&entries);
        for (_, mut lane) in
            running.lanes.extract_if(.., |(rule, _)| !wanted.contains(rule)).collect::<Vec<_>>()
        {
            lane.shutdown().await;
        }
        for rule in wanted {
            if running.lanes.iter().all(|(known, _)| *known != rule) {
                let filter = rule.clone();
                let reader = self.readers.open(&rule.name(), move |tag| filter.matches(tag)).await?;
                let lane = Lane::new(self.master.clone(), rule.clone(), self.is_leader.clone());
                running.lanes.push((rule, JoinSet::from_iter([lane.run(reader)])));
            }
        }
        running.entries = entries;
        self.readers.save().await
    }

    async fn show_lag(&self) {
        loop {
            sleep(LAG_CHECK).await;
            if let Ok(lag) = self.readers.lag().await {
                self.master.metrics().reactor_lag.store(lag, Ordering::Relaxed);
            }
        }
    }

    async fn answer(self: Arc<Self>, request: Data) -> Result<Data> {
        let mut running = self.running.lock().await;
        let mut entries = running.entries.clone();
        let position = |tag: &Str| entries.iter().position(|entry| entry.get(tag).is_some());
        let verdict =
            |status, comment: &str| Data::map([("status", Data::Bool(status)), ("comment", comment.into())]);
        let comment = match unpack(&pack(&request)?)? {
            Request::List {} => return Ok(Data::list(entries)),
            Request::Leader { set } => {
                set.into_iter().for_each(|value| self.is_leader.store(value, Ordering::Relaxed));
                return Ok(self.is_leader.load(Ordering::Relaxed).into());
            }
            Request::Add { tag, .. } if position(&tag).is_some() => {
                return Ok(verdict(false, "Reactor already exists."));
            }
            Request::Add { tag, files } => {
                entries.push(Data::map([(tag, Data::list(files))]));
                "Reactor added."
            }
            Request::Delete { tag } => {
                let Some(position) = position(&tag) else {
                    return Ok(verdict(false, "Reactor does not exists."));
                };
                entries.remove(position);
                "Reactor deleted."
            }
        };
        self.change(&mut running, entries).await.map(|()| verdict(true, comment))
    }
}
