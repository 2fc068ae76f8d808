//! Grains of addresses, routes and names.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use brine_host::names;
use brine_value::{Dict, List, Value, dict};

use crate::interfaces::{self, Interface};
use crate::{Machine, read};

/// The flag of a route that refuses its packets, such as the kernel's own IPv6 default.
const REJECT_ROUTE: u32 = 0x200;

fn all_interfaces() -> Vec<Interface> {
    interfaces::list().inspect_err(|error| log::error!("{error}")).unwrap_or_default()
}

fn texts(addresses: impl IntoIterator<Item = IpAddr>, wanted: fn(&IpAddr) -> bool) -> List {
    addresses.into_iter().filter(wanted).map(|address| address.to_string()).collect()
}

pub(crate) fn addresses(_: &Machine) -> Dict {
    let interfaces = all_interfaces();
    let sorted: BTreeSet<IpAddr> = interfaces.iter().flat_map(Interface::ips).collect();
    let by_interface =
        |wanted| interfaces.iter().map(|it| (&it.name, texts(it.ips(), wanted))).collect::<Dict>();
    let hardware = interfaces.iter().filter_map(|it| Some((&it.name, it.hardware_address.as_ref()?)));
    dict! {
        "ipv4" => texts(sorted.clone(), IpAddr::is_ipv4),
        "ipv6" => texts(sorted, IpAddr::is_ipv6),
        "ip_interfaces" => by_interface(|_| true),
        "ip4_interfaces" => by_interface(IpAddr::is_ipv4),
        "ip6_interfaces" => by_interface(IpAddr::is_ipv6),
        "hwaddr_interfaces" => hardware.collect::<Dict>(),
    }
}

/// Each is the gateway's address, `True` for a default route without one, or `False`.
pub(crate) fn gateways(_: &Machine) -> Dict {
    let version_4 = read("/proc/net/route").and_then(|table| ipv4_gateway(&table));
    let version_6 = read("/proc/net/ipv6_route").and_then(|table| ipv6_gateway(&table));
    let grain = |gateway: Option<IpAddr>| match gateway {
        Some(address) if !address.is_unspecified() => address.to_string().into(),
        _ => Value::from(gateway.is_some()),
    };
    dict! { "ip_gw" => version_4.or(version_6).is_some(), "ip4_gw" => grain(version_4), "ip6_gw" => grain(version_6) }
}

fn ipv4_gateway(table: &str) -> Option<IpAddr> {
    table.lines().find_map(|route| match route.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "00000000", gateway, _, _, _, _, "00000000", ..] => {
            Some(Ipv4Addr::from(u32::from_str_radix(gateway, 16).ok()?.to_ne_bytes()).into())
        }
        _ => None,
    })
}

fn ipv6_gateway(table: &str) -> Option<IpAddr> {
    table.lines().find_map(|route| match route.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "00", _, _, gateway, _, _, _, flags, ..]
            if u32::from_str_radix(flags, 16).ok()? & REJECT_ROUTE == 0 =>
        {
            Some(Ipv6Addr::from(u128::from_str_radix(gateway, 16).ok()?).into())
        }
        _ => None,
    })
}

/// With systemd-resolved, the servers behind its local stub.
pub(crate) fn resolver(_: &Machine) -> Dict {
    let text = ["/run/systemd/resolve/resolv.conf", "/etc/resolv.conf"].into_iter().find_map(read);
    text.map(|text| dict! { "dns" => parse_resolv_conf(&text) }).unwrap_or_default()
}

fn parse_resolv_conf(text: &str) -> Dict {
    let (mut servers, mut search, mut sortlist, mut options) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut domain = "";
    for line in text.lines() {
        let words: Vec<_> =
            line.split_whitespace().take_while(|word| !word.starts_with(['#', ';'])).collect();
        let [directive, arguments @ ..] = &words[..] else { continue };
        match (&*directive.to_lowercase(), arguments) {
            ("nameserver", [server, ..]) => {
                let server = server.parse::<IpAddr>().ok().filter(|server| !servers.contains(server));
                servers.extend(server);
            }
            ("domain", [name, ..]) => domain = name,
            ("search", _) => search = arguments.to_vec(),
            ("sortlist", _) => sortlist.extend_from_slice(arguments),
            ("options", _) => options.extend_from_slice(arguments),
            _ => {}
        }
    }
    dict! {
        "nameservers" => texts(servers.clone(), |_| true),
        "ip4_nameservers" => texts(servers.clone(), IpAddr::is_ipv4),
        "ip6_nameservers" => texts(servers, IpAddr::is_ipv6),
        "sortlist" => sortlist,
        "domain" => domain,
        "search" => search,
        "options" => options,
    }
}

pub(crate) fn full_name(_: &Machine) -> Dict {
    let hostname = names::hostname();
    let fqdn = names::canonical(&hostname).unwrap_or(hostname);
    let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
    dict! { "fqdn" => &fqdn, "host" => host, "domain" => domain }
}

pub(crate) fn full_name_addresses(machine: &Machine) -> Dict {
    let found = names::addresses(machine.detected_text("fqdn"));
    dict! { "fqdn_ip4" => texts(found.clone(), IpAddr::is_ipv4), "fqdn_ip6" => texts(found, IpAddr::is_ipv6) }
}

pub(crate) fn reverse_names(machine: &Machine) -> Dict {
    let interfaces = if machine.config.flag("enable_fqdns_grains") { all_interfaces() } else { Vec::new() };
    let addresses = interfaces.iter().flat_map(Interface::ips).filter(|address| !address.is_loopback());
    dict! { "fqdns" => addresses.filter_map(names::reverse).collect::<BTreeSet<_>>().into_iter().collect::<List>() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_default_gateways() {
        let gateway = format!("{:08X}", u32::from_ne_bytes([192, 0, 2, 1]));
        let table = format!(
            "Iface Destination Gateway Flags RefCnt Use Metric Mask\n\
             tun0 00000000 00000000 0001 0 0 0 00000080\neth0 00000000 {gateway} 0003 0 0 0 00000000\n"
        );
        assert_eq!(ipv4_gateway(&table), "192.0.2.1".parse().ok());

        let any = "0".repeat(32);
        let refused = format!("{any} 00 {any} 00 {any} ffffffff 00000001 00000000 00200200 lo\n");
        assert_eq!(ipv6_gateway(&refused), None);
        let routed =
            format!("{any} 00 {any} 00 fe80{}1 00000400 00000001 00000000 00000003 eth0\n", "0".repeat(27));
        assert_eq!(ipv6_gateway(&(refused + &routed)), "fe80::1".parse().ok());
    }
}
