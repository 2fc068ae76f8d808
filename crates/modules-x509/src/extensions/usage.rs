//! Extensions that hold a choice of words, a number or a date.

use brine_runtime::prelude::*;
use brine_value::{BigInt, FromValue};
use yasna::tags::TAG_ENUM;

use super::{Parties, Setting};
use crate::der::Der;
use crate::oid::{self, MICROSOFT_PURPOSES, PURPOSES};
use crate::time::Time;

/// By their bits.
const USES: [&str; 9] = [
    "digitalSignature",
    "nonRepudiation",
    "keyEncipherment",
    "dataEncipherment",
    "keyAgreement",
    "keyCertSign",
    "cRLSign",
    "encipherOnly",
    "decipherOnly",
];

/// By their codes, of which 7 is unused.
const REASONS: [&str; 11] = [
    "unspecified",
    "keyCompromise",
    "cACompromise",
    "affiliationChanged",
    "superseded",
    "cessationOfOperation",
    "certificateHold",
    "",
    "removeFromCRL",
    "privilegeWithdrawn",
    "aACompromise",
];

const FEATURES: [(&str, u8); 2] = [("status_request", 5), ("status_request_v2", 17)];

/// The reasons that a distribution point can cover, by their bits.
pub fn point_reasons() -> Vec<&'static str> {
    [&[""], &REASONS[1..7], &REASONS[9..]].concat()
}

pub fn key_usage(setting: &Setting, _: Parties) -> Result<Der> {
    let written: Vec<_> = setting.items.iter().map(Value::to_string).collect();
    let mut bits = Vec::new();
    for word in written.iter().flat_map(|item| item.split(|letter: char| !letter.is_alphabetic())) {
        match USES.iter().position(|name| *name == word) {
            Some(bit) => bits.push(bit),
            None if word.is_empty() => {}
            None => log::warn!("keyUsage has no use called '{word}'"),
        }
    }
    Ok(Der::named_bits(bits))
}

pub fn show_key_usage(der: &Der) -> Option<Dict> {
    Some(USES.iter().enumerate().map(|(bit, name)| (*name, der.has_bit(bit))).collect())
}

pub fn purposes(setting: &Setting, _: Parties) -> Result<Der> {
    let known = [PURPOSES, MICROSOFT_PURPOSES].concat();
    setting
        .items
        .iter()
        .map(|item| oid::read(&known, &item.to_str()))
        .collect::<Result<Vec<_>>>()
        .map(Der::sequence)
}

pub fn show_purposes(der: &Der) -> Option<Dict> {
    Some(dict! { "value" => der.each(|purpose| oid::show(PURPOSES, purpose))? })
}

pub fn features(setting: &Setting, _: Parties) -> Result<Der> {
    let code = |item| Ok(Der::integer(FEATURES[setting.position(&FEATURES.map(|(name, _)| name), item)?].1));
    setting.items.iter().map(code).collect::<Result<Vec<_>>>().map(Der::sequence)
}

pub fn show_features(der: &Der) -> Option<Dict> {
    let name =
        |code: &Der| FEATURES.iter().find(|(_, known)| code.contents() == [*known]).map(|(name, _)| *name);
    Some(dict! { "value" => der.each(name)? })
}

pub fn number(setting: &Setting, _: Parties) -> Result<Der> {
    let written = setting.get("value").or_else(|| setting.items.first().cloned()).unwrap_or_default();
    let number = written.to_str().parse::<BigInt>().ok().filter(|number| *number >= BigInt::ZERO);
    number.map(Der::integer).ok_or_else(|| setting.invalid(&format!("'{written}' is not a whole number")))
}

pub fn show_number(der: &Der) -> Option<Dict> {
    Some(dict! { "value" => der.as_number() })
}

pub fn reason(setting: &Setting, _: Parties) -> Result<Der> {
    let code = setting.position(&REASONS, &setting.items.first().cloned().unwrap_or_default())?;
    Ok(Der::primitive(TAG_ENUM, [code as u8]))
}

pub fn show_reason(der: &Der) -> Option<Dict> {
    Some(dict! { "value" => *REASONS.get(usize::from(*der.contents().first()?))? })
}

pub fn date(setting: &Setting, _: Parties) -> Result<Der> {
    Time::from_value(setting.items.first().cloned().unwrap_or_default()).map(Time::to_generalized)
}

pub fn show_date(der: &Der) -> Option<Dict> {
    Some(dict! { "value" => Time::parse(der)?.to_string() })
}
