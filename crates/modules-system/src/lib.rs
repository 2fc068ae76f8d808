//! Built-in modules for commands, packages, services and accounts.
#![deny(clippy::disallowed_methods)]

mod accounts;
mod alternatives;
mod cmd;
mod debconf;
mod fetching;
mod pkg;
mod replaced;
mod service;
mod ssh;

use brine_runtime::Registry;
use brine_toolkit::{arguments, tool};

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &accounts::GROUP_FUNCTIONS,
        &accounts::SHADOW_FUNCTIONS,
        &accounts::USER_FUNCTIONS,
        &alternatives::FUNCTIONS,
        &cmd::FUNCTIONS,
        &debconf::FUNCTIONS,
        &pkg::DNF_FUNCTIONS,
        &pkg::DPKG_AND_RPM_FUNCTIONS,
        &pkg::DPKG_FUNCTIONS,
        &pkg::FUNCTIONS,
        &pkg::RPM_FUNCTIONS,
        &pkg::ZYPPER_FUNCTIONS,
        &pkg::repositories::FUNCTIONS,
        &pkg::repositories::KEY_FUNCTIONS,
        &service::FUNCTIONS,
        &service::SYSTEMD_FUNCTIONS,
        &ssh::FUNCTIONS,
    ]);
    registry.states.add(&[
        &accounts::GROUP_STATES,
        &accounts::USER_STATES,
        &alternatives::STATES,
        &cmd::STATES,
        &debconf::STATES,
        &pkg::STATES,
        &pkg::repositories::STATES,
        &service::STATES,
        &ssh::AUTH_STATES,
        &ssh::KNOWN_HOSTS_STATES,
    ]);
}
