//! One rule at work on a master: it reads events by a cursor of its own, and starts their reactions.
//!
//! A reaction's jid comes from its event, so one that is read again after a crash finds its job stored.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use brine_master::{Master, Occurrence, Operator, Place, Procession, Reader};
use brine_protocol::client::Answer;
use brine_protocol::{Event, Jid, JobOrder};
use brine_runtime::{JOB_STACK_BYTES, Job};
use brine_secrets::Finder;
use brine_text::hash::{Algorithm, to_hex};
use brine_value::{Error, ErrorKind, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::loops::{LoopGuard, beginning};
use crate::reaction::{Action, Reaction, USER};
use crate::render;
use crate::rules::Rule;

/// Events whose reactions are not over. Further ones wait in the store, so that a burst swamps no minion.
const MAX_UNDER_WAY: usize = 256;
/// A job that takes longer than this no longer counts among those.
const LONG_JOB: Duration = Duration::from_secs(30);
/// Runners that one rule has going at once.
const MAX_RUNNERS: usize = 16;
const RENDERING_LIMIT: Duration = Duration::from_secs(60);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub(crate) struct Lane {
    master: Arc<Master>,
    rule: Rule,
    is_leader: Arc<AtomicBool>,
    under_way: Arc<Semaphore>,
    runners: Arc<Semaphore>,
}

/// The reactions to one event.
struct Response {
    operator: Operator,
    cause: Occurrence,
    reactions: Vec<Reaction>,
    _room: OwnedSemaphorePermit,
}

impl Lane {
    pub fn new(master: Arc<Master>, rule: Rule, is_leader: Arc<AtomicBool>) -> Arc<Self> {
        let [under_way, runners] =
            [MAX_UNDER_WAY, MAX_RUNNERS].map(|places| Arc::new(Semaphore::new(places)));
        Arc::new(Self { master, rule, is_leader, under_way, runners })
    }

    pub async fn run(self: Arc<Self>, mut reader: Reader) {
        let (mut guard, mut procession) = (LoopGuard::default(), Procession::default());
        loop {
            let (mut page, end) = reader.next().await;
            let is_own =
                |it: &Occurrence| it.event.data.get("user").and_then(|user| user.as_str()) == Some(USER);
            page.retain(|it| !is_own(it) && self.is_leader.load(Ordering::Relaxed));
            let (mut waiting, mut starting) = (VecDeque::from(page), JoinSet::new());
            while !waiting.is_empty() {
                self.react(&mut waiting, &mut guard, &mut procession, &mut starting).await;
            }
            starting.join_all().await;
            reader.mark(end);
        }
    }

    /// Works through the events until one of them takes too long to render.
    async fn react(
        self: &Arc<Self>,
        waiting: &mut VecDeque<Occurrence>,
        guard: &mut LoopGuard,
        procession: &mut Procession,
        starting: &mut JoinSet<()>,
    ) {
        let job = Job { function: "reactor".into(), ..Job::default() };
        let (cancel, mut rendered) = (
            job.cancel.clone(),
            self.render(job, waiting.iter().map(|it| self.master.unseal_event(it)).collect()),
        );
        while let Some(occurrence) = waiting.pop_front() {
            let Ok(Some(reactions)) = timeout(RENDERING_LIMIT, rendered.recv()).await else {
                cancel.cancel();
                let message = format!("It did not render within {} seconds", RENDERING_LIMIT.as_secs());
                return self.report(&occurrence.event, &Error::new(ErrorKind::Timeout, message));
            };
            let reactions =
                reactions.inspect_err(|error| self.report(&occurrence.event, error)).unwrap_or_default();
            if reactions.is_empty() {
                continue;
            }
            let lineage = occurrence.lineage.clone().unwrap_or_else(|| beginning(occurrence.cursor.0));
            match guard.admit(&self.rule.source, &occurrence.event.tag, lineage) {
                Ok(lineage) => {
                    let Ok(room) = self.under_way.clone().acquire_owned().await else { return };
                    let operator = Operator::master().reacting(Some(lineage));
                    let response = Arc::new(Response { operator, cause: occurrence, reactions, _room: room });
                    for index in 0..response.reactions.len() {
                        starting.spawn(self.clone().keep_starting(
                            response.clone(),
                            index,
                            procession.join(),
                        ));
                    }
                }
                Err(Some(error)) => {
                    self.master.metrics().reaction_loops.add(1);
                    log::error!("{error}");
                }
                Err(None) => {}
            }
        }
    }

    fn render(&self, job: Job, events: Vec<Event>) -> mpsc::Receiver<Result<Vec<Reaction>>> {
        let (sender, rendered) = mpsc::channel(MAX_UNDER_WAY);
        let (node, rule, failures) =
            (self.master.node_for(Operator::master()), self.rule.clone(), sender.clone());
        let work = move || {
            let context = render::context(node.with_own_secrets(), job);
            drop(
                events
                    .iter()
                    .try_for_each(|event| sender.blocking_send(render::reactions(&context, &rule, event))),
            );
        };
        if let Err(cause) =
            std::thread::Builder::new().name("reactor".into()).stack_size(JOB_STACK_BYTES).spawn(work)
        {
            drop(failures.try_send(Err(Error::io("start a thread", cause))));
        }
        rendered
    }

    /// It ends once the reaction is stored or has failed for good. Only a failing store is worth another try.
    async fn keep_starting(self: Arc<Self>, response: Arc<Response>, index: usize, mut place: Place) {
        while let Err(error) = self.start(response.clone(), index, std::mem::take(&mut place)).await {
            self.report(&response.cause.event, &error);
            if error.kind() != ErrorKind::Os {
                break;
            }
            sleep(PAUSE_AFTER_FAILURE).await;
            self.master.await_cluster().await;
        }
    }

    async fn start(self: &Arc<Self>, response: Arc<Response>, index: usize, mut place: Place) -> Result<()> {
        let reaction = &response.reactions[index];
        let twins = response.reactions[..index].iter().filter(|earlier| earlier.id == reaction.id).count();
        let jid = self.jid(&response.cause, reaction, twins)?;
        let (master, operator) = (self.master.clone(), response.operator.clone());
        let is_new = match reaction.action.clone() {
            Action::Job(mut job) => {
                job.handling.secrets = reaction.secrets.clone();
                let ((sender, mut answers), target) =
                    (mpsc::channel(1), Finder::new(&reaction.secrets).data(&job.target.expression));
                let work =
                    tokio::spawn(
                        async move { master.submit_once(&operator, jid, *job, place, sender).await },
                    );
                match answers.recv().await {
                    Some(Answer::Published { .. }) => {}
                    Some(_) => {
                        return Err(Error::new(
                            ErrorKind::Execution,
                            format!("No minions matched the target '{target}'"),
                        ));
                    }
                    None => return work.await.unwrap_or(Ok(())),
                }
                let returns = async move { while answers.recv().await.is_some() {} };
                tokio::spawn(async move { (timeout(LONG_JOB, returns).await, response) });
                true
            }
            Action::Here(family, call) => {
                place.reach_store().await;
                let turn = self.runners.clone().acquire_owned().await;
                let mut order = JobOrder::new(jid, call, USER.into());
                order.handling.secrets = reaction.secrets.clone();
                let run = master.begin_once(operator, family, order, place).await?;
                let (lane, id) = (self.clone(), reaction.id.clone());
                run.map(|run| tokio::spawn(async move { (lane.finish(&id, run).await, turn) })).is_some()
            }
        };
        self.master.metrics().reactions_started.add(usize::from(is_new));
        Ok(())
    }

    async fn finish(&self, id: &str, run: brine_master::Run) {
        let jid = run.jid().clone();
        if run.finish_apart().await.retcode != 0 {
            self.master.metrics().reactions_failed.add(1);
            log::error!(
                "Reaction '{id}' in {} failed; see `salt-run jobs.lookup_jid {jid}`",
                self.rule.source
            );
        }
    }

    /// The time of the event, then its cursor and a mark of the reaction. `twins` tells apart those of one ID.
    fn jid(&self, cause: &Occurrence, reaction: &Reaction, twins: usize) -> Result<Jid> {
        let digest =
            Algorithm::Sha256.digest(format!("{}\n{}\n{twins}", self.rule.name(), reaction.id).as_bytes());
        let mark = to_hex(&digest[..5]);
        Jid::new(&format!("{}_{}-{mark}", brine_master::jid_at(cause.stamp)?, cause.cursor.0))
    }

    fn report(&self, event: &Event, error: &Error) {
        self.master.metrics().reactions_failed.add(1);
        log::error!("The reactor file {} failed for the event {}: {error}", self.rule.source, event.tag);
    }
}
