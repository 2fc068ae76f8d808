//! `network_info`: an interface's counters, when one equals or passes a number.

use brine_runtime::prelude::*;

use super::number_in;
use crate::beacon::Beacon;
use crate::settings::{Settings, quantity};

/// The counters, after the kind of comparison.
const OPTIONS: [&str; 9] = [
    "type",
    "bytes_sent",
    "bytes_recv",
    "packets_sent",
    "packets_recv",
    "errin",
    "errout",
    "dropin",
    "dropout",
];

struct NetworkInfo(Vec<Interface>);

struct Interface {
    name: Str,
    wants_greater: bool,
    marks: Vec<(&'static str, f64)>,
}

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    let sections = settings
        .sections("interfaces", "Configuration for network_info beacon must be a list of dictionaries.")?;
    settings.expect(&["interfaces"]);
    let interface = |(name, options): (Str, Dict)| {
        if !OPTIONS.iter().any(|option| options.contains(*option)) {
            bail!(Config, "Invalid configuration item in Beacon configuration.");
        }
        settings.expect_in(&options, &OPTIONS);
        let mark =
            |&counter: &&'static str| Some(quantity(counter, &options.get(counter)?).map(|it| (counter, it)));
        let marks = OPTIONS[1..].iter().filter_map(mark).collect::<Result<_>>()?;
        Ok(Interface { name, wants_greater: options.get("type").is_some_and(|it| it == "greater"), marks })
    };
    Ok(Box::new(NetworkInfo(sections.into_iter().map(interface).collect::<Result<_>>()?)))
}

impl Beacon for NetworkInfo {
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>> {
        let mut events = Vec::new();
        for Interface { name, wants_greater, marks } in &self.0 {
            let counters = context.call("ps.network_io_counters", args![name])?;
            let is_reached = |&(counter, mark): &(&str, f64)| {
                number_in(&counters, counter)
                    .is_ok_and(|count| if *wants_greater { count > mark } else { count == mark })
            };
            if marks.iter().any(is_reached) {
                events.push(dict! { "interface" => name, "network_info" => counters });
            }
        }
        Ok(events)
    }
}
