//! The routing tables, read from `/proc`.

use std::net::{Ipv4Addr, Ipv6Addr};

use brine_host::Command;
use brine_runtime::prelude::*;
use brine_text::ip;

const VIA_GATEWAY: u32 = 0x2;
const REJECTS: u32 = 0x200;

/// Returns the routes. `family` is `inet` or `inet6`.
///
///     salt '*' network.routes
#[function]
pub(super) fn routes(family: Option<&str>) -> Result<Vec<Dict>> {
    // A kernel without one of the protocols has no table for it.
    let table = |path| std::fs::read_to_string(path).unwrap_or_default();
    let ipv4 = || table("/proc/net/route").lines().filter_map(ipv4_route).collect::<Vec<_>>();
    let ipv6 = || table("/proc/net/ipv6_route").lines().filter_map(ipv6_route).collect::<Vec<_>>();
    match family {
        Some("inet") => Ok(ipv4()),
        Some("inet6") => Ok(ipv6()),
        None => Ok([ipv4(), ipv6()].concat()),
        Some(family) => bail!(Execution, "Invalid address family {family}"),
    }
}

/// Returns the default routes. `family` is `inet` or `inet6`.
///
///     salt '*' network.default_route inet
#[function]
pub(super) fn default_route(family: Option<&str>) -> Result<List> {
    let is_default = |route: &Dict| {
        route.get("destination").is_some_and(|to| matches!(to.as_str(), Some("0.0.0.0" | "::/0")))
    };
    Ok(routes(family)?.into_iter().filter(is_default).collect())
}

/// Returns the gateway, interface and source address that the kernel would use to reach `ip`.
///
///     salt '*' network.get_route 10.10.10.10
#[function]
pub(super) fn get_route(view: &View, ip: &str) -> Result<Dict> {
    let address = ip::Interface::parse_address(ip)?.host_text();
    let output = view.host().probe(&Command::new("ip").args(["route", "get", &address]))?;
    if !output.succeeded() {
        bail!(Execution, "No route to {ip}: {}", output.stderr_text());
    }
    let text = output.stdout_text();
    let after = |label| text.split_whitespace().skip_while(|word| *word != label).nth(1);
    Ok(
        dict! { "destination" => ip, "gateway" => after("via"), "interface" => after("dev"), "source" => after("src") },
    )
}

fn ipv4_route(line: &str) -> Option<Dict> {
    let address = |hex| Some(Ipv4Addr::from(u32::from_str_radix(hex, 16).ok()?.to_ne_bytes()).to_string());
    let [interface, destination, gateway, flags, _, _, _, netmask, ..] =
        line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    route("inet", [address(destination)?, address(gateway)?, address(netmask)?], flags, interface)
}

fn ipv6_route(line: &str) -> Option<Dict> {
    let address = |hex| Some(Ipv6Addr::from(u128::from_str_radix(hex, 16).ok()?));
    let [destination, prefix, _, _, gateway, _, _, _, flags, interface] =
        line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let destination = address(destination).filter(|destination| !destination.is_multicast())?;
    let destination = format!("{destination}/{}", u8::from_str_radix(prefix, 16).ok()?);
    route("inet6", [destination, address(gateway)?.to_string(), String::new()], flags, interface)
}

fn route(
    family: &str,
    [destination, gateway, netmask]: [String; 3],
    flags: &str,
    interface: &str,
) -> Option<Dict> {
    let flags = u32::from_str_radix(flags, 16).ok().filter(|flags| flags & REJECTS == 0)?;
    Some(dict! {
        "addr_family" => family,
        "destination" => destination,
        "gateway" => gateway,
        "netmask" => netmask,
        "flags" => if flags & VIA_GATEWAY == 0 { "U" } else { "UG" },
        "interface" => interface,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_kernels_tables() {
        let gateway = u32::from_ne_bytes([192, 0, 2, 1]);
        let route =
            ipv4_route(&format!("eth0\t00000000\t{gateway:08X}\t0003\t0\t0\t0\t00000000\t0\t0\t0")).unwrap();
        assert_eq!(
            route.values(),
            ["inet", "0.0.0.0", "192.0.2.1", "0.0.0.0", "UG", "eth0"].map(Value::from)
        );
        assert!(
            ipv4_route("Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT").is_none()
        );

        let (any, link) = ("0".repeat(32), format!("fe80{}", "0".repeat(28)));
        let route = ipv6_route(&format!("{link} 40 {any} 00 {any} 00000100 00000001 00000000 00000001 eth0"))
            .unwrap();
        assert_eq!(route.values(), ["inet6", "fe80::/64", "::", "", "U", "eth0"].map(Value::from));
        assert!(
            ipv6_route(&format!("{any} 00 {any} 00 {any} ffffffff 00000001 00000000 00200200 lo")).is_none()
        );
    }
}
