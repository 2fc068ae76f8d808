//! The machine's clocks, as the timetable wants them.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tokio::time::{Instant, sleep};

use crate::timetable::Now;

pub(crate) struct Clock(Instant);

impl Clock {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn now(&self) -> Now {
        Now { wall: Timestamp::now(), steady: self.0.elapsed(), zone: TimeZone::system() }
    }
}

/// For ever, if there is no pause.
pub(crate) async fn rest(pause: Option<Duration>) {
    match pause {
        Some(pause) => Box::pin(sleep(pause)).await,
        None => std::future::pending().await,
    }
}
