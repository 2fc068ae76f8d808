//! Events that wait for one master: in memory, and in a journal that outlasts the process.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use brine_protocol::Event;
use brine_protocol::event::MAX_EVENTS;
use brine_value::{Error, Result, bail};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{record, write_in};

const MAX_WAITING: usize = 100_000;
const MAX_WAITING_BYTES: usize = 64 << 20;
/// A request takes no more events once it is this large.
const BATCH_BYTES: usize = 1 << 20;

pub(crate) struct Outbox {
    waiting: Mutex<Waiting>,
    arrival: Notify,
}

#[derive(Default)]
struct Waiting {
    /// Each with its size in the journal.
    events: VecDeque<(Event, usize)>,
    bytes: usize,
    /// `None` for a spool in memory.
    path: Option<PathBuf>,
    /// Of the events at the journal's start that the master has.
    settled_bytes: usize,
}

impl Outbox {
    /// With what an earlier minion left. The master knows any that it has already by their numbers.
    pub(super) fn open(path: Option<PathBuf>) -> Result<Self> {
        let left = path.as_deref().map(record::read_journal).transpose()?.unwrap_or_default();
        let bytes = left.iter().map(|(_, size)| size).sum();
        let mut waiting = Waiting { events: left.into(), bytes, path, settled_bytes: 0 };
        // A crash may have left half an event at the end.
        waiting.rewrite();
        Ok(Self { waiting: Mutex::new(waiting), arrival: Notify::new() })
    }

    pub fn add(&self, events: &[Event]) -> Result<()> {
        let frames = events.iter().map(record::frame).collect::<Result<Vec<_>>>()?;
        let (mut waiting, added) = (self.waiting.lock(), frames.concat());
        let (count, bytes) = (waiting.events.len(), waiting.bytes);
        if count + events.len() > MAX_WAITING || bytes + added.len() > MAX_WAITING_BYTES {
            bail!(
                Limit,
                "The event was not sent: the minion's spool is full, with {count} events and {bytes} bytes"
            );
        }
        waiting.events.extend(events.iter().cloned().zip(frames.iter().map(Vec::len)));
        waiting.bytes += added.len();
        waiting
            .append(&added)
            .unwrap_or_else(|error| log::error!("An event will not outlast a restart: {error}"));
        self.arrival.notify_one();
        Ok(())
    }

    /// The oldest events, once there are any. They stay until they are settled.
    pub async fn next(&self) -> Vec<Event> {
        loop {
            let batch = self.waiting.lock().batch();
            if !batch.is_empty() {
                return batch;
            }
            self.arrival.notified().await;
        }
    }

    pub fn settle(&self, count: usize) {
        let mut waiting = self.waiting.lock();
        let bytes: usize = waiting.events.drain(..count).map(|(_, size)| size).sum();
        waiting.bytes -= bytes;
        waiting.settled_bytes += bytes;
        if waiting.events.is_empty() || waiting.settled_bytes > waiting.bytes + BATCH_BYTES {
            waiting.rewrite();
        }
    }
}

impl Waiting {
    fn batch(&self) -> Vec<Event> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for (event, size) in self.events.iter().take(MAX_EVENTS) {
            if bytes >= BATCH_BYTES {
                break;
            }
            bytes += size;
            batch.push(event.clone());
        }
        batch
    }

    fn append(&self, frames: &[u8]) -> Result<()> {
        let Some((path, folder)) = self.path.as_ref().and_then(|path| Some((path, path.parent()?))) else {
            return Ok(());
        };
        let append = || File::options().append(true).create(true).mode(0o600).open(path)?.write_all(frames);
        write_in(folder, || {
            append().map_err(|cause| Error::io(format_args!("write {}", path.display()), cause))
        })
    }

    /// If this fails, the journal only keeps events that the master has.
    fn rewrite(&mut self) {
        self.events.shrink_to_fit();
        self.settled_bytes = 0;
        let Some(path) = &self.path else { return };
        if self.events.is_empty() {
            return drop(std::fs::remove_file(path));
        }
        let frames: Result<Vec<_>> = self.events.iter().map(|(event, _)| record::frame(event)).collect();
        frames
            .and_then(|frames| record::replace(path, &frames.concat()))
            .unwrap_or_else(|error| log::error!("{error}"));
    }
}
