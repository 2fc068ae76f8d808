//! The `service` module of a dummy device.

use brine_runtime::prelude::*;

use super::{is_dummy, with_table};

pub static SERVICE: Module = Module::new("service", &[&ENABLED, &GET_ALL, &RESTART, &START, &STATUS, &STOP])
    .aliases(&[("list", &GET_ALL), ("running", &STATUS)])
    .when(is_dummy);

const TABLE: &str = "services";

fn switch(context: &Context, name: &str, runs: bool) -> Result<Str> {
    with_table(context, TABLE, |services| {
        services.insert(name, runs);
        Ok(if runs { "running" } else { "stopped" }.into())
    })
}

/// Lists the dummy device's services.
///
///     salt '*' service.get_all
#[function]
fn get_all(view: &View) -> Result<List> {
    with_table(view, TABLE, |services| Ok(services.keys().into_iter().collect()))
}

/// Marks a service as running.
///
///     salt '*' service.start samba
#[function]
fn start(context: &Context, name: &str) -> Result<Str> {
    switch(context, name, true)
}

/// Marks a service as stopped.
///
///     salt '*' service.stop ntp
#[function]
fn stop(context: &Context, name: &str) -> Result<Str> {
    switch(context, name, false)
}

/// Marks a service as running, and answers `True`.
///
///     salt '*' service.restart ntp
#[function]
fn restart(context: &Context, name: &str) -> Result<bool> {
    switch(context, name, true).map(|_| true)
}

/// Says whether a service is marked as running.
///
///     salt '*' service.status ntp
#[function]
fn status(view: &View, name: &str) -> Result<bool> {
    with_table(view, TABLE, |services| Ok(services.get(name).is_some_and(|runs| runs.is_true())))
}

/// Says whether a service starts at boot, which on the dummy device only `redbull` does.
///
///     salt '*' service.enabled ntp
#[function]
fn enabled(name: &str) -> Result<bool> {
    Ok(name == "redbull")
}
