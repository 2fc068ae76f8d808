//! The states `service.running` and `service.dead`, and what they do on a `watch`.

use std::time::Duration;

use brine_runtime::prelude::*;

use super::boot::{Boot, not_available};
use super::provider::{Action, Options};
use super::{masks, provider, systemd};
use crate::arguments::Switch;
use crate::tool::{refusal_as_comment, systemd_is_running};

#[derive(Params)]
pub struct Service {
    name: String,
    enable: Option<Switch>,
    sig: Option<String>,
    init_delay: Option<Value>,
    #[default(false)]
    reload: bool,
    #[default(false)]
    force: bool,
    #[group]
    options: Options,
    // Salt too heeds these only with other init systems.
    #[default(false)]
    _full_restart: bool,
    _timeout: Option<Value>,
    /// A common slip for `enable`, which fails the state.
    #[default(Unset)]
    enabled: Given,
    _kwargs: Keywords,
}

impl Service {
    fn is_running(&self, view: &View) -> Result<bool> {
        provider(view)?.is_running(view, &self.name, self.sig.as_deref())
    }

    fn boot(&self) -> Option<Boot> {
        Some(Boot { name: self.name.clone(), enable: self.enable?.0, options: self.options.clone() })
    }

    fn delay(&self) -> Result<Option<Duration>> {
        let Some(delay) = self.init_delay.as_ref().filter(|delay| delay.is_true()) else { return Ok(None) };
        match delay.to_str().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
            Some(delay) => Ok(Some(delay)),
            None => bail!(Invocation, "Invalid argument 'init_delay': expected seconds, got {delay:?}"),
        }
    }

    /// Says whether it worked, after `init_delay` if it did.
    fn control(&self, context: &Context, action: Action) -> Result<bool> {
        let delay = self.delay()?;
        if self.options.no_block.is_some() && !systemd_is_running() {
            log::warn!("The 'no_block' argument is not supported by this platform");
        }
        let worked = provider(context)?.control(context, action, &self.name, &self.options)?;
        delay.filter(|_| worked).map_or(Ok(()), |delay| context.host().cancel.sleep(delay))?;
        Ok(worked)
    }

    fn unmasking(&self, view: &View, running: bool) -> Option<Plan> {
        (running && self.options.unmask)
            .then(|| masks::plan(view, self.name.clone(), false, self.options.unmask_runtime))
    }

    fn plan(self, view: &View, running: bool) -> Result<Plan> {
        let (name, provider) = (&self.name, provider(view)?);
        if self.enabled.0.is_some() {
            return Ok(Plan::failed(format!(
                "Service {name} uses non-existent option \"enabled\".  Perhaps \"enable\" option was intended?"
            )));
        } else if systemd::is_offline(view) && crate::replaced::find(view, "service.start").is_none() {
            return Ok(Plan::satisfied("Running in OFFLINE mode. Nothing to do"));
        } else if !provider.is_available(view, name)? {
            return Ok(not_available(name, if running { "started" } else { "stopped" }, !running));
        }
        let unmasking = self.unmasking(view, running).map(|plan| plan.preview().0);
        let unmasks = unmasking.as_ref().is_some_and(|unmasking| unmasking.result.is_none());
        let boot = self.boot().map(|boot| boot.is_as_wanted(view).map(|settled| (!settled).then_some(boot)));
        let boot = boot.transpose()?.flatten();
        if self.is_running(view)? != running {
            let comment = format!("Service {name} is set to {}", if running { "start" } else { "be killed" });
            let preview = with_line(Outcome::pending(comment), unmasking);
            return Ok(Plan::change(preview, move |context| {
                self.switch(context, running).or_else(refusal_as_comment)
            }));
        }
        let settled = Outcome::succeeded(format!(
            "The service {name} is already {}",
            if running { "running" } else { "dead" }
        ));
        let preview = boot.as_ref().map_or_else(|| with_line(settled.clone(), unmasking), Boot::preview);
        if boot.is_none() && !unmasks && !provider.is_stale(view, name)? {
            return Ok(preview.into());
        }
        Ok(Plan::change(preview, move |context| {
            provider.catch_up(context, &self.name)?;
            let unmasked = self.unmasking(context, running).map(|plan| plan.apply(context)).transpose()?;
            boot.map_or_else(
                || Ok(with_line(settled.clone(), unmasked)),
                |boot| boot.apply(context, settled.clone(), None),
            )
        }))
    }

    /// Starts or stops the service.
    fn switch(&self, context: &Context, running: bool) -> Result<Outcome> {
        let name = &self.name;
        let unmasked = self.unmasking(context, running).map(|plan| plan.apply(context)).transpose()?;
        let accepted = self.control(context, if running { Action::Start } else { Action::Stop })?;
        let worked = accepted && self.is_running(context)? == running;
        let mut outcome = match (worked, running) {
            (true, true) => Outcome::succeeded(format!("Started service {name}")),
            (true, false) => Outcome::succeeded(format!("Service {name} was killed")),
            (false, true) => Outcome::failed(format!("Service {name} failed to start")),
            (false, false) => Outcome::failed(format!("Service {name} failed to die")),
        };
        if worked {
            outcome.changes.insert(name, running);
        }
        if let Some(boot) = self.boot() {
            outcome = boot.apply(context, outcome, Some(worked == running))?;
        }
        if let Some(delay) = self.init_delay.as_ref().filter(|delay| delay.is_true() && running && accepted) {
            outcome.comment += &format!("\nDelayed return for {delay} seconds");
        }
        Ok(with_line(outcome, unmasked))
    }
}

/// Adds the comment of a lesser step.
fn with_line(mut outcome: Outcome, step: Option<Outcome>) -> Outcome {
    outcome.comment.extend(step.map(|step| format!("\n{}", step.comment)));
    outcome
}

/// Makes sure that a service is running. When a state that it watches changes, it is restarted.
///
/// - `enable`: whether it starts at boot; left alone by default
/// - `reload`, `force`: on a `watch`, reload it instead, or force a reload
/// - `init_delay`: seconds to wait after starting it
/// - `sig`: for an init script that cannot tell its status, a regular expression for the service's command
/// - `no_block`, `unmask`, `unmask_runtime`: with systemd, do not wait for it, or first lift a mask
///
/// For example:
///
///     nginx:
///       service.running:
///         - enable: True
///         - watch:
///           - file: /etc/nginx/nginx.conf
#[state]
pub fn running(view: &View, #[group] service: Service) -> Result<Plan> {
    service.plan(view, true)
}

/// Makes sure that a service is not running. It takes the arguments of `service.running`.
///
///     apache2:
///       service.dead:
///         - enable: False
#[state]
pub fn dead(view: &View, #[group] service: Service) -> Result<Plan> {
    service.plan(view, false)
}

/// Restarts, reloads or stops the service after a watched state has changed. `watch` and `listen` call it for you.
#[state]
pub fn mod_watch(view: &View, sfun: &str, #[group] service: Service) -> Result<Plan> {
    let (action, verb, done) = match (sfun, service.is_running(view)?) {
        ("dead", false) => return Ok(Plan::satisfied("Service is already stopped")),
        ("dead", true) => (Action::Stop, "stop", "stopped"),
        ("running", false) => (Action::Start, "start", "started"),
        ("running", true) if !service.reload => (Action::Restart, "restart", "restarted"),
        ("running", true) if service.force => {
            (Action::ForceReload, "forcefully reload", "forcefully reloaded")
        }
        ("running", true) => (Action::Reload, "reload", "reloaded"),
        _ => return Ok(Plan::failed(format!("Unable to trigger watch for service.{sfun}"))),
    };
    Ok(Plan::change(Outcome::pending(format!("Service is set to be {done}")), move |context| {
        if action == Action::Start {
            // Clears what is left of a service that died badly.
            provider(context)?.control(context, Action::Stop, &service.name, &service.options)?;
        }
        let worked = match service.control(context, action) {
            Ok(worked) => worked,
            Err(error) => return refusal_as_comment(error),
        };
        let comment =
            if worked { format!("Service {done}") } else { format!("Failed to {verb} the service") };
        Ok(Outcome::new(Some(worked), comment).with_changes(dict! { &service.name => worked }))
    }))
}
