//! `diskusage`: mount points that are at least so full.

use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};

use super::number_in;
use crate::beacon::Beacon;
use crate::settings::{Settings, quantity};

/// Patterns of mount points, each with its percentage.
struct DiskUsage(Vec<(Regex, f64)>);

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    let limit = |(pattern, percent): (Str, Value)| {
        Ok((Regex::new(&format!("{pattern}$"), Flags::NONE)?, quantity(&pattern, &percent)?))
    };
    Ok(Box::new(DiskUsage(settings.own().into_iter().map(limit).collect::<Result<_>>()?)))
}

impl Beacon for DiskUsage {
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>> {
        let partitions = context.call("ps.disk_partitions", args![true])?.to_vec().unwrap_or_default();
        let mounts: Vec<_> =
            partitions.iter().filter_map(|it| Some(it.get("mountpoint")?.to_str())).collect();
        let mut events = Vec::new();
        for (pattern, limit) in &self.0 {
            for mount in &mounts {
                if pattern.match_start(mount)?.is_none() {
                    continue;
                }
                match context
                    .call("ps.disk_usage", args![mount])
                    .and_then(|usage| number_in(&usage, "percent"))
                {
                    Ok(used) if used >= *limit => {
                        events.push(dict! { "diskusage" => used, "mount" => mount })
                    }
                    Ok(_) => {}
                    Err(error) => log::warn!("{mount} is not a valid mount point. {error}"),
                }
            }
        }
        Ok(events)
    }
}
