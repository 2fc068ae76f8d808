//! Returners: other places for jobs' returns and for the master's events.

mod encoding;
mod event_return;
mod options;
mod pgjsonb;
mod rawfile_json;
pub mod syslog;

use brine_runtime::Registry;

pub use event_return::EventReturn;

pub fn register(registry: &mut Registry) {
    registry.returners.add(&[&pgjsonb::MODULE, &rawfile_json::MODULE, &syslog::MODULE]);
}
