//! Runs the jobs and runners that minions publish, and holds their returns for the publisher alone.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use brine_protocol::client::{Answer, Command};
use brine_protocol::publication::Publication;
use brine_protocol::{Call, JobOrder, JobReturn, MinionId, PublicKey, Reply, frame};
use brine_value::{Result, bail};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::{Master, Operator, Peer};

const MAX_CALL_BYTES: usize = 4 << 20;
const MAX_SECONDS: u64 = 24 * 3600;
/// For the publisher's last `Collect`.
const GRACE: Duration = Duration::from_secs(10);
const QUEUED_ANSWERS: usize = 256;

pub(crate) struct Publications {
    tickets: Mutex<HashMap<MinionId, HashMap<u64, Ticket>>>,
    next_ticket: AtomicU64,
}

enum Work {
    Job(Operator, Box<Command>),
    Runner(Operator, Call),
}

struct Ticket {
    holder: PublicKey,
    /// Sending on it starts the work, and dropping it abandons the work.
    start: Option<oneshot::Sender<()>>,
    answers: mpsc::Receiver<Answer>,
    /// The returns that were given last, in case the reply was lost, and how many came before them.
    last: Vec<(MinionId, JobReturn)>,
    earlier: usize,
    /// A return that did not fit in the last reply.
    held_over: Option<(MinionId, JobReturn)>,
    /// Dropped with the ticket, which ends the wait for its expiry.
    _open: oneshot::Sender<()>,
}

impl Publications {
    pub fn new() -> Self {
        // From the clock, so that a ticket from before a restart is unknown.
        let first = jiff::Timestamp::now().as_microsecond() as u64;
        Self { tickets: Mutex::default(), next_ticket: first.into() }
    }

    fn with_ticket<T>(
        &self,
        peer: &Peer,
        number: u64,
        work: impl FnOnce(&mut Ticket) -> Result<T>,
    ) -> Result<T> {
        match self.tickets.lock().get_mut(peer.id()).and_then(|own| own.get_mut(&number)) {
            Some(ticket) if ticket.holder == *peer.key() => work(ticket),
            _ => bail!(
                NotFound,
                "The master does not know this publication; it has expired, or the master restarted"
            ),
        }
    }

    fn close(&self, id: &MinionId, number: u64) {
        let mut tickets = self.tickets.lock();
        if tickets.get_mut(id).is_some_and(|own| own.remove(&number).is_some() && own.is_empty()) {
            tickets.remove(id);
        }
    }
}

impl Ticket {
    fn collect(&mut self, received: usize) -> Result<Reply> {
        _ = self.start.take().map(|start| start.send(()));
        if received < self.earlier + self.last.len() {
            return Ok(Reply::Returns { returns: self.last.clone(), is_complete: false });
        }
        self.earlier += std::mem::take(&mut self.last).len();
        let (mut bytes, mut is_complete) = (0, false);
        while !is_complete {
            let held_over = self.held_over.take().map(|(id, result)| Ok(Answer::Return { id, result }));
            match held_over.unwrap_or_else(|| self.answers.try_recv()) {
                Ok(Answer::Return { id, result }) => {
                    bytes += frame::packed_size(&result)?;
                    if bytes > frame::MAX_FRAME / 2 && !self.last.is_empty() {
                        self.held_over = Some((id, result));
                        break;
                    }
                    self.last.push((id, result));
                }
                Ok(Answer::Failed { message } | Answer::Refused { message, .. }) => {
                    bail!(Execution, "{message}")
                }
                Ok(Answer::Done {}) | Err(mpsc::error::TryRecvError::Disconnected) => is_complete = true,
                Ok(_) => {}
                Err(mpsc::error::TryRecvError::Empty) => break,
            }
        }
        Ok(Reply::Returns { returns: self.last.clone(), is_complete })
    }
}

impl Master {
    /// None of these waits for a job, so a publication holds up no other request.
    pub(crate) async fn publish_for(self: &Arc<Self>, peer: &Peer, request: Publication) -> Result<Reply> {
        let (work, seconds) = match request {
            Publication::Job { target, call, seconds } => {
                check_size(&call)?;
                let Some((operator, target)) = self.authorize_job(peer, target, &call).await else {
                    return Ok(refusal(peer, &call, "peer"));
                };
                let (user, patience) = (JobOrder::user_for(peer.id()), Some(seconds.min(MAX_SECONDS)));
                (Work::Job(operator, Box::new(Command::Publish { target, call, user, patience })), seconds)
            }
            Publication::Runner { call, seconds } => {
                check_size(&call)?;
                let Some(operator) = self.authorize_runner(peer, &call) else {
                    return Ok(refusal(peer, &call, "peer_run"));
                };
                (Work::Runner(operator, call), seconds)
            }
            Publication::Collect { ticket, received } => {
                return self.publications.with_ticket(peer, ticket, |ticket| ticket.collect(received));
            }
            Publication::Close { ticket } => {
                self.publications.close(peer.id(), ticket);
                return Ok(Reply::Done {});
            }
        };
        self.issue_ticket(peer, work, Duration::from_secs(seconds.min(MAX_SECONDS)) + GRACE)
    }

    fn issue_ticket(self: &Arc<Self>, peer: &Peer, work: Work, life: Duration) -> Result<Reply> {
        let place = peer.place_to_publish()?;
        let ((start, started), (open, closed)) = (oneshot::channel(), oneshot::channel());
        let (sender, answers) = mpsc::channel(QUEUED_ANSWERS);
        let (holder, start) = (peer.key().clone(), Some(start));
        let ticket =
            Ticket { holder, start, answers, last: Vec::new(), earlier: 0, held_over: None, _open: open };
        let number = self.publications.next_ticket.fetch_add(1, Ordering::Relaxed);
        self.publications.tickets.lock().entry(peer.id().clone()).or_default().insert(number, ticket);
        let (master, peer) = (self.clone(), peer.clone());
        tokio::spawn(async move {
            let expiry = async {
                drop(timeout(life, closed).await);
                master.publications.close(peer.id(), number);
            };
            let run = async {
                if started.await.is_ok() {
                    master.carry_out(&peer, work, sender).await;
                }
            };
            tokio::join!(expiry, run);
            drop(place);
        });
        Ok(Reply::Ticket { ticket: number })
    }

    async fn carry_out(self: &Arc<Self>, peer: &Peer, work: Work, answers: mpsc::Sender<Answer>) {
        match work {
            Work::Job(operator, command) => self.execute(&operator, *command, answers).await,
            Work::Runner(operator, call) => {
                log::info!("Minion {} runs the runner {}", peer.id(), call.function);
                let result = self.run_runner(operator, call, JobOrder::user_for(peer.id())).await;
                drop(answers.send(Answer::Return { id: peer.id().clone(), result }).await);
            }
        }
    }
}

fn check_size(call: &Call) -> Result<()> {
    if frame::packed_size(call)? > MAX_CALL_BYTES {
        bail!(Limit, "The arguments of a published call are over the limit of {MAX_CALL_BYTES} bytes");
    }
    Ok(())
}

/// The same whatever the reason, so that a minion learns nothing of others from it.
fn refusal(peer: &Peer, call: &Call, setting: &str) -> Reply {
    let function: String = call.function.escape_debug().take(100).collect();
    let message = format!(
        "The master's '{setting}' setting does not allow this call of '{function}' by minion {}",
        peer.id()
    );
    log::warn!("{message}");
    Reply::NotPermitted { message }
}
