//! Questions about addresses that need no machine.

use std::net::{IpAddr, Ipv4Addr};

use brine_runtime::prelude::*;
use brine_text::hash::to_hex;
use brine_text::ip::{self, Class, Interface};

/// Returns the network that an address is on. The prefix or netmask follows a slash, or is `netmask`.
///
///     salt '*' network.calc_net 172.17.0.5 255.255.255.240
#[function]
pub(super) fn calc_net(ip_addr: &str, netmask: Option<&str>) -> Result<String> {
    let text = netmask.map_or_else(|| ip_addr.to_owned(), |netmask| format!("{ip_addr}/{netmask}"));
    Ok(Interface::parse_network(&text, false)?.to_string())
}

/// Returns the network address, netmask and broadcast address of a network.
///
///     salt '*' network.convert_cidr 172.31.0.0/16
#[function]
pub(super) fn convert_cidr(cidr: &str) -> Result<Dict> {
    let network = Interface::parse_network(cidr, false)?;
    Ok(dict! {
        "network" => ip::to_text(network.address),
        "netmask" => ip::to_text(network.netmask()),
        "broadcast" => ip::to_text(network.broadcast()),
    })
}

/// Says whether an address, or any of a list of them, is in the network `cidr`.
///
///     salt '*' network.ip_in_subnet 172.17.0.4 172.16.0.0/12
#[function]
pub(super) fn ip_in_subnet(ip_addr: Vec<Str>, cidr: &str) -> Result<bool> {
    let Some(network) = subnet(cidr) else { return Ok(false) };
    for address in ip_addr {
        if network.contains(Interface::parse_address(&address)?.address) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A network to test addresses against. As in Salt, a bad one is logged and holds nothing.
pub(super) fn subnet(cidr: &str) -> Option<Interface> {
    Interface::parse_network(cidr, true)
        .inspect_err(|error| log::error!("Invalid CIDR '{cidr}': {error}"))
        .ok()
}

/// Says whether an address is set aside for private use.
///
///     salt '*' network.is_private 10.0.0.3
#[function]
pub(super) fn is_private(ip_addr: &str) -> Result<bool> {
    Ok(Class::Private.contains(Interface::parse_address(ip_addr)?.address))
}

/// Says whether an address is a loopback address.
///
///     salt '*' network.is_loopback 127.0.0.1
#[function]
pub(super) fn is_loopback(ip_addr: &str) -> Result<bool> {
    Ok(Class::Loopback.contains(Interface::parse_address(ip_addr)?.address))
}

/// Returns the name under which DNS keeps an address's PTR record.
///
///     salt '*' network.reverse_ip 172.17.0.4
#[function]
pub(super) fn reverse_ip(ip_addr: &str) -> Result<String> {
    Ok(match Interface::parse_address(ip_addr)?.address {
        IpAddr::V4(address) => {
            format!("{}.in-addr.arpa", Ipv4Addr::from_bits(address.to_bits().swap_bytes()))
        }
        IpAddr::V6(address) => {
            to_hex(&address.octets()).chars().rev().flat_map(|digit| [digit, '.']).collect::<String>()
                + "ip6.arpa"
        }
    })
}

/// Returns an IPv4 address in hexadecimal, as PXE names its files.
///
///     salt '*' network.iphexval 10.0.0.1
#[function]
pub(super) fn iphexval(ip: &str) -> Result<String> {
    match ip.split('.').map(str::parse).collect::<Result<Vec<u8>, _>>() {
        Ok(octets) => Ok(to_hex(&octets).to_uppercase()),
        Err(_) => bail!(Value, "'{ip}' is not an IPv4 address"),
    }
}
