//! The real values of events that wait in the spool. They stay in memory, so that no secret reaches the disk.

use std::collections::VecDeque;

use brine_protocol::event::Original;
use brine_protocol::{Event, frame};
use parking_lot::Mutex;

const MAX_BYTES: usize = 4 << 20;
const MAX_COUNT: usize = 4096;

/// The latest, each with its event's number and its size. Several masters may each be sent one.
#[derive(Default)]
pub(crate) struct Originals(Mutex<VecDeque<(Option<i64>, usize, Original)>>);

impl Originals {
    /// The event as it may be spooled.
    pub fn set_aside(&self, mut event: Event) -> Event {
        if let Some(original) = event.original.take() {
            let mut kept = self.0.lock();
            kept.push_back((event.number, frame::packed_size(&original).unwrap_or(MAX_BYTES), original));
            let mut bytes: usize = kept.iter().map(|(_, size, _)| size).sum();
            while bytes > MAX_BYTES || kept.len() > MAX_COUNT {
                bytes -= kept.pop_front().map_or(bytes, |(_, size, _)| size);
            }
        }
        event
    }

    pub fn restore(&self, event: Event) -> Event {
        let original =
            self.0.lock().iter().find(|(number, ..)| *number == event.number).map(|it| it.2.clone());
        Event { original, ..event }
    }
}
