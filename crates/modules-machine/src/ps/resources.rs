//! The functions of `ps` that measure processors, memory, disks and the network.

use std::path::Path;

use brine_runtime::prelude::*;
use brine_text::date;

use crate::kernel::memory::Memory;
use crate::kernel::mounts::{self, Space};
use crate::kernel::{self, TICKS_PER_SECOND, counter, counters, read, sessions};

pub static MODULE: Module = Module::new(
    "ps",
    &[
        &CPU_PERCENT,
        &CPU_TIMES,
        &NUM_CPUS,
        &VIRTUAL_MEMORY,
        &SWAP_MEMORY,
        &TOTAL_PHYSICAL_MEMORY,
        &DISK_PARTITIONS,
        &DISK_USAGE,
        &DISK_PARTITION_USAGE,
        &DISK_IO_COUNTERS,
        &NETWORK_IO_COUNTERS,
        &BOOT_TIME,
        &GET_USERS,
    ],
);

const CPU_STATES: [&str; 10] =
    ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal", "guest", "guest_nice"];

/// The ticks in each state, for each processor or for all as one.
fn cpu_ticks(per_cpu: bool) -> Result<Vec<Vec<u64>>> {
    let stat = read("/proc/stat")?;
    let lines = counters(&stat).filter(|(name, _)| name.starts_with("cpu") && (*name != "cpu") == per_cpu);
    Ok(lines.map(|(_, ticks)| ticks).collect())
}

fn each_or_only(per_cpu: bool, values: List) -> Value {
    if per_cpu { values.into() } else { values.get(0).into() }
}

/// Returns how busy the processors are over `interval` seconds, as one percentage or one for each.
///
///     salt '*' ps.cpu_percent interval=1 per_cpu=True
#[function]
fn cpu_percent(
    view: &View,
    #[default(0.1)] interval: Option<f64>,
    #[default(false)] per_cpu: bool,
) -> Result<Value> {
    let before = cpu_ticks(per_cpu)?;
    super::wait(view, interval.unwrap_or_default())?;
    let busy = |(old, new): (Vec<u64>, Vec<u64>)| {
        // The time of guests is counted under `user` and `nice` as well.
        let spent: Vec<_> = old.iter().zip(new).take(8).map(|(old, new)| new.saturating_sub(*old)).collect();
        let (all, idle) = (spent.iter().sum::<u64>(), spent.iter().skip(3).take(2).sum::<u64>());
        kernel::percent(all - idle, all)
    };
    Ok(each_or_only(per_cpu, before.into_iter().zip(cpu_ticks(per_cpu)?).map(busy).collect()))
}

/// Returns the seconds that the processors have spent in each state, in all or for each.
///
///     salt '*' ps.cpu_times
#[function]
fn cpu_times(#[default(false)] per_cpu: bool) -> Result<Value> {
    let times = |ticks: Vec<u64>| -> Dict {
        CPU_STATES.into_iter().zip(ticks.into_iter().map(|ticks| ticks as f64 / TICKS_PER_SECOND)).collect()
    };
    Ok(each_or_only(per_cpu, cpu_ticks(per_cpu)?.into_iter().map(times).collect()))
}

/// Returns the number of processors that are online.
///
///     salt '*' ps.num_cpus
#[function]
fn num_cpus() -> Result<usize> {
    Ok(cpu_ticks(true)?.len())
}

fn memory() -> Result<Memory> {
    Ok(Memory::parse(&read("/proc/meminfo")?))
}

/// Returns how memory is used, in bytes.
///
///     salt '*' ps.virtual_memory
#[function]
fn virtual_memory() -> Result<Dict> {
    let memory = memory()?;
    Ok(dict! {
        "total" => memory.total,
        "available" => memory.available,
        "percent" => memory.percent_used(),
        "used" => memory.used(),
        "free" => memory.free,
        "active" => memory.active,
        "inactive" => memory.inactive,
        "buffers" => memory.buffers,
        "cached" => memory.cached,
        "shared" => memory.shared,
        "slab" => memory.slab,
    })
}

/// Returns how swap space is used, and how much has been swapped in and out, in bytes.
///
///     salt '*' ps.swap_memory
#[function]
fn swap_memory() -> Result<Dict> {
    const PAGE_BYTES: u64 = 4096;
    let (memory, paging) = (memory()?, read("/proc/vmstat").unwrap_or_default());
    let swapped = |name| counter(&paging, name).unwrap_or_default() * PAGE_BYTES;
    Ok(dict! {
        "total" => memory.swap_total,
        "used" => memory.swap_used(),
        "free" => memory.swap_free,
        "percent" => memory.percent_of_swap_used(),
        "sin" => swapped("pswpin"),
        "sout" => swapped("pswpout"),
    })
}

/// Returns the size of memory in bytes.
///
///     salt '*' ps.total_physical_memory
#[function]
fn total_physical_memory() -> Result<u64> {
    Ok(memory()?.total)
}

/// Lists the mounted disks, or with `all` every mount.
///
///     salt '*' ps.disk_partitions
#[function]
fn disk_partitions(#[default(false)] all: bool) -> Result<Vec<Dict>> {
    let known = read("/proc/filesystems")?;
    let on_disks: Vec<_> = known.lines().filter_map(|line| line.strip_prefix('\t')).chain(["zfs"]).collect();
    let describe = |mount: mounts::Mount| {
        let device = if mount.device == "none" { "" } else { &mount.device };
        (all || !device.is_empty() && on_disks.contains(&&*mount.kind)).then(|| {
            dict! { "device" => device, "mountpoint" => &mount.path, "fstype" => &mount.kind, "opts" => &mount.options }
        })
    };
    Ok(mounts::all()?.into_iter().filter_map(describe).collect())
}

/// Returns how full the file system that holds `path` is, in bytes.
///
///     salt '*' ps.disk_usage /var
#[function]
fn disk_usage(path: &str) -> Result<Dict> {
    let space = Space::at(path)?;
    Ok(
        dict! { "total" => space.total, "used" => space.used, "free" => space.available, "percent" => space.percent_used() },
    )
}

/// As `ps.disk_partitions`, with the `ps.disk_usage` of each.
///
///     salt '*' ps.disk_partition_usage
#[function]
fn disk_partition_usage(#[default(false)] all: bool) -> Result<Vec<Dict>> {
    let partitions = disk_partitions(all)?;
    for partition in &partitions {
        partition.update(&disk_usage(&partition.get("mountpoint").unwrap_or_default().to_str())?);
    }
    Ok(partitions)
}

/// Each count's name, its column, and the size of its unit.
type Columns = [(&'static str, usize, u64)];

/// The sums of the rows, or `False` if one was asked for by name and there is none.
fn totals<const N: usize>(columns: &Columns, rows: &[[u64; N]], name: Option<&str>) -> Value {
    if rows.is_empty() && name.is_some() {
        return false.into();
    }
    let total = |column: usize| rows.iter().map(|row| row[column]).fold(0, u64::saturating_add);
    Value::Dict(
        columns.iter().map(|&(name, column, unit)| (name, total(column).saturating_mul(unit))).collect(),
    )
}

/// Returns the reads and writes of one device, or of all disks together. Times are in milliseconds.
///
///     salt '*' ps.disk_io_counters sda1
#[function]
fn disk_io_counters(device: Option<&str>) -> Result<Value> {
    const COLUMNS: &Columns = &[
        ("read_count", 0, 1),
        ("write_count", 4, 1),
        ("read_bytes", 2, 512),
        ("write_bytes", 6, 512),
        ("read_time", 3, 1),
        ("write_time", 7, 1),
        ("read_merged_count", 1, 1),
        ("write_merged_count", 5, 1),
        ("busy_time", 9, 1),
    ];
    let (text, device) = (read("/proc/diskstats")?, device.filter(|name| !name.is_empty()));
    let is_whole_disk = |name: &str| Path::new("/sys/block").join(name.replace('/', "!")).exists();
    let disks = kernel::disk_counters(&text)
        .filter(|it| device.map_or_else(|| is_whole_disk(it.name), |name| name == it.name));
    Ok(totals(COLUMNS, &disks.map(|disk| disk.counts).collect::<Vec<_>>(), device))
}

/// Returns the traffic of one interface, or of all together.
///
///     salt '*' ps.network_io_counters eth0
#[function]
fn network_io_counters(interface: Option<&str>) -> Result<Value> {
    const COLUMNS: &Columns = &[
        ("bytes_sent", 8, 1),
        ("bytes_recv", 0, 1),
        ("packets_sent", 9, 1),
        ("packets_recv", 1, 1),
        ("errin", 2, 1),
        ("errout", 10, 1),
        ("dropin", 3, 1),
        ("dropout", 11, 1),
    ];
    let (text, interface) = (read("/proc/net/dev")?, interface.filter(|name| !name.is_empty()));
    let chosen = kernel::interface_counters(&text).filter(|(name, _)| interface.is_none_or(|it| it == *name));
    Ok(totals(COLUMNS, &chosen.map(|(_, counts)| counts).collect::<Vec<_>>(), interface))
}

/// Returns when the machine started, in seconds since 1970 or in a `strftime` format.
///
///     salt '*' ps.boot_time '%Y-%m-%d %H:%M'
#[function]
fn boot_time(time_format: Option<&str>) -> Result<Value> {
    let seconds = Value::from(kernel::boot_time()?);
    match time_format.filter(|format| !format.is_empty()) {
        Some(format) => Ok(date::strftime(&date::read(&seconds)?, format).into()),
        None => Ok(seconds),
    }
}

/// Lists who is logged in.
///
///     salt '*' ps.get_users
#[function]
fn get_users() -> Result<List> {
    let describe = |session: sessions::Session| {
        dict! {
            "name" => session.user,
            "terminal" => Some(session.terminal).filter(|terminal| !terminal.is_empty()),
            "host" => if matches!(&*session.host, ":0" | ":0.0") { "localhost" } else { &session.host },
            "started" => f64::from(session.started),
            "pid" => session.pid,
        }
    };
    Ok(sessions::all().into_iter().map(describe).collect())
}
