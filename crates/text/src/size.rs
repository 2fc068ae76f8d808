//! The guard on text that grows.

use brine_value::limits::MAX_TEXT;
use brine_value::{Result, bail};

/// Refuses a text of `bytes` bytes that would pass the limit. Call it before allocating.
pub fn check(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT {
        bail!(Limit, "The text would be longer than {} MiB", MAX_TEXT >> 20);
    }
    Ok(())
}
