//! Built-in modules for firewalls and SELinux.
#![deny(clippy::disallowed_methods)]

mod firewalld;
mod iptables;
mod selinux;

use brine_runtime::Registry;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &firewalld::functions::FUNCTIONS,
        &firewalld::members::FUNCTIONS,
        &iptables::functions::FUNCTIONS,
        &selinux::contexts::FUNCTIONS,
        &selinux::ports::FUNCTIONS,
        &selinux::switches::FUNCTIONS,
    ]);
    registry.states.add(&[
        &firewalld::states::STATES,
        &iptables::chain_states::STATES,
        &iptables::rule_states::STATES,
        &selinux::contexts::STATES,
        &selinux::ports::STATES,
        &selinux::switch_states::STATES,
    ]);
}

/// A module's condition, from the tool that it needs.
fn needs(view: &brine_runtime::View, tool: &str, reason: &str) -> Result<(), String> {
    view.host().which(tool).map(drop).ok_or_else(|| reason.into())
}
