//! The scheduler, on minions and masters.
//!
//! An [`Entry`] is one job's options, and the [`Timetable`] decides when each runs. Both are pure. The minion's
//! [`DUTY`] and the master's [`keep`] give them a clock, and start the jobs.

mod book;
mod clock;
mod entry;
mod errand;
mod functions;
mod item;
mod limits;
mod master;
mod minion;
mod startup;
mod states;
mod times;
mod timetable;

use brine_config::Config;
use brine_runtime::Registry;
use brine_value::Str;

pub use entry::{Entry, Surroundings};
pub use master::keep;
pub use minion::DUTY;
pub use times::{Cron, Phrase};
pub use timetable::{Now, Record, Run, Timetable};

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&functions::MODULE]);
    registry.states.add(&[&states::MODULE]);
}

/// Who the history says started a daemon's own job.
fn user(config: &Config) -> Str {
    config.text("user").unwrap_or_else(|| "root".into())
}
