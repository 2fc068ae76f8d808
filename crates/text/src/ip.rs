//! Python's `ipaddress`.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use brine_value::{BigInt, Result, bail, str_repr};

/// A class of addresses, as Python's `is_private` and its relatives name them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    LinkLocal,
    Loopback,
    Multicast,
    Private,
    Reserved,
    SiteLocal,
    Unspecified,
}

impl Class {
    fn networks(self) -> &'static str {
        match self {
            Self::LinkLocal => "169.254.0.0/16 fe80::/10",
            Self::Loopback => "127.0.0.0/8 ::1",
            Self::Multicast => "224.0.0.0/4 ff00::/8",
            Self::Private => {
                "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 192.0.0.170/31 \
                 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
                 ::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10"
            }
            Self::Reserved => {
                "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9"
            }
            Self::SiteLocal => "fec0::/10",
            Self::Unspecified => "0.0.0.0 ::",
        }
    }

    pub fn contains(self, address: IpAddr) -> bool {
        let address = if self == Self::Private { address.to_canonical() } else { address };
        self.networks().split(' ').filter_map(Interface::parse).any(|network| network.contains(address))
    }
}

/// An address with the network that it is on. Its `Display` is Python's for `ip_interface`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub address: IpAddr,
    /// The `eth0` of `fe80::1%eth0`.
    pub zone: Option<String>,
    prefix: u32,
}

impl Interface {
    /// An address alone, or followed by a slash and a prefix length, a netmask or a host mask.
    pub fn parse(text: &str) -> Option<Self> {
        let (host, mask) = text.split_once('/').map_or((text, None), |(host, mask)| (host, Some(mask)));
        let (address, zone) = match host.split_once('%') {
            Some((_, zone)) if zone.is_empty() || zone.contains('%') => return None,
            Some((address, zone)) => (IpAddr::V6(address.parse().ok()?), Some(zone.to_owned())),
            None => (host.parse().ok()?, None),
        };
        let prefix = match mask {
            None => width(address),
            Some(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => digits.parse().ok()?,
            Some(mask) if address.is_ipv4() => prefix_of_mask(mask.parse().ok()?)?,
            Some(_) => return None,
        };
        (prefix <= width(address)).then_some(Self { address, zone, prefix })
    }

    /// Python's `ip_address`: no prefix is allowed.
    pub fn parse_address(text: &str) -> Result<Self> {
        match Self::parse(text).filter(|_| !text.contains('/')) {
            Some(interface) => Ok(interface),
            None => bail!(Value, "{} does not appear to be an IPv4 or IPv6 address", str_repr(text)),
        }
    }

    /// Python's `ip_network`. Unless `strict`, host bits are dropped.
    pub fn parse_network(text: &str, strict: bool) -> Result<Self> {
        let Some(interface) = Self::parse(text) else {
            bail!(Value, "{} does not appear to be an IPv4 or IPv6 network", str_repr(text))
        };
        if strict && interface.network().address != interface.address {
            bail!(Value, "{interface} has host bits set");
        }
        Ok(interface.network())
    }

    pub fn prefix(&self) -> u32 {
        self.prefix
    }

    /// The same, with the host bits cleared.
    pub fn network(&self) -> Self {
        Self {
            address: self.with_bits(bits(self.address) & !self.host_mask()),
            zone: None,
            prefix: self.prefix,
        }
    }

    pub fn netmask(&self) -> IpAddr {
        self.with_bits(!self.host_mask())
    }

    pub fn broadcast(&self) -> IpAddr {
        self.with_bits(bits(self.address) | self.host_mask())
    }

    /// Whether the network holds `address`.
    pub fn contains(&self, address: IpAddr) -> bool {
        address.is_ipv4() == self.address.is_ipv4()
            && (bits(address) ^ bits(self.address)) & !self.host_mask() == 0
    }

    /// The number of addresses in the network.
    pub fn size(&self) -> BigInt {
        BigInt::from(self.host_mask()) + 1
    }

    /// The addresses that hosts can take.
    pub fn hosts(&self) -> impl Iterator<Item = IpAddr> {
        let (first, last) = (bits(self.network().address), bits(self.broadcast()));
        let usable = if self.host_mask() <= 1 {
            first..=last
        } else {
            first + 1..=last - u128::from(self.address.is_ipv4())
        };
        usable.map(|bits| self.with_bits(bits))
    }

    /// The address and its zone, without the prefix.
    pub fn host_text(&self) -> String {
        let address = to_text(self.address);
        self.zone.as_ref().map_or_else(|| address.clone(), |zone| format!("{address}%{zone}"))
    }

    /// As [`Self::host_text`], in brackets if it is IPv6.
    pub fn bracketed(&self) -> String {
        if self.address.is_ipv6() { format!("[{}]", self.host_text()) } else { self.host_text() }
    }

    fn host_mask(&self) -> u128 {
        u128::MAX.checked_shr(128 - width(self.address) + self.prefix).unwrap_or(0)
    }

    fn with_bits(&self, bits: u128) -> IpAddr {
        if self.address.is_ipv4() { Ipv4Addr::from(bits as u32).into() } else { Ipv6Addr::from(bits).into() }
    }
}

impl fmt::Display for Interface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host_text(), self.prefix)
    }
}

/// An address as Python prints it, which is in hexadecimal even when it maps an IPv4 one.
pub fn to_text(address: IpAddr) -> String {
    match address {
        IpAddr::V6(mapped) if mapped.to_ipv4_mapped().is_some() => {
            let [.., high, low] = mapped.segments();
            format!("::ffff:{high:x}:{low:x}")
        }
        _ => address.to_string(),
    }
}

fn prefix_of_mask(mask: Ipv4Addr) -> Option<u32> {
    let mask = mask.to_bits();
    [mask, !mask].into_iter().find(|mask| mask.leading_ones() == mask.count_ones()).map(u32::count_ones)
}

fn width(address: IpAddr) -> u32 {
    if address.is_ipv4() { 32 } else { 128 }
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}
