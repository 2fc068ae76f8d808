//! The functions of `disk` that ask the drives themselves, through `hdparm` and `smartctl`.

use brine_runtime::prelude::*;
use brine_toolkit::tool;

pub static MODULE: Module = Module::new("disk", &[&HDPARMS, &HPA, &SMART_ATTRIBUTES]);

fn device_path(name: &str) -> String {
    if name.starts_with("/dev/") { name.into() } else { format!("/dev/{name}") }
}

fn number_or_text(text: &str) -> Value {
    text.parse::<i64>().map_or_else(|_| text.into(), Value::from)
}

/// Returns what `hdparm` says of each disk. `args` are the letters of its flags.
///
///     salt '*' disk.hdparms sda
#[function]
fn hdparms(
    context: &Context,
    disks: Vec<String>,
    #[default("aAbBcCdgHiJkMmNnQrRuW")] args: Vec<String>,
) -> Result<Dict> {
    let describe = |disk: &String| {
        let path = device_path(disk);
        let command = tool::command(context, "hdparm")?.arg(format!("-{}", args.concat())).arg(&path);
        let text = tool::run(context, &command)?.stdout_text();
        Ok((path, text.lines().filter_map(parameter).collect::<Dict>()))
    };
    disks.iter().map(describe).collect()
}

/// A line such as `readahead = 256 (on)` or `geometry = 1/255/63, sectors = 8, start = 0`.
fn parameter(line: &str) -> Option<(String, Value)> {
    let (name, text) = line.split_once(':').or_else(|| line.split_once('='))?;
    let (name, text) = (name.trim().trim_end_matches(" is").to_lowercase().replace(' ', "_"), text.trim());
    if let Some((number, meaning)) = text.split_once(" (")
        && let Ok(number) = number.parse::<i64>()
    {
        return Some((name, list![number, meaning.trim_end_matches(')').trim()].into()));
    }
    let (values, named) = (List::new(), Dict::new());
    for part in text.split(['/', ',']).map(str::trim).filter(|part| !part.is_empty()) {
        match part.split_once('=') {
            Some((_, "")) => {}
            Some((name, value)) => named.insert(name.trim(), value.trim()),
            None => values.push(number_or_text(part)),
        }
    }
    if !named.is_empty() {
        values.push(named);
    }
    Some((name, if values.len() > 1 { values.into() } else { values.get(0)? }))
}

/// Returns the sectors that each disk hides in its host protected area. With `size`, in sectors or as `10%`,
/// it hides that many for good, which can destroy the data at the end of the disk.
///
///     salt web1 disk.hpa sdb
#[function]
fn hpa(context: &Context, disks: Vec<String>, size: Option<&str>) -> Result<Option<Dict>> {
    let areas = Dict::new();
    for (disk, parameters) in hdparms(context, disks, vec!["N".into()])?.pairs() {
        let sectors = parameters.get("max_sectors").and_then(|it| it.to_vec()).unwrap_or_default();
        let [Value::Int(visible), Value::Int(total), ref status] = sectors[..] else {
            bail!(Execution, "hdparm did not tell the sectors of {disk}");
        };
        let area = dict! { "total" => total };
        if visible != total && !status.to_str().contains("disabled") {
            area.update(&dict! { "visible" => visible, "hidden" => total - visible });
        }
        areas.insert(&disk, area);
        if let Some(size) = size {
            hide(context, &disk.to_str(), total, size)?;
        }
    }
    Ok(size.is_none().then_some(areas))
}

fn hide(context: &Context, disk: &str, total: i64, size: &str) -> Result<()> {
    let hidden = match size.strip_suffix('%') {
        Some(share) => share.parse::<i64>().ok().and_then(|share| Some(total.checked_mul(share)? / 100)),
        None => size.parse().ok(),
    };
    let Some(hidden) = hidden.filter(|hidden| (0..total).contains(hidden)) else {
        bail!(Invocation, "Cannot hide '{size}' of the {total} sectors of {disk}");
    };
    let command = tool::command(context, "hdparm")?.arg("--yes-i-know-what-i-am-doing");
    let output = tool::run(context, &command.arg(format!("-Np{}", total - hidden)).arg(disk))?;
    if !output.succeeded() {
        bail!(Execution, "hdparm failed: {}", tool::complaint(&output));
    }
    Ok(())
}

/// Returns a disk's SMART attributes by number: all or the `attributes`, with all their columns or the `values`.
///
///     salt '*' disk.smart_attributes sda attributes='[5, 194]' values='[raw_value]'
#[function]
fn smart_attributes(
    view: &View,
    dev: &str,
    attributes: Option<Vec<i64>>,
    values: Option<Vec<String>>,
) -> Result<Dict> {
    let output =
        view.host().probe(&tool::command(view, "smartctl")?.arg("--attributes").arg(device_path(dev)))?;
    if !output.succeeded() {
        bail!(Execution, "{}", tool::complaint(&output));
    }
    let text = output.stdout_text();
    let mut lines = text.lines().skip_while(|line| !line.starts_with("ID#"));
    let headings: Vec<_> =
        lines.next().unwrap_or_default().split_whitespace().map(str::to_lowercase).collect();
    let found = Dict::new();
    for words in lines.map(|line| line.split_whitespace().collect::<Vec<_>>()) {
        let Some(id) = words.first().and_then(|id| id.parse::<i64>().ok()) else { break };
        let Some((first, last)) = words.split_at_checked(headings.len() - 1) else { continue };
        // The raw value is the rest of the line.
        let raw = match last.iter().map(|word| word.parse()).collect::<Result<Vec<i64>, _>>() {
            Ok(numbers) if numbers.len() > 1 => numbers.into(),
            _ => number_or_text(&last.join(" ")),
        };
        let cells = headings.iter().zip(first.iter().map(|word| number_or_text(word)).chain([raw])).skip(1);
        if attributes.as_ref().is_none_or(|wanted| wanted.contains(&id)) {
            let wanted = cells.filter(|(name, _)| values.as_ref().is_none_or(|wanted| wanted.contains(name)));
            found.insert(id, wanted.collect::<Dict>());
        }
    }
    Ok(found)
}
