//! The `config` and `minions` wheel functions, which web interfaces read when they start.

use brine_config::{Config, Role};
use brine_protocol::client::{Answer, Command};
use brine_runtime::prelude::*;
use brine_value::Data;

use crate::ask;
use crate::fleet::everyone;

pub static CONFIG: Module = Module::new("config", &[&VALUES]);
pub static MINIONS: Module = Module::new("minions", &[&CONNECTED]);

const HIDDEN: &str = "**********";
/// Any other text that the operator wrote may hold a password.
const PUBLIC_SETTINGS: &str = "cluster_id cluster_peers file_roots fileserver_backend id interface \
    netapi_enable_clients nodegroups pillar_roots reactor state_output syndic_master test_providers_target";

/// Returns the master's settings. Those that were written in its files and could hold a secret show as asterisks.
///
///     salt-call saltutil.wheel config.values
#[function]
fn values(view: &View) -> Result<Dict> {
    let (config, defaults) = (view.config(), Config::from_settings(Role::Master, &Dict::new())?);
    let is_number = |value: &Data| matches!(value, Data::Int(_) | Data::Float(_));
    let is_public = |name: &str, value: &Data| {
        config.given(name).is_none()
            || matches!(value, Data::None | Data::Bool(_))
            || (is_number(value) && defaults.get(name).is_some_and(|default| is_number(&default)))
            || name.starts_with("saltgui_")
            || PUBLIC_SETTINGS.split(' ').any(|public| public == name)
    };
    let shown = |(name, value): (Str, Data)| {
        let value = if is_public(&name, &value) { value.thaw() } else { HIDDEN.into() };
        (name, value)
    };
    Ok(config.all().into_iter().map(shown).collect())
}

/// Lists the minions that are connected.
///
///     salt-call saltutil.wheel minions.connected
#[function]
fn connected(view: &View) -> Result<Vec<Str>> {
    let mut ids = Vec::new();
    for answer in ask(view, Command::Presence { target: everyone()? })? {
        if let Answer::Presence { id, connected: true, .. } = answer? {
            ids.push(id.to_str());
        }
    }
    Ok(ids)
}
