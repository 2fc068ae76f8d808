//! The functions of `network` that list this machine's connections and neighbours.

use brine_runtime::prelude::*;
use brine_toolkit::tool;

use crate::kernel::{self, sockets};

pub static MODULE: Module = Module::new("network", &[&ACTIVE_TCP, &NETSTAT, &ARP, &IP_NEIGHS, &IP_NEIGHS6])
    .aliases(&[("ipneighs", &IP_NEIGHS), ("ipneighs6", &IP_NEIGHS6)]);

/// Returns the two ends of each established TCP connection, numbered from 0.
///
///     salt '*' network.active_tcp
#[function]
fn active_tcp() -> Result<Dict> {
    let connections = sockets::established().map(|socket| {
        dict! {
            "local_addr" => socket.local.ip().to_canonical().to_string(),
            "local_port" => u32::from(socket.local.port()),
            "remote_addr" => socket.remote.ip().to_canonical().to_string(),
            "remote_port" => u32::from(socket.remote.port()),
        }
    });
    Ok(connections.enumerate().collect())
}

/// Lists the TCP and UDP sockets with their owners, as `netstat` or else `ss` gives them.
///
///     salt '*' network.netstat
#[function]
fn netstat(view: &View) -> Result<List> {
    let has_netstat = view.host().which("netstat").is_some();
    let table = tool::says(view, if has_netstat { "netstat" } else { "ss" }, &["-tulpnea"])?;
    let rows =
        table.lines().filter(|line| line.starts_with("tcp") || line.starts_with("udp")).filter_map(|line| {
            let words: Vec<_> = line.split_whitespace().collect();
            let socket = if has_netstat { from_netstat(&words) } else { from_ss(&words) }?;
            if line.starts_with("udp") {
                socket.remove("state");
            }
            Some(socket)
        });
    Ok(rows.collect())
}

const COLUMNS: [&str; 9] =
    ["proto", "recv-q", "send-q", "local-address", "remote-address", "state", "user", "inode", "program"];

fn from_netstat(words: &[&str]) -> Option<Dict> {
    // Only a UDP socket that is connected has a state.
    let has_state = words.get(5)?.parse::<u32>().is_err();
    let columns = COLUMNS.into_iter().filter(|&name| has_state || name != "state");
    Some(columns.zip(words.iter().copied()).collect())
}

fn from_ss(words: &[&str]) -> Option<Dict> {
    let [protocol, state, received, sent, local, remote, ref details @ ..] = *words else { return None };
    let state = if state == "ESTAB" { "ESTABLISHED" } else { state };
    let detail = |prefix| details.iter().find_map(|word| word.strip_prefix(prefix));
    let id = |prefix| detail(prefix).map_or(Value::from(0), Value::from);
    let program = detail("users:").and_then(|users| users.split('"').nth(1)).unwrap_or_default();
    let values = [protocol, received, sent, local, remote, state].map(Value::from);
    Some(
        COLUMNS.into_iter().zip(values.into_iter().chain([id("uid:"), id("ino:"), program.into()])).collect(),
    )
}

/// Returns the IPv4 address of each neighbour that has answered, by its hardware address.
///
///     salt '*' network.arp
#[function]
fn arp() -> Result<Dict> {
    let table = kernel::read("/proc/net/arp")?;
    let rows =
        table.lines().skip(1).filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [address, _, flags, hardware, ..] if flags != "0x0" => Some((hardware, address)),
            _ => None,
        });
    Ok(rows.collect())
}

/// Returns the IPv4 address of each neighbour that `ip` lists, by its hardware address.
///
///     salt '*' network.ip_neighs
#[function]
fn ip_neighs(view: &View) -> Result<Dict> {
    neighbours(view, '.')
}

/// Returns the IPv6 address of each neighbour that `ip` lists, by its hardware address.
///
///     salt '*' network.ip_neighs6
#[function]
fn ip_neighs6(view: &View) -> Result<Dict> {
    neighbours(view, ':')
}

fn neighbours(view: &View, separator: char) -> Result<Dict> {
    let table = tool::says(view, "ip", &["neigh", "show"])?;
    let rows = table.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [address, _, _, "lladdr", hardware, ..] if address.contains(separator) => Some((hardware, address)),
        _ => None,
    });
    Ok(rows.collect())
}
