//! The real values of events that wait in the spool. They stay in memory, so that no secret reaches the disk.

use std::collections::{HashMap, VecDeque};

use brine_protocol::event::Original;
use brine_protocol::{Event, frame};
use parking_lot::Mutex;

const MAX_BYTES: usize = 4 << 20;
const MAX_COUNT: usize = 4096;

/// The latest, by their events' numbers. Several masters may each be sent one.
#[derive(Default)]
pub(crate) struct Originals(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    originals: HashMap<Option<i64>, Original>,
    /// Each number with the size of its original, oldest first.
    order: VecDeque<(Option<i64>, usize)>,
    bytes: usize,
}

impl Originals {
    /// The event as it may be spooled.
    pub fn set_aside(&self, mut event: Event) -> Event {
        if let Some(original) = event.original.take() {
            let (size, mut kept) = (frame::packed_size(&original).unwrap_or(MAX_BYTES), self.0.lock());
            kept.originals.insert(event.number, original);
            kept.order.push_back((event.number, size));
            kept.bytes += size;
            while (kept.bytes > MAX_BYTES || kept.order.len() > MAX_COUNT)
                && let Some((number, size)) = kept.order.pop_front()
            {
                kept.originals.remove(&number);
                kept.bytes -= size;
            }
        }
        event
    }

    pub fn restore(&self, event: Event) -> Event {
        let original = self.0.lock().originals.get(&event.number).cloned();
        Event { original, ..event }
    }
}
