//! `memusage` and `swapusage`: memory or swap that is at least so full.

use brine_runtime::prelude::*;

use super::number_in;
use crate::beacon::Beacon;
use crate::settings::{Settings, quantity};

struct Usage {
    kind: &'static str,
    function: &'static str,
    limit: f64,
}

pub fn read_memusage(settings: &Settings) -> Result<Box<dyn Beacon>> {
    read(settings, "memusage", "ps.virtual_memory")
}

pub fn read_swapusage(settings: &Settings) -> Result<Box<dyn Beacon>> {
    read(settings, "swapusage", "ps.swap_memory")
}

fn read(settings: &Settings, kind: &'static str, function: &'static str) -> Result<Box<dyn Beacon>> {
    let percent =
        settings.require("percent", &format!("Configuration for {kind} beacon requires percent."))?;
    settings.expect(&["percent"]);
    Ok(Box::new(Usage { kind, function, limit: quantity("percent", &percent)? }))
}

impl Beacon for Usage {
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>> {
        let used = number_in(&context.call(self.function, args![])?, "percent")?;
        Ok(Vec::from_iter((used >= self.limit).then(|| dict! { self.kind => used })))
    }
}
