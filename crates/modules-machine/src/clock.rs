//! The functions of `system` that read and set the clock.

use brine_runtime::prelude::*;
use brine_text::date::strftime;
use brine_toolkit::tool;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ZonedDateTime};

pub static MODULE: Module = Module::new(
    "system",
    &[
        &GET_SYSTEM_DATE,
        &GET_SYSTEM_DATE_TIME,
        &GET_SYSTEM_TIME,
        &SET_SYSTEM_DATE,
        &SET_SYSTEM_DATE_TIME,
        &SET_SYSTEM_TIME,
        &HAS_SETTABLE_HWCLOCK,
    ],
);

/// The time at an offset such as `-0500`, or else in the machine's zone.
fn now(utc_offset: Option<&str>) -> Result<ZonedDateTime> {
    let Some(written) = utc_offset else { return Ok(ZonedDateTime::now()) };
    let digits = written.strip_prefix(['+', '-']).unwrap_or(written);
    let is_valid = digits.len() == 4 && digits.bytes().all(|digit| digit.is_ascii_digit());
    let seconds = written.parse::<i32>().ok().filter(|_| is_valid).map(|it| it / 100 * 3600 + it % 100 * 60);
    let Some(offset) = seconds.and_then(|seconds| Offset::from_seconds(seconds).ok()) else {
        let error = Error::new(ErrorKind::Invocation, "Invalid UTC offset");
        return Err(error.with_hint("write it as text with four digits, such as \"'+0530'\""));
    };
    Ok(Timestamp::now().to_zoned_datetime(offset.to_time_zone()))
}

/// Returns the date, as `Fri 12/25/2030`, in the machine's zone or at `utc_offset`.
///
///     salt '*' system.get_system_date
#[function]
fn get_system_date(utc_offset: Option<&str>) -> Result<String> {
    Ok(strftime(&now(utc_offset)?, "%a %m/%d/%Y"))
}

/// Returns the date and time, as `2030-12-25 18:00:00`, in the machine's zone or at `utc_offset`.
///
///     salt '*' system.get_system_date_time "'-0500'"
#[function]
fn get_system_date_time(utc_offset: Option<&str>) -> Result<String> {
    Ok(strftime(&now(utc_offset)?, "%Y-%m-%d %H:%M:%S"))
}

/// Returns the time, as `06:00:00 PM`, in the machine's zone or at `utc_offset`.
///
///     salt '*' system.get_system_time
#[function]
fn get_system_time(utc_offset: Option<&str>) -> Result<String> {
    Ok(strftime(&now(utc_offset)?, "%I:%M:%S %p"))
}

/// Sets the date, and keeps the time. It is year first, or month, day and year, with dashes or slashes.
///
///     salt web1 system.set_system_date 2030-12-25
#[function]
fn set_system_date(context: &Context, newdate: &str, utc_offset: Option<&str>) -> Result<bool> {
    let format = match newdate.split(['-', '/']).map(str::len).collect::<Vec<_>>()[..] {
        [4, _, _] => "%Y-%m-%d",
        [_, _, 4] => "%m-%d-%Y",
        _ => "%m-%d-%y",
    };
    let Ok(date) = Date::strptime(format, newdate.replace('/', "-")) else {
        bail!(Invocation, "Invalid date format");
    };
    set(context, utc_offset, |now| Ok(date.to_datetime(now.time())))
}

/// Sets the time, such as `18:30` or `6:30:15 PM`, and keeps the date. It returns `False` for any other text.
///
///     salt web1 system.set_system_time "'18:30'"
#[function]
fn set_system_time(context: &Context, newtime: &str, utc_offset: Option<&str>) -> Result<bool> {
    let formats = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"];
    match formats.iter().find_map(|format| Time::strptime(format, newtime).ok()) {
        Some(time) => set(context, utc_offset, |now| Ok(now.date().to_datetime(time))),
        None => Ok(false),
    }
}

/// Sets the parts of the date and time that are given, and then the hardware clock if there is one.
///
///     salt web1 system.set_system_date_time 2030 12 25 18 0 0 "'-0500'"
#[function]
fn set_system_date_time(
    context: &Context,
    years: Option<u16>,
    months: Option<u16>,
    days: Option<u16>,
    hours: Option<u16>,
    minutes: Option<u16>,
    seconds: Option<u16>,
    utc_offset: Option<&str>,
) -> Result<bool> {
    let part = |given: Option<u16>, current| given.map_or(current, |part| part.try_into().unwrap_or(i8::MAX));
    set(context, utc_offset, |now| {
        let year = years.map_or(now.year(), |year| year.try_into().unwrap_or(i16::MAX));
        let (month, day, hour) = (part(months, now.month()), part(days, now.day()), part(hours, now.hour()));
        DateTime::new(year, month, day, hour, part(minutes, now.minute()), part(seconds, now.second()), 0)
    })
}

fn set(
    context: &Context,
    utc_offset: Option<&str>,
    change: impl FnOnce(DateTime) -> Result<DateTime, jiff::Error>,
) -> Result<bool> {
    let invalid =
        |cause: jiff::Error| Error::new(ErrorKind::Invocation, format!("Invalid date or time: {cause}"));
    let now = now(utc_offset)?;
    let wanted = change(now.datetime()).and_then(|it| it.to_zoned_datetime(now.time_zone().clone()));
    let mut wanted = wanted.map_err(invalid)?;
    if utc_offset.is_some() {
        wanted = wanted.timestamp().to_zoned_datetime(TimeZone::UTC);
    }
    let command = tool::command(context, "date")?.args(utc_offset.map(|_| "-u"));
    let output = tool::run(context, &command.arg(strftime(&wanted, "%m%d%H%M%Y.%S")))?;
    if !output.succeeded() {
        bail!(Execution, "date failed: {}", tool::complaint(&output));
    }
    if has_settable_hwclock(context)? {
        tool::run(context, &tool::command(context, "hwclock")?.arg("--systohc"))?;
    }
    Ok(true)
}

/// Says whether the machine has a hardware clock that can be set.
///
///     salt '*' system.has_settable_hwclock
#[function]
fn has_settable_hwclock(view: &View) -> Result<bool> {
    let Ok(command) = tool::command(view, "hwclock") else { return Ok(false) };
    Ok(view.host().probe(&command.args(["--test", "--systohc"]))?.succeeded())
}
