//! Extensions that limit what a certificate may sign, and under which policies.

use brine_runtime::prelude::*;
use brine_toolkit::arguments::Switch;
use brine_value::FromValue;
use yasna::tags::{TAG_BOOLEAN, TAG_IA5STRING, TAG_INTEGER, TAG_SEQUENCE, TAG_UTF8STRING};

use super::{Parties, Setting, listed};
use crate::der::Der;
use crate::general_name;
use crate::oid::{self, PRACTICE_STATEMENT, USER_NOTICE};

/// By their tags.
const POLICY_LIMITS: [&str; 2] = ["requireExplicitPolicy", "inhibitPolicyMapping"];
const SCOPES: [&str; 2] = ["permitted", "excluded"];

pub fn basic(setting: &Setting, _: Parties) -> Result<Der> {
    let Switch(is_authority) =
        Switch::from_value(setting.get("ca").ok_or_else(|| setting.invalid("'ca' is missing"))?)?;
    let length = setting.count("pathlen")?;
    if length.is_some() && !is_authority {
        bail!(Invocation, "path_length must be None when ca is False");
    }
    Ok(Der::record([Der::flag(is_authority), length.map(Der::integer)]))
}

pub fn show_basic(der: &Der) -> Option<Dict> {
    let is_authority = der.child_with(TAG_BOOLEAN).is_some_and(|flag| flag.contents() != [0]);
    Some(
        dict! { "ca" => is_authority, "pathlen" => der.child_with(TAG_INTEGER).as_ref().map(Der::as_number) },
    )
}

pub fn policy_limits(setting: &Setting, _: Parties) -> Result<Der> {
    let mut limits = Vec::new();
    for (tag, name) in (0..).zip(POLICY_LIMITS) {
        limits.extend(setting.count(name)?.map(|count| Der::integer(count).implicit(tag)));
    }
    if limits.is_empty() {
        return Err(setting.invalid(&format!("it needs {}", POLICY_LIMITS.join(" or "))));
    }
    Ok(Der::sequence(limits))
}

pub fn show_policy_limits(der: &Der) -> Option<Dict> {
    Some(
        (0..)
            .zip(POLICY_LIMITS)
            .map(|(tag, name)| (name, der.field(tag).as_ref().map(Der::as_number)))
            .collect(),
    )
}

pub fn subtrees(setting: &Setting, _: Parties) -> Result<Der> {
    let mut names = [Vec::new(), Vec::new()];
    for (scope, given) in setting.pairs(';') {
        names[setting.position(&SCOPES, &scope.into())?]
            .extend(general_name::read_all(&listed(Some(given)))?);
    }
    if names.iter().all(Vec::is_empty) {
        bail!(Invocation, "nameConstraints needs at least one definition");
    }
    let scopes = (0..).zip(names).filter(|(_, names)| !names.is_empty());
    Ok(Der::sequence(
        scopes.map(|(tag, names)| Der::tagged(tag, names.into_iter().map(|name| Der::sequence([name])))),
    ))
}

pub fn show_subtrees(der: &Der) -> Option<Dict> {
    let names = |tag| {
        der.field(tag)
            .map_or(Some(Vec::new()), |trees| trees.each(|tree| general_name::show(&tree.child(0)?)))
    };
    (0..).zip(SCOPES).map(|(tag, scope)| Some((scope, names(tag)?))).collect()
}

pub fn policies(setting: &Setting, _: Parties) -> Result<Der> {
    let policy = |(identifier, qualifiers): (Str, Value)| {
        let qualifiers = listed(Some(qualifiers)).iter().map(qualifier).collect::<Result<Vec<_>>>()?;
        let qualifiers = (!qualifiers.is_empty()).then(|| Der::sequence(qualifiers));
        Ok(Der::record([Some(oid::read(&[], &identifier)?), qualifiers]))
    };
    setting.pairs(':').into_iter().map(policy).collect::<Result<Vec<_>>>().map(Der::sequence)
}

/// The address of a practice statement, or a dict that is a notice to users.
fn qualifier(given: &Value) -> Result<Der> {
    let Some(notice) = given.as_dict() else {
        return Ok(Der::sequence([
            Der::oid(PRACTICE_STATEMENT),
            Der::primitive(TAG_IA5STRING, given.to_string()),
        ]));
    };
    let text = |key| notice.get(key).map(|text| Der::primitive(TAG_UTF8STRING, text.to_string()));
    let numbers = Vec::<i64>::from_value(listed(notice.get("noticeNumbers")).into())?;
    let reference = text("organization")
        .map(|name| Der::sequence([name, Der::sequence(numbers.into_iter().map(Der::integer))]));
    Ok(Der::sequence([Der::oid(USER_NOTICE), Der::record([reference, text("text")])]))
}

pub fn show_policies(der: &Der) -> Option<Dict> {
    let policy = |policy: &Der| {
        let qualifiers =
            policy.child(1).map_or(Some(Vec::new()), |qualifiers| qualifiers.each(show_qualifier))?;
        Some(dict! { policy.child(0)?.as_oid()? => qualifiers })
    };
    Some(dict! { "value" => der.each(policy)? })
}

fn show_qualifier(qualifier: &Der) -> Option<Dict> {
    let [kind, body] = qualifier.fields()?;
    if kind.as_oid()? == PRACTICE_STATEMENT {
        return Some(dict! { "practice_statement" => body.as_text() });
    }
    let reference = |index| body.child_with(TAG_SEQUENCE)?.child(index);
    let text = body.children()?.into_iter().find(|field| field.tag() != TAG_SEQUENCE);
    Some(dict! {
        // Salt's spelling.
        "organizataion" => reference(0).as_ref().map(Der::as_text),
        "notice_numbers" => reference(1).and_then(|numbers| numbers.each(|number| Some(number.as_number()))),
        "explicit_text" => text.as_ref().map(Der::as_text),
    })
}
