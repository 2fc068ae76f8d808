//! The states `service.masked` and `service.unmasked`.

use brine_runtime::prelude::*;

use super::systemd;

/// Keeps a service from being started at all; with `runtime`, until the next boot. It needs systemd.
///
///     apache2:
///       service.masked
#[state]
pub fn masked(view: &View, name: String, #[default(false)] runtime: bool) -> Result<Plan> {
    Ok(plan(view, name, true, runtime))
}

/// Undoes `service.masked`.
///
///     apache2:
///       service.unmasked
#[state]
pub fn unmasked(view: &View, name: String, #[default(false)] runtime: bool) -> Result<Plan> {
    Ok(plan(view, name, false, runtime))
}

pub fn plan(view: &View, name: String, masked: bool, runtime: bool) -> Plan {
    if !systemd::is_installed(view) {
        return Plan::failed("Service masking not available on this minion");
    }
    let scope = if runtime { "runtime " } else { "" };
    let (is, wanted) = if masked { ("is", "masked") } else { ("was", "unmasked") };
    if systemd::is_masked(&name, runtime, None) == masked {
        return Plan::satisfied(format!("Service {name} {is} already {scope}{wanted}"));
    }
    let changes = dict! { format!("{scope}masked") => dict! { "old" => !masked, "new" => masked } };
    let preview =
        Outcome::pending(format!("Service {name} would be {scope}{wanted}")).with_changes(changes.clone());
    Plan::change(preview, move |context| {
        Ok(match systemd::set_masked(context, &name, masked, runtime, None) {
            Ok(()) => Outcome::succeeded(format!("Service {name} was {scope}{wanted}")).with_changes(changes),
            Err(error) => Outcome::failed(error.to_string()),
        })
    })
}
