//! The `cron` functions and states: users' crontabs.

mod functions;
mod schedule;
mod states;
mod tab;

use brine_runtime::prelude::*;

pub use functions::FUNCTIONS;
pub use states::STATES;

fn has_crontab(view: &View) -> Result<(), String> {
    let found = view.host().which("crontab");
    found.map(drop).ok_or_else(|| "Cannot load cron module: crontab command not found".into())
}
