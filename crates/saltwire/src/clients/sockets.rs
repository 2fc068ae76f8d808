//! Salt's event sockets: readers connect to one, and writers to the other.

use std::convert::Infallible;
use std::fs::{self, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_host::private;
use brine_master::{Follower, Master, Operator};
use brine_protocol::Event;
use brine_protocol::frame::MAX_FRAME;
use brine_value::{Data, Error, Result, bail};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use crate::msgpack::{self, Bytes};

const TAG_END: &[u8] = b"\n\n";
/// Every message is `{head: {}, body: BYTES}`, and so begins like this.
const OPENING: &[u8; 12] = b"\x82\xa4head\x80\xa4body";
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

pub(super) struct EventSockets {
    master: Arc<Master>,
    readers: Door,
    writers: Door,
    /// `LocalClient` takes its presence for a running master, and never connects.
    _sign_of_life: Door,
    /// Whether each message to a reader follows its length.
    is_framed: bool,
    roll_calls: mpsc::Receiver<oneshot::Sender<()>>,
    usher: Usher,
}

/// A program listens, and then acts. Asked ahead of the act, this sees that the program hears the outcome.
#[derive(Clone)]
pub(super) struct Usher(mpsc::Sender<oneshot::Sender<()>>);

impl Usher {
    pub async fn admit_readers(&self) {
        let (done, all_are_in) = oneshot::channel();
        drop(self.0.send(done).await);
        drop(all_are_in.await);
    }
}

/// A private socket, which is removed when this is dropped.
struct Door {
    listener: UnixListener,
    path: PathBuf,
}

impl Door {
    fn bind(config: &Config, name: &str) -> Result<Self> {
        let path = config.path("sock_dir").join(name);
        private::create_directory(&config.path("sock_dir"))?;
        // A master that was killed left its socket behind. If it cannot be removed, binding says so.
        drop(fs::remove_file(&path));
        let failed = |cause| Error::io(format_args!("listen on {}", path.display()), cause);
        let listener = UnixListener::bind(&path).map_err(failed)?;
        fs::set_permissions(&path, Permissions::from_mode(0o600)).map_err(failed)?;
        Ok(Self { listener, path })
    }

    /// Whoever is waiting, by the kernel's word rather than the runtime's, which may lag.
    fn next_waiting(&self) -> io::Result<Option<UnixStream>> {
        let listener = net::UnixListener::from(self.listener.as_fd().try_clone_to_owned()?);
        let stream = match listener.accept() {
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            accepted => accepted?.0,
        };
        stream.set_nonblocking(true)?;
        UnixStream::from_std(stream).map(Some)
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}

impl EventSockets {
    pub fn bind(config: &Config, master: Arc<Master>, is_framed: bool) -> Result<Self> {
        let (usher, roll_calls) = mpsc::channel(1);
        Ok(Self {
            readers: Door::bind(config, "master_event_pub.ipc")?,
            writers: Door::bind(config, "master_event_pull.ipc")?,
            _sign_of_life: Door::bind(config, "publish_pull.ipc")?,
            usher: Usher(usher),
            master,
            is_framed,
            roll_calls,
        })
    }

    pub fn usher(&self) -> Usher {
        self.usher.clone()
    }

    pub async fn serve(mut self) -> Infallible {
        loop {
            if let Err(error) = self.admit_next().await {
                log::error!("{error}");
                sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }

    async fn admit_next(&mut self) -> Result<()> {
        tokio::select! {
            reader = self.readers.listener.accept() => self.admit_reader(reader.map_err(not_accepted)?.0).await,
            writer = self.writers.listener.accept() => {
                let stream = writer.map_err(not_accepted)?.0;
                let taking = take_events(operator(&stream)?, stream, self.master.clone(), self.usher());
                let report = |error: Error| log::warn!("A writer of events was cut off: {error}");
                tokio::spawn(async move { taking.await.unwrap_or_else(report) });
                Ok(())
            }
            Some(_done_when_dropped) = self.roll_calls.recv() => {
                while let Some(stream) = self.readers.next_waiting().map_err(not_accepted)? {
                    self.admit_reader(stream).await?;
                }
                Ok(())
            }
        }
    }

    async fn admit_reader(&self, stream: UnixStream) -> Result<()> {
        operator(&stream)?;
        let follower = self.master.follow(self.master.newest_event().await?, |_| true);
        tokio::spawn(feed(stream, follower, self.is_framed));
        Ok(())
    }
}

fn operator(stream: &UnixStream) -> Result<Operator> {
    Operator::admit(stream.peer_cred().map_err(not_accepted)?.uid())
}

fn not_accepted(cause: io::Error) -> Error {
    Error::io("accept a connection to an event socket", cause)
}

async fn take_events(
    operator: Operator,
    stream: UnixStream,
    master: Arc<Master>,
    usher: Usher,
) -> Result<()> {
    let mut stream = BufReader::new(stream);
    while let Some(body) = read_body(&mut stream).await.map_err(|cause| Error::io("read an event", cause))? {
        usher.admit_readers().await;
        let fired = async { master.fire(&operator, vec![parse(&body)?]).await };
        fired.await.unwrap_or_else(|error| log::warn!("An event was not fired: {error}"));
    }
    Ok(())
}

/// Until the reader leaves. One that stalls holds a page of events at most.
async fn feed(mut stream: UnixStream, mut follower: Follower, is_framed: bool) -> io::Result<()> {
    loop {
        let page = tokio::select! {
            page = follower.next() => page,
            _ = stream.read_u8() => return Ok(()),
        };
        let messages: Vec<_> = page.into_iter().flat_map(|it| message(&it.event, is_framed)).collect();
        stream.write_all(&messages).await?;
    }
}

fn message(event: &Event, is_framed: bool) -> Vec<u8> {
    let (mut body, mut message) = ([event.tag.as_bytes(), TAG_END].concat(), OPENING.to_vec());
    msgpack::pack_into(&mut body, &event.data, Bytes::AsBin);
    msgpack::pack_into(&mut message, &msgpack::binary(body), Bytes::AsBin);
    if is_framed { [&(message.len() as u32).to_be_bytes(), &message[..]].concat() } else { message }
}

/// Newer releases put a length first. None is large enough to begin as a message does.
async fn read_body(stream: &mut (impl AsyncReadExt + Unpin)) -> io::Result<Option<Vec<u8>>> {
    let invalid = |why| Err(io::Error::new(io::ErrorKind::InvalidData, why));
    let mut opening = [0; OPENING.len()];
    if stream.read(&mut opening[..1]).await? == 0 {
        return Ok(None);
    }
    if opening[0] != OPENING[0] {
        stream.read_exact(&mut opening[..3]).await?;
        opening[0] = stream.read_u8().await?;
    }
    stream.read_exact(&mut opening[1..]).await?;
    let length = match (&opening == OPENING, rmp::Marker::from_u8(stream.read_u8().await?)) {
        (true, rmp::Marker::Bin8) => stream.read_u8().await?.into(),
        (true, rmp::Marker::Bin16) => stream.read_u16().await?.into(),
        (true, rmp::Marker::Bin32) => stream.read_u32().await? as usize,
        _ => return invalid("it is not one of Salt's"),
    };
    if length > MAX_FRAME {
        return invalid("it is over the limit of 64 MiB");
    }
    let mut body = vec![0; length];
    stream.read_exact(&mut body).await?;
    Ok(Some(body))
}

fn parse(body: &[u8]) -> Result<Event> {
    let Some(end) = body.windows(TAG_END.len()).position(|window| window == TAG_END) else {
        bail!(Value, "It has no tag");
    };
    let data: Data = msgpack::unpack(&body[end + TAG_END.len()..])?;
    Ok(Event::new(&*String::from_utf8_lossy(&body[..end]), data))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(mut bytes: &[u8]) -> io::Result<Vec<Result<Event>>> {
        tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
            let mut events = Vec::new();
            while let Some(body) = read_body(&mut bytes).await? {
                events.push(parse(&body));
            }
            Ok(events)
        })
    }

    #[test]
    fn both_framings_are_read_and_damage_is_an_error() {
        let events =
            [1, 300, 70_000].map(|size| Event::new("app/é", Data::map([("text", "x".repeat(size))])));
        let stream: Vec<_> =
            events.iter().flat_map(|it| [message(it, true), message(it, false)]).flatten().collect();
        let read: Vec<_> = read_all(&stream).unwrap().into_iter().map(Result::unwrap).collect();
        assert_eq!(read, events.iter().flat_map(|it| [it.clone(), it.clone()]).collect::<Vec<_>>());

        let one = message(&events[0], true);
        assert!((1..one.len()).all(|length| read_all(&one[..length]).is_err()));
        assert!(read_all(&[&OPENING[..], b"\xc6\xff\xff\xff\xff"].concat()).is_err());
    }
}
