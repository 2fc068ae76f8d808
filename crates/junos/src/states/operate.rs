//! States that run commands, copy files and install releases.

use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_text::path;

use super::{always, arguments, report, to_check};
use crate::fault::Fault;
use crate::functions::power::Halt;
use crate::functions::software::checksum;
use crate::functions::{answer, files, on_device};
use crate::options::Options;

/// Runs a command of the Junos CLI on every run, with the options of `junos.cli`.
///
///     show version:
///       junos.cli:
///         - format: xml
#[state]
pub fn cli(_view: &View, name: Str, kwargs: Keywords) -> Result<Plan> {
    always(format!("The command '{name}' would be run."), "cli", arguments(args![name], &kwargs))
}

/// Sends an RPC on every run, with the options of `junos.rpc`. `args` may hold the RPC's arguments.
///
///     get-interface-information:
///       junos.rpc:
///         - dest: /var/log/interfaces.xml
///         - interface_name: lo0
#[state]
pub fn rpc(
    _view: &View,
    name: Str,
    dest: Option<Str>,
    #[default("xml")] format: Str,
    args: Option<Value>,
    kwargs: Keywords,
) -> Result<Plan> {
    match args {
        Some(Value::Dict(more)) => kwargs.0.update(&more),
        Some(other) => kwargs.0.insert("args", other),
        None => {}
    }
    kwargs.0.insert("format", format);
    always(format!("The RPC '{name}' would be sent."), "rpc", arguments(args![name, dest], &kwargs))
}

/// Reports a PyEZ table on every run, with the options of `junos.get_table`.
///
///     routes:
///       junos.get_table:
///         - table: RouteTable
///         - table_file: routes.yml
///         - path: salt://tables
#[state]
pub fn get_table(_view: &View, _name: Value, table: Str, table_file: Str, kwargs: Keywords) -> Result<Plan> {
    always(
        format!("The table {table} would be read."),
        "get_table",
        arguments(args![table, table_file], &kwargs),
    )
}

/// Reboots the device or powers it off, with the options of `junos.shutdown`.
///
///     restart:
///       junos.shutdown:
///         - reboot: True
///         - in_min: 10
#[state]
pub fn shutdown(_view: &View, _name: Value, kwargs: Keywords) -> Result<Plan> {
    Halt::read(&to_check(&kwargs))?;
    always("The device would be powered off or rebooted.", "shutdown", arguments(args![], &kwargs))
}

/// Returns the device to its factory settings.
///
///     wipe:
///       junos.zeroize: []
#[state]
pub fn zeroize(_view: &View, _name: Value) -> Result<Plan> {
    always("The device would be zeroized.", "zeroize", args![])
}

/// Installs an image, with the options of `junos.install_os`, unless its name holds the release that every
/// routing engine runs.
///
///     salt://images/junos-install-mx-x86-64-23.4R2.13.tgz:
///       junos.install_os:
///         - reboot: True
#[state]
pub fn install_os(view: &View, name: Str, kwargs: Keywords) -> Result<Plan> {
    let facts = on_device(view, &Options::new(&kwargs), |client| {
        Ok(client.connect().and_then(|()| client.facts())?)
    })?;
    if let Some((_, release)) = facts.releases().next()
        && facts.releases().all(|(_, other)| other == release)
        && names_release(path::basename(&name), release)
    {
        return Ok(Plan::satisfied(format!("The device already runs {release}.")));
    }
    always(
        format!("{} would be installed.", path::basename(&name)),
        "install_os",
        arguments(args![name], &kwargs),
    )
}

/// `21.4R3` is not named by `21.4R3.15`, `21.4R3-S2` or `21.4R3-EVO`, which are other releases.
fn names_release(image: &str, release: &str) -> bool {
    image
        .split_once(&format!("-{release}"))
        .is_some_and(|(_, rest)| matches!(rest.as_bytes(), [] | [b'.' | b'-', b'a'..=b'z', ..]))
}

/// Copies a file to `dest` on the device, unless its checksum there is the same. A text file is rendered with
/// Jinja first.
///
///     salt://scripts/check.slax:
///       junos.file_copy:
///         - dest: /var/db/scripts/op/check.slax
#[state]
pub fn file_copy(view: &View, name: Str, dest: Option<Str>, kwargs: Keywords) -> Result<Plan> {
    let Some(dest) = dest else { bail!(Invocation, "junos.file_copy needs a 'dest'") };
    to_check(&kwargs).refuse_rest("file_copy")?;
    let file = files::to_copy(view, &name)?;
    let wanted = Some(file.checksum(Algorithm::Md5)?);
    let is_there = on_device(view, &Options::new(&kwargs), |client| {
        // `dest` may be a directory.
        for path in [dest.to_string(), path::join(&dest, file.name())] {
            match checksum(client, &path, Algorithm::Md5, client.timeout) {
                Ok(None) | Err(Fault::Refused(_)) => {}
                found => return Ok(found? == wanted),
            }
        }
        Ok(false)
    })?;
    if is_there {
        return Ok(Plan::satisfied(format!("{dest} is up to date.")));
    }
    let preview = Outcome::pending(format!("{name} would be copied to {dest}."));
    Ok(Plan::change(preview, move |context| {
        answer("file_copy", &kwargs, |options| files::copy(context, &file, &name, &dest, options)).map(report)
    }))
}
