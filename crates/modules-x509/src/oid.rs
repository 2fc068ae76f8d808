//! Object identifiers that users name, or that reports show by name.

use brine_runtime::prelude::*;

use crate::der::Der;

pub type Table = [(&'static str, &'static str)];

/// The purposes that reports show by name.
pub const PURPOSES: &Table = &[
    ("serverAuth", "1.3.6.1.5.5.7.3.1"),
    ("clientAuth", "1.3.6.1.5.5.7.3.2"),
    ("codeSigning", "1.3.6.1.5.5.7.3.3"),
    ("emailProtection", "1.3.6.1.5.5.7.3.4"),
    ("timeStamping", "1.3.6.1.5.5.7.3.8"),
    ("OCSPSigning", "1.3.6.1.5.5.7.3.9"),
    ("ipsecIKE", "1.3.6.1.5.5.7.3.17"),
    ("msSmartcardLogin", "1.3.6.1.4.1.311.20.2.2"),
    ("pkInitKDC", "1.3.6.1.5.2.3.5"),
    ("anyExtendedKeyUsage", "2.5.29.37.0"),
];

/// Further purposes that users may name.
pub const MICROSOFT_PURPOSES: &Table = &[
    ("msCodeInd", "1.3.6.1.4.1.311.2.1.21"),
    ("msCodeCom", "1.3.6.1.4.1.311.2.1.22"),
    ("msCTLSign", "1.3.6.1.4.1.311.10.3.1"),
    ("msEFS", "1.3.6.1.4.1.311.10.3.4"),
];

pub const ACCESS_METHODS: &Table = &[
    ("OCSP", "1.3.6.1.5.5.7.48.1"),
    ("caIssuers", "1.3.6.1.5.5.7.48.2"),
    ("caRepository", "1.3.6.1.5.5.7.48.5"),
];

pub const PRACTICE_STATEMENT: &str = "1.3.6.1.5.5.7.2.1";
pub const USER_NOTICE: &str = "1.3.6.1.5.5.7.2.2";

/// The identifier that a user wrote, by its name in `table` or in dotted form.
pub fn read(table: &Table, text: &str) -> Result<Der> {
    let dotted = table.iter().find(|(name, _)| *name == text).map_or(text, |(_, dotted)| dotted);
    Der::checked_oid(dotted).ok_or_else(|| Error::new(ErrorKind::Execution, format!("Invalid oid: {text}")))
}

/// The name in `table`, or else the dotted form.
pub fn show(table: &Table, oid: &Der) -> Option<String> {
    let dotted = oid.as_oid()?;
    Some(table.iter().find(|(_, known)| *known == dotted).map_or(dotted, |(name, _)| (*name).into()))
}
