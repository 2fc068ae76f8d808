//! The `pkg` states.

pub mod downloaded;
pub mod group;
pub mod holds;
pub mod installed;
pub mod patches;
pub mod removed;
pub mod upgraded;

use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_value::FromValue;

use super::provider::Options;
use super::rpm::verify::Leniency;
use super::target::{Matching, Selection, Target};
use super::transaction::refresh_is_due;
use super::{Manager, manager, zypper};
use crate::arguments::{CommaList, Switch, entries};

/// The arguments that the states share, as `mod_watch` stands in for several.
#[derive(Clone, Params)]
pub struct Request {
    name: String,
    #[group]
    selection: Selection,
    refresh: Option<Switch>,
    hold: Option<bool>,
    #[default(false)]
    reinstall: bool,
    #[default(false)]
    pkg_verify: Value,
    #[group]
    matching: Matching,
    #[group]
    options: Options,
    #[default(false)]
    resolve_capabilities: bool,
    // Salt too heeds these only with other package managers.
    #[default(false)]
    _skip_suggestions: bool,
    #[default(true)]
    _watch_flags: bool,
    _kwargs: Keywords,
}

impl Request {
    fn targets(&self, view: &View) -> Result<Vec<Target>> {
        self.selection.targets(view, Some(&self.name))
    }

    /// As in Salt, only zypper is asked what provides a capability.
    fn resolves_names(&self, view: &View) -> bool {
        self.resolve_capabilities
            && !self.selection.has_sources()
            && manager(view).is_ok_and(|it| it == Manager::Zypper)
    }

    fn by_real_names(&self, view: &View, mut targets: Vec<Target>) -> Result<Vec<Target>> {
        if self.resolves_names(view) {
            for target in &mut targets {
                target.name = zypper::real_name(view, &target.name)?;
            }
        }
        Ok(targets)
    }

    /// What `pkg_verify` overlooks, if it is set.
    fn verification(&self) -> Result<Option<Leniency>> {
        let settings = Dict::from_iter(entries(&self.pkg_verify).unwrap_or_default());
        let setting = |name| settings.get(name).map(CommaList::from_value).transpose();
        let leniency =
            Leniency { ignore_types: setting("ignore_types")?, verify_options: setting("verify_options")? };
        Ok(self.pkg_verify.is_true().then_some(leniency))
    }

    fn refresh_is_due(&self, view: &View) -> bool {
        refresh_is_due(view, self.refresh)
    }
}

/// A package's scripts may create anything.
fn brought_by<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Expected> {
    names.into_iter().map(|name| Expected::Package(name.into())).chain([Expected::Unknown]).collect()
}

/// Salt's states report a function's error as their comment, after a lead-in.
fn failed_while(activity: &str, error: Error) -> Result<Outcome> {
    match error.kind() {
        ErrorKind::Cancelled => Err(error),
        _ => Ok(Outcome::failed(format!("An error was encountered while {activity}: {error}"))),
    }
}

/// Applies the state again after a watched one has changed. `watch` and `listen` call it for you.
#[state]
pub fn mod_watch(view: &View, sfun: &str, #[group] request: Request) -> Result<Plan> {
    match sfun {
        "installed" => installed::installed(view, request),
        "latest" => upgraded::latest(view, request),
        "purged" => removed::purged(view, request),
        "removed" => removed::removed(view, request),
        _ => Ok(Plan::failed(format!("pkg.{sfun} does not work with the watch requisite"))),
    }
}
