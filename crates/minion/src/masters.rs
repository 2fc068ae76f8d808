//! Masters that stand in for each other: the minion is connected to one of them at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use brine_config::Config;
use brine_value::{Error, ErrorKind, Result, Str, bail};
use tokio::time::sleep;

use crate::{Dialer, IfPending, Uplink, uses_master};

const USUAL_FAILBACK_INTERVAL: Duration = Duration::from_secs(30);

pub(crate) struct Masters {
    /// In order of preference.
    dialers: Vec<Arc<dyn Dialer>>,
    failback_interval: Option<Duration>,
    /// The place of the first to try.
    next: AtomicUsize,
}

impl Masters {
    pub fn new(mut dialers: Vec<Arc<dyn Dialer>>, config: &Config) -> Result<Self> {
        if dialers.is_empty() {
            bail!(Config, "The setting 'master' is empty");
        }
        if config.flag("random_master") || config.flag("master_shuffle") {
            fastrand::shuffle(&mut dialers);
        }
        let interval = config.seconds("master_failback_interval").filter(|interval| !interval.is_zero());
        let failback_interval =
            config.flag("master_failback").then(|| interval.unwrap_or(USUAL_FAILBACK_INTERVAL));
        Ok(Self { dialers, failback_interval, next: AtomicUsize::new(0) })
    }

    /// One group for each connection that a minion keeps, as `master_type` says. A minion with no master has
    /// one empty group.
    pub fn groups(mut dialers: Vec<Arc<dyn Dialer>>, config: &Config) -> Result<Vec<Self>> {
        if !uses_master(config) {
            return Ok(vec![Self {
                dialers: Vec::new(),
                failback_interval: None,
                next: AtomicUsize::new(0),
            }]);
        }
        let mut names = std::collections::HashSet::new();
        dialers.retain(|dialer| names.insert(dialer.master()));
        match config.text("master_type").as_deref().unwrap_or("str") {
            "str" if dialers.len() > 1 => {
                dialers.into_iter().map(|one| Self::new(vec![one], config)).collect()
            }
            "str" | "failover" => Ok(vec![Self::new(dialers, config)?]),
            other => Err(Error::new(
                ErrorKind::Config,
                format!("Brine does not support the master_type '{other}'"),
            )
            .with_hint(
                "use 'str' to serve every master in the list, 'failover' for one at a time, or 'disable'",
            )),
        }
    }

    pub fn preferred(&self) -> Str {
        self.dialers.first().map_or_else(|| "".into(), |first| first.master())
    }

    pub fn includes(&self, master: &str) -> bool {
        self.dialers.iter().any(|dialer| *dialer.master() == *master)
    }

    /// Connects to the first master that accepts the minion. The one that it last had comes last, since one
    /// that has fallen silent would cost a time-out.
    pub async fn dial(&self, if_pending: IfPending) -> Result<(Str, Uplink)> {
        // One master that has not accepted the key must not keep the minion from the others.
        let if_pending = if self.dialers.len() > 1 { IfPending::Fail } else { if_pending };
        let mut failures = Vec::new();
        let in_turn = self.dialers.iter().enumerate().cycle().skip(self.next.load(Ordering::Relaxed));
        for (place, dialer) in in_turn.take(self.dialers.len()) {
            match dialer.dial(if_pending).await {
                Ok(uplink) => {
                    self.next.store(place + 1, Ordering::Relaxed);
                    return Ok((dialer.master(), uplink));
                }
                Err(error) if self.dialers.len() == 1 => return Err(error),
                Err(error) => failures.push(format!("{}: {error}", dialer.master())),
            }
        }
        bail!(Os, "No master could be reached\n{}", failures.join("\n"))
    }

    /// Connects to the preferred master once it is back. It never ends if there is no call for that.
    pub async fn fail_back(&self, current: &str) -> (Str, Uplink) {
        let preferred = self.dialers.first().filter(|first| *first.master() != *current);
        let Some((preferred, interval)) = preferred.zip(self.failback_interval) else {
            return std::future::pending().await;
        };
        loop {
            sleep(interval).await;
            if let Ok(uplink) = preferred.dial(IfPending::Fail).await {
                self.next.store(1, Ordering::Relaxed);
                return (preferred.master(), uplink);
            }
        }
    }
}
