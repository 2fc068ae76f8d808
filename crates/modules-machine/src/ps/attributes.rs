//! What `ps.proc_info` tells of a process. What cannot be read is `None`.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use brine_runtime::prelude::*;
use brine_text::glob;
use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity};

use crate::kernel::memory::bytes;
use crate::kernel::process::{Process, Stat, numbered};
use crate::kernel::{self, counter, counters, sockets};

type Reader = fn(&View, &Process) -> Option<Value>;

pub const ATTRIBUTES: [(&str, Reader); 29] = [
    ("cmdline", |_, it| Some(it.arguments().into())),
    ("cpu_affinity", |_, it| affinity(it)),
    ("cpu_num", |_, it| Some(it.stat.field(39).into())),
    // It is measured between two looks, and this is the first.
    ("cpu_percent", |_, _| Some(0.0.into())),
    ("cpu_times", |_, it| Some(Value::tuple(times(it).values()))),
    ("create_time", |_, it| started(it).map(Value::from)),
    ("cwd", |_, it| it.link("cwd").map(Value::from)),
    ("environ", |_, it| environment(it)),
    ("exe", |_, it| Some(it.link("exe").unwrap_or_default().into())),
    ("gids", |_, it| identities(it, "Gid")),
    ("io_counters", |_, it| {
        picked(it, "io", &["syscr", "syscw", "read_bytes", "write_bytes", "rchar", "wchar"])
    }),
    ("memory_full_info", |_, it| full_memory(it)),
    ("memory_info", |_, it| Some(Value::tuple(memory(it)?.values()))),
    ("memory_maps", |_, it| Some(memory_maps(&it.read("smaps")?).into())),
    ("memory_percent", |_, it| share_of_memory(it)),
    ("name", |_, it| Some(it.name().into())),
    ("net_connections", |_, it| Some(connections(it).into())),
    ("nice", |_, it| Some(it.stat.field(19).into())),
    ("num_ctx_switches", |_, it| {
        picked(it, "status", &["voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"])
    }),
    ("num_fds", |_, it| Some(numbered(it.path("fd")).len().into())),
    ("num_threads", |_, it| Some(it.stat.field(20).into())),
    ("open_files", |_, it| Some(open_files(it).into())),
    ("pid", |_, it| Some(it.pid.into())),
    ("ppid", |_, it| Some(it.stat.field(4).into())),
    ("status", |_, it| Some(it.stat.status.into())),
    ("terminal", |_, it| terminal(it)),
    ("threads", |_, it| Some(threads(it).into())),
    ("uids", |_, it| identities(it, "Uid")),
    ("username", |view, it| it.user(view.host()).map(Value::from)),
];

pub fn times(process: &Process) -> Dict {
    let fields =
        [("user", 14), ("system", 15), ("children_user", 16), ("children_system", 17), ("iowait", 42)];
    fields.into_iter().map(|(name, field)| (name, process.stat.seconds(field))).collect()
}

pub fn started(process: &Process) -> Option<f64> {
    Some(kernel::boot_time().ok()? as f64 + process.stat.seconds(22))
}

pub fn memory(process: &Process) -> Option<Dict> {
    let status = process.read("status")?;
    let size = |names: &[&str]| names.iter().map(|name| bytes(&status, name)).sum::<u64>();
    Some(dict! {
        "rss" => size(&["VmRSS"]),
        "vms" => size(&["VmSize"]),
        "shared" => size(&["RssFile", "RssShmem"]),
        "text" => size(&["VmExe"]),
        "lib" => 0,
        "data" => size(&["VmData", "VmStk"]),
        "dirty" => 0,
    })
}

fn full_memory(process: &Process) -> Option<Value> {
    let totals = process.read("smaps_rollup")?;
    let private = ["Private_Clean", "Private_Dirty", "Private_Hugetlb"].map(|name| bytes(&totals, name));
    let more = [private.iter().sum(), bytes(&totals, "Pss"), bytes(&totals, "Swap")].map(Value::from);
    Some(Value::tuple(memory(process)?.values().into_iter().chain(more)))
}

fn share_of_memory(process: &Process) -> Option<Value> {
    let total = bytes(&kernel::read("/proc/meminfo").ok()?, "MemTotal");
    Some((bytes(&process.read("status")?, "VmRSS") as f64 / total as f64 * 100.0).into())
}

/// The sizes of the mappings of each file, added up.
fn memory_maps(smaps: &str) -> List {
    const SIZES: &str = "Rss: Size: Pss: Shared_Clean: Shared_Dirty: Private_Clean: Private_Dirty: Referenced: Anonymous: Swap:";
    let (mut files, mut path) = (BTreeMap::<&str, [u64; 10]>::new(), "");
    for line in smaps.lines() {
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        if !first.ends_with(':') {
            path =
                rest.splitn(5, ' ').nth(4).map(str::trim).filter(|path| !path.is_empty()).unwrap_or("[anon]");
        } else if let Some(index) = SIZES.split(' ').position(|name| name == first) {
            files.entry(path).or_default()[index] +=
                kernel::numbers(rest).first().map_or(0, |size| size * 1024);
        }
    }
    let row = |(path, sizes): (&str, [u64; 10])| {
        Value::tuple([path.into()].into_iter().chain(sizes.map(Value::from)))
    };
    files.into_iter().map(row).collect()
}

fn picked(process: &Process, file: &str, names: &[&str]) -> Option<Value> {
    let text = process.read(file)?;
    Some(Value::tuple(names.iter().map(|name| counter(&text, name).into())))
}

fn identities(process: &Process, line: &str) -> Option<Value> {
    let ids = counters(&process.read("status")?).find(|(name, _)| *name == line)?.1;
    Some(Value::tuple(ids.into_iter().take(3).map(Value::from)))
}

fn environment(process: &Process) -> Option<Value> {
    Some(Value::Dict(
        process.read("environ")?.split('\0').filter_map(|entry| entry.split_once('=')).collect(),
    ))
}

fn affinity(process: &Process) -> Option<Value> {
    let allowed = sched_getaffinity(Pid::from_raw(process.pid.try_into().ok()?)).ok()?;
    Some(Value::List((0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect()))
}

fn terminal(process: &Process) -> Option<Value> {
    let device = u64::try_from(process.stat.field(7)).ok().filter(|&device| device != 0)?;
    let mut terminals = ["/dev/tty*", "/dev/pts/*"].into_iter().flat_map(glob::expand);
    terminals.find(|path| path.metadata().is_ok_and(|found| found.rdev() == device)).map(Value::from)
}

fn threads(process: &Process) -> List {
    let thread = |id: u32| {
        let stat = Stat::parse(&process.read(&format!("task/{id}/stat"))?)?;
        Some(list![id, stat.seconds(14), stat.seconds(15)])
    };
    numbered(process.path("task")).into_iter().filter_map(thread).collect()
}

fn descriptors(process: &Process) -> impl Iterator<Item = (u32, PathBuf)> {
    numbered(process.path("fd"))
        .into_iter()
        .filter_map(|number| Some((number, process.link(&format!("fd/{number}"))?)))
}

fn open_files(process: &Process) -> List {
    const APPEND: u32 = 0o2000;
    let describe = |(number, path): (u32, PathBuf)| {
        let details = process.read(&format!("fdinfo/{number}"))?;
        // They are written in octal.
        let flags = u32::from_str_radix(&counter(&details, "flags")?.to_string(), 8).ok()?;
        let mode = match (flags & 3, flags & APPEND != 0) {
            (0, _) => "r",
            (1, false) => "w",
            (1, true) => "a",
            (_, false) => "r+",
            (_, true) => "a+",
        };
        Some(list![path, number, counter(&details, "pos")?, mode, flags])
    };
    descriptors(process)
        .filter(|(_, path)| path.is_absolute() && path.is_file())
        .filter_map(describe)
        .collect()
}

fn connections(process: &Process) -> List {
    const STATES: &str = "NONE ESTABLISHED SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT CLOSE CLOSE_WAIT LAST_ACK LISTEN CLOSING";
    // Each table, with the kernel's numbers for its address family and its type of socket.
    const TABLES: [(&str, i32, i32); 4] = [("tcp", 2, 1), ("tcp6", 10, 1), ("udp", 2, 2), ("udp6", 10, 2)];
    let numbers: HashMap<_, _> = descriptors(process).map(|(number, target)| (target, number)).collect();
    let end = |end: SocketAddr| match end.port() {
        0 => List::new(),
        port => list![end.ip().to_string(), u32::from(port)],
    };
    let found = List::new();
    for (table, family, kind) in TABLES {
        for socket in sockets::parse(&process.read(&format!("net/{table}")).unwrap_or_default()) {
            if let Some(&number) = numbers.get(&PathBuf::from(format!("socket:[{}]", socket.inode))) {
                let state =
                    STATES.split(' ').nth(if table.starts_with("tcp") { socket.state.into() } else { 0 });
                found.push(list![number, family, kind, end(socket.local), end(socket.remote), state]);
            }
        }
    }
    found
}
