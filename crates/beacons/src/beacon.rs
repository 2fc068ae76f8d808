//! What every kind of beacon provides.

use std::os::fd::BorrowedFd;

use brine_runtime::Context;
use brine_value::{Dict, Result};

use crate::settings::Settings;

/// One configured beacon, with what it remembers between checks. Each check has a fresh context.
pub trait Beacon {
    /// The data of each event. A `tag` entry becomes the end of the event's tag.
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>>;

    /// What becomes readable when a check is due, for a beacon that is prompted and not polled.
    /// It is asked for before every wait, and starts the watching if that is not under way.
    fn prompt(&mut self, _context: &Context) -> Result<Option<BorrowedFd<'_>>> {
        Ok(None)
    }

    /// Whether equal events that come close together count as one.
    fn coalesces(&self) -> bool {
        false
    }

    /// Called when the beacon stops, and when a check is skipped for a state run.
    fn close(&mut self, _context: &Context) -> Result<()> {
        Ok(())
    }
}

/// Checks the settings, and touches nothing. The error is Salt's sentence where it has one.
pub type Read = fn(&Settings) -> Result<Box<dyn Beacon>>;
