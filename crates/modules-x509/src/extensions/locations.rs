//! Extensions that point at keys, names and addresses.

use brine_runtime::prelude::*;
use brine_text::hash;

use super::usage::point_reasons;
use super::{Parties, SUBJECT_KEY, SUBJECT_NAMES, Setting, listed};
use crate::der::{Der, colon_hex, serial_text};
use crate::general_name::{self, DIRECTORY, show_all};
use crate::name::{self, Name};
use crate::oid::{self, ACCESS_METHODS};

/// The flags of an issuing distribution point, with their tags.
const POINT_FLAGS: [(&str, u64); 4] = [("onlyuser", 1), ("onlyCA", 2), ("indirectCRL", 4), ("onlyAA", 5)];

pub fn subject_key(setting: &Setting, parties: Parties) -> Result<Der> {
    let written = setting.items.first().cloned().unwrap_or_default();
    let identifier = match written.as_str() {
        Some("hash") => parties.subject.map(|key| key.identifier()),
        Some(digits) => hash::from_hex(&digits.replace(':', "")),
        None => written.as_bytes().map(Into::into),
    };
    identifier
        .map(Der::octets)
        .ok_or_else(|| Error::new(ErrorKind::Invocation, "Value must be precomputed hash"))
}

pub fn show_subject_key(der: &Der) -> Option<Dict> {
    Some(dict! { "value" => colon_hex(der.contents()) })
}

pub fn authority_key(setting: &Setting, parties: Parties) -> Result<Der> {
    let identifier = setting.get("keyid").and_then(|_| match parties.issuer {
        Some(issuer) => {
            issuer.extensions.value(SUBJECT_KEY).or_else(|| Some(Der::octets(issuer.key.identifier())))
        }
        None => parties.subject.map(|key| Der::octets(key.identifier())),
    });
    let is_forced = setting.get("issuer").is_some_and(|when| when.as_str() == Some("always"));
    if is_forced && parties.issuer.is_none() {
        bail!(
            Execution,
            "Could not add authority_cert_issuer and authority_cert_serial_number, but was set to always."
        );
    }
    let issuer =
        parties.issuer.filter(|_| is_forced || (identifier.is_none() && setting.get("issuer").is_some()));
    Ok(Der::record([
        identifier.map(|identifier| identifier.implicit(0)),
        issuer.map(|issuer| Der::tagged(1, [Der::tagged(DIRECTORY, [issuer.issuer.der.clone()])])),
        issuer.map(|issuer| Der::integer(issuer.serial.clone()).implicit(2)),
    ]))
}

pub fn show_authority_key(der: &Der) -> Option<Dict> {
    Some(dict! {
        "keyid" => der.field(0).map(|identifier| colon_hex(identifier.contents())),
        "issuer" => Some(show_all(der.field(1))?).filter(|names| !names.is_empty()),
        "issuer_sn" => der.field(2).map(|serial| serial_text(&serial.as_integer())),
    })
}

pub fn names(setting: &Setting, _: Parties) -> Result<Der> {
    general_name::read_all(&setting.items).map(Der::sequence)
}

/// As [`names`], where `issuer:copy` stands for the issuer's own.
pub fn issuer_names(setting: &Setting, parties: Parties) -> Result<Der> {
    let mut names = Vec::new();
    for (kind, name) in setting.pairs(':') {
        if &*kind != "issuer" || name.as_str() != Some("copy") {
            names.extend(general_name::read(&dict! { kind => name }.into())?);
            continue;
        }
        let copied = parties.issuer.and_then(|issuer| issuer.extensions.value(SUBJECT_NAMES)?.children());
        names.extend(copied.ok_or_else(|| setting.invalid("signing_cert has no subjectAltName to copy"))?);
    }
    Ok(Der::sequence(names))
}

pub fn show_names(der: &Der) -> Option<Dict> {
    Some(dict! { "value" => der.each(general_name::show)? })
}

pub fn access(setting: &Setting, _: Parties) -> Result<Der> {
    let entry = |(method, place): (Str, Value)| {
        Ok(Der::sequence([vec![oid::read(ACCESS_METHODS, &method)?], general_name::read(&place)?].concat()))
    };
    setting.pairs(';').into_iter().map(entry).collect::<Result<Vec<_>>>().map(Der::sequence)
}

pub fn show_access(der: &Der) -> Option<Dict> {
    let entry = |entry: &Der| {
        let [method, place] = entry.fields()?;
        Some(dict! { oid::show(ACCESS_METHODS, &method)? => general_name::parts(&place)?.1 })
    };
    Some(dict! { "value" => der.each(entry)? })
}

/// `[tag]` around some names, if there are any.
fn tagged_names(tag: u64, given: Option<Value>) -> Result<Option<Der>> {
    let names = general_name::read_all(&listed(given))?;
    Ok((!names.is_empty()).then(|| Der::tagged(tag, names)))
}

fn point_name(full: Option<Value>, relative: Option<Value>) -> Result<Option<Der>> {
    let relative = relative.filter(Value::is_true).map(|text| name::group(&text.to_str())).transpose()?;
    let name = tagged_names(0, full)?.or(relative.map(|group| group.implicit(1)));
    Ok(name.map(|name| Der::tagged(0, [name])))
}

fn show_point_name(point: &Der) -> Option<Dict> {
    let choice = |tag| point.field(0)?.field(tag);
    let relative = choice(1).and_then(|group| Name::parse(&Der::sequence([group])));
    Some(
        dict! { "fullname" => show_all(choice(0))?, "relativename" => relative.map(|name| name.to_string()) },
    )
}

fn reasons(setting: &Setting, tag: u64, given: Option<Value>) -> Result<Option<Der>> {
    let bits = listed(given)
        .iter()
        .map(|reason| setting.position(&point_reasons(), reason))
        .collect::<Result<Vec<_>>>()?;
    Ok((!bits.is_empty()).then(|| Der::named_bits(bits).implicit(tag)))
}

fn show_reasons(bits: Option<Der>) -> Vec<&'static str> {
    let is_set = |bit| bits.as_ref().is_some_and(|bits| bits.has_bit(bit));
    let mut names: Vec<_> = point_reasons()
        .into_iter()
        .enumerate()
        .filter(|(bit, _)| is_set(*bit))
        .map(|(_, name)| name)
        .collect();
    names.sort_unstable();
    names
}

pub fn points(setting: &Setting, _: Parties) -> Result<Der> {
    let point = |item: &Value| {
        let full = if item.as_dict().is_some() { item.get("fullname") } else { Some(item.clone()) };
        let (name, issuer) =
            (point_name(full, item.get("relativename"))?, tagged_names(2, item.get("crlissuer"))?);
        if name.is_none() && issuer.is_none() {
            return Err(setting.invalid("a point needs fullname, relativename or crlissuer"));
        }
        Ok(Der::record([name, reasons(setting, 1, item.get("reasons"))?, issuer]))
    };
    setting.items.iter().map(point).collect::<Result<Vec<_>>>().map(Der::sequence)
}

pub fn show_points(der: &Der) -> Option<Dict> {
    let point = |point: &Der| {
        let report = show_point_name(point)?;
        report.insert("crlissuer", show_all(point.field(2))?);
        report.insert("reasons", show_reasons(point.field(1)));
        Some(report)
    };
    Some(dict! { "value" => der.each(point)? })
}

pub fn issuing_point(setting: &Setting, _: Parties) -> Result<Der> {
    let flag = |(name, tag)| Some(Der::flag(setting.get(name)?.is_true())?.implicit(tag));
    let [users, authorities, indirect, attributes] = POINT_FLAGS.map(flag);
    let name = point_name(setting.get("fullname"), setting.get("relativename"))?;
    let reasons = reasons(setting, 3, setting.get("onlysomereasons"))?;
    Ok(Der::record([name, users, authorities, reasons, indirect, attributes]))
}

pub fn show_issuing_point(der: &Der) -> Option<Dict> {
    let report = show_point_name(der)?;
    // Salt's spelling.
    report.insert("onysomereasons", show_reasons(der.field(3)));
    POINT_FLAGS.into_iter().for_each(|(name, tag)| report.insert(name, der.field(tag).is_some()));
    Some(report)
}
