//! The task that writes. Operations that arrive together share one commit, and those of a kind share their statements.
//! None is answered before its commit.

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brine_master::store::Instance;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use crate::database::Database;
use crate::failure::{Attempt, Failure};
use crate::session::Session;
use crate::transaction::{BEGIN, Transaction};
use crate::trouble;

/// When this many are queued, callers wait. It is also the most in one commit.
const QUEUE: usize = 4096;
/// A commit takes no further operation once it has this much.
const GROUP_BYTES: usize = 16 << 20;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);

pub(crate) type Parameter = Box<dyn ToSql + Send + Sync>;

pub(crate) struct Committer {
    database: Arc<Database>,
    queue: mpsc::Sender<Operation>,
}

struct Operation {
    batch: Box<dyn Batch>,
    bytes: usize,
    /// As of when it was asked for.
    instance: Instance,
}

/// Operations of one kind.
trait Batch: Any + Send {
    /// Takes over the operations of `other`, if that is of the same kind.
    fn absorb(&mut self, other: &mut dyn Any) -> bool;

    fn apply(&mut self, transaction: Transaction) -> Pin<Box<dyn Future<Output = Attempt<()>> + Send + '_>>;

    fn answer(self: Box<Self>, outcome: Attempt<()>);
}

struct Calls<I, O, F> {
    work: F,
    inputs: Arc<Vec<I>>,
    outputs: Vec<O>,
    callers: Vec<oneshot::Sender<Attempt<O>>>,
}

impl<I, O, F, Work> Batch for Calls<I, O, F>
where
    I: Send + Sync + 'static,
    O: Send + 'static,
    F: Fn(Transaction, Arc<Vec<I>>) -> Work + Send + 'static,
    Work: Future<Output = Attempt<Vec<O>>> + Send + 'static,
{
    fn absorb(&mut self, other: &mut dyn Any) -> bool {
        let Some(other) = other.downcast_mut::<Self>() else { return false };
        let Some((own, more)) = Arc::get_mut(&mut self.inputs).zip(Arc::get_mut(&mut other.inputs)) else {
            return false;
        };
        own.append(more);
        self.callers.append(&mut other.callers);
        true
    }

    fn apply(&mut self, transaction: Transaction) -> Pin<Box<dyn Future<Output = Attempt<()>> + Send + '_>> {
        let (work, outputs) = ((self.work)(transaction, self.inputs.clone()), &mut self.outputs);
        Box::pin(async move { work.await.map(|found| *outputs = found) })
    }

    fn answer(self: Box<Self>, outcome: Attempt<()>) {
        match outcome {
            Ok(()) => self.callers.into_iter().zip(self.outputs).for_each(|(to, it)| drop(to.send(Ok(it)))),
            Err(failure) => self.callers.into_iter().for_each(|to| drop(to.send(Err(failure.clone())))),
        }
    }
}

impl Committer {
    pub fn start(database: Arc<Database>) -> Self {
        let (sender, queue) = mpsc::channel(QUEUE);
        tokio::spawn(
            Writer { database: database.clone(), queue, session: None, instance: 0, commits: 0 }.run(),
        );
        Self { database, queue: sender }
    }

    /// `work` gets the inputs of all its callers in a commit, in order, and gives an output for each. It may be run
    /// again after a rollback.
    pub async fn together<I, O, F, Work>(&self, input: I, bytes: usize, work: F) -> Attempt<O>
    where
        I: Send + Sync + 'static,
        O: Send + 'static,
        F: Fn(Transaction, Arc<Vec<I>>) -> Work + Send + 'static,
        Work: Future<Output = Attempt<Vec<O>>> + Send + 'static,
    {
        const { assert!(size_of::<F>() == 0, "callers share one `work`, so it may capture nothing") };
        let (instance, (caller, answer)) =
            (self.database.instance.load(Ordering::SeqCst), oneshot::channel());
        self.database.check()?;
        let calls = Calls { work, inputs: Arc::new(vec![input]), outputs: Vec::new(), callers: vec![caller] };
        let stopped = || Failure::broken("the store is closed");
        self.queue
            .send(Operation { batch: Box::new(calls), bytes, instance })
            .await
            .map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }

    /// For work that is too rare to share its statements.
    pub async fn alone<I, O, F, Work>(&self, input: I, work: F) -> Attempt<O>
    where
        I: Clone + Send + Sync + 'static,
        O: Send + 'static,
        F: Fn(Transaction, I) -> Work + Copy + Send + 'static,
        Work: Future<Output = Attempt<O>> + Send + 'static,
    {
        let in_turn = move |transaction: Transaction, inputs: Arc<Vec<I>>| async move {
            let mut outputs = Vec::new();
            for input in inputs.iter() {
                outputs.push(work(transaction.clone(), input.clone()).await?);
            }
            Ok(outputs)
        };
        self.together(input, 0, in_turn).await
    }

    pub async fn statement(&self, text: &'static str, parameters: Vec<Parameter>) -> Attempt<Vec<Row>> {
        self.alone((text, Arc::new(parameters)), run_statement).await
    }
}

async fn run_statement(
    transaction: Transaction,
    (text, parameters): (&'static str, Arc<Vec<Parameter>>),
) -> Attempt<Vec<Row>> {
    let parameters: Vec<&(dyn ToSql + Sync)> = parameters.iter().map(|it| &**it as _).collect();
    transaction.query(text, &parameters).await
}

struct Writer {
    database: Arc<Database>,
    queue: mpsc::Receiver<Operation>,
    session: Option<Arc<Session>>,
    instance: Instance,
    commits: i64,
}

impl Writer {
    async fn run(mut self) {
        while let Some(first) = self.queue.recv().await {
            let instance = self.database.instance.load(Ordering::SeqCst);
            if std::mem::replace(&mut self.instance, instance) != instance {
                self.commits = 0;
            }
            let mut group = self.gather(first);
            let outcome = self.write(&mut group).await;
            // A batch that the server refused has left the group, and shows that the server is reached.
            self.database.note(trouble::Work::Writing, outcome.clone().err().filter(|_| !group.is_empty()));
            group.into_iter().for_each(|batch| batch.answer(outcome.clone()));
        }
    }

    fn gather(&mut self, first: Operation) -> Vec<Box<dyn Batch>> {
        let (mut group, mut bytes) = (Vec::<Box<dyn Batch>>::new(), 0);
        let waiting = std::iter::from_fn(|| self.queue.try_recv().ok());
        for mut operation in std::iter::once(first).chain(waiting).take(QUEUE) {
            if operation.instance != self.instance {
                operation.batch.answer(Err(expelled()));
            } else if !group.iter_mut().any(|batch| batch.absorb(&mut *operation.batch)) {
                group.push(operation.batch);
            }
            bytes += operation.bytes;
            if bytes >= GROUP_BYTES {
                break;
            }
        }
        group
    }

    async fn write(&mut self, group: &mut Vec<Box<dyn Batch>>) -> Attempt<()> {
        let database = self.database.clone();
        loop {
            let (is_new, count) = (self.session.is_none(), group.len());
            let session = match database.while_there(self.prepare(group)).await {
                Ok(session) => session,
                Err(failure) => {
                    // Closing the connection undoes the transaction. An old one may have died while it was idle.
                    self.session = None;
                    if (failure.is_broken && !is_new) || (1..count).contains(&group.len()) {
                        continue;
                    }
                    return Err(failure);
                }
            };
            let committed = database.while_there(session.script("COMMIT")).await;
            drop(session);
            if let Err(failure) = committed {
                self.find_out(failure).await?;
            }
            self.commits += 1;
            return Ok(());
        }
    }

    /// Does all but commit. A batch that the server refuses is answered and taken out, so that it spoils no other.
    async fn prepare(&mut self, group: &mut Vec<Box<dyn Batch>>) -> Attempt<Arc<Session>> {
        let session = match &self.session {
            Some(session) => session.clone(),
            None => self.session.insert(Arc::new(self.database.connect().await?)).clone(),
        };
        let Some(transaction) = Transaction::begin(session.clone(), self.instance, self.commits).await?
        else {
            self.database.fenced.store(self.instance, Ordering::SeqCst);
            return Err(expelled());
        };
        for place in 0..group.len() {
            if let Err(failure) = group[place].apply(transaction.clone()).await {
                if !failure.is_broken {
                    group.remove(place).answer(Err(failure.clone()));
                }
                return Err(failure);
            }
        }
        transaction.conclude().await.map(|()| session)
    }

    /// A commit with no answer may have taken effect. Its callers wait until the count of commits says.
    async fn find_out(&mut self, failure: Failure) -> Attempt<()> {
        self.session = None;
        let script = format!("{BEGIN}; SELECT count FROM commits WHERE instance = {}; COMMIT", self.instance);
        while self.instance != 0 {
            let read = async { self.database.connect().await?.script(&script).await };
            match self.database.while_there(read).await {
                Ok(found) if found == [self.commits + 1] => return Ok(()),
                Ok(found) if found == [self.commits] => return Err(failure),
                Ok(_) => break,
                Err(cause) => {
                    while let Ok(operation) = self.queue.try_recv() {
                        operation.batch.answer(Err(cause.clone()));
                    }
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
        Err(in_doubt(failure))
    }
}

fn in_doubt(failure: Failure) -> Failure {
    Failure::broken(format!("{}, and the change may or may not have been stored", failure.error.message()))
}

pub(crate) fn expelled() -> Failure {
    Failure::broken("this master was expelled from the cluster for being silent, and is joining it again")
}
