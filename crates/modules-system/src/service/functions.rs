//! The `service` functions that every provider has.

use brine_runtime::prelude::*;
use brine_text::glob;

use super::provider;
use super::provider::{Action, Options};

/// Starts a service. With systemd, `no_block` does not wait for it, and `unmask` or `unmask_runtime`
/// first lifts a mask.
///
///     salt '*' service.start nginx
#[function(order = "name no_block=False")]
pub fn start(context: &Context, name: &str, #[group] options: Options) -> Result<bool> {
    provider(context)?.control(context, Action::Start, name, &options)
}

/// Stops a service.
///
///     salt '*' service.stop nginx
#[function]
pub fn stop(context: &Context, name: &str, #[group] options: Options) -> Result<bool> {
    provider(context)?.control(context, Action::Stop, name, &options)
}

/// Stops a service and starts it again. See `service.start` for the arguments.
///
///     salt '*' service.restart nginx
#[function]
pub fn restart(context: &Context, name: &str, #[group] options: Options) -> Result<bool> {
    provider(context)?.control(context, Action::Restart, name, &options)
}

/// Has a service read its configuration again.
///
///     salt '*' service.reload nginx
#[function(order = "name no_block=False")]
pub fn reload(context: &Context, name: &str, #[group] options: Options) -> Result<bool> {
    provider(context)?.control(context, Action::Reload, name, &options)
}

/// Reloads a service if it can do that, and restarts it if not.
///
///     salt '*' service.force_reload nginx
#[function(order = "name no_block=True")]
pub fn force_reload(context: &Context, name: &str, #[group] options: Options) -> Result<bool> {
    provider(context)?.control(context, Action::ForceReload, name, &options)
}

/// Has a service start at boot. With systemd, `root` is another system's root directory to work in.
///
///     salt '*' service.enable nginx
#[function(order = "name no_block=False")]
pub fn enable(context: &Context, name: &str, #[group] options: Options) -> Result<bool> {
    provider(context)?.control(context, Action::Enable, name, &options)
}

/// Keeps a service from starting at boot.
///
///     salt '*' service.disable nginx
#[function(order = "name no_block=False root")]
pub fn disable(context: &Context, name: &str, #[group] options: Options) -> Result<bool> {
    provider(context)?.control(context, Action::Disable, name, &options)
}

/// Says whether a service is running. A name with `*` gives a dict. For an init script that cannot tell,
/// `sig` is a regular expression to look for among the running commands.
///
///     salt '*' service.status 'php*'
#[function]
pub fn status(view: &View, name: &str, sig: Option<&str>) -> Result<Value> {
    let provider = provider(view)?;
    if !glob::is_pattern(name) {
        return provider.is_running(view, name, sig).map(Value::from);
    }
    let matching = provider.all(view, None)?.into_iter().filter(|service| glob::matches(name, service));
    let statuses =
        matching.map(|service| provider.is_running(view, &service, sig).map(|running| (service, running)));
    statuses.collect::<Result<Dict>>().map(Value::from)
}

/// Says whether a service exists.
///
///     salt '*' service.available nginx
#[function]
pub fn available(view: &View, name: &str) -> Result<bool> {
    provider(view)?.is_available(view, name)
}

/// Says whether a service does not exist.
///
///     salt '*' service.missing nginx
#[function]
pub fn missing(view: &View, name: &str) -> Result<bool> {
    Ok(!available(view, name)?)
}

/// Says whether a service starts at boot.
///
///     salt '*' service.enabled nginx
#[function]
pub fn enabled(view: &View, name: &str, root: Option<&str>) -> Result<bool> {
    provider(view)?.is_enabled(view, name, root)
}

/// Says whether a service does not start at boot.
///
///     salt '*' service.disabled nginx
#[function]
pub fn disabled(view: &View, name: &str, root: Option<&str>) -> Result<bool> {
    Ok(!enabled(view, name, root)?)
}

/// Lists all services.
///
///     salt '*' service.get_all
#[function]
pub fn get_all(view: &View, root: Option<&str>) -> Result<List> {
    Ok(provider(view)?.all(view, root)?.into_iter().collect())
}

/// Lists the services that start at boot.
///
///     salt '*' service.get_enabled
#[function]
pub fn get_enabled(view: &View, root: Option<&str>) -> Result<List> {
    Ok(provider(view)?.at_boot(view, true, root)?.into_iter().collect())
}

/// Lists the services that do not start at boot.
///
///     salt '*' service.get_disabled
#[function]
pub fn get_disabled(view: &View, root: Option<&str>) -> Result<List> {
    Ok(provider(view)?.at_boot(view, false, root)?.into_iter().collect())
}
