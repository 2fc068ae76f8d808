//! IP and MAC addresses.

use std::net::{Ipv4Addr, Ipv6Addr};

use brine_jinja::{Runtime, bind, collect, require};
use brine_text::hash::from_hex;
use brine_text::ip::{self, Class, Interface};
use brine_value::limits::MAX_ITEMS;
use brine_value::{Args, BigInt, Error, ErrorKind, Result, Value, bail};

use super::{given, no_arguments, string, string_or};

/// An address that passed a filter.
struct Address {
    interface: Interface,
    /// In its usual notation, with a prefix if it was written with one.
    text: String,
}

impl Address {
    /// As in Python, a whole number is an address too.
    fn parse(value: &Value) -> Option<Self> {
        let written = match value.as_int().map(|number| (u32::try_from(number), u128::try_from(number))) {
            Some((Ok(bits), _)) => Ipv4Addr::from(bits).to_string(),
            Some((_, bits)) => Ipv6Addr::from(bits.ok()?).to_string(),
            None => value.as_str()?.into(),
        };
        let interface = Interface::parse(&written)?;
        let text = if written.contains('/') { interface.to_string() } else { interface.host_text() };
        Some(Self { interface, text })
    }
}

/// The classes that an address must be in, or not be in.
struct Options(Vec<(Class, bool)>);

impl Options {
    fn parse(options: Option<Value>) -> Result<Self> {
        let requirement = |name: &str| {
            Some(match name {
                "global" | "public" => (Class::Private, false),
                "private" => (Class::Private, true),
                "link-local" | "linklocal" | "link_local" | "ll" => (Class::LinkLocal, true),
                "site-local" | "site_local" | "sl" => (Class::SiteLocal, true),
                "loopback" | "lo" => (Class::Loopback, true),
                "multicast" => (Class::Multicast, true),
                "reserved" => (Class::Reserved, true),
                "unspecified" => (Class::Unspecified, true),
                "" => return None,
                _ => {
                    log::warn!("The address option '{name}' does not exist, and is ignored");
                    return None;
                }
            })
        };
        Ok(Self(string_or(options, "")?.split(',').map(str::trim).filter_map(requirement).collect()))
    }

    fn admit(&self, value: &Value, version: i64) -> Option<Address> {
        Address::parse(value).filter(|Address { interface: Interface { address, .. }, .. }| {
            version == if address.is_ipv4() { 4 } else { 6 }
                && self.0.iter().all(|(class, is_wanted)| class.contains(*address) == *is_wanted)
        })
    }

    /// What passes, version by version, of one text or of a list. `None` for anything else.
    fn select(&self, value: &Value, versions: &[i64]) -> Result<Option<Vec<Address>>> {
        let items = match require(value)?.type_name() {
            "str" | "Markup" => vec![value.clone()],
            "list" | "tuple" | "generator" => collect(value)?,
            _ => return Ok(None),
        };
        let admitted = versions
            .iter()
            .flat_map(|&version| items.iter().filter_map(move |item| self.admit(item, version)));
        Ok(Some(admitted.collect()))
    }
}

/// One answer for one text, and a list for a list.
fn shaped_like(input: &Value, answers: Vec<Value>) -> Value {
    if input.as_str().is_some() { answers.into_iter().next().into() } else { answers.into() }
}

pub(super) fn is_address(filter: &str, versions: &[i64], value: Value, args: Args) -> Result<Value> {
    let ([], [options]) = bind(filter, args, [], ["options"])?;
    let (options, value) = (Options::parse(options)?, require(&value)?);
    Ok(versions.iter().any(|&version| options.admit(value, version).is_some()).into())
}

pub(super) fn select(filter: &str, versions: &[i64], value: Value, args: Args) -> Result<Value> {
    let ([], [options]) = bind(filter, args, [], ["options"])?;
    let addresses = Options::parse(options)?.select(&value, versions)?;
    Ok(addresses
        .map(|all| shaped_like(&value, all.into_iter().map(|address| address.text.into()).collect()))
        .into())
}

/// Describes each address that passes. If none does, the answer is `None`.
fn describe(
    filter: &str,
    value: &Value,
    args: Args,
    answer: fn(&Interface) -> Result<Value>,
) -> Result<Value> {
    let ([], [options, version]) = bind(filter, args, [], ["options", "version"])?;
    let versions =
        version.filter(Value::is_true).map_or(vec![4, 6], |version| version.as_int().into_iter().collect());
    let addresses = Options::parse(options)?.select(value, &versions)?.unwrap_or_default();
    let answers = addresses.iter().map(|address| answer(&address.interface)).collect::<Result<Vec<_>>>()?;
    Ok(if answers.is_empty() { Value::None } else { shaped_like(value, answers) })
}

pub(super) fn ip_host(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    describe("ip_host", &value, args, |interface| Ok(interface.to_string().into()))
}

pub(super) fn network_size(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    describe("network_size", &value, args, |interface| Ok(interface.size().into()))
}

pub(super) fn network_hosts(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    describe("network_hosts", &value, args, |interface| {
        if interface.size() > BigInt::from(MAX_ITEMS) {
            bail!(Limit, "The network {interface} has more than {MAX_ITEMS} hosts");
        }
        Ok(Value::List(interface.hosts().map(ip::to_text).collect()))
    })
}

pub(super) fn ipwrap(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("ipwrap", args)?;
    let wrap = |item: Value| match Address::parse(&item).filter(|address| address.interface.address.is_ipv6())
    {
        Some(address) => Ok(Interface::parse_address(&address.text)?.bracketed().into()),
        None => Ok(item),
    };
    match value {
        Value::List(_) | Value::Tuple(_) => {
            collect(&value)?.into_iter().map(wrap).collect::<Result<Vec<_>>>().map(Value::from)
        }
        _ => wrap(value),
    }
}

pub(super) fn filter_by_networks(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([networks], []) = bind("filter_by_networks", args, ["networks"], [])?;
    let Some(networks) = given(Some(networks)) else { return Ok(value) };
    let network = |network: &Value| Interface::parse_network(&network.to_str(), true);
    let networks = collect(&networks)?.iter().map(network).collect::<Result<Vec<_>>>()?;
    // As in Salt, an address appears once for each network that holds it.
    let within = |addresses: &Value| {
        let mut kept = Vec::new();
        for item in collect(addresses)? {
            let address = Interface::parse_address(&item.to_str())?.address;
            kept.extend(networks.iter().filter(|network| network.contains(address)).map(|_| item.clone()));
        }
        Ok(Value::from(kept))
    };
    let Value::Dict(interfaces) = &value else { return within(&value) };
    let filtered = interfaces.pairs().into_iter().map(|(name, addresses)| Ok((name, within(&addresses)?)));
    filtered.collect::<Result<_>>().map(Value::Dict)
}

pub(super) fn mac_str_to_bytes(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("mac_str_to_bytes", args)?;
    let text = string(&value)?;
    let separator = text.chars().nth(2).filter(|_| text.len() == 17);
    let bytes = from_hex(&text.replace(|c| Some(c) == separator, "")).filter(|bytes| bytes.len() == 6);
    bytes.map(Value::bytes).ok_or_else(|| Error::new(ErrorKind::Value, "Invalid MAC address"))
}
