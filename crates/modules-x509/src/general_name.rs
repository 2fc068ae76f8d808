//! The names in extensions: `DNS:example.com`, `IP:192.0.2.1`, `email:`, `URI:`, `RID:` and `dirName:`.

use std::net::IpAddr;

use brine_runtime::prelude::*;
use brine_value::FromValue;
use yasna::Tag;

use crate::der::{Der, colon_hex};
use crate::name::Name;
use crate::oid;

const EMAIL: u64 = 1;
const DNS: u64 = 2;
pub const DIRECTORY: u64 = 4;
const URI: u64 = 6;
const IP: u64 = 7;
const REGISTERED: u64 = 8;

/// Reads `kind:name`, or a dict with such entries.
pub fn read(item: &Value) -> Result<Vec<Der>> {
    if let Some(entries) = item.as_dict() {
        return entries.pairs().into_iter().map(|(kind, name)| build(&kind.to_str(), name)).collect();
    }
    let text = item.to_str();
    let (kind, name) = text.split_once(':').unwrap_or((&text, ""));
    Ok(vec![build(kind.trim(), name.trim().into())?])
}

pub fn read_all(items: &[Value]) -> Result<Vec<Der>> {
    Ok(items.iter().map(read).collect::<Result<Vec<_>>>()?.concat())
}

fn build(kind: &str, name: Value) -> Result<Der> {
    let text = name.to_str();
    let plain = |number| match text.is_ascii() {
        true => Ok(Der::primitive(Tag::context(number), &*text)),
        false => Err(Error::new(ErrorKind::Execution, format!("The name '{text}' is not ASCII"))
            .with_hint("write an international domain in its xn-- form")),
    };
    match kind.to_lowercase().as_str() {
        "dns" => {
            plain(DNS).and_then(|der| check_domain(text.strip_prefix("*.").unwrap_or(&text)).map(|()| der))
        }
        "email" => plain(EMAIL)
            .and_then(|der| check_domain(text.rsplit('@').next().unwrap_or_default()).map(|()| der)),
        "uri" => plain(URI),
        "ip" => match address_bytes(&text) {
            Some(bytes) => Ok(Der::primitive(Tag::context(IP), bytes)),
            None => {
                bail!(Execution, "Provided value {text} does not seem to be an IP address or network range.")
            }
        },
        "rid" => Ok(oid::read(&[], &text)?.implicit(REGISTERED)),
        "dirname" => Ok(Der::tagged(DIRECTORY, [Name::from_value(name)?.der])),
        "othername" => bail!(Invocation, "otherName is currently not implemented"),
        kind => bail!(Execution, "GeneralName type {kind} is invalid"),
    }
}

fn check_domain(domain: &str) -> Result<()> {
    let is_label = |label: &str| {
        (1..64).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    if !domain.trim_matches('.').split('.').all(is_label) {
        bail!(Execution, "'{domain}' is not a valid domain name");
    }
    Ok(())
}

/// An address, followed by its mask if it is a network.
fn address_bytes(text: &str) -> Option<Vec<u8>> {
    let (address, prefix) =
        text.split_once('/').map_or((text, None), |(address, prefix)| (address, Some(prefix)));
    let mut bytes = match address.parse().ok()? {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    };
    if let Some(prefix) = prefix {
        let length = bytes.len();
        let prefix: u32 = prefix.parse().ok().filter(|&prefix| prefix as usize <= length * 8)?;
        bytes.extend(&(!u128::MAX.unbounded_shr(prefix)).to_be_bytes()[..length]);
    }
    Some(bytes)
}

fn show_address(bytes: &[u8]) -> Option<String> {
    match bytes.len() {
        4 => Some(bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(".")),
        16 => Some(bytes.chunks(2).map(brine_text::hash::to_hex).collect::<Vec<_>>().join(":")),
        8 | 32 => {
            let (address, mask) = bytes.split_at(bytes.len() / 2);
            Some(format!(
                "{}/{}",
                show_address(address)?,
                mask.iter().map(|byte| byte.count_ones()).sum::<u32>()
            ))
        }
        _ => None,
    }
}

/// The kind of a name, and the name.
pub fn parts(name: &Der) -> Option<(&'static str, String)> {
    Some(match name.context_number()? {
        EMAIL => ("mail", name.as_text()),
        DNS => ("DNS", name.as_text()),
        URI => ("URI", name.as_text()),
        IP => ("IP", show_address(name.contents())?),
        REGISTERED => ("RID", name.as_oid()?),
        DIRECTORY => ("dirName", Name::parse(&name.child(0)?)?.to_string()),
        _ => ("otherName", colon_hex(name.contents())),
    })
}

pub fn show(name: &Der) -> Option<String> {
    parts(name).map(|(kind, name)| format!("{kind}:{name}"))
}

/// The names in a field that may be absent.
pub fn show_all(names: Option<Der>) -> Option<Vec<String>> {
    names.map_or(Some(Vec::new()), |names| names.each(show))
}
