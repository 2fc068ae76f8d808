//! `ps`: processes that are running, or are not.

use std::collections::HashSet;

use brine_runtime::prelude::*;

use crate::beacon::Beacon;
use crate::settings::{Settings, dict_or};

/// The name of each process, with the condition to report.
struct Processes(Dict);

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    let processes = settings.require("processes", "Configuration for ps beacon requires processes.")?;
    settings.expect(&["processes"]);
    Ok(Box::new(Processes(dict_or(&processes, "Processes for ps beacon must be a dictionary.")?)))
}

impl Beacon for Processes {
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>> {
        // A process that has ended since it was listed has no name.
        let name = |id: Value| {
            Some(context.call("ps.proc_info", args![id, list!["name"]]).ok()?.get("name")?.to_str())
        };
        let ids = context.call("ps.get_pid_list", args![])?.to_vec().unwrap_or_default();
        let running: HashSet<_> = ids.into_iter().filter_map(name).collect();
        let report = |(process, condition): (Value, Value)| {
            let finding: Value = match (condition.as_str(), running.contains(&process.to_str())) {
                (Some("running"), true) => "Running".into(),
                (Some("running"), false) | (_, true) => return None,
                (Some("stopped"), false) => "Stopped".into(),
                (_, false) => false.into(),
            };
            Some(dict! { process => finding })
        };
        Ok(self.0.pairs().into_iter().filter_map(report).collect())
    }
}
