//! `status`: the answers of `status` functions, as a heartbeat.

use brine_runtime::prelude::*;
use jiff::Timestamp;

use crate::beacon::Beacon;
use crate::settings::Settings;

const USUAL: [&str; 5] = ["loadavg", "cpustats", "meminfo", "vmstats", "time"];

/// Functions, each with the items wanted from its answer.
struct Status(Vec<(Str, Value)>);

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    let usual = || USUAL.map(|function| (function.into(), "all".into())).into();
    Ok(Box::new(Status(Some(settings.own()).filter(|own| !own.is_empty()).unwrap_or_else(usual))))
}

impl Beacon for Status {
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>> {
        let (now, answers) = (Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6f").to_string(), Dict::new());
        for (function, items) in &self.0 {
            let chosen = match context.call(&format!("status.{function}"), args![]) {
                Ok(answer) => choose(answer, items),
                Err(error) if error.kind() == ErrorKind::Execution => {
                    log::debug!("The status beacon has no answer from status.{function}: {error}");
                    Dict::new().into()
                }
                Err(error) => return Err(error),
            };
            answers.insert(function, chosen);
        }
        Ok(vec![dict! { "tag" => now, "data" => answers }])
    }
}

fn choose(answer: Value, items: &Value) -> Value {
    let chosen = Dict::new();
    for item in items.as_list().map_or_else(|| vec![items.clone()], List::to_vec) {
        let at_index = || answer.as_list()?.get(item.to_str().parse().ok()?);
        match answer.get(&item).or_else(at_index) {
            _ if item == "all" => return answer,
            Some(value) => chosen.insert(item, value),
            None => return format!("Status beacon is incorrectly configured: {item:?}").into(),
        }
    }
    chosen.into()
}
