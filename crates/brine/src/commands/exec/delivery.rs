//! The flags that say when each target gets the job.

use brine_config::Config;
use brine_protocol::{Batch, BatchSize};
use brine_value::Result;

use crate::cli;

const UNITS: [(char, u64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];

#[derive(clap::Args)]
#[command(next_help_heading = "Batches and offline minions")]
pub struct Delivery {
    /// Run on so many minions at a time: 10, or 25%. The master carries on if this command ends
    #[arg(short, long, alias = "batch-size", value_name = "SIZE")]
    batch: Option<BatchSize>,
    /// Wait this long after each return before the next minion starts
    #[arg(long, value_name = "SECONDS", value_parser = pause)]
    batch_wait: Option<f64>,
    /// Run in batches if the target matches this many minions or more
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    batch_safe_limit: usize,
    /// The size of those batches
    #[arg(long, value_name = "SIZE", default_value = "8")]
    batch_safe_size: BatchSize,
    /// Stop a batch at the first minion that fails
    #[arg(long)]
    failhard: bool,
    /// Stop a batch once this many minions have failed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), conflicts_with = "failhard")]
    batch_max_failures: Option<u64>,
    /// Hold the job for offline minions, for this long: 90s, 30m, 12h, 2d
    #[arg(long, value_name = "DURATION", value_parser = seconds, conflicts_with = "batch")]
    pub queue_for: Option<u64>,
}

impl Delivery {
    /// `count_targets` is called only for `--batch-safe-limit`.
    pub fn batch(
        &self,
        config: &Config,
        count_targets: impl FnOnce() -> Result<usize>,
    ) -> Result<Option<Batch>> {
        let has_limit = self.batch_safe_limit > 1;
        let size = match self.batch {
            Some(size) => size,
            None if has_limit && count_targets()? >= self.batch_safe_limit => {
                cli::say("\nNOTICE: Too many minions targeted, switching to batch execution.");
                self.batch_safe_size
            }
            None => {
                if !has_limit
                    && (self.failhard || self.batch_wait.is_some() || self.batch_max_failures.is_some())
                {
                    log::warn!(
                        "--failhard, --batch-wait and --batch-max-failures do nothing without --batch"
                    );
                }
                return Ok(None);
            }
        };
        let max_failures =
            self.batch_max_failures.or((self.failhard || config.flag("failhard")).then_some(1));
        Ok(Some(Batch { size, wait_seconds: self.batch_wait.unwrap_or_default(), max_failures }))
    }
}

fn pause(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&seconds: &f64| seconds >= 0.0 && seconds.is_finite())
        .ok_or("give a number of seconds")
}

fn seconds(text: &str) -> Result<u64, &'static str> {
    let with_unit = UNITS.iter().find_map(|&(unit, length)| Some((text.strip_suffix(unit)?, length)));
    let (count, length) = with_unit.unwrap_or((text, 1));
    let total = count.parse().ok().and_then(|count: u64| count.checked_mul(length));
    total.filter(|&total| total > 0).ok_or("give a whole number of s, m, h, d or w, such as 30m")
}
