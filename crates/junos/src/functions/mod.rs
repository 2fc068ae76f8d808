//! The `junos` execution module. A failure on the device is an answer, with `out` false, and not an error.

pub mod configure;
pub mod files;
mod install_config;
mod operate;
pub mod power;
pub mod software;

use brine_host::Access;
use brine_runtime::prelude::*;

use crate::TYPE;
use crate::client::Client;
use crate::device::Junos;
use crate::options::Options;

pub use install_config::ALREADY_APPLIED;

pub static MODULE: Module = Module::new(
    "junos",
    &[
        &operate::CLI,
        &operate::FACTS,
        &operate::FACTS_REFRESH,
        &operate::PING,
        &operate::RPC,
        &configure::COMMIT,
        &configure::COMMIT_CHECK,
        &configure::DIFF,
        &configure::LOAD,
        &configure::LOCK,
        &configure::ROLLBACK,
        &configure::SET_HOSTNAME,
        &configure::UNLOCK,
        &install_config::INSTALL_CONFIG,
        &files::DIR_COPY,
        &files::FILE_COMPARE,
        &files::FILE_COPY,
        &files::FSENTRY_EXISTS,
        &files::ROUTING_ENGINE,
        &files::RPC_FILE_LIST,
        &power::SHUTDOWN,
        &power::ZEROIZE,
        &software::INSTALL_OS,
        &crate::table::GET_TABLE,
    ],
)
.when(|view| brine_proxy::require(view, &TYPE));

/// Runs `work` in one turn on the device, within the time limit that the options give.
pub fn on_device<T>(
    view: &View,
    options: &Options,
    work: impl FnOnce(&mut Client) -> Result<T>,
) -> Result<T> {
    let timeout = options.timeout()?;
    let device = brine_proxy::device::<Junos>(view, &TYPE)?;
    let mut client = device.client(&view.job().cancel)?;
    client.timeout = timeout.unwrap_or(client.timeout);
    work(&mut client)
}

/// Turns an error of execution into Salt's form of failure, and reports the arguments that `work` left.
pub fn answer(
    function: &str,
    kwargs: &Keywords,
    work: impl FnOnce(&Options) -> Result<Dict>,
) -> Result<Dict> {
    let options = Options::new(kwargs);
    let answer = match work(&options) {
        Err(error) if error.kind() == ErrorKind::Execution => return Ok(failed(error)),
        answer => answer?,
    };
    let warnings = options.warnings(&format!("junos.{function}"));
    if !warnings.is_empty() && answer.get("out").is_some_and(|out| out.is_true()) {
        answer.insert("warnings", warnings);
    }
    Ok(answer)
}

pub fn succeeded(message: impl Into<Value>) -> Dict {
    dict! { "message" => message, "out" => true }
}

pub fn failed(error: Error) -> Dict {
    dict! { "message" => error.to_string(), "out" => false }
}

/// Writes a file on the machine that hosts the proxy.
fn save(context: &Context, path: &str, text: &str) -> Result<()> {
    context.writer().replace_file(path, text, Access::KEEP)
}
