//! Whether a service starts at boot: the states `service.enabled` and `service.disabled`, and the
//! `enable` argument of the others.

use brine_runtime::prelude::*;

use super::provider;
use super::provider::{Action, Options};
use crate::tool::refusal_as_comment;

#[derive(Clone)]
pub struct Boot {
    pub name: String,
    pub enable: bool,
    pub options: Options,
}

impl Boot {
    fn word(&self) -> &'static str {
        if self.enable { "enabled" } else { "disabled" }
    }

    pub fn is_as_wanted(&self, view: &View) -> Result<bool> {
        Ok(provider(view)?.is_enabled(view, &self.name, self.options.root.as_deref())? == self.enable)
    }

    pub fn preview(&self) -> Outcome {
        Outcome::pending(format!("Service {} set to be {}", self.name, self.word()))
    }

    fn already(&self, running: Option<bool>) -> String {
        format!("Service {} is already {}, and is {}", self.name, self.word(), condition(running))
    }

    /// Adds to the outcome of starting or stopping the service. `running` is how that left it, if it was tried.
    pub fn apply(&self, context: &Context, so_far: Outcome, running: Option<bool>) -> Result<Outcome> {
        let Self { name, enable, options } = self;
        if self.is_as_wanted(context)? {
            return Ok(Outcome { comment: self.already(running), ..so_far });
        }
        let action = if *enable { Action::Enable } else { Action::Disable };
        let reason = match provider(context)?.control(context, action, name, options) {
            Ok(true) => {
                // A static unit accepts either command and stays as it is.
                if self.is_as_wanted(context)? {
                    so_far.changes.insert(name, true);
                }
                let comment =
                    format!("Service {name} has been {}, and is {}", self.word(), condition(running));
                return Ok(Outcome { comment, ..so_far });
            }
            Ok(false) => String::new(),
            Err(error) if error.kind() == ErrorKind::Execution => {
                format!(". Additional information follows:\n\n{error}")
            }
            Err(error) => return Err(error),
        };
        let aftermath = match running {
            Some(true) if *enable => "but the service is running",
            Some(true) => "and is running",
            Some(false) => "and the service is dead",
            None => "but the service was already running",
        };
        let not = if *enable { "" } else { "not " };
        let comment =
            format!("Failed when setting service {name} to {not}start at boot, {aftermath}{reason}");
        Ok(Outcome { result: Some(false), comment, ..so_far })
    }

    fn plan(self, view: &View) -> Result<Plan> {
        let is_available = match provider(view)?.is_available(view, &self.name) {
            Ok(is_available) => is_available,
            Err(error) => return refusal_as_comment(error).map(Plan::from),
        };
        if !is_available {
            return Ok(match self.enable {
                true => not_available(&self.name, "enabled", false),
                false => Plan::satisfied(format!("The named service {} is not available", self.name)),
            });
        } else if self.is_as_wanted(view)? {
            return Ok(Plan::satisfied(self.already(None)));
        }
        Ok(Plan::change(self.preview(), move |context| self.apply(context, Outcome::succeeded(""), None)))
    }
}

fn condition(running: Option<bool>) -> &'static str {
    running.map_or("in the desired state", |running| if running { "running" } else { "dead" })
}

/// A dry run allows that an earlier state would create the service.
pub fn not_available(name: &str, fate: &str, is_acceptable: bool) -> Plan {
    let preview =
        format!("Service {name} not present; if created in this state run, it would have been {fate}");
    let outcome = Outcome::new(Some(is_acceptable), format!("The named service {name} is not available"));
    Plan::change(Outcome::pending(preview), |_| Ok(outcome))
}

/// Makes sure that a service starts at boot, without starting it now.
///
///     cron:
///       service.enabled
#[state]
pub fn enabled(view: &View, name: String, #[group] options: Options, _kwargs: Keywords) -> Result<Plan> {
    Boot { name, enable: true, options }.plan(view)
}

/// Makes sure that a service does not start at boot, without stopping it now.
///
///     rsync:
///       service.disabled
#[state]
pub fn disabled(view: &View, name: String, #[group] options: Options, _kwargs: Keywords) -> Result<Plan> {
    Boot { name, enable: false, options }.plan(view)
}
