//! The functions of `ps` that find, describe and signal processes.

use std::cmp::Reverse;

use brine_runtime::prelude::*;
use brine_text::regex::{self, Flags, Regex};
use brine_toolkit::tool;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use super::attributes::{self, ATTRIBUTES};
use crate::kernel::process::{Process, numbered};

pub static MODULE: Module = Module::new(
    "ps",
    &[&TOP, &GET_PID_LIST, &PROC_INFO, &STATUS, &PGREP, &PKILL, &KILL_PID, &LSOF, &NETSTAT, &SS, &PSAUX],
);

/// Describes the processes that use the most processor time over `interval` seconds.
///
///     salt '*' ps.top 10 interval=1
#[function]
fn top(view: &View, #[default(5)] num_processes: usize, #[default(3)] interval: f64) -> Result<List> {
    let before: Vec<_> = Process::all().collect();
    super::wait(view, interval)?;
    let again = |old: Process| Process::find(old.pid).map(|new| (new.stat.ticks() - old.stat.ticks(), new));
    let mut busiest: Vec<_> = before.into_iter().filter_map(again).collect();
    busiest.sort_by_key(|(ticks, _)| Reverse(*ticks));
    let describe = |(_, process): (i64, Process)| {
        let arguments = process.arguments();
        Some(dict! {
            "cmd" => if arguments.is_empty() { Value::from(process.name()) } else { arguments.into() },
            "user" => process.user(view.host()),
            "status" => process.stat.status,
            "pid" => process.pid,
            "create_time" => attributes::started(&process),
            "cpu" => attributes::times(&process),
            "mem" => attributes::memory(&process)?,
        })
    };
    Ok(busiest.into_iter().filter_map(describe).take(num_processes).collect())
}

/// Lists the ids of all processes.
///
///     salt '*' ps.get_pid_list
#[function]
fn get_pid_list() -> Result<Vec<u32>> {
    Ok(numbered("/proc"))
}

/// Returns all that is known of a process, or only the `attrs`, which have psutil's names.
///
///     salt '*' ps.proc_info 1 attrs='[name, cmdline, username]'
#[function]
fn proc_info(view: &View, pid: u32, attrs: Option<Vec<Str>>) -> Result<Dict> {
    let Some(process) = Process::find(pid) else { bail!(Execution, "process PID not found (pid={pid})") };
    let wanted = attrs.unwrap_or_default();
    if let Some(name) = wanted.iter().find(|name| !ATTRIBUTES.iter().any(|(known, _)| *known == &***name)) {
        bail!(Value, "invalid attr name '{name}'");
    }
    let chosen =
        ATTRIBUTES.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(&Str::from(*name)));
    Ok(chosen.map(|(name, read)| (*name, read(view, &process))).collect())
}

/// Lists the id and name of each process with a status, such as `running`, `stopped` or `zombie`.
///
///     salt '*' ps.status zombie
#[function]
fn status(status: &str) -> Result<List> {
    if status.is_empty() {
        bail!(Invocation, "Filter is required for ps.status");
    }
    let found = Process::all().filter(|process| process.stat.status == status);
    Ok(found.map(|process| dict! { "pid" => process.pid, "name" => process.name() }).collect())
}

/// Lists the ids of the processes whose name, or with `full` whose command line, holds `pattern`.
/// It gives `None` if there are none.
///
///     salt '*' ps.pgrep nginx user=www-data
#[function]
fn pgrep(
    view: &View,
    pattern: &str,
    user: Option<&str>,
    #[default(false)] full: bool,
    #[default(false)] pattern_is_regex: bool,
) -> Result<Option<Vec<u32>>> {
    let pattern = if pattern_is_regex { pattern.into() } else { regex::escape(pattern) };
    let (pattern, mut found) = (Regex::new(&pattern, Flags::NONE)?, Vec::new());
    for process in Process::all() {
        let text = if full { process.arguments().join(" ") } else { process.name() };
        if pattern.is_match(&text)? && (user.is_none() || process.user(view.host()).as_deref() == user) {
            found.push(process.pid);
        }
    }
    Ok(Some(found).filter(|found| !found.is_empty()))
}

/// Sends a signal to the processes that `ps.pgrep` would list, other than the one that runs this job.
///
///     salt '*' ps.pkill nginx signal=1
#[function]
fn pkill(
    context: &Context,
    pattern: &str,
    user: Option<&str>,
    #[default(15)] signal: i32,
    #[default(false)] full: bool,
) -> Result<Option<Dict>> {
    if pattern.is_empty() && user.is_none() {
        bail!(Invocation, "An empty pattern would signal every process");
    }
    let killed = List::new();
    for pid in pgrep(context, pattern, user, full, false)?.unwrap_or_default() {
        if pid != std::process::id() && kill_pid(context, pid, signal)? {
            killed.push(pid);
        }
    }
    Ok((!killed.is_empty()).then(|| dict! { "killed" => killed }))
}

/// Sends a signal, by its number, to a process, and says whether there was such a process.
///
///     salt '*' ps.kill_pid 4242 signal=9
#[function]
fn kill_pid(_context: &Context, pid: u32, #[default(15)] signal: i32) -> Result<bool> {
    let Some(target) = pid.try_into().ok().and_then(Pid::from_raw) else { return Ok(false) };
    let sent = match Signal::from_named_raw(signal) {
        Some(signal) => kill_process(target, signal),
        None if signal == 0 => test_kill_process(target),
        None => bail!(Invocation, "{signal} is not the number of a standard signal"),
    };
    match sent {
        Ok(()) => Ok(true),
        Err(Errno::SRCH) => Ok(false),
        Err(cause) => Err(Error::io(format_args!("signal process {pid}"), cause)),
    }
}

/// Returns `name`, and what `lsof` says of the commands that begin with it.
///
///     salt '*' ps.lsof nginx
#[function]
fn lsof(view: &View, name: &str) -> Result<List> {
    Ok(list![name, tool::says(view, "lsof", &["-c", tool::operand(name)?])?])
}

/// Returns `name`, and the lines of `netstat -nap` that hold it.
///
///     salt '*' ps.netstat nginx
#[function]
fn netstat(view: &View, name: &str) -> Result<List> {
    Ok(lines_with(name, &tool::says(view, "netstat", &["-nap"])?))
}

/// Returns `name`, and the lines of `ss -neap` that hold it.
///
///     salt '*' ps.ss nginx
#[function]
fn ss(view: &View, name: &str) -> Result<List> {
    Ok(lines_with(name, &tool::says(view, "ss", &["-neap"])?))
}

fn lines_with(name: &str, text: &str) -> List {
    list![name, text.lines().filter(|line| line.contains(name)).collect::<List>()]
}

/// Returns the regular expression `name`, the lines of `ps aux` that it matches, and their number.
///
///     salt '*' ps.psaux 'www-data.+nginx'
#[function]
fn psaux(view: &View, name: &str) -> Result<List> {
    let (pattern, found) = (Regex::new(name, Flags::NONE)?, List::new());
    for line in tool::says(view, "ps", &["aux"])?.lines() {
        if pattern.is_match(line)? && !line.contains("ps.psaux") {
            found.push(line);
        }
    }
    Ok(list![name, &found, format!("{} occurrence(s).", found.len())])
}
