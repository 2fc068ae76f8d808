//! A provider, under whichever `service` functions the user has replaced.

use std::collections::BTreeSet;

use brine_runtime::prelude::*;
use brine_value::FromValue;

use super::provider::{Action, Options, Provider};
use crate::replaced;

pub struct Replaceable(pub &'static dyn Provider);

fn ask(view: &View, function: &str, name: &str, otherwise: impl FnOnce() -> Result<bool>) -> Result<bool> {
    replaced::call(view, function, || args![name])?.map_or_else(otherwise, bool::from_value)
}

fn list(
    view: &View,
    function: &str,
    otherwise: impl FnOnce() -> Result<BTreeSet<String>>,
) -> Result<BTreeSet<String>> {
    let names = |answer| Vec::from_value(answer).map(BTreeSet::from_iter);
    replaced::call(view, function, || args![])?.map_or_else(otherwise, names)
}

impl Provider for Replaceable {
    fn all(&self, view: &View, root: Option<&str>) -> Result<BTreeSet<String>> {
        list(view, "service.get_all", || self.0.all(view, root))
    }

    fn at_boot(&self, view: &View, enabled: bool, root: Option<&str>) -> Result<BTreeSet<String>> {
        let function = if enabled { "service.get_enabled" } else { "service.get_disabled" };
        list(view, function, || self.0.at_boot(view, enabled, root))
    }

    fn is_available(&self, view: &View, name: &str) -> Result<bool> {
        ask(view, "service.available", name, || self.0.is_available(view, name))
    }

    fn is_running(&self, view: &View, name: &str, signature: Option<&str>) -> Result<bool> {
        let own = replaced::call(view, "service.status", || args![name, signature])?;
        own.map_or_else(|| self.0.is_running(view, name, signature), bool::from_value)
    }

    fn is_enabled(&self, view: &View, name: &str, root: Option<&str>) -> Result<bool> {
        ask(view, "service.enabled", name, || self.0.is_enabled(view, name, root))
    }

    fn control(&self, context: &Context, action: Action, name: &str, options: &Options) -> Result<bool> {
        let function = format!("service.{}", action.verb().replace('-', "_"));
        ask(context, &function, name, || self.0.control(context, action, name, options))
    }

    fn is_stale(&self, view: &View, name: &str) -> Result<bool> {
        self.0.is_stale(view, name)
    }

    fn catch_up(&self, context: &Context, name: &str) -> Result<()> {
        self.0.catch_up(context, name)
    }
}
