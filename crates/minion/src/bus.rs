//! The minion's own event bus, and the commands that reach a running minion from its own machine.

use std::sync::Arc;

use brine_protocol::Event;
use brine_protocol::client::{Answer, Command, LISTENING_INTERVAL};
use brine_protocol::event::is_wanted;
use brine_runners::{Answers, MasterChannel};
use brine_runtime::Job;
use brine_value::{Error, ErrorKind, Result, Str, bail};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::daemon::Shared;

/// A listener that falls this far behind is cut off: this bus stores nothing.
const MAX_BACKLOG: usize = 10_000;
/// Answers on their way to one job.
const QUEUE: usize = 64;

#[derive(Default)]
pub(crate) struct Bus(Mutex<Vec<Listener>>);

struct Listener {
    patterns: Vec<Str>,
    events: mpsc::Sender<Event>,
}

impl Bus {
    pub fn fire(&self, event: Event) {
        let mut listeners = self.0.lock();
        if !listeners.is_empty() {
            let event = event.stamped(jiff::Timestamp::now().as_microsecond());
            listeners.retain(|it| match is_wanted(&it.patterns, &event.tag) {
                true => it.events.try_send(event.clone()).is_ok(),
                false => !it.events.is_closed(),
            });
        }
    }

    pub fn subscribe(&self, patterns: Vec<Str>) -> mpsc::Receiver<Event> {
        let (sender, events) = mpsc::channel(MAX_BACKLOG);
        self.0.lock().push(Listener { patterns, events: sender });
        events
    }

    async fn listen(&self, patterns: Vec<Str>, answers: &mpsc::Sender<Answer>) -> Result<()> {
        let (mut events, mut answer) = (self.subscribe(patterns), Answer::Listening {});
        while answers.send(answer).await.is_ok() {
            answer = match timeout(LISTENING_INTERVAL, events.recv()).await {
                Ok(Some(event)) => Answer::Event { event },
                Ok(None) => bail!(Limit, "The listener fell more than {MAX_BACKLOG} events behind"),
                Err(_) => Answer::Listening {},
            };
        }
        Ok(())
    }
}

/// Takes the commands of root and of the minion's own user.
#[derive(Clone)]
pub struct Desk(pub(crate) Arc<Shared>);

impl Desk {
    pub async fn execute(self, command: Command, answers: mpsc::Sender<Answer>) {
        let outcome = self.carry_out(command, &answers).await;
        let last =
            outcome.map_or_else(|error| Answer::Failed { message: error.to_string() }, |()| Answer::Done {});
        drop(answers.send(last).await);
    }

    async fn carry_out(&self, command: Command, answers: &mpsc::Sender<Answer>) -> Result<()> {
        match command {
            Command::Fire { events } => {
                events.into_iter().try_for_each(|it| it.check().map(|()| self.0.bus.fire(it)))
            }
            Command::Listen { patterns, since: None } => self.0.bus.listen(patterns, answers).await,
            Command::AskDuty { name, request } => {
                let data = self.0.duties.ask(&name, request).await?;
                let left = |_| Error::new(ErrorKind::Cancelled, "The caller has left");
                answers.send(Answer::Data { data }).await.map_err(left)
            }
            _ => bail!(Invocation, "That is a command for a master, and this is a minion"),
        }
    }
}

/// For a job on one of the minion's own threads.
pub(crate) struct InProcess {
    pub desk: Desk,
    pub runtime: Handle,
}

impl MasterChannel for InProcess {
    fn send(&self, command: Command, _: &Job) -> Result<Answers> {
        let (sender, mut answers) = mpsc::channel(QUEUE);
        self.runtime.spawn(self.desk.clone().execute(command, sender));
        Ok(brine_runners::answers(move || answers.blocking_recv()))
    }
}
