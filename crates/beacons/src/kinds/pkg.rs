//! `pkg`: packages that are installed, removed, or get an upgrade.

use std::time::{Duration, Instant};

use brine_runtime::prelude::*;

use crate::beacon::Beacon;
use crate::settings::{Settings, list_or};

/// The least time between two updates of the package lists, as a beacon may check every second.
const REFRESH_GAP: Duration = Duration::from_secs(3600);

struct Packages {
    names: Vec<Value>,
    /// In the order of `names`, once there has been a check.
    last: Vec<&'static str>,
    next_refresh: Option<Instant>,
}

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    const NO_LIST: &str = "Configuration for pkg beacon requires list of pkgs.";
    settings.require("pkgs", NO_LIST)?;
    let mut names = Vec::new();
    for given in settings.items().iter().flatten().filter_map(|item| item.get("pkgs")) {
        // A state's `pkgs` may give a version with a name.
        let name_in = |entry: Value| entry.as_dict().map_or_else(|| vec![entry.clone()], Dict::keys);
        names.extend(list_or(&given, NO_LIST)?.into_iter().flat_map(name_in));
    }
    settings.expect(&["pkgs", "refresh"]);
    Ok(Box::new(Packages {
        names,
        last: Vec::new(),
        next_refresh: settings.flag("refresh").then(Instant::now),
    }))
}

fn look_up(context: &Context, name: &Value) -> Result<(&'static str, Value)> {
    let installed = context.call("pkg.version", args![name])?;
    if !installed.is_true() {
        return Ok(("not-installed", Value::None));
    }
    let latest = context.call("pkg.latest_version", args![name; "refresh" => false])?;
    Ok(if latest.is_true() { ("upgrade", latest) } else { ("installed", installed) })
}

impl Beacon for Packages {
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>> {
        if self.next_refresh.is_some_and(|due| due <= Instant::now()) {
            self.next_refresh = Some(Instant::now() + REFRESH_GAP);
            context.call("pkg.refresh_db", args![])?;
        }
        let found = self.names.iter().map(|name| look_up(context, name)).collect::<Result<Vec<_>>>()?;
        let last = std::mem::replace(&mut self.last, found.iter().map(|(status, _)| *status).collect());
        let changed =
            self.names.iter().zip(found).zip(last).filter(|((_, (status, _)), last)| status != last);
        let event = |((name, (status, version)), _)| dict! { "pkg" => name, "version" => version, "status" => status };
        Ok(changed.map(event).collect())
    }
}
