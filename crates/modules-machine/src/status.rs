//! The `status` module: the kernel's counters, much as it gives them.

use std::collections::BTreeSet;

use brine_host::names;
use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};
use brine_text::{date, glob, number};
use brine_toolkit::tool;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::kernel::mounts::{self, Space};
use crate::kernel::{self, counters, read, sockets};

pub static MODULE: Module = Module::new(
    "status",
    &[
        &ALL_STATUS,
        &CPUINFO,
        &CPUSTATS,
        &CUSTOM,
        &DISKSTATS,
        &DISKUSAGE,
        &LOADAVG,
        &MASTER,
        &MEMINFO,
        &NETDEV,
        &NETSTATS,
        &NPROC,
        &PID,
        &PROCS,
        &TIME,
        &UPTIME,
        &VERSION,
        &VMSTATS,
        &W,
    ],
);

fn named<T: Into<Value>>(names: &str, values: impl IntoIterator<Item = T>) -> Dict {
    names.split(' ').zip(values).collect()
}

/// Returns most of this module's answers at once, by the name of each function.
///
///     salt '*' status.all_status
#[function]
fn all_status(view: &View) -> Result<Dict> {
    let parts = "cpuinfo cpustats diskstats diskusage loadavg meminfo netdev netstats uptime vmstats w";
    parts.split(' ').map(|name| Ok((name, view.query(&format!("status.{name}"), args![])?))).collect()
}

/// Returns the items that settings such as `status.cpustats.custom: [cpu, ctxt]` pick from those functions.
///
///     salt '*' status.custom
#[function]
fn custom(context: &Context) -> Result<Dict> {
    let (settings, picked) = (context.call("config.dot_vals", args!["status"])?, Dict::new());
    for (key, items) in settings.as_dict().map(Dict::pairs).unwrap_or_default() {
        let key = key.to_str();
        let function = key.rsplit_once('.').map_or("", |(function, _)| function);
        if function == "status.custom" || context.registry().functions.get(context, function).is_none() {
            log::warn!("custom status {function} isn't loaded");
            continue;
        }
        let answer = context.call(function, args![])?;
        for item in items.to_vec().unwrap_or_default() {
            picked.insert(&item, answer.get(&item).unwrap_or_else(|| "UNKNOWN".into()));
        }
    }
    Ok(picked)
}

/// Returns the kernel's description of the last processor.
///
///     salt '*' status.cpuinfo
#[function]
fn cpuinfo() -> Result<Dict> {
    let text = read("/proc/cpuinfo")?;
    let entries =
        text.lines().filter_map(|line| line.split_once(':')).map(|(name, value)| match name.trim() {
            "flags" => ("flags", Value::List(value.split_whitespace().collect())),
            name => (name, value.trim().into()),
        });
    Ok(entries.collect())
}

/// Returns the ticks that the processors have spent in each state, and counts of interrupts and switches.
///
///     salt '*' status.cpustats
#[function]
fn cpustats() -> Result<Dict> {
    let text = read("/proc/stat")?;
    let entries = counters(&text).filter_map(|(name, counts)| {
        let (&first, rest) = counts.split_first()?;
        let value: Value = match name {
            "cpu" => named("user nice system idle iowait irq softirq steal", counts).into(),
            "intr" => dict! { "total" => first, "irqs" => rest.to_vec() }.into(),
            "softirq" => dict! { "total" => first, "softirqs" => rest.to_vec() }.into(),
            _ => first.into(),
        };
        Some((name, value))
    });
    Ok(entries.collect())
}

/// Returns the reads and writes of each disk and partition.
///
///     salt '*' status.diskstats
#[function]
fn diskstats() -> Result<Dict> {
    const COUNTS: &str = "reads_issued reads_merged sectors_read ms_spent_reading writes_completed writes_merged \
                          sectors_written ms_spent_writing io_in_progress ms_spent_in_io weighted_ms_spent_in_io";
    let text = read("/proc/diskstats")?;
    let disks = kernel::disk_counters(&text).map(|disk| {
        let entry = dict! { "major" => disk.major, "minor" => disk.minor, "device" => disk.name };
        entry.update(&named(COUNTS, disk.counts));
        (disk.name, entry)
    });
    Ok(disks.collect())
}

/// Returns the total and available bytes at paths, on mounts whose type matches a glob, or on all mounts.
///
///     salt '*' status.diskusage /var 'ext?'
#[function]
fn diskusage(args: Rest) -> Result<Dict> {
    let (mut paths, kinds): (BTreeSet<_>, BTreeSet<_>) =
        args.0.iter().map(Value::to_string).partition(|word| word.starts_with('/'));
    let is_wanted =
        |kind: &str| args.0.is_empty() || kinds.iter().any(|pattern| glob::matches(pattern, kind));
    paths.extend(mounts::all()?.into_iter().filter(|mount| is_wanted(&mount.kind)).map(|mount| mount.path));
    let measured = paths.iter().filter(|path| std::path::Path::new(path).exists()).map(|path| {
        let space = Space::at(path).inspect_err(|error| log::warn!("{error}")).ok();
        (path, dict! { "available" => space.as_ref().map(|it| it.available), "total" => space.map(|it| it.total) })
    });
    Ok(measured.collect())
}

/// Returns the load averages over 1, 5 and 15 minutes.
///
///     salt '*' status.loadavg
#[function]
fn loadavg() -> Result<Dict> {
    let Some(averages) = kernel::load_averages(&read("/proc/loadavg")?) else {
        bail!(Execution, "/proc/loadavg does not hold three numbers");
    };
    Ok(named("1-min 5-min 15-min", averages))
}

/// Says whether this machine has a connection to `master`, on the `master_port`. It sends no event, whatever
/// `connected` says.
///
///     salt '*' status.master salt.example.com
#[function]
fn master(view: &View, master: Option<&str>, #[default(true)] _connected: bool) -> Result<Option<bool>> {
    let (addresses, port) =
        (master.map(names::addresses).unwrap_or_default(), view.config().int("master_port"));
    let mut peers = sockets::established().map(|socket| socket.remote);
    let is_master = |peer: std::net::SocketAddr| {
        port == Some(peer.port().into()) && addresses.contains(&peer.ip().to_canonical())
    };
    Ok((!addresses.is_empty()).then(|| peers.any(is_master)))
}

/// Returns each figure of `/proc/meminfo`, as text and with its unit.
///
///     salt '*' status.meminfo
#[function]
fn meminfo() -> Result<Dict> {
    let text = read("/proc/meminfo")?;
    let lines = text.lines().filter_map(|line| line.split_once(':'));
    Ok(lines.map(|(name, rest)| (name, named("value unit", rest.split_whitespace()))).collect())
}

/// Returns the traffic of each interface.
///
///     salt '*' status.netdev
#[function]
fn netdev() -> Result<Dict> {
    const COUNTS: &str = "rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast \
                          tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed";
    let text = read("/proc/net/dev")?;
    let interfaces = kernel::interface_counters(&text).map(|(name, counts)| {
        let entry = named(COUNTS, counts);
        entry.insert("iface", name);
        (name, entry)
    });
    Ok(interfaces.collect())
}

/// Returns the extended counters of each network protocol.
///
///     salt '*' status.netstats
#[function]
fn netstats() -> Result<Dict> {
    let text = read("/proc/net/netstat")?;
    let lines: Vec<_> = text.lines().filter_map(|line| line.split_once(": ")).collect();
    let protocol = |[(name, headings), (_, counts)]: &[(&str, &str); 2]| {
        (Value::from(*name), named(headings, counts.split(' ').map(number::parse_or_keep)))
    };
    Ok(lines.as_chunks().0.iter().map(protocol).collect())
}

/// Returns the number of processors that the minion may use.
///
///     salt '*' status.nproc
#[function]
fn nproc() -> Result<u32> {
    let allowed = rustix::thread::sched_getaffinity(None);
    Ok(allowed.map_err(|cause| Error::io("count the processors", cause))?.count())
}

/// What the command in the `ps` grain prints.
fn process_table(view: &View) -> Result<String> {
    let command = brine_host::Command::shell(&*brine_toolkit::arguments::grain(view, "ps"));
    let output = view.host().probe(&command.env("LC_ALL", "C"))?;
    if !output.succeeded() {
        bail!(Execution, "Cannot list the processes: {}", tool::complaint(&output));
    }
    Ok(output.stdout_text())
}

/// Returns the ids, one a line, of the processes whose line from `ps` matches a regular expression.
///
///     salt '*' status.pid nginx
#[function]
fn pid(view: &View, sig: &str) -> Result<String> {
    let (pattern, own) = (Regex::new(sig, Flags::NONE)?, std::process::id().to_string());
    let (table, mut found) = (process_table(view)?, Vec::<&str>::new());
    for line in table.lines().skip(1) {
        // The second and third columns are the process and its parent.
        let ids: Vec<_> = line.split_whitespace().skip(1).take(2).collect();
        if !ids.contains(&own.as_str()) && pattern.is_match(line)? {
            found.extend(ids.first().copied());
        }
    }
    Ok(found.join("\n"))
}

/// Returns the user and the command of each process, by its id.
///
///     salt '*' status.procs
#[function]
fn procs(view: &View) -> Result<Dict> {
    let table = process_table(view)?;
    let mut rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let headings = rows.next().unwrap_or_default();
    let column = |names: &[&str]| headings.iter().position(|heading| names.contains(heading)).unwrap_or(0);
    let (user, id, command) = (column(&["USER", "UID"]), column(&["PID"]), column(&["COMMAND", "CMD"]));
    let entries = rows.filter_map(|row| {
        Some((*row.get(id)?, dict! { "user" => *row.get(user)?, "cmd" => row.get(command..)?.join(" ") }))
    });
    Ok(entries.collect())
}

/// Returns the local time in a `strftime` format.
///
///     salt '*' status.time '%s'
#[function]
fn time(#[default("%A, %d. %B %Y %I:%M%p")] format: &str) -> Result<String> {
    Ok(date::strftime(&date::read(&Value::None)?, format))
}

/// Returns how long the machine has run, since when in UTC, and how many are logged in.
///
///     salt '*' status.uptime
#[function]
fn uptime(view: &View) -> Result<Dict> {
    let text = read("/proc/uptime")?;
    let Some(seconds) = text.split(['.', ' ']).next().and_then(|whole| whole.parse::<u32>().ok()) else {
        bail!(Execution, "/proc/uptime does not hold a number of seconds");
    };
    let since = Timestamp::now() - SignedDuration::from_secs(seconds.into());
    let answer = dict! {
        "seconds" => seconds,
        "since_iso" => date::strftime(&since.to_zoned_datetime(TimeZone::UTC), "%Y-%m-%dT%H:%M:%S.%f"),
        "since_t" => since.as_second(),
        "days" => seconds / 86_400,
        "time" => format!("{}:{}", seconds % 86_400 / 3600, seconds % 3600 / 60),
    };
    if view.host().which("who").is_some() {
        answer.insert("users", tool::says(view, "who", &["-s"])?.lines().count());
    }
    Ok(answer)
}

/// Returns the kernel's line about its own version.
///
///     salt '*' status.version
#[function]
fn version() -> Result<String> {
    Ok(read("/proc/version")?.trim().into())
}

/// Returns the counters of virtual memory.
///
///     salt '*' status.vmstats
#[function]
fn vmstats() -> Result<Dict> {
    Ok(counters(&read("/proc/vmstat")?).map(|(name, counts)| (name, counts.first().copied())).collect())
}

/// Lists who is logged in, and what each is running.
///
///     salt '*' status.w
#[function]
fn w(view: &View) -> Result<List> {
    let session = |line: &str| {
        let mut words = line.split_whitespace();
        let entry = named("user tty login idle jcpu pcpu", words.by_ref());
        entry.insert("what", words.collect::<Vec<_>>().join(" "));
        entry
    };
    Ok(tool::says(view, "w", &["-fh"])?.lines().filter(|line| !line.is_empty()).map(session).collect())
}
