//! Waiting that ends when the job is cancelled.

use std::time::{Duration, Instant};

use brine_runtime::prelude::*;

const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) fn pause(view: &View, length: Duration) -> Result<()> {
    let started = Instant::now();
    while let Some(left) = length.checked_sub(started.elapsed()) {
        view.job().cancel.check()?;
        std::thread::sleep(left.min(CANCEL_CHECK_INTERVAL));
    }
    Ok(())
}
