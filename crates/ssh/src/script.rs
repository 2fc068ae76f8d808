//! The script for the host's shell: `prepare.sh`, after the roster's values as quoted variables.

use std::path::Path;

use brine_host::read_regular;
use brine_text::shell::{self, quote};
use brine_value::{Data, Result, bail, str_repr};

use crate::binaries::Binary;
use crate::destination::Destination;

/// It is one compound command, so the shell has read all of it before any of it reads the connection.
pub(crate) fn prepare(destination: &Destination, binaries: &[Binary], mark: &str) -> Result<String> {
    let (opening, choice) = (opening(destination, mark)?, choice_among(binaries));
    Ok(format!("{{\n{opening}{choice}{}work\n}}\n", include_str!("prepare.sh")))
}

/// For raw mode. It exits as the roster's script did.
pub(crate) fn pre_flight_alone(destination: &Destination) -> Result<String> {
    Ok(format!("{{\n{}run_pre_flight \"$@\"\n}}\n", opening(destination, &crate::unique_name())?))
}

fn opening(destination: &Destination, mark: &str) -> Result<String> {
    let settings = destination.settings;
    let wipes =
        (settings.flag("rand_thin_dir") || settings.flag("ssh_wipe")) && !destination.flag("disable_wipe");
    let folder = match (destination.text("thin_dir"), wipes && settings.flag("rand_thin_dir")) {
        (parent, true) => format!("{}/.{mark}", parent.as_deref().unwrap_or("/var/tmp")),
        (folder, false) => folder.as_deref().unwrap_or_default().into(),
    };
    let pre_flight =
        destination.text("ssh_pre_flight").map(|path| read_regular(Path::new(&*path))).transpose()?;
    let yes_if = |is_so| if is_so { "yes" } else { "" };
    let variables = [
        ("mark", mark),
        ("folder", &folder),
        ("wipes", yes_if(wipes)),
        ("pre_flight", &String::from_utf8_lossy(pre_flight.as_deref().unwrap_or_default())),
        ("forces_pre_flight", yes_if(settings.flag("ssh_run_pre_flight"))),
    ];
    let parts = [
        search_path(destination),
        umask(destination)?,
        variables.map(|(name, value)| format!("{name}={}\n", quote(value))).concat(),
        format!("set -- {}\n", shell::join(pre_flight_arguments(destination)?)),
        include_str!("pre_flight.sh").into(),
    ];
    Ok(parts.concat())
}

/// In `set_path`, only `$PATH` means anything to the shell.
pub(crate) fn search_path(destination: &Destination) -> String {
    let Some(path) = destination.text("set_path") else { return String::new() };
    let parts: Vec<_> = path.replace("${PATH}", "$PATH").split("$PATH").map(quote).collect();
    format!("PATH={}; export PATH; ", parts.join("\"$PATH\""))
}

/// As in Salt, the digits are those of the number as YAML read it.
fn umask(destination: &Destination) -> Result<String> {
    let Some(mask) = destination.text("cmd_umask") else { return Ok(String::new()) };
    match u32::from_str_radix(&mask, 8) {
        Ok(mask @ ..=0o777) => Ok(format!("umask {mask:03o}\n")),
        _ => bail!(Config, "The cmd_umask of {} must be octal, not {}", destination.id, str_repr(&mask)),
    }
}

fn pre_flight_arguments(destination: &Destination) -> Result<Vec<String>> {
    let line = destination.own("ssh_pre_flight_args").and_then(Data::as_str);
    line.map_or_else(|| Ok(destination.texts("ssh_pre_flight_args")), shell::split)
}

/// The shell chooses for itself, which saves a round trip.
fn choice_among(binaries: &[Binary]) -> String {
    let arm = |binary: &Binary| {
        format!("{}) hash={} size={} ;;\n", quote(&binary.machine()), binary.hash, binary.size)
    };
    let arms: String = binaries.iter().map(arm).collect();
    format!("choose_binary() {{\ncase $machine in\n{arms}*) false ;;\nesac\n}}\n")
}
