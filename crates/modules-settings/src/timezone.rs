//! The `timezone` functions and state. They ask systemd where it answers, and read the files elsewhere.

use std::path::{Path, PathBuf};

use brine_host::read_regular;
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::grain;
use brine_toolkit::tool;

use crate::line_file::LineFile;

pub static FUNCTIONS: Module = Module::new(
    "timezone",
    &[&GET_ZONE, &GET_ZONECODE, &GET_OFFSET, &SET_ZONE, &ZONE_COMPARE, &GET_HWCLOCK, &SET_HWCLOCK],
);
pub static STATES: Module = Module::new("timezone", &[&SYSTEM]).failing_plainly();

const LOCAL_TIME: &str = "/etc/localtime";
const ZONES: &str = "/usr/share/zoneinfo";
const DEBIAN_ZONE: &str = "/etc/timezone";
const RPM_CLOCK: &str = "/etc/sysconfig/clock";
const ADJUSTMENTS: &str = "/etc/adjtime";

/// What `timedatectl` prints, if it works: in a container it may be installed with no systemd to ask.
struct Status(Option<String>);

impl Status {
    fn read(view: &View) -> Result<Self> {
        let output = tool::command(view, "timedatectl").ok().map(|command| view.host().probe(&command));
        Ok(Self(output.transpose()?.filter(|output| output.succeeded()).map(|output| output.stdout_text())))
    }

    fn field(&self, label: &str) -> Option<&str> {
        self.0.as_ref()?.lines().find_map(|line| line.trim().strip_prefix(label)?.split_whitespace().next())
    }

    fn zone(&self) -> Result<Option<String>> {
        if let Some(zone) = self.field("Time zone:").or_else(|| self.field("Timezone:")) {
            return Ok(Some(zone.into()));
        }
        let target = std::fs::read_link(LOCAL_TIME).unwrap_or_default();
        if let Some((_, zone)) = target.to_string_lossy().split_once("/zoneinfo/") {
            return Ok(Some(zone.into()));
        }
        let (debian, rpm) = (LineFile::read(DEBIAN_ZONE)?, LineFile::read(RPM_CLOCK)?);
        let named = debian.lines.first().map(|line| line.trim());
        Ok(named.or_else(|| rpm.variable("ZONE")).or_else(|| rpm.variable("TIMEZONE")).map(Into::into))
    }

    fn has_zone(&self, wanted: &str) -> Result<bool> {
        if let Some(zone) = self.zone()? {
            return Ok(zone == wanted);
        }
        let Some(file) = zone_file(wanted) else {
            bail!(Invocation, "Can't find a local timezone \"{wanted}\"")
        };
        Ok(Path::new(LOCAL_TIME).exists() && read_regular(file)? == read_regular(LOCAL_TIME)?)
    }

    fn clock(&self) -> Result<Option<&'static str>> {
        let is_local = match self.field("RTC in local TZ:") {
            Some(answer) => Some(answer == "yes"),
            None => LineFile::read(ADJUSTMENTS)?.lines.get(2).map(|mode| mode.trim() == "LOCAL"),
        };
        Ok(is_local.map(|is_local| if is_local { "localtime" } else { "UTC" }))
    }

    fn set_zone(&self, context: &Context, zone: &str) -> Result<()> {
        let Some(file) = zone_file(zone) else { bail!(Execution, "Zone does not exist: {ZONES}/{zone}") };
        if self.0.is_some() {
            tool::run(context, &tool::command(context, "timedatectl")?.args(["set-timezone", zone]))?;
        }
        context.writer().symlink(file, LOCAL_TIME)?;
        let variable = match &*grain(context, "os_family") {
            "RedHat" => "ZONE",
            "Suse" => "TIMEZONE",
            "Debian" | "Gentoo" => {
                return LineFile { lines: vec![zone.into()], ..LineFile::read(DEBIAN_ZONE)? }.save(context);
            }
            _ => return Ok(()),
        };
        update_variable(context, RPM_CLOCK, variable, &format!("\"{zone}\""))
    }

    fn set_clock(&self, context: &Context, is_local: bool) -> Result<bool> {
        if self.0.is_some() {
            let command =
                tool::command(context, "timedatectl")?.arg("set-local-rtc").arg(is_local.to_string());
            return Ok(tool::run(context, &command)?.succeeded());
        }
        let (mode, debian, gentoo) =
            if is_local { ("LOCAL", "no", "\"local\"") } else { ("UTC", "yes", "\"UTC\"") };
        let mut adjustments = LineFile::read(ADJUSTMENTS)?;
        let kept = |index: usize, default: &str| {
            adjustments.lines.get(index).cloned().unwrap_or_else(|| default.into())
        };
        adjustments.lines = vec![kept(0, "0.0 0 0.0"), kept(1, "0"), mode.into()];
        adjustments.save(context)?;
        update_variable(context, "/etc/default/rcS", "UTC", debian)?;
        update_variable(context, "/etc/conf.d/hwclock", "clock", gentoo).map(|()| true)
    }
}

/// Keeps an older file in step, where the machine still has it.
fn update_variable(context: &Context, path: &str, name: &str, value: &str) -> Result<()> {
    let mut file = LineFile::read(path)?;
    if file.variable(name).is_none() {
        return Ok(());
    }
    file.set_variable(name, value);
    file.save(context)
}

fn zone_file(zone: &str) -> Option<PathBuf> {
    let stays_inside = zone.split('/').all(|part| !part.is_empty() && part != "..");
    Some(Path::new(ZONES).join(zone)).filter(|file| stays_inside && file.is_file())
}

fn date(view: &View, format: &str) -> Result<String> {
    Ok(view.host().probe(&tool::command(view, "date")?.arg(format))?.stdout_text())
}

/// Returns the name of the machine's time zone.
///
///     salt '*' timezone.get_zone
#[function]
fn get_zone(view: &View) -> Result<String> {
    Status::read(view)?.zone()?.ok_or_else(|| Error::new(ErrorKind::Execution, "Unable to get timezone"))
}

/// Returns the abbreviation of the time zone, such as `CET`.
///
///     salt '*' timezone.get_zonecode
#[function]
fn get_zonecode(view: &View) -> Result<String> {
    date(view, "+%Z")
}

/// Returns the distance from UTC, such as `+0100`.
///
///     salt '*' timezone.get_offset
#[function]
fn get_offset(view: &View) -> Result<String> {
    date(view, "+%z")
}

/// Sets the machine's time zone. Running services may keep the old one until they restart.
///
///     salt '*' timezone.set_zone Europe/Paris
#[function]
fn set_zone(context: &Context, timezone: &str) -> Result<Value> {
    if zone_file(timezone).is_none() {
        return Ok(format!("Zone does not exist: {ZONES}/{timezone}").into());
    }
    Status::read(context)?.set_zone(context, timezone).map(|()| true.into())
}

/// Says whether this is the machine's time zone.
///
///     salt '*' timezone.zone_compare Europe/Paris
#[function]
fn zone_compare(view: &View, timezone: &str) -> Result<bool> {
    Status::read(view)?.has_zone(timezone)
}

/// Returns what the hardware clock keeps: `UTC` or `localtime`, or `None` if nothing says.
///
///     salt '*' timezone.get_hwclock
#[function]
fn get_hwclock(view: &View) -> Result<Option<&'static str>> {
    Status::read(view)?.clock()
}

/// Has the hardware clock keep `UTC` or `localtime`.
///
///     salt '*' timezone.set_hwclock UTC
#[function]
fn set_hwclock(context: &Context, clock: &str) -> Result<bool> {
    if clock != "localtime" && !clock.eq_ignore_ascii_case("UTC") {
        bail!(Invocation, "Only 'UTC' and 'localtime' are allowed");
    }
    Status::read(context)?.set_clock(context, clock == "localtime")
}

/// Keeps the machine in the time zone `name`, and its hardware clock at UTC. `utc: False` leaves the clock alone.
///
///     Europe/Paris:
///       timezone.system
#[state]
fn system(view: &View, name: String, #[default(true)] utc: bool) -> Result<Plan> {
    let status = Status::read(view)?;
    let lead =
        |cause: &str| format!("Unable to compare desired timezone '{name}' to system timezone: {cause}");
    let needs_zone = match zone_file(&name) {
        None if view.expects(&Expected::Unknown) => true,
        _ => !status.has_zone(&name).map_err(|error| error.reword(ErrorKind::Execution, lead))?,
    };
    let needs_clock = utc && status.clock()? == Some("localtime");
    if !needs_zone && !needs_clock {
        let clock = if utc { format!(", UTC already set to {name}") } else { String::new() };
        return Ok(Plan::satisfied(format!("Timezone {name} already set{clock}")));
    }
    let zone = needs_zone.then(|| format!("Timezone {name} needs to be set"));
    let needs: Vec<_> =
        zone.into_iter().chain(needs_clock.then(|| "UTC needs to be set to True".into())).collect();
    Ok(Plan::change(Outcome::pending(needs.join(", ")), move |context| {
        let (mut done, changes, mut result) = (Vec::new(), Dict::new(), true);
        if needs_zone {
            status.set_zone(context, &name)?;
            done.push(format!("Set timezone {name}"));
            changes.insert("timezone", name);
        }
        if needs_clock && status.set_clock(context, false)? {
            done.push("Set UTC to True".into());
            changes.insert("utc", true);
        } else if needs_clock {
            done.push("Failed to set UTC to True".into());
            result = false;
        }
        Ok(Outcome::new(Some(result), done.join(", ")).with_changes(changes))
    }))
}
