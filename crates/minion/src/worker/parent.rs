//! The minion's side: it starts the worker, relays its requests, and says truthfully how it ended.

use std::convert::Infallible;
use std::fmt::Display;
use std::path::PathBuf;
use std::pin::{Pin, pin};
use std::process::Stdio;
use std::task::Poll;
use std::time::Duration;

use brine_protocol::frame::{self, Decoder, MAX_FRAME};
use brine_protocol::worker::{Assignment, FromWorker, ToWorker};
use brine_protocol::{CHUNK_SIZE, JobReturn, Protocol};
use brine_runtime::{Context, Job, Node};
use brine_value::{Error, ErrorKind, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::job_thread::on_job_thread;
use crate::jobs::RunningJob;
use crate::session::Session;

/// How long a cancelled worker has to end its command and return, before it is killed.
const GRACE: Duration = Duration::from_secs(5);
const READ_SIZE: usize = 32 << 10;

/// The command that runs [`super::serve`].
#[derive(Clone)]
pub struct Launcher {
    pub program: PathBuf,
    /// What the program sees as its name.
    pub name: String,
    pub args: Vec<String>,
}

pub(crate) async fn supervise(
    launcher: &Launcher,
    mut assignment: Assignment,
    job: &RunningJob,
    session: &Session,
) -> Result<JobReturn> {
    let mut command = Command::new(&launcher.program);
    // In a group of its own, it is spared the signals that a terminal sends the minion.
    command
        .arg0(&launcher.name)
        .args(&launcher.args)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = command.spawn().map_err(|cause| Error::io("start a worker", cause))?;
    let (Some(input), Some(output), Some(pid)) = (child.stdin.take(), child.stdout.take(), child.id()) else {
        bail!(Os, "Cannot start a worker: it has no pipes");
    };
    job.set_pid(pid);
    let order = job.order.hidden(&session.minion.node.secrets().finder());
    assignment.spool = session.minion.spool.enter(&job.entry, &order, Some(pid));
    let opening = [frame::encode(&Protocol::WORKER.greeting())?, frame::encode(&assignment)?].concat();

    let output = Output { pipe: output, decoder: Decoder::new(MAX_FRAME) };
    let (to_worker, frames) = mpsc::channel(2);
    let cancel = async {
        job.killed().await;
        drop(to_worker.send(frame::encode(&ToWorker::Cancel {})?).await);
        sleep(GRACE).await;
        bail!(Cancelled, "The job was cancelled, and its worker had to be killed")
    };
    let outcome = tokio::select! {
        outcome = converse(output, &to_worker, session) => outcome,
        outcome = cancel => outcome,
        never = feed(input, opening, frames) => match never {},
    };
    if outcome.is_err() {
        drop(child.start_kill());
    }
    let status = child.wait().await.map_err(|cause| Error::io("wait for the worker", cause))?;
    // A worker that is killed as it finishes may have spooled its return and not sent it.
    outcome.transpose().or_else(|| job.entry.read().map(Ok)).unwrap_or_else(|| Err(no_return(status)))
}

/// Waits for a worker that an earlier minion started.
pub(crate) async fn adopt(job: &RunningJob) -> Result<JobReturn> {
    let entry = job.entry.clone();
    let mut ended = pin!(on_job_thread(move || entry.await_release()));
    let signal = |signal| Pid::from_raw(job.pid() as i32).map(|pid| kill_process(pid, signal));
    let cancel = async {
        job.killed().await;
        signal(Signal::TERM);
        sleep(GRACE).await;
        signal(Signal::KILL);
    };
    tokio::select! {
        biased;
        ended = &mut ended => ended?,
        () = cancel => ended.await?,
    }
    job.entry.read().ok_or_else(|| no_return("after the minion restarted"))
}

fn no_return(how: impl Display) -> Error {
    Error::new(ErrorKind::Execution, format!("The job's worker ended without a return ({how})"))
        .with_hint("the job may have made some of its changes")
}

/// `None` if the worker ends before it returns.
async fn converse(
    mut output: Output,
    to_worker: &mpsc::Sender<Vec<u8>>,
    session: &Session,
) -> Result<Option<JobReturn>> {
    let Some(greeting) = output.next().await? else { return Ok(None) };
    Protocol::WORKER.check(&greeting)?;
    let mut open: Vec<Relay<'_>> = Vec::new();
    loop {
        let message = tokio::select! {
            message = output.next::<FromWorker>() => message?,
            reply = first_answered(&mut open) => {
                let reply = frame::encode(&reply)?;
                drop(to_worker.send(reply).await);
                continue;
            }
        };
        let Some(message) = message else { return Ok(None) };
        match message {
            FromWorker::Request { number, request } => {
                open.push(Box::pin(async move {
                    ToWorker::Reply { number, reply: session.relay(request).await }
                }));
            }
            FromWorker::Log { level, target, message } => {
                log::log!(target: &target, level.parse().unwrap_or(log::Level::Warn), "{message}");
            }
            FromWorker::GrainsChanged {} => refresh_grains(&session.minion.node),
            FromWorker::Grains { .. } | FromWorker::Activity { .. } => {
                bail!(Value, "The worker sent a message that was not asked for")
            }
            FromWorker::Return { result } => return Ok(Some(result)),
        }
    }
}

/// A request on its way to the master.
type Relay<'a> = Pin<Box<dyn Future<Output = ToWorker> + Send + 'a>>;

/// Drives every open request, and takes out the first that is answered.
async fn first_answered(open: &mut Vec<Relay<'_>>) -> ToWorker {
    std::future::poll_fn(|waiter| {
        for index in 0..open.len() {
            if let Poll::Ready(reply) = open[index].as_mut().poll(waiter) {
                drop(open.swap_remove(index));
                return Poll::Ready(reply);
            }
        }
        Poll::Pending
    })
    .await
}

/// A write fails only if the worker has gone, which the reading side reports.
async fn feed(mut input: ChildStdin, opening: Vec<u8>, mut frames: mpsc::Receiver<Vec<u8>>) -> Infallible {
    drop(input.write_all(&opening).await);
    while let Some(frame) = frames.recv().await {
        if frame.len() > CHUNK_SIZE {
            // A pipe of the usual size wakes each side sixteen times for a chunk. If this fails, that is all.
            _ = rustix::pipe::fcntl_setpipe_size(&input, CHUNK_SIZE);
        }
        drop(input.write_all(&frame).await);
    }
    std::future::pending().await
}

struct Output {
    pipe: ChildStdout,
    decoder: Decoder,
}

impl Output {
    async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        loop {
            if let Some(message) = self.decoder.pop()? {
                return Ok(Some(message));
            }
            let mut bytes = Vec::with_capacity(READ_SIZE);
            if self
                .pipe
                .read_buf(&mut bytes)
                .await
                .map_err(|cause| Error::io("read from the worker", cause))?
                == 0
            {
                return Ok(None);
            }
            self.decoder.push(&bytes);
        }
    }
}

fn refresh_grains(node: &Node) {
    node.grains.refresh();
    Context::new(node.clone(), Job::default()).reload_extensions();
}
