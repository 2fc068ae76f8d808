//! Parses a long text on a second thread, while the first builds its values.

use std::sync::mpsc::sync_channel;
use std::thread;

use crate::event::{Event, Fault};
use crate::libyaml::Parser;

/// A shorter text is parsed in little more time than a thread takes to start.
const LONG_TEXT: usize = 64 << 10;
const EVENTS_IN_BATCH: usize = 512;
const BATCHES_AHEAD: usize = 16;

/// Gives the next event and its line.
pub(crate) type Events<'a> = &'a mut dyn FnMut() -> Result<(Event, u32), Fault>;

pub(crate) fn with_events<T>(text: &str, read: impl FnOnce(Events) -> T) -> T {
    if text.len() < LONG_TEXT {
        return on_this_thread(text, read);
    }
    thread::scope(|scope| {
        let (sender, batches) = sync_channel(BATCHES_AHEAD);
        // Past its end a parser repeats `End`, so this goes on until the reader leaves.
        let parse = move || {
            let mut parser = Parser::new(text);
            while sender.send(Vec::from_iter((0..EVENTS_IN_BATCH).map(|_| parser.next()))).is_ok() {}
        };
        if thread::Builder::new().spawn_scoped(scope, parse).is_err() {
            return on_this_thread(text, read);
        }
        let mut events = batches.into_iter().flatten();
        read(&mut || events.next().unwrap_or(Ok((Event::End, 0))))
    })
}

fn on_this_thread<T>(text: &str, read: impl FnOnce(Events) -> T) -> T {
    let mut parser = Parser::new(text);
    read(&mut || parser.next())
}
