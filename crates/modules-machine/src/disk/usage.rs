//! The functions of `disk` that tell how full and how busy disks are.

use std::collections::BTreeMap;

use brine_runtime::prelude::*;
use brine_toolkit::tool;

pub static MODULE: Module = Module::new("disk", &[&USAGE, &INODEUSAGE, &PERCENT, &IOSTAT]);

/// Runs `df`, and names the four figures of each mount.
fn df(view: &View, mode: &str, flags: Option<&str>, caller: &str, names: [&str; 4]) -> Result<Dict> {
    let flags = flags.unwrap_or_default();
    if !flags.chars().all(|flag| "aBhHiklPtTxv".contains(flag)) {
        bail!(Execution, "Invalid flag passed to {caller}");
    }
    // `T` would add a column, which the answer has no place for.
    let flags = Some(flags.replace('T', "")).filter(|flags| !flags.is_empty());
    let command = tool::command(view, "df")?.arg(mode).args(flags.map(|flags| format!("-{flags}")));
    let output = view.host().probe(&command)?;
    // One mount that cannot be read fails `df`, which still lists the others.
    if !output.succeeded() && output.stdout.is_empty() {
        bail!(Execution, "df failed: {}", tool::complaint(&output));
    }
    Ok(output.stdout_text().lines().skip(1).filter_map(|line| row(line, names)).collect())
}

/// Both the device and the mount point may hold spaces.
fn row(line: &str, names: [&str; 4]) -> Option<(String, Dict)> {
    let words: Vec<_> = line.split_whitespace().collect();
    let is_share = |word: &str| word == "-" || word.ends_with('%');
    let end =
        words.array_windows::<2>().position(|[share, path]| is_share(share) && path.starts_with('/'))? + 1;
    let (device, figures) = words[..end].split_last_chunk::<4>()?;
    let entry = dict! { "filesystem" => device.join(" ") };
    entry.update(&names.into_iter().zip(*figures).collect());
    Some((words[end..].join(" "), entry))
}

/// Returns the size, use and free space of each mount, as text. `args` are letters of flags for `df`.
///
///     salt '*' disk.usage
#[function]
fn usage(view: &View, args: Option<&str>) -> Result<Dict> {
    df(view, "-P", args, "disk.usage", ["1K-blocks", "used", "available", "capacity"])
}

/// As `disk.usage`, for inodes.
///
///     salt '*' disk.inodeusage
#[function]
fn inodeusage(view: &View, args: Option<&str>) -> Result<Dict> {
    df(view, "-iP", args, "disk.inodeusage", ["inodes", "used", "free", "use"])
}

/// Returns how full each mount is, as `42%`, or only the mount point `args`.
///
///     salt '*' disk.percent /var
#[function]
fn percent(view: &View, args: Option<&str>) -> Result<Value> {
    let shares: Dict =
        usage(view, None)?.pairs().into_iter().map(|(path, it)| (path, it.get("capacity"))).collect();
    let Some(path) = args.filter(|path| !path.is_empty()) else { return Ok(shares.into()) };
    Ok(shares.get(path).unwrap_or_else(|| {
        log::error!("Problem parsing disk usage information: Partition '{path}' does not exist!");
        Dict::new().into()
    }))
}

/// Returns the averages of `count` reports of `iostat`, `interval` seconds apart, for some disks, or for all and
/// for the processors under `sys`.
///
///     salt '*' disk.iostat 1 5 disks=sda
#[function]
fn iostat(
    view: &View,
    #[default(1)] interval: u32,
    #[default(5)] count: u32,
    disks: Option<Vec<String>>,
) -> Result<Dict> {
    let (interval, count) = (interval.to_string(), count.to_string());
    let mut words = vec![if disks.is_some() { "-xd" } else { "-x" }, &interval, &count];
    for disk in disks.iter().flatten() {
        words.push(tool::operand(disk)?);
    }
    Ok(averages(&tool::says(view, "iostat", &words)?))
}

fn averages(reports: &str) -> Dict {
    let mut samples = BTreeMap::<&str, BTreeMap<&str, Vec<f64>>>::new();
    for table in reports.split("\n\n") {
        let mut lines = table.trim().lines().map(str::split_whitespace);
        let Some(mut headings) = lines.next() else { continue };
        let kind = headings.next().unwrap_or_default().trim_end_matches(':');
        for mut words in lines.filter(|_| matches!(kind, "avg-cpu" | "Device")) {
            let name = if kind == "Device" { words.next().unwrap_or_default() } else { "sys" };
            for (heading, word) in headings.clone().zip(words) {
                samples.entry(name).or_default().entry(heading).or_default().extend(word.parse::<f64>());
            }
        }
    }
    let mean = |values: Vec<f64>| (values.iter().sum::<f64>() / values.len() as f64 * 100.0).round() / 100.0;
    let means =
        |columns: BTreeMap<&str, _>| columns.into_iter().map(|(name, it)| (name, mean(it))).collect::<Dict>();
    samples.into_iter().map(|(name, columns)| (name, means(columns))).collect()
}
