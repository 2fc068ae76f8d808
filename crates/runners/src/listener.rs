//! Hearing a daemon's events, through its restarts.

use std::time::{Duration, Instant};

use brine_config::Role;
use brine_protocol::Event;
use brine_protocol::client::{Answer, Command};
use brine_runtime::prelude::*;

use crate::Answers;
use crate::events::{ask_daemon, microseconds_of};

const PAUSE_TO_RECONNECT: Duration = Duration::from_millis(500);

pub struct Listener {
    pattern: Str,
    /// `None` while the daemon is away.
    answers: Option<Answers>,
    /// The time of the last event, in microseconds since 1970, and how many of that time have been heard.
    last: (i64, usize),
    /// How many of those a master that has come back has still to replay.
    repeats: usize,
}

impl Listener {
    /// It hears every event whose tag matches the glob, from the time that this returns. With a time in
    /// microseconds since 1970, a master first replays the events that it has from then.
    pub fn open(view: &View, pattern: &str, since: Option<i64>) -> Result<Self> {
        let last = (since.unwrap_or_else(|| jiff::Timestamp::now().as_microsecond()), 0);
        Ok(Self {
            pattern: pattern.into(),
            answers: Some(subscribe(view, pattern, since)?),
            last,
            repeats: 0,
        })
    }

    /// `None` once the deadline has passed.
    pub fn next(&mut self, view: &View, deadline: Option<Instant>) -> Result<Option<Event>> {
        loop {
            view.job().cancel.check()?;
            match self.answers.as_mut().map(Iterator::next) {
                Some(Some(Ok(Answer::Event { event }))) if self.is_new(&event) => return Ok(Some(event)),
                Some(Some(Ok(_))) => {}
                Some(Some(Err(error))) if error.kind() != ErrorKind::Os => return Err(error),
                Some(_) => {
                    log::warn!(
                        "The {} has stopped; waiting for it to come back",
                        view.config().role().name()
                    );
                    self.answers = None;
                }
                None => self.reconnect(view),
            }
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Ok(None);
            }
        }
    }

    /// Only a master keeps the events that came meanwhile.
    fn reconnect(&mut self, view: &View) {
        std::thread::sleep(PAUSE_TO_RECONNECT);
        let since = (view.config().role() == Role::Master).then_some(self.last.0);
        (self.answers, self.repeats) = (subscribe(view, &self.pattern, since).ok(), self.last.1);
    }

    fn is_new(&mut self, event: &Event) -> bool {
        let Some(Ok(time)) = event.data.get("_stamp").map(|stamp| microseconds_of(&stamp.thaw())) else {
            return true;
        };
        if time != self.last.0 {
            (self.last, self.repeats) = ((time, 0), 0);
        }
        let is_new = self.repeats == 0;
        self.repeats -= usize::from(!is_new);
        self.last.1 += usize::from(is_new);
        is_new
    }
}

fn subscribe(view: &View, pattern: &str, since: Option<i64>) -> Result<Answers> {
    let mut answers = ask_daemon(view, Command::Listen { patterns: vec![pattern.into()], since })?;
    answers.next().transpose()?;
    Ok(answers)
}
