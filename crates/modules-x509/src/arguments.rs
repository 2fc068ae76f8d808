//! The keyword arguments that describe a subject and its extensions, with their older spellings.

use brine_runtime::prelude::*;
use brine_text::hash;
use brine_text::random::secure_bytes;
use brine_value::{BigInt, FromValue};

use crate::extensions::{self, Homes};
use crate::name::PARTS;

const OLDER_SPELLINGS: [(&str, &str); 30] = [
    ("algorithm", "digest"),
    ("commonName", "CN"),
    ("localityName", "L"),
    ("stateOrProvinceName", "ST"),
    ("organizationName", "O"),
    ("organizationUnitName", "OU"),
    ("givenName", "GN"),
    ("surname", "SN"),
    ("Email", "MAIL"),
    ("emailAddress", "MAIL"),
    ("serialNumber", "SERIALNUMBER"),
    ("X509v3 Basic Constraints", "basicConstraints"),
    ("X509v3 Key Usage", "keyUsage"),
    ("X509v3 Extended Key Usage", "extendedKeyUsage"),
    ("X509v3 Subject Key Identifier", "subjectKeyIdentifier"),
    ("X509v3 Authority Key Identifier", "authorityKeyIdentifier"),
    ("X509v3 Issuer Alternative Name", "issuerAltName"),
    ("issuserAltName", "issuerAltName"),
    ("Authority Information Access", "authorityInfoAccess"),
    ("X509v3 Subject Alternative Name", "subjectAltName"),
    ("X509v3 CRL Distribution Points", "crlDistributionPoints"),
    ("X509v3 Certificate Policies", "certificatePolicies"),
    ("X509v3 Policy Constraints", "policyConstraints"),
    ("X509v3 Inhibit Any Policy", "inhibitAnyPolicy"),
    ("X509v3 Name Constraints", "nameConstraints"),
    ("OCSP No Check", "noCheck"),
    ("TLS Feature", "tlsfeature"),
    ("Netscape Comment", "nsComment"),
    ("Netscape Certificate Type", "nsCertType"),
    ("bits", "keysize"),
];

/// A copy with today's names, and without what is `None`.
pub fn respelled(arguments: &Dict) -> Dict {
    let given: Dict = arguments.pairs().into_iter().filter(|(_, value)| !value.is_none()).collect();
    for (old, new) in OLDER_SPELLINGS {
        given.remove(old).into_iter().for_each(|value| given.insert(new, value));
    }
    given
}

/// An argument that is neither absent nor empty.
pub fn get<T: FromValue>(arguments: &Dict, name: &str) -> Result<Option<T>> {
    let value = arguments.get(name).filter(|value| !value.is_none() && value.as_str() != Some(""));
    value.map(T::from_value).transpose().map_err(|error| error.with_hint(format!("in the argument '{name}'")))
}

fn names(arguments: &Dict) -> impl Iterator<Item = Str> {
    arguments.keys().into_iter().map(|name| name.to_str()).filter(|name| !name.starts_with('_'))
}

/// Warns of whatever is not `known`, a part of a name, or an extension for `home`.
pub fn warn_of_unknown(arguments: &Dict, home: Homes, known: &[&str]) {
    let is_part = |name: &str| PARTS.iter().any(|(part, _)| *part == name);
    for name in names(arguments) {
        if !known.contains(&&*name) && !is_part(&name) && !extensions::is_argument(&name, home) {
            log::warn!("x509 has no use for the argument '{name}' here");
        }
    }
}

/// Fails on any argument but those that Salt has `retired`, which are warned of.
pub fn refuse_unknown(arguments: &Dict, retired: &[&str]) -> Result<()> {
    let (retired, unknown): (Vec<_>, Vec<_>) = names(arguments).partition(|name| retired.contains(&&**name));
    retired.iter().for_each(|name| log::warn!("x509 has no use for the argument '{name}'"));
    if !unknown.is_empty() {
        bail!(Invocation, "Unrecognized keyword arguments: {}", Value::from(unknown));
    }
    Ok(())
}

/// A number, or hexadecimal digits with or without colons.
pub struct Serial(pub BigInt);

impl Serial {
    pub fn random() -> Result<Self> {
        Ok(Self(unsigned(&secure_bytes(20)?) >> 1))
    }
}

fn unsigned(bytes: &[u8]) -> BigInt {
    BigInt::from_signed_bytes_be(&[&[0], bytes].concat())
}

impl FromValue for Serial {
    fn from_value(value: Value) -> Result<Self> {
        let number = match &value {
            Value::Int(_) | Value::BigInt(_) => value.to_str().parse().ok(),
            Value::Bytes(bytes) => Some(unsigned(bytes)),
            _ => value
                .as_str()
                .and_then(|digits| hash::from_hex(&digits.replace(':', "")))
                .as_deref()
                .map(unsigned),
        };
        match number {
            Some(number) if number > BigInt::ZERO && number.bits() < 160 => Ok(Self(number)),
            Some(_) => {
                bail!(Execution, "The serial number {value} must be positive, and at most 159 bits long")
            }
            None => bail!(Execution, "Could not parse serial number {value}"),
        }
    }
}
