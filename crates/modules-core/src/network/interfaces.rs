//! The machine's interfaces and their addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use brine_grains::interfaces::{Address, Interface, list};
use brine_runtime::prelude::*;
use brine_text::glob;
use brine_text::ip::{self, Class};

use super::arithmetic::subnet;

type Family = fn(&IpAddr) -> bool;

/// Which interfaces to look at.
#[derive(Params)]
pub(super) struct Selection {
    /// Globs, in a list or with commas between.
    interface: Option<Vec<Str>>,
    #[default(false)]
    include_loopback: bool,
}

impl Selection {
    fn of(interface: Option<Vec<Str>>) -> Self {
        Self { interface, include_loopback: false }
    }

    fn addresses(&self, family: Family) -> Result<Vec<Address>> {
        let is_named = |name: &str, patterns: &[Str]| {
            patterns
                .iter()
                .flat_map(|patterns| patterns.split(','))
                .any(|pattern| glob::matches(pattern.trim(), name))
        };
        let is_wanted = |interface: &Interface| {
            self.interface.as_ref().is_none_or(|patterns| is_named(&interface.name, patterns))
        };
        let all = list()?.into_iter().filter(is_wanted).flat_map(|interface| interface.addresses);
        Ok(all
            .filter(|address| family(&address.ip) && (self.include_loopback || !address.ip.is_loopback()))
            .collect())
    }

    fn ips(&self, family: Family, cidr: Option<&str>) -> Result<BTreeSet<IpAddr>> {
        let mut ips: BTreeSet<_> = self.addresses(family)?.iter().map(|address| address.ip).collect();
        if let Some(network) = cidr.filter(|cidr| !cidr.is_empty()).map(subnet) {
            ips.retain(|&ip| network.as_ref().is_some_and(|network| network.contains(ip)));
        }
        Ok(ips)
    }

    fn networks(&self, family: Family, verbose: bool) -> Result<Value> {
        let mut networks = BTreeMap::new();
        for address in self.addresses(family)? {
            let network = network_of(&address)?;
            networks.insert((network.address, network.prefix()), network);
        }
        if !verbose {
            return Ok(Value::List(networks.values().map(ToString::to_string).collect()));
        }
        let describe = |network: &ip::Interface| {
            dict! {
                "address" => network.host_text(),
                "netmask" => ip::to_text(network.netmask()),
                "num_addresses" => network.size(),
                "prefixlen" => network.prefix(),
            }
        };
        Ok(Value::Dict(networks.values().map(|network| (network.to_string(), describe(network))).collect()))
    }
}

fn network_of(address: &Address) -> Result<ip::Interface> {
    ip::Interface::parse_network(&format!("{}/{}", address.ip, address.prefix_length), false)
}

/// Returns each interface with its state, hardware address and IP addresses.
///
///     salt '*' network.interfaces
#[function]
pub(super) fn interfaces() -> Result<Dict> {
    let all = list()?;
    let names_by_index: BTreeMap<_, _> = all
        .iter()
        .filter_map(|interface| Some((link_number(&interface.name, "ifindex")?, &*interface.name)))
        .collect();
    all.iter().map(|interface| Ok((&interface.name, describe(interface, &names_by_index)?))).collect()
}

fn link_number(interface: &str, attribute: &str) -> Option<u32> {
    std::fs::read_to_string(format!("/sys/class/net/{interface}/{attribute}")).ok()?.trim().parse().ok()
}

/// What `ip` prints after the `@` in the name of a VLAN, a tunnel or one end of a pair.
fn parent(interface: &str, names_by_index: &BTreeMap<u32, &str>) -> Option<String> {
    let index = link_number(interface, "iflink")?;
    match names_by_index.get(&index) {
        Some(&name) => (name != interface).then(|| name.to_owned()),
        None if index == 0 => Some("NONE".into()),
        None => Some(format!("if{index}")),
    }
}

fn describe(interface: &Interface, names_by_index: &BTreeMap<u32, &str>) -> Result<Dict> {
    let description = dict! { "up" => interface.is_up };
    description
        .update(&parent(&interface.name, names_by_index).map(|name| ("parent", name)).into_iter().collect());
    description.update(&interface.hardware_address.iter().map(|address| ("hwaddr", address)).collect());
    let mut groups = BTreeMap::<_, List>::new();
    for address in &interface.addresses {
        let family = if address.ip.is_ipv4() { "inet" } else { "inet6" };
        let entry = describe_address(address)?;
        if address.is_secondary {
            entry.insert("type", family);
        }
        groups.entry(if address.is_secondary { "secondary" } else { family }).or_default().push(entry);
    }
    description.update(&groups.into_iter().collect());
    Ok(description)
}

fn describe_address(address: &Address) -> Result<Dict> {
    let text = ip::to_text(address.ip);
    if address.ip.is_ipv6() {
        let scopes = [(Class::Loopback, "host"), (Class::LinkLocal, "link"), (Class::SiteLocal, "site")];
        let scope =
            scopes.iter().find(|(class, _)| class.contains(address.ip)).map_or("global", |(_, scope)| scope);
        return Ok(
            dict! { "address" => text, "prefixlen" => address.prefix_length.to_string(), "scope" => scope },
        );
    }
    Ok(dict! {
        "address" => text,
        "netmask" => ip::to_text(network_of(address)?.netmask()),
        "broadcast" => address.broadcast.map(|broadcast| broadcast.to_string()),
        "label" => &address.label,
    })
}

/// One part of an interface's description, empty if it has none. Salt answers an unknown name with a sentence.
fn part_of(iface: &str, part: impl FnOnce(&Value) -> Option<Value>) -> Result<Value> {
    let all = interfaces()?;
    if let Some(description) = all.get(iface) {
        return Ok(part(&description).unwrap_or_else(|| "".into()));
    }
    let names: Vec<_> = all.keys().iter().map(Value::to_str).collect();
    let sentence = format!("Interface \"{iface}\" not in available interfaces: \"{}\"", names.join("\", \""));
    log::error!("{sentence}");
    Ok(sentence.into())
}

/// Returns the hardware address of an interface.
///
///     salt '*' network.hw_addr eth0
#[function]
pub(super) fn hw_addr(iface: &str) -> Result<Value> {
    part_of(iface, |description| description.get("hwaddr"))
}

/// Returns the IPv4 addresses of an interface, each with its netmask, broadcast address and label.
///
///     salt '*' network.interface eth0
#[function]
pub(super) fn interface(iface: &str) -> Result<Value> {
    part_of(iface, |description| description.get("inet"))
}

/// Returns the first IPv4 address of an interface.
///
///     salt '*' network.interface_ip eth0
#[function]
pub(super) fn interface_ip(iface: &str) -> Result<Value> {
    part_of(iface, |description| description.get("inet")?.as_list()?.get(0)?.get("address"))
}

/// Lists the IPv4 addresses. `interface` narrows them by name or glob, and `cidr` by network.
/// Without `cidr`, `type` may be `public` or `private`.
///
///     salt '*' network.ip_addrs interface='eth*' type=private
#[function]
pub(super) fn ip_addrs(
    #[group] selection: Selection,
    cidr: Option<&str>,
    type_: Option<&str>,
) -> Result<List> {
    let is_wanted = |ip: &IpAddr| match (cidr, type_) {
        (None, Some("public")) => !Class::Private.contains(*ip),
        (None, Some("private")) => Class::Private.contains(*ip),
        _ => true,
    };
    Ok(selection.ips(IpAddr::is_ipv4, cidr)?.into_iter().filter(is_wanted).map(ip::to_text).collect())
}

/// Lists the IPv6 addresses. `interface` narrows them by name or glob, and `cidr` by network.
///
///     salt '*' network.ip_addrs6 cidr=2000::/3
#[function]
pub(super) fn ip_addrs6(#[group] selection: Selection, cidr: Option<&str>) -> Result<List> {
    Ok(selection.ips(IpAddr::is_ipv6, cidr)?.into_iter().map(ip::to_text).collect())
}

/// Lists the IPv4 networks that the machine is on. `verbose` adds each one's netmask and size.
///
///     salt '*' network.ip_networks interface=eth0
#[function]
pub(super) fn ip_networks(#[group] selection: Selection, #[default(false)] verbose: bool) -> Result<Value> {
    selection.networks(IpAddr::is_ipv4, verbose)
}

/// As `network.ip_networks`, for IPv6.
///
///     salt '*' network.ip_networks6 interface=eth0
#[function]
pub(super) fn ip_networks6(#[group] selection: Selection, #[default(false)] verbose: bool) -> Result<Value> {
    selection.networks(IpAddr::is_ipv6, verbose)
}

/// Lists the IPv4 networks of the named interfaces, or of all, without loopback.
///
///     salt '*' network.subnets interfaces=eth1
#[function]
pub(super) fn subnets(interfaces: Option<Vec<Str>>) -> Result<Value> {
    Selection::of(interfaces).networks(IpAddr::is_ipv4, false)
}

/// Lists the IPv6 networks that the machine is on, without loopback.
///
///     salt '*' network.subnets6
#[function]
pub(super) fn subnets6() -> Result<Value> {
    Selection::of(None).networks(IpAddr::is_ipv6, false)
}

/// Says whether the machine has an address, other than loopback, in the network `cidr`.
///
///     salt '*' network.in_subnet 10.0.0.0/16
#[function]
pub(super) fn in_subnet(cidr: &str) -> Result<bool> {
    Ok(!cidr.is_empty() && !Selection::of(None).ips(|_| true, Some(cidr))?.is_empty())
}

/// Lists the interfaces that have an IPv4 address whose text starts with `cidr`.
///
///     salt '*' network.ifacestartswith "'10.0.'"
#[function]
pub(super) fn ifacestartswith(cidr: &str) -> Result<List> {
    let all = Selection { interface: None, include_loopback: true }.addresses(IpAddr::is_ipv4)?;
    let matching =
        all.into_iter().filter(|address| !address.is_secondary && address.ip.to_string().starts_with(cidr));
    Ok(matching.map(|address| address.label).collect())
}

/// Every address but the loopback ones.
pub(super) fn outward_ips() -> Result<BTreeSet<IpAddr>> {
    Selection::of(None).ips(|_| true, None)
}
