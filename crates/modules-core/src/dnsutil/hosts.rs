//! Reading and editing a hosts file.

use brine_host::Access;
use brine_runtime::prelude::*;

use crate::text_file::read_text;

/// Returns the names of each address in a hosts file, or in the text `hosts`.
///
///     salt '*' dnsutil.parse_hosts
#[function]
pub(super) fn parse_hosts(#[default("/etc/hosts")] hostsfile: &str, hosts: Option<String>) -> Result<Value> {
    let Ok(text) = hosts.filter(|text| !text.is_empty()).map_or_else(|| read_text(hostsfile), Ok) else {
        return Ok("Error: hosts data was not found".into());
    };
    let by_address = Dict::new();
    for line in text.lines() {
        let mut words = split_comment(line).0.split_whitespace();
        let Some(address) = words.next() else { continue };
        let names = by_address.get(address).and_then(|names| names.as_list().cloned()).unwrap_or_default();
        words.for_each(|name| names.push(name));
        by_address.insert(address, names);
    }
    Ok(by_address.into())
}

/// Adds a line for `ip_addr` with those of `entries`, names with commas between, that it lacks.
///
///     salt '*' dnsutil.hosts_append /etc/hosts 10.0.0.5 db,db.example.com
#[function]
pub(super) fn hosts_append(
    context: &Context,
    #[default("/etc/hosts")] hostsfile: &str,
    ip_addr: Option<&str>,
    entries: Option<&str>,
) -> Result<String> {
    let (Some(address), Some(entries)) = (ip_addr, entries) else {
        bail!(Invocation, "'ip_addr' and 'entries' are required")
    };
    if [address, entries].iter().any(|text| text.contains(['\n', '\r'])) {
        bail!(Invocation, "An address or a name cannot hold a line break");
    }
    let text = read_text(hostsfile)?;
    let known = parse_hosts(hostsfile, Some(text.clone()))?
        .get(address)
        .and_then(|names| names.to_vec())
        .unwrap_or_default();
    let missing: Vec<_> = entries.split(',').filter(|&name| !known.contains(&name.into())).collect();
    if missing.is_empty() {
        return Ok(format!("No additional hosts were added to {hostsfile}"));
    }
    let line = format!("\n{address} {}", missing.join(" "));
    context.writer().replace_file(hostsfile, text + &line, Access::KEEP)?;
    Ok(format!("The following line was added to {hostsfile}:{line}"))
}

/// Removes the names in `entries`, with commas between, and any line that is left without a name.
///
///     salt '*' dnsutil.hosts_remove /etc/hosts db,db.example.com
#[function]
pub(super) fn hosts_remove(
    context: &Context,
    #[default("/etc/hosts")] hostsfile: &str,
    entries: Option<&str>,
) -> Result<()> {
    let Some(entries) = entries else { bail!(Invocation, "'entries' is required") };
    let is_removed = |name: &&str| entries.split(',').any(|entry| entry == *name);
    let edit = |line: &str| {
        let (entry, comment) = split_comment(line);
        let mut words = entry.split_whitespace();
        let address = words.next();
        let (removed, kept): (Vec<_>, Vec<_>) = words.partition(is_removed);
        if removed.is_empty() {
            return Some(format!("{line}\n"));
        }
        let edited = format!("{} {} {comment}", address?, kept.join(" "));
        (!kept.is_empty()).then(|| format!("{}\n", edited.trim_end()))
    };
    let text: String = read_text(hostsfile)?.lines().filter_map(edit).collect();
    context.writer().replace_file(hostsfile, text, Access::KEEP)
}

fn split_comment(line: &str) -> (&str, &str) {
    line.split_at(line.find('#').unwrap_or(line.len()))
}
