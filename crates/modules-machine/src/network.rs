//! The functions of `network` that probe other machines, or change this one.

pub mod sockets;

use std::net::{Ipv4Addr, UdpSocket};
use std::time::Duration;

use brine_host::names;
use brine_runtime::prelude::*;
use brine_toolkit::{arguments, tool};

use crate::system::{rewrite, uses_hostnamectl};

pub static MODULE: Module =
    Module::new("network", &[&PING, &TRACEROUTE, &DIG, &WOL, &GET_BUFSIZE, &MOD_BUFSIZE, &MOD_HOSTNAME]);

/// Salt drops the characters that it dislikes, and so reaches some other host.
fn host_name(host: &str) -> Result<&str> {
    if host.is_empty() || !host.chars().all(|it| it.is_ascii_alphanumeric() || ".-_:%".contains(it)) {
        bail!(Invocation, "'{host}' is not a host name or an address");
    }
    tool::operand(host)
}

/// Pings a host four times, and returns what `ping` says, or with `return_boolean` whether it was answered.
/// `timeout` is the seconds to wait for an answer.
///
///     salt '*' network.ping db.example.com timeout=3 return_boolean=True
#[function]
fn ping(
    view: &View,
    host: &str,
    #[default(false)] timeout: Value,
    #[default(false)] return_boolean: bool,
) -> Result<Value> {
    let command = tool::command(view, "ping")?.args(tool::option("-W", Some(timeout).filter(Value::is_true)));
    let output = view.host().probe(&command.args(["-c", "4", host_name(host)?]).merge_stderr())?;
    Ok(if return_boolean { output.succeeded().into() } else { output.stdout_text().into() })
}

/// Lists the routers on the way to a host, with three round-trip times for each. It gives up after two minutes.
///
///     salt '*' network.traceroute example.com
#[function]
fn traceroute(view: &View, host: &str) -> Result<List> {
    let command = tool::command(view, "traceroute")?.arg(host_name(host)?).timeout(Duration::from_secs(120));
    let output = view.host().probe(&command)?;
    if !output.succeeded() && !output.timed_out {
        bail!(Execution, "traceroute failed: {}", tool::complaint(&output));
    }
    Ok(output.stdout_text().lines().filter_map(hop).collect())
}

/// A line such as ` 2  gate (192.0.2.1)  0.4 ms *  0.3 ms`.
fn hop(line: &str) -> Option<Dict> {
    let words: Vec<_> = line.split_whitespace().collect();
    let hop = dict! { "count" => words.first()?.parse::<u32>().ok()?, "hostname" => "*" };
    if let Some([name, address]) = words.array_windows::<2>().find(|[_, address]| address.starts_with('(')) {
        hop.update(&dict! { "hostname" => *name, "ip" => address.trim_matches(['(', ')']) });
    }
    let times = words.array_windows::<2>().filter(|[_, unit]| *unit == "ms");
    for (number, [time, _]) in (1..).zip(times) {
        hop.insert(format!("ms{number}"), time.parse::<f64>().ok());
    }
    Some(hop)
}

/// Returns all that `dig` says of a host.
///
///     salt '*' network.dig example.com
#[function]
fn dig(view: &View, host: &str) -> Result<String> {
    tool::says(view, "dig", &[host_name(host)?])
}

/// Sends the Wake-on-LAN packet for a hardware address.
///
///     salt gate network.wol 08:00:27:13:69:77 192.0.2.255
#[function]
fn wol(
    _context: &Context,
    mac: &str,
    #[default("255.255.255.255")] bcast: &str,
    #[default(9)] destport: u16,
) -> Result<bool> {
    let digits: String = mac.chars().filter(char::is_ascii_alphanumeric).collect();
    let Some(address) = u64::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 12) else {
        bail!(Value, "Invalid MAC address");
    };
    let packet = [vec![0xff; 6], address.to_be_bytes()[2..].repeat(16)].concat();
    let send = |socket: UdpSocket| {
        socket.set_broadcast(true).and_then(|()| socket.send_to(&packet, (bcast, destport)))
    };
    let sent = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).and_then(send);
    sent.map(|_| true).map_err(|cause| Error::io(format_args!("send to {bcast}"), cause))
}

/// Returns the sizes of an interface's ring buffers, and their maximums. It is empty without `ethtool`.
///
///     salt '*' network.get_bufsize eth0
#[function]
fn get_bufsize(view: &View, iface: &str) -> Result<Dict> {
    if view.host().which("ethtool").is_none() {
        return Ok(Dict::new());
    }
    let text = tool::says(view, "ethtool", &["-g", tool::operand(iface)?])?;
    let (sizes, mut suffix) = (Dict::new(), "");
    for (name, value) in text.lines().filter_map(|line| line.rsplit_once(':')) {
        match value.trim().parse::<u64>() {
            Ok(size) => sizes.insert(name.to_lowercase().replace(' ', "-") + suffix, size),
            Err(_) if name.ends_with("maximums") => suffix = "-max",
            Err(_) if name.ends_with("settings") => suffix = "",
            Err(_) => {}
        }
    }
    if sizes.is_empty() {
        return Ok(dict! { "result" => false, "comment" => text });
    }
    sizes.insert("result", true);
    Ok(sizes)
}

/// Sets the sizes `rx`, `tx`, `rx-mini` and `rx-jumbo` of an interface's ring buffers. It is `False` without
/// `ethtool`.
///
///     salt '*' network.mod_bufsize eth0 rx=4096
#[function]
fn mod_bufsize(context: &Context, iface: &str, args: Rest, kwargs: Keywords) -> Result<Value> {
    let Ok(command) = tool::command(context, "ethtool") else { return Ok(false.into()) };
    let answer =
        |result: bool, comment: String| Ok(dict! { "result" => result, "comment" => comment }.into());
    let sizes = ["rx", "tx", "rx-mini", "rx-jumbo"].map(|name| tool::option(name, kwargs.0.remove(name)));
    let sizes: Vec<_> = sizes.into_iter().flatten().collect();
    arguments::warn_of_unused(context, &kwargs);
    if sizes.is_empty() {
        return answer(false, "Requires rx=<val> tx==<val> rx-mini=<val> and/or rx-jumbo=<val>".into());
    }
    if !args.0.is_empty() {
        let unknown: Vec<_> = args.0.iter().map(Value::to_string).collect();
        return answer(false, format!("Unknown arguments: {}", unknown.join(" ")));
    }
    let output = tool::run(context, &command.args(["-G", tool::operand(iface)?]).args(&sizes))?;
    answer(output.succeeded(), if output.succeeded() { sizes.join(" ") } else { tool::complaint(&output) })
}

/// Sets the host name, for now and for the next boot, and puts it in `/etc/hosts` in place of the old one.
///
///     salt web1 network.mod_hostname web1.example.com
#[function]
fn mod_hostname(context: &Context, hostname: Value) -> Result<bool> {
    if hostname.is_none() {
        return Ok(false);
    }
    let hostname = hostname.to_str();
    let (new, current) = (host_name(&hostname)?, names::hostname());
    let (old, command) = match uses_hostnamectl(context) {
        true => (current, tool::command(context, "hostnamectl")?.arg("set-hostname")),
        false => (names::fully_qualified(&current), tool::command(context, "hostname")?),
    };
    if !tool::run(context, &command.arg(new))?.succeeded() {
        return Ok(false);
    }
    rewrite(context, "/etc/hosts", None, |line| renamed(line, &old, new))?;
    context.writer().replace_file("/etc/hostname", format!("{new}\n"), brine_host::Access::KEEP)?;
    let setting = |line: &str| line.starts_with("HOSTNAME=").then(|| format!("HOSTNAME={new}"));
    if &*arguments::grain(context, "os_family") == "RedHat" {
        rewrite(context, "/etc/sysconfig/network", None, setting)?;
    }
    Ok(true)
}

/// A machine that was called `localhost` still needs that name.
fn renamed(line: &str, old: &str, new: &str) -> Option<String> {
    let mut words: Vec<_> = line.split_whitespace().collect();
    let index = words.iter().take_while(|word| !word.starts_with('#')).position(|word| *word == old)?;
    if old.split('.').next() == Some("localhost") {
        words.insert(index + 1, new)
    } else {
        words[index] = new
    }
    Some(words.join("\t"))
}
