//! Distinguished names, and their notation in RFC 4514.

use std::fmt;

use brine_runtime::prelude::*;
use brine_text::hash::{self, Algorithm};
use brine_value::FromValue;
use yasna::tags::{TAG_IA5STRING, TAG_PRINTABLESTRING, TAG_UTF8STRING};

use crate::der::{Der, colon_hex};
use crate::oid::{self, Table};

const COUNTRY: &str = "2.5.4.6";
const COMMON_NAME: &str = "2.5.4.3";
const MAIL: &str = "1.2.840.113549.1.9.1";
const SERIAL_NUMBER: &str = "2.5.4.5";
const USER_ID: &str = "0.9.2342.19200300.100.1.1";
const DOMAIN_COMPONENT: &str = "0.9.2342.19200300.100.1.25";
const QUALIFIER: &str = "2.5.4.46";

/// The parts that have arguments of their own, in the order that they take in a name.
pub const PARTS: &Table = &[
    ("C", COUNTRY),
    ("ST", "2.5.4.8"),
    ("L", "2.5.4.7"),
    ("STREET", "2.5.4.9"),
    ("O", "2.5.4.10"),
    ("OU", "2.5.4.11"),
    ("CN", COMMON_NAME),
    ("MAIL", MAIL),
    ("SN", "2.5.4.4"),
    ("GN", "2.5.4.42"),
    ("UID", USER_ID),
    ("SERIALNUMBER", SERIAL_NUMBER),
];

/// The parts that RFC 4514 spells out.
fn spelled() -> Vec<(&'static str, &'static str)> {
    [&PARTS[..7], &[("UID", USER_ID), ("DC", DOMAIN_COMPONENT)]].concat()
}

#[derive(Clone)]
pub struct Name {
    pub der: Der,
    /// The identifier and text of each attribute, in groups.
    groups: Vec<Vec<(Der, String)>>,
}

/// Which string type holds the text makes no difference.
impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.groups == other.groups
    }
}

impl Name {
    pub fn parse(der: &Der) -> Option<Self> {
        let attribute = |pair: &Der| pair.fields().map(|[oid, text]| (oid, text.as_text()));
        Some(Self { groups: der.each(|group| group.each(attribute))?, der: der.clone() })
    }

    fn from_groups(groups: Vec<Der>) -> Result<Self> {
        Self::parse(&Der::sequence(groups)).ok_or_else(|| Error::new(ErrorKind::Invocation, "Invalid name"))
    }

    /// The `subject` argument, or else the parts among the arguments.
    pub fn subject(arguments: &Dict) -> Result<Self> {
        Self::from_value(arguments.get("subject").filter(Value::is_true).unwrap_or_else(|| arguments.into()))
    }

    fn part(&self, dotted: &str) -> Option<&str> {
        let wanted = Der::oid(dotted);
        self.groups.iter().flatten().find(|(oid, _)| *oid == wanted).map(|(_, text)| text.as_str())
    }

    pub fn common_name(&self) -> Option<&str> {
        self.part(COMMON_NAME)
    }

    pub fn parts(&self) -> Dict {
        PARTS.iter().filter_map(|(name, dotted)| Some((*name, self.part(dotted)?))).collect()
    }

    /// Adds the name to a report in three forms: `role`, `role_hash` and `role_str`.
    pub fn describe(&self, role: &str, report: &Dict) {
        let hash: Vec<_> = Algorithm::Sha1.digest(&self.der.encode()).into_iter().take(4).rev().collect();
        report.insert(role, self.parts());
        report.insert(format!("{role}_hash"), colon_hex(&hash));
        report.insert(format!("{role}_str"), self.to_string());
    }
}

impl FromValue for Name {
    fn from_value(value: Value) -> Result<Self> {
        let groups: Result<Vec<_>> = if let Some(text) = value.as_str() {
            let groups = split(text, ',').into_iter().rev().filter(|_| !text.is_empty()).map(group);
            groups.collect::<Result<_>>().map_err(|error| {
                Error::new(ErrorKind::Execution, "Failed parsing rfc4514 dirName string")
                    .with_hint(error.message())
            })
        } else if let Some(parts) = value.as_dict() {
            let given = PARTS
                .iter()
                .filter_map(|(name, dotted)| Some((dotted, parts.get(name).filter(|part| !part.is_none())?)));
            given
                .map(|(dotted, part)| {
                    Ok(Der::set(vec![attribute(Der::oid(dotted), &String::from_value(part)?)?]))
                })
                .collect()
        } else if let Some(items) = value.to_vec() {
            items.iter().map(|item| group(&item.to_str())).collect()
        } else {
            bail!(Invocation, "Need string, list or dict to parse distinguished names");
        };
        Self::from_groups(groups?)
    }
}

/// A relative name, such as `OU=Sales+CN=Ann`.
pub fn group(text: &str) -> Result<Der> {
    if split(text, ',').len() > 1 {
        bail!(Invocation, "Specified string is not a Relative Distinguished Name, but a Distinguished Name.");
    }
    let read = |pair: &str| {
        let parts = pair
            .split_once('=')
            .and_then(|(kind, text)| Some((oid::read(&spelled(), kind).ok()?, unescape(text)?)));
        let Some((oid, value)) = parts else { bail!(Execution, "Failed parsing rdn string: {text}") };
        attribute(oid, &value)
    };
    Ok(Der::set(split(text, '+').into_iter().map(read).collect::<Result<_>>()?))
}

fn attribute(oid: Der, text: &str) -> Result<Der> {
    let is_printable =
        || text.chars().all(|letter| letter.is_ascii_alphanumeric() || " '()+,-./:=?".contains(letter));
    let length = text.len();
    let tag = match oid.as_oid().unwrap_or_default().as_str() {
        COUNTRY if length != 2 => bail!(Invocation, "The country '{text}' must be a code of two letters"),
        COMMON_NAME if !(1..=64).contains(&length) => {
            bail!(Invocation, "The common name '{text}' must be from 1 to 64 bytes long")
        }
        COUNTRY | SERIAL_NUMBER | QUALIFIER if is_printable() => TAG_PRINTABLESTRING,
        MAIL | DOMAIN_COMPONENT if text.is_ascii() => TAG_IA5STRING,
        COUNTRY | SERIAL_NUMBER | QUALIFIER | MAIL | DOMAIN_COMPONENT => {
            bail!(Invocation, "'{text}' has a character that this part of a name cannot hold")
        }
        _ => TAG_UTF8STRING,
    };
    Ok(Der::sequence([oid, Der::primitive(tag, text)]))
}

/// Splits at each `separator` that has no backslash before it.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut is_escaped = false;
    let is_cut = |letter| {
        let cuts = letter == separator && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        cuts
    };
    text.split(is_cut).collect()
}

fn unescape(mut text: &str) -> Option<String> {
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = text.split_once('\\') {
        bytes.extend(plain.bytes());
        let (meant, length) = match escaped.get(..2).and_then(hash::from_hex).filter(|byte| byte.len() == 1) {
            Some(byte) => (byte, 2),
            None => (escaped.get(..1)?.into(), 1),
        };
        bytes.extend(meant);
        text = &escaped[length..];
    }
    bytes.extend(text.bytes());
    String::from_utf8(bytes).ok()
}

fn escape(text: &str) -> String {
    let escaped = text.char_indices().map(|(index, letter)| match letter {
        '\0' => "\\00".into(),
        '\\' | '"' | '+' | ',' | ';' | '<' | '>' => format!("\\{letter}"),
        '#' | ' ' if index == 0 => format!("\\{letter}"),
        ' ' if index + 1 == text.len() => "\\ ".into(),
        _ => letter.to_string(),
    });
    escaped.collect()
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelled = spelled();
        let pair = |(oid, text): &(Der, String)| {
            format!("{}={}", oid::show(&spelled, oid).unwrap_or_default(), escape(text))
        };
        let groups =
            self.groups.iter().rev().map(|group| group.iter().map(pair).collect::<Vec<_>>().join("+"));
        f.write_str(&groups.collect::<Vec<_>>().join(","))
    }
}
