//! The `ps` module, with the shapes that Python's psutil gives.

mod attributes;
pub mod processes;
pub mod resources;

use std::time::Duration;

use brine_runtime::prelude::*;

fn wait(view: &View, seconds: f64) -> Result<()> {
    let Ok(length) = Duration::try_from_secs_f64(seconds) else {
        bail!(Invocation, "interval is not positive (got {seconds})");
    };
    view.job().cancel.sleep(length)
}
