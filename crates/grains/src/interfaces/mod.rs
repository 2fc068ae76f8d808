//! The machine's network interfaces, without starting `ip`.

mod system;

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr};

use brine_text::hash::to_colon_hex;
use brine_value::{Error, Result};
use indexmap::IndexMap;

use self::system::Payload;

pub struct Interface {
    pub name: String,
    pub is_up: bool,
    pub hardware_address: Option<String>,
    /// IPv4, then IPv6, then the secondary ones, which is Salt's order.
    pub addresses: Vec<Address>,
}

pub struct Address {
    pub ip: IpAddr,
    pub prefix_length: u8,
    pub broadcast: Option<Ipv4Addr>,
    /// The interface's name, or an alias such as `eth0:1`.
    pub label: String,
    /// An IPv4 address in the same network as an earlier one.
    pub is_secondary: bool,
}

impl Interface {
    pub fn ips(&self) -> impl Iterator<Item = IpAddr> {
        self.addresses.iter().map(|address| address.ip)
    }
}

impl Address {
    fn ipv4_network(&self) -> Option<(u32, u8)> {
        let IpAddr::V4(ip) = self.ip else { return None };
        Some((
            ip.to_bits().unbounded_shr(32_u32.saturating_sub(self.prefix_length.into())),
            self.prefix_length,
        ))
    }
}

/// Every interface, in the kernel's order.
pub fn list() -> Result<Vec<Interface>> {
    let mut interfaces = IndexMap::new();
    for entry in system::entries().map_err(|cause| Error::io("list the network interfaces", cause))? {
        let name = entry.label.split(':').next().unwrap_or_default().to_owned();
        let blank = Interface {
            name: name.clone(),
            is_up: entry.is_up,
            hardware_address: None,
            addresses: Vec::new(),
        };
        let interface = interfaces.entry(name).or_insert(blank);
        match entry.payload {
            Payload::Link(bytes) if !bytes.is_empty() => {
                interface.hardware_address = Some(to_colon_hex(&bytes));
            }
            Payload::Link(_) => {}
            Payload::Ip { ip, prefix_length, broadcast } => {
                interface.addresses.push(Address {
                    ip,
                    prefix_length,
                    broadcast,
                    label: entry.label,
                    is_secondary: false,
                });
            }
        }
    }
    for interface in interfaces.values_mut() {
        let mut networks = HashSet::new();
        for address in &mut interface.addresses {
            address.is_secondary = address.ipv4_network().is_some_and(|network| !networks.insert(network));
        }
        interface.addresses.sort_by_key(|address| (address.is_secondary, address.ip.is_ipv6()));
    }
    Ok(interfaces.into_values().collect())
}
