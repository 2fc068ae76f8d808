//! The `firewalld` functions for the daemon, and for whole zones and services.

use brine_runtime::prelude::*;

use super::{Owner, Request};

pub static FUNCTIONS: Module = Module::new(
    "firewalld",
    &[
        &ADD_MASQUERADE,
        &DEFAULT_ZONE,
        &DELETE_SERVICE,
        &DELETE_ZONE,
        &GET_ICMP_TYPES,
        &GET_MASQUERADE,
        &GET_SERVICES,
        &GET_ZONES,
        &LIST_ALL,
        &LIST_ZONES,
        &MAKE_PERMANENT,
        &NEW_SERVICE,
        &NEW_ZONE,
        &RELOAD_RULES,
        &REMOVE_MASQUERADE,
        &SET_DEFAULT_ZONE,
        &VERSION,
    ],
)
.when(super::is_installed);

/// Returns the version of firewalld.
///
///     salt '*' firewalld.version
#[function]
pub(super) fn version(view: &View) -> Result<String> {
    Request::new("--version").ask(view)
}

/// Makes the permanent configuration the live one.
///
///     salt '*' firewalld.reload_rules
#[function]
pub(super) fn reload_rules(context: &Context) -> Result<String> {
    Request::new("--reload").run(context)
}

/// Makes the live configuration the permanent one.
///
///     salt '*' firewalld.make_permanent
#[function]
pub(super) fn make_permanent(context: &Context) -> Result<String> {
    Request::new("--runtime-to-permanent").run(context)
}

/// Returns the name of the default zone.
///
///     salt '*' firewalld.default_zone
#[function]
pub(super) fn default_zone(view: &View) -> Result<String> {
    Request::new("--get-default-zone").ask(view)
}

/// Chooses the default zone.
///
///     salt '*' firewalld.set_default_zone dmz
#[function]
pub(super) fn set_default_zone(context: &Context, zone: &str) -> Result<String> {
    Request::new(format!("--set-default-zone={zone}")).run(context)
}

/// Lists the names of the zones.
///
///     salt '*' firewalld.get_zones
#[function]
pub(super) fn get_zones(view: &View, #[default(true)] permanent: bool) -> Result<Vec<String>> {
    Request::new("--get-zones").permanent(permanent).words(view)
}

/// Lists the services that are defined.
///
///     salt '*' firewalld.get_services
#[function]
pub(super) fn get_services(view: &View, #[default(true)] permanent: bool) -> Result<Vec<String>> {
    Request::new("--get-services").permanent(permanent).words(view)
}

/// Lists the ICMP types that can be blocked.
///
///     salt '*' firewalld.get_icmp_types
#[function]
pub(super) fn get_icmp_types(view: &View, #[default(true)] permanent: bool) -> Result<Vec<String>> {
    Request::new("--get-icmptypes").permanent(permanent).words(view)
}

/// Returns the settings of every zone.
///
///     salt '*' firewalld.list_zones
#[function]
pub(super) fn list_zones(view: &View, #[default(true)] permanent: bool) -> Result<Dict> {
    Ok(parse_zones(&Request::new("--list-all-zones").permanent(permanent).ask(view)?))
}

/// Returns the settings of a zone, or of the default one.
///
///     salt '*' firewalld.list_all public
#[function]
pub(super) fn list_all(view: &View, zone: Option<&str>, #[default(true)] permanent: bool) -> Result<Dict> {
    Ok(parse_zones(&Owner::zone(zone, permanent).request("--list-all").ask(view)?))
}

/// Makes a zone. `restart` reloads firewalld afterwards.
///
///     salt '*' firewalld.new_zone office
#[function]
pub(super) fn new_zone(context: &Context, zone: &str, #[default(true)] restart: bool) -> Result<String> {
    define(context, format!("--new-zone={zone}"), restart)
}

/// Removes a zone. `restart` reloads firewalld afterwards.
///
///     salt '*' firewalld.delete_zone office
#[function]
pub(super) fn delete_zone(context: &Context, zone: &str, #[default(true)] restart: bool) -> Result<String> {
    define(context, format!("--delete-zone={zone}"), restart)
}

/// Defines a service. `restart` reloads firewalld afterwards.
///
///     salt '*' firewalld.new_service app
#[function]
pub(super) fn new_service(context: &Context, name: &str, #[default(true)] restart: bool) -> Result<String> {
    define(context, format!("--new-service={name}"), restart)
}

/// Removes a service's definition. `restart` reloads firewalld afterwards.
///
///     salt '*' firewalld.delete_service app
#[function]
pub(super) fn delete_service(
    context: &Context,
    name: &str,
    #[default(true)] restart: bool,
) -> Result<String> {
    define(context, format!("--delete-service={name}"), restart)
}

/// Whether a zone masquerades.
///
///     salt '*' firewalld.get_masquerade external
#[function]
pub(super) fn get_masquerade(
    view: &View,
    zone: Option<&str>,
    #[default(true)] permanent: bool,
) -> Result<bool> {
    let settings = Owner::zone(zone, permanent).request("--list-all").ask(view)?;
    Ok(settings.lines().any(|line| line.trim() == "masquerade: yes"))
}

/// Turns masquerading on.
///
///     salt '*' firewalld.add_masquerade external
#[function]
pub(super) fn add_masquerade(
    context: &Context,
    zone: Option<&str>,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).request("--add-masquerade").run(context)
}

/// Turns masquerading off.
///
///     salt '*' firewalld.remove_masquerade external
#[function]
pub(super) fn remove_masquerade(
    context: &Context,
    zone: Option<&str>,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).request("--remove-masquerade").run(context)
}

fn define(context: &Context, option: String, restart: bool) -> Result<String> {
    let answer = Request::new(option).permanent(true).run(context)?;
    if restart { reload_rules(context) } else { Ok(answer) }
}

/// A zone's name starts its line, its settings are indented by spaces, and their further values by a tab.
fn parse_zones(listing: &str) -> Dict {
    let (zones, mut settings, mut values) = (Dict::new(), Dict::new(), List::default());
    for line in listing.lines().filter(|line| !line.trim().is_empty()) {
        if line.starts_with('\t') {
            values.push(Value::from(line.trim()));
        } else if let Some((name, value)) = line.strip_prefix(' ').and_then(|line| line.split_once(':')) {
            values = list![value.trim()];
            settings.insert(name.trim(), &values);
        } else {
            settings = Dict::new();
            zones.insert(line.trim_end(), &settings);
        }
    }
    zones
}
