//! Built-in modules for firewalls and SELinux.
#![deny(clippy::disallowed_methods)]

mod firewalld;
mod iptables;
mod nftables;
mod selinux;

use brine_runtime::Registry;
use brine_runtime::prelude::*;
use brine_value::FromValue;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &firewalld::functions::FUNCTIONS,
        &firewalld::members::FUNCTIONS,
        &iptables::functions::FUNCTIONS,
        &nftables::functions::FUNCTIONS,
        &selinux::contexts::FUNCTIONS,
        &selinux::ports::FUNCTIONS,
        &selinux::switches::FUNCTIONS,
    ]);
    registry.states.add(&[
        &firewalld::states::STATES,
        &iptables::chain_states::STATES,
        &iptables::rule_states::STATES,
        &nftables::states::STATES,
        &selinux::contexts::STATES,
        &selinux::ports::STATES,
        &selinux::switch_states::STATES,
    ]);
}

/// Every iptables and nftables state reports its change under this odd key.
fn changed(name: impl Into<Value>, comment: String) -> Outcome {
    Outcome::succeeded(comment).with_changes(dict! { "locale" => name })
}

/// Takes an argument that Salt's states expect among their keywords.
fn take_required<T: FromValue>(keywords: &Dict, name: &str) -> Result<T> {
    match keywords.remove(name).filter(Value::is_true) {
        Some(value) => {
            T::from_value(value).map_err(|error| error.with_hint(format!("in the argument '{name}'")))
        }
        None => bail!(Invocation, "The argument '{name}' needs to be specified"),
    }
}
