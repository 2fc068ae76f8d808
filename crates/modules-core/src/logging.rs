//! The `log` module: lets a template write to the log.

use brine_runtime::prelude::*;
use log::Level;

pub static MODULE: Module = Module::new("log", &[&DEBUG, &INFO, &WARNING, &ERROR])
    .aliases(&[("critical", &ERROR), ("exception", &ERROR)]);

/// Logs `message` at the debug level.
///
///     {% do salt['log.debug']('port is ' ~ port) %}
#[function]
fn debug(message: Value) -> Result<bool> {
    write(Level::Debug, &message)
}

/// Logs `message` at the info level.
///
///     {% do salt['log.info']('port is ' ~ port) %}
#[function]
fn info(message: Value) -> Result<bool> {
    write(Level::Info, &message)
}

/// Logs `message` as a warning.
///
///     {% do salt['log.warning']('port is ' ~ port) %}
#[function]
fn warning(message: Value) -> Result<bool> {
    write(Level::Warn, &message)
}

/// Logs `message` as an error, the highest level.
///
///     {% do salt['log.error']('port is ' ~ port) %}
#[function]
fn error(message: Value) -> Result<bool> {
    write(Level::Error, &message)
}

fn write(level: Level, message: &Value) -> Result<bool> {
    log::log!(level, "{message}");
    Ok(true)
}
