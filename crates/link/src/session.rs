//! The master's side of an accepted minion's connection.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use brine_master::{Connection, Master, Parcel, Peer, Share, now};
use brine_protocol::link::{FromMinion, ToMinion};
use brine_protocol::{Reply, frame};
use brine_value::{Error, ErrorKind, Result};
use tokio::sync::{Notify, mpsc};
use tokio::time::sleep;

use crate::HEARTBEAT;
use crate::stream::{Reader, Stream, Writer};

/// A minion that falls this far behind is disconnected.
const MAX_QUEUED_JOBS: usize = 1024;
/// While this many requests are being answered, no more are read.
const MAX_OPEN_REQUESTS: usize = 16;

/// Boxed, since an idle channel keeps room for dozens.
type Outgoing = Box<(ToMinion, Share)>;

/// The master's handle on the connection.
pub(crate) struct Route {
    jobs: mpsc::Sender<Arc<Parcel>>,
    is_closed: AtomicBool,
    closing: Notify,
    last_heard: AtomicI64,
}

impl Route {
    pub fn new() -> (Arc<Self>, mpsc::Receiver<Arc<Parcel>>) {
        let (jobs, receiver) = mpsc::channel(MAX_QUEUED_JOBS);
        let (is_closed, last_heard) = (AtomicBool::new(false), AtomicI64::new(now()));
        (Arc::new(Self { jobs, is_closed, closing: Notify::new(), last_heard }), receiver)
    }
}

impl Connection for Route {
    fn send(&self, job: &Arc<Parcel>) -> bool {
        let is_queued = self.is_open() && self.jobs.try_send(job.clone()).is_ok();
        if !is_queued {
            self.close();
        }
        is_queued
    }

    fn close(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
        self.closing.notify_one();
    }

    fn is_open(&self) -> bool {
        !self.is_closed.load(Ordering::SeqCst) && !self.jobs.is_closed()
    }

    fn last_heard(&self) -> i64 {
        self.last_heard.load(Ordering::Relaxed)
    }

    fn is_native(&self) -> bool {
        true
    }
}

/// Runs until the connection ends, and says why it did.
pub(crate) async fn serve<S: Stream>(
    master: &Arc<Master>,
    peer: Peer,
    (mut reader, writer): (Reader<S>, Writer<S>),
    route: &Route,
    jobs: mpsc::Receiver<Arc<Parcel>>,
) -> Error {
    reader.trust();
    let (reply_sender, replies) = mpsc::channel(MAX_OPEN_REQUESTS);
    let Err(error) = tokio::select! {
        biased;
        () = route.closing.notified() => Err(closed()),
        ended = write_messages(writer, replies, jobs) => ended,
        ended = read_requests(master, &peer, route, reader, reply_sender) => ended,
    };
    let kind = error.kind();
    error.reword(kind, |cause| format!("{cause} (minion {})", peer.id()))
}

async fn read_requests<S: Stream>(
    master: &Arc<Master>,
    peer: &Peer,
    route: &Route,
    mut reader: Reader<S>,
    replies: mpsc::Sender<Outgoing>,
) -> Result<Infallible> {
    loop {
        let mut share = peer.share(reader.next_length().await?).await;
        let message = reader.next().await?;
        route.last_heard.store(now(), Ordering::Relaxed);
        let FromMinion::Request { number, request } = message else { continue };
        let place = replies.clone().reserve_owned().await.map_err(|_| closed())?;
        let (master, peer) = (master.clone(), peer.clone());
        tokio::spawn(async move {
            let reply = master.handle(&peer, request).await;
            let (size, reply) = frame::checked_size(&reply)
                .map_or_else(|error| (0, Reply::failed(&error)), |size| (size, reply));
            share.cover_reply(size).await;
            place.send(Box::new((ToMinion::Reply { number, reply }, share)));
        });
    }
}

async fn write_messages<S: Stream>(
    mut writer: Writer<S>,
    mut replies: mpsc::Receiver<Outgoing>,
    mut jobs: mpsc::Receiver<Arc<Parcel>>,
) -> Result<Infallible> {
    loop {
        tokio::select! {
            Some(reply) = replies.recv() => writer.send(&reply.0).await?,
            Some(job) = jobs.recv() => {
                let frame = job.encoded.get_or_init(|| frame::encode(&ToMinion::Job(job.order.clone())));
                writer.send_frame(frame.as_ref().map_err(Error::clone)?).await?;
            }
            () = sleep(HEARTBEAT) => writer.send(&ToMinion::Heartbeat {}).await?,
        }
    }
}

fn closed() -> Error {
    Error::new(ErrorKind::Cancelled, "The master closed it")
}
