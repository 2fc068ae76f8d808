//! The provider for OpenRC, on Alpine and Gentoo.

use std::collections::{BTreeMap, BTreeSet};

use brine_host::Command;
use brine_runtime::prelude::*;

use super::provider::{Action, Options, Provider};
use super::sysv::{any_process_matches, tool_for};
use crate::tool;

pub struct OpenRc;

/// The runlevels of every service.
fn runlevels(view: &View) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let listing = view.host().probe(&tool::command(view, "rc-update")?.args(["-v", "show"]))?.stdout_text();
    let rows = listing.lines().filter_map(|line| line.split_once('|'));
    Ok(rows
        .map(|(name, levels)| (name.trim().into(), levels.split_whitespace().map(Into::into).collect()))
        .collect())
}

fn script(view: &View, name: &str, verb: &str) -> Result<Command> {
    Ok(tool_for(view, "rc-service", name)?.arg(verb))
}

fn update(context: &Context, verb: &str, name: &str, levels: &BTreeSet<String>) -> Result<bool> {
    let command = tool::command(context, "rc-update")?.args([verb, "--", name]).args(levels);
    Ok(levels.is_empty() || tool::run(context, &command)?.succeeded())
}

impl Provider for OpenRc {
    fn all(&self, view: &View, _: Option<&str>) -> Result<BTreeSet<String>> {
        Ok(runlevels(view)?.into_keys().collect())
    }

    fn at_boot(&self, view: &View, enabled: bool, _: Option<&str>) -> Result<BTreeSet<String>> {
        Ok(runlevels(view)?
            .into_iter()
            .filter(|(_, levels)| levels.is_empty() != enabled)
            .map(|(name, _)| name)
            .collect())
    }

    fn is_available(&self, view: &View, name: &str) -> Result<bool> {
        Ok(runlevels(view)?.contains_key(name))
    }

    fn is_running(&self, view: &View, name: &str, signature: Option<&str>) -> Result<bool> {
        match signature.filter(|signature| !signature.is_empty()) {
            Some(signature) => any_process_matches(signature),
            None => Ok(view.host().probe(&script(view, name, "status")?)?.succeeded()),
        }
    }

    fn is_enabled(&self, view: &View, name: &str, root: Option<&str>) -> Result<bool> {
        Ok(self.at_boot(view, true, root)?.contains(name))
    }

    fn control(&self, context: &Context, action: Action, name: &str, options: &Options) -> Result<bool> {
        if options.root.is_some() {
            bail!(Invocation, "The 'root' argument is not supported for OpenRC");
        }
        let current = || Ok::<_, Error>(runlevels(context)?.remove(name).unwrap_or_default());
        let run = |verb| Ok(tool::run(context, &script(context, name, verb)?)?.succeeded());
        match (action, options.runlevels.clone().map(BTreeSet::from_iter)) {
            (Action::Enable, None) => update(context, "add", name, &["default".into()].into()),
            (Action::Enable, Some(wanted)) => {
                let current = current()?;
                Ok(update(context, "delete", name, &(&current - &wanted))?
                    && update(context, "add", name, &(&wanted - &current))?)
            }
            (Action::Disable, None) => update(context, "delete", name, &current()?),
            (Action::Disable, Some(unwanted)) => update(context, "delete", name, &(&current()? & &unwanted)),
            (Action::ForceReload, _) => run(Action::Restart.verb()),
            _ => run(action.verb()),
        }
    }
}
