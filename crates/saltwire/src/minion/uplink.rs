//! One signed-in stay with a Salt master, which the minion sees as one connection.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use brine_minion::Uplink;
use brine_protocol::link::{FromMinion, ToMinion};
use brine_protocol::{Reply, Request, TRANSLATED};
use brine_value::{Error, ErrorKind, Result};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::interval;

use super::channel::Channel;
use super::requests::{Memory, Translator, is_repeatable};
use super::subscription::Subscription;

/// Messages on their way in or out. When it is full, the sender waits.
const QUEUE: usize = 16;
const TIDYING: Duration = Duration::from_secs(10);

struct Stay {
    translator: Arc<Translator>,
    to_minion: mpsc::Sender<ToMinion>,
    answers: JoinSet<(u64, Result<Reply>)>,
    subscription: JoinSet<Result<()>>,
    /// The open requests that the minion must not ask again.
    unrepeatable: HashSet<u64>,
}

pub(super) fn open(channel: Channel, memory: Arc<Memory>) -> Uplink {
    let ((to_master, mut requests), (to_minion, from_master)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
    let mut stay = Stay {
        translator: Arc::new(Translator { channel, memory }),
        to_minion,
        answers: JoinSet::new(),
        subscription: JoinSet::new(),
        unrepeatable: HashSet::new(),
    };
    tokio::spawn(async move {
        if let Err(error) = stay.serve(&mut requests).await {
            log::warn!("The connection to the master ended: {error}");
            stay.fail_unrepeatable(&error).await;
        }
    });
    Uplink { to_master, from_master, version: TRANSLATED }
}

impl Stay {
    /// Until the connection breaks or the minion lets go of it.
    async fn serve(&mut self, requests: &mut mpsc::Receiver<FromMinion>) -> Result<()> {
        let mut tidying = interval(TIDYING);
        loop {
            tokio::select! {
                message = requests.recv() => match message {
                    Some(FromMinion::Request { number, request }) => self.begin(number, request).await?,
                    Some(FromMinion::Heartbeat {}) => {}
                    None => return Ok(()),
                },
                Some(answered) = self.answers.join_next() => {
                    let (number, outcome) = answered.map_err(crashed)?;
                    self.finish(number, outcome).await?;
                }
                Some(ended) = self.subscription.join_next() => return ended.map_err(crashed)?,
                _ = tidying.tick() => self.translator.channel.close_idle(),
                () = self.to_minion.closed() => return Ok(()),
            }
        }
    }

    async fn begin(&mut self, number: u64, request: Request) -> Result<()> {
        let translator = self.translator.clone();
        if matches!(request, Request::Ready { .. }) && self.subscription.is_empty() {
            let subscription = Subscription::open(translator.clone()).await?;
            self.subscription.spawn(subscription.forward(self.to_minion.clone()));
        }
        if !is_repeatable(&request) {
            self.unrepeatable.insert(number);
        }
        self.answers.spawn(async move { (number, translator.answer(request).await) });
        Ok(())
    }

    async fn finish(&mut self, number: u64, outcome: Result<Reply>) -> Result<()> {
        let reply = match outcome {
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            outcome => outcome.unwrap_or_else(|error| Reply::failed(&error)),
        };
        self.unrepeatable.remove(&number);
        drop(self.to_minion.send(ToMinion::Reply { number, reply }).await);
        Ok(())
    }

    /// It returns once the minion has read these failures, since it asks again for whatever is open at the end.
    async fn fail_unrepeatable(&mut self, error: &Error) {
        self.answers.abort_all();
        self.subscription.abort_all();
        for &number in &self.unrepeatable {
            drop(self.to_minion.send(ToMinion::Reply { number, reply: Reply::failed(error) }).await);
        }
        drop(self.to_minion.reserve_many(QUEUE).await);
    }
}

fn crashed(cause: tokio::task::JoinError) -> Error {
    Error::new(ErrorKind::Execution, cause.to_string())
}
