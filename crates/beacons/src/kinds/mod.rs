//! The kinds of beacon, by name.

mod cert_info;
mod custom;
mod diskusage;
mod inotify;
mod journald;
mod lines;
mod load;
mod log;
mod memory;
mod network_info;
mod network_settings;
mod pkg;
mod ps;
mod service;
mod status;

use brine_runtime::{Context, Kind, View};
use brine_text::suggest;
use brine_value::{Result, Value, bail};

use crate::beacon::{Beacon, Read};
use crate::settings::{Settings, invalid};

const BUILT_IN: &[(&str, Read)] = &[
    ("cert_info", cert_info::read),
    ("diskusage", diskusage::read),
    ("inotify", inotify::read),
    ("journald", journald::read),
    ("load", load::read),
    ("log", log::read),
    ("memusage", memory::read_memusage),
    ("network_info", network_info::read),
    ("network_settings", network_settings::read),
    ("pkg", pkg::read),
    ("ps", ps::read),
    ("service", service::read),
    ("status", status::read),
    ("swapusage", memory::read_swapusage),
];

fn built_in(module: &str) -> Option<&'static (&'static str, Read)> {
    // Salt's file has this name, and its manual uses it.
    let module = if module == "log_beacon" { "log" } else { module };
    BUILT_IN.iter().find(|(name, _)| *name == module)
}

pub fn is_built_in(module: &str) -> bool {
    built_in(module).is_some()
}

/// Whether the user's own Python supplies this kind. The error is why it did not load.
fn is_custom(view: &View, module: &str) -> Result<bool> {
    Ok(view.find_extension(Kind::BEACONS, &format!("{module}.beacon"), built_in(module).is_some())?.is_some())
}

pub fn is_available(view: &View, module: &str) -> bool {
    built_in(module).is_some() || is_custom(view, module).unwrap_or(false)
}

pub fn available(context: &Context) -> Vec<String> {
    let mut names: Vec<_> = BUILT_IN.iter().map(|(name, _)| name.to_string()).collect();
    names.extend(custom::names(context));
    names.sort();
    names.dedup();
    names
}

/// The beacon that the settings describe, if they are valid. It has not begun to watch.
pub fn read(view: &View, settings: &Settings) -> Result<Box<dyn Beacon>> {
    let module = settings.module();
    if is_custom(view, &module)? {
        return custom::read(view, settings);
    }
    let Some((name, read)) = built_in(&module) else {
        let hint = match suggest::closest(&module, BUILT_IN.iter().map(|(name, _)| name)) {
            Some(name) => format!("did you mean '{name}'?"),
            None => "a tree's own beacons come with saltutil.sync_beacons".into(),
        };
        return Err(invalid(format!("Beacon \"{module}\" is not available.")).with_hint(hint));
    };
    if settings.items().is_none() {
        bail!(Config, "Configuration for {name} beacon must be a list.");
    }
    read(settings)
}

/// A number in the answer of an execution function.
fn number_in(answer: &Value, key: &str) -> Result<f64> {
    crate::settings::quantity(key, &answer.get(key).unwrap_or_default())
}
