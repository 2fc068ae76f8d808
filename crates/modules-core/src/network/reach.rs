//! The machine's names, and whether it reaches another.

use std::collections::BTreeSet;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, UdpSocket};
use std::time::Duration;

use brine_host::names;
use brine_runtime::prelude::*;

use super::interfaces::outward_ips;

/// Returns the kernel's name for the machine.
///
///     salt '*' network.get_hostname
#[function]
pub(super) fn get_hostname() -> Result<String> {
    Ok(names::hostname())
}

/// Returns the machine's fully qualified name, as the resolver gives it.
///
///     salt '*' network.get_fqdn
#[function]
pub(super) fn get_fqdn() -> Result<String> {
    Ok(names::fully_qualified(&names::hostname()))
}

/// Returns the names that the machine's addresses lead back to.
///
///     salt '*' network.fqdns
#[function]
pub(super) fn fqdns() -> Result<Dict> {
    let found: BTreeSet<_> = outward_ips()?.into_iter().filter_map(names::reverse).collect();
    Ok(dict! { "fqdns" => Vec::from_iter(found) })
}

/// Tries a connection, and says how it went. `proto` is `tcp` or `udp`, where only a reply counts as
/// success; `family` is `ipv4` or `ipv6`; `timeout` is in seconds.
///
///     salt '*' network.connect db.example.com 5432 timeout=3
#[function]
pub(super) fn connect(
    host: Value,
    port: Option<u16>,
    #[default("tcp")] proto: &str,
    #[default(5)] timeout: f64,
    family: Option<&str>,
) -> Result<Dict> {
    let answer = |result: bool, comment: String| Ok(dict! { "result" => result, "comment" => comment });
    let missing = |name| answer(false, format!("Required argument, {name}, is missing."));
    let Some(host) = host.is_true().then(|| host.to_str()) else { return missing("host") };
    let Some(port) = port.filter(|&port| port != 0) else { return missing("port") };
    let Ok(timeout) = Duration::try_from_secs_f64(timeout) else {
        bail!(Invocation, "Timeout value out of range")
    };
    let proto = if proto == "udp" { "udp" } else { "tcp" };
    let unwanted = |is_ipv4| family == Some(if is_ipv4 { "ipv6" } else { "ipv4" });
    let Some(ip) = names::addresses(&host).into_iter().find(|ip| !unwanted(ip.is_ipv4())) else {
        return answer(false, format!("Unable to resolve host {host} on {proto} port {port}"));
    };
    let peer = SocketAddr::new(ip, port);
    let attempt = if proto == "udp" {
        exchange_datagram(peer, timeout)
    } else {
        TcpStream::connect_timeout(&peer, timeout).map(drop)
    };
    let verdict = if attempt.is_ok() { "Successfully connected" } else { "Unable to connect" };
    answer(attempt.is_ok(), format!("{verdict} to {host} ({ip}) on {proto} port {port}"))
}

fn exchange_datagram(peer: SocketAddr, timeout: Duration) -> io::Result<()> {
    let any = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind(SocketAddr::new(any, 0))?;
    socket.set_read_timeout(Some(timeout))?;
    socket.connect(peer)?;
    socket.send(b"\n")?;
    socket.recv(&mut [0; 1]).map(drop)
}
