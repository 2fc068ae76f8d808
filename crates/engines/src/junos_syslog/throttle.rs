//! Holds off a flood, and counts what is dropped.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use brine_value::{Result, bail};
use tokio::time::{Instant, sleep_until};

use crate::Options;

const WINDOW: Duration = Duration::from_secs(1);
const BETWEEN_REPORTS: Duration = Duration::from_secs(5);

/// Each sender has an allowance of its own, so that one device cannot drown the others.
pub struct Throttle {
    most_from_one: u64,
    most_from_all: u64,
    since: Instant,
    /// Only senders that were admitted, so forged addresses cannot grow it past `most_from_all`.
    from_each: HashMap<IpAddr, u64>,
    from_all: u64,
}

impl Throttle {
    pub fn read(options: &mut Options) -> Result<Self> {
        Ok(Self {
            most_from_one: rate(options, "sender_rate", 500)?,
            most_from_all: rate(options, "total_rate", 5000)?,
            since: Instant::now(),
            from_each: HashMap::new(),
            from_all: 0,
        })
    }

    pub fn admits(&mut self, sender: IpAddr, now: Instant) -> bool {
        if now - self.since >= WINDOW {
            (self.since, self.from_all) = (now, 0);
            self.from_each.clear();
        }
        if self.from_all >= self.most_from_all {
            return false;
        }
        let count = self.from_each.entry(sender).or_default();
        *count += 1;
        self.from_all += u64::from(*count <= self.most_from_one);
        *count <= self.most_from_one
    }
}

fn rate(options: &mut Options, name: &str, usual: i64) -> Result<u64> {
    match options.take(name)?.unwrap_or(usual) {
        rate @ 1.. => Ok(rate.unsigned_abs()),
        _ => bail!(Config, "The option '{name}' must be at least 1"),
    }
}

/// Since the daemon started.
#[derive(Default)]
pub struct Drops {
    pub malformed: u64,
    pub flooding: u64,
    pub unstored: u64,
    reported: u64,
    quiet_until: Option<Instant>,
}

impl Drops {
    /// Logs the counts once they have grown, but not so often that a flood fills the log.
    pub async fn report_when_due(&mut self) {
        let Self { malformed, flooding, unstored, .. } = *self;
        if malformed + flooding + unstored == self.reported {
            return std::future::pending().await;
        }
        if let Some(due) = self.quiet_until {
            sleep_until(due).await;
        }
        log::warn!(
            "Engine junos_syslog has dropped datagrams: {malformed} malformed, {flooding} over the rate, \
             {unstored} that could not be stored"
        );
        self.reported = malformed + flooding + unstored;
        self.quiet_until = Some(Instant::now() + BETWEEN_REPORTS);
    }
}
