//! Extensions of certificates, requests and revocation lists. One table says how each is written and shown.

mod constraints;
mod locations;
mod syntax;
mod usage;

use brine_runtime::prelude::*;
use yasna::tags::TAG_BOOLEAN;

use self::constraints as limits;
use self::locations as places;
use self::syntax::Setting;
pub use self::syntax::listed;
use crate::certificate::Certificate;
use crate::der::Der;
use crate::public_key::PublicKey;

/// Where an extension may stand, as bits.
pub type Homes = u8;
pub const CERTIFICATE: Homes = 1;
pub const REQUEST: Homes = 2;
pub const LIST: Homes = 4;
pub const ENTRY: Homes = 8;
const EITHER: Homes = CERTIFICATE | REQUEST;

const SUBJECT_KEY: &str = "2.5.29.14";
const SUBJECT_NAMES: &str = "2.5.29.17";
pub const LIST_NUMBER: &str = "2.5.29.20";

/// Whom an extension may refer to.
#[derive(Clone, Copy, Default)]
pub struct Parties<'a> {
    pub subject: Option<&'a PublicKey>,
    /// `None` for a certificate that signs itself.
    pub issuer: Option<&'a Certificate>,
}

type Build = fn(&Setting, Parties) -> Result<Der>;
type Show = fn(&Der) -> Option<Dict>;

/// The argument, the identifier, where it may stand, and how it is built and shown.
type Kind = (&'static str, &'static str, Homes, Build, Show);

#[rustfmt::skip]
const KINDS: &[Kind] = &[
    ("basicConstraints", "2.5.29.19", EITHER, limits::basic, limits::show_basic),
    ("keyUsage", "2.5.29.15", EITHER, usage::key_usage, usage::show_key_usage),
    ("extendedKeyUsage", "2.5.29.37", EITHER, usage::purposes, usage::show_purposes),
    ("subjectKeyIdentifier", SUBJECT_KEY, EITHER, places::subject_key, places::show_subject_key),
    ("authorityKeyIdentifier", "2.5.29.35", CERTIFICATE | LIST, places::authority_key, places::show_authority_key),
    ("issuerAltName", "2.5.29.18", CERTIFICATE | LIST, places::issuer_names, places::show_names),
    ("authorityInfoAccess", "1.3.6.1.5.5.7.1.1", CERTIFICATE | LIST, places::access, places::show_access),
    ("subjectAltName", SUBJECT_NAMES, EITHER, places::names, places::show_names),
    ("crlDistributionPoints", "2.5.29.31", CERTIFICATE, places::points, places::show_points),
    ("issuingDistributionPoint", "2.5.29.28", LIST, places::issuing_point, places::show_issuing_point),
    ("certificatePolicies", "2.5.29.32", EITHER, limits::policies, limits::show_policies),
    ("policyConstraints", "2.5.29.36", EITHER, limits::policy_limits, limits::show_policy_limits),
    ("inhibitAnyPolicy", "2.5.29.54", EITHER, usage::number, usage::show_number),
    ("nameConstraints", "2.5.29.30", EITHER, limits::subtrees, limits::show_subtrees),
    ("noCheck", "1.3.6.1.5.5.7.48.1.5", EITHER, |_, _| Ok(Der::null()), |_| Some(dict! { "value" => true })),
    ("tlsfeature", "1.3.6.1.5.5.7.1.24", EITHER, usage::features, usage::show_features),
    ("cRLNumber", LIST_NUMBER, LIST, usage::number, usage::show_number),
    ("deltaCRLIndicator", "2.5.29.27", LIST, usage::number, usage::show_number),
    ("freshestCRL", "2.5.29.46", LIST, places::points, places::show_points),
    ("certificateIssuer", "2.5.29.29", ENTRY, places::names, places::show_names),
    ("CRLReason", "2.5.29.21", ENTRY, usage::reason, usage::show_reason),
    ("invalidityDate", "2.5.29.24", ENTRY, usage::date, usage::show_date),
];

const NEVER_CRITICAL: [&str; 5] =
    ["subjectKeyIdentifier", "authorityKeyIdentifier", "authorityInfoAccess", "cRLNumber", "freshestCRL"];

pub fn is_argument(name: &str, home: Homes) -> bool {
    KINDS.iter().any(|(argument, _, homes, ..)| *argument == name && homes & home != 0)
}

#[derive(Clone, PartialEq)]
struct Extension {
    oid: String,
    is_critical: bool,
    value: Vec<u8>,
}

impl Extension {
    fn kind(&self) -> Option<&'static Kind> {
        KINDS.iter().find(|(_, oid, ..)| *oid == self.oid)
    }

    /// The name in `changes`, which is not always that of the argument.
    fn reported_name(&self) -> &'static str {
        match self.kind().map_or("Unknown OID", |(argument, ..)| argument) {
            "crlDistributionPoints" => "cRLDistributionPoints",
            "noCheck" => "OCSPNoCheck",
            "tlsfeature" => "TLSFeature",
            argument => argument,
        }
    }
}

#[derive(Clone, Default)]
pub struct Extensions(Vec<Extension>);

impl Extensions {
    /// The extensions among `arguments` that may stand in `home`.
    pub fn build(arguments: &Dict, home: Homes, parties: Parties) -> Result<Self> {
        if let Some(name) = ["nsComment", "nsCertType"]
            .into_iter()
            .find(|name| arguments.get(name).is_some_and(|value| !value.is_none()))
        {
            bail!(Invocation, "{name} is currently not implemented.");
        }
        let mut built = Vec::new();
        for (name, oid, _, build, _) in KINDS.iter().filter(|(_, _, homes, ..)| homes & home != 0) {
            let Some(value) = arguments.get(name).filter(|value| !value.is_none()) else { continue };
            let setting = Setting::new(name, &value);
            if setting.is_critical && NEVER_CRITICAL.contains(name) {
                bail!(Invocation, "{name} must be marked as non-critical");
            }
            let value = build(&setting, parties)?.encode();
            built.push(Extension { oid: (*oid).into(), is_critical: setting.is_critical, value });
        }
        Ok(Self(built))
    }

    /// Reads a field that may be absent.
    pub fn parse(der: Option<Der>) -> Option<Self> {
        let read = |extension: &Der| {
            let is_critical = extension.child_with(TAG_BOOLEAN).is_some_and(|flag| flag.contents() != [0]);
            let value = extension.children()?.pop()?.contents().into();
            Some(Extension { oid: extension.child(0)?.as_oid()?, is_critical, value })
        };
        der.map_or(Some(Vec::new()), |der| der.each(read)).map(Self)
    }

    /// `None` if there are none.
    pub fn to_der(&self) -> Option<Der> {
        let write = |extension: &Extension| {
            let (oid, value) = (Der::oid(&extension.oid), Der::octets(&*extension.value));
            Der::record([Some(oid), Der::flag(extension.is_critical), Some(value)])
        };
        (!self.0.is_empty()).then(|| Der::sequence(self.0.iter().map(write)))
    }

    fn find(&self, oid: &str) -> Option<&Extension> {
        self.0.iter().find(|extension| extension.oid == oid)
    }

    pub fn value(&self, oid: &str) -> Option<Der> {
        Der::parse(&self.find(oid)?.value)
    }

    /// Adds what a request may ask for, unless it is already decided.
    pub fn adopt(&mut self, requested: &Self) {
        for (_, oid, ..) in KINDS.iter().filter(|(_, _, homes, ..)| homes & REQUEST != 0) {
            if self.find(oid).is_none() {
                self.0.extend(requested.find(oid).cloned());
            }
        }
    }

    pub fn describe(&self) -> Result<Dict> {
        let report = Dict::new();
        for (name, oid, _, _, show) in KINDS {
            let Some(extension) = self.find(oid) else { continue };
            let Some(details) = Der::parse(&extension.value).as_ref().and_then(show) else {
                bail!(Execution, "The extension {name} is malformed");
            };
            let entry = dict! { "critical" => extension.is_critical };
            entry.update(&details);
            report.insert(*name, entry);
        }
        Ok(report)
    }

    /// How these differ from those `wanted`, if they do.
    pub fn drift(&self, wanted: &Self) -> Option<Dict> {
        let names = |among: &Self, is_meant: &dyn Fn(&Extension) -> bool| {
            among
                .0
                .iter()
                .filter(|extension| is_meant(extension))
                .map(|extension| extension.reported_name().into())
                .collect()
        };
        differences(
            names(wanted, &|new| self.find(&new.oid).is_none()),
            names(wanted, &|new| self.find(&new.oid).is_some_and(|old| old != new)),
            names(self, &|old| wanted.find(&old.oid).is_none()),
        )
    }
}

pub fn differences(added: Vec<String>, changed: Vec<String>, removed: Vec<String>) -> Option<Dict> {
    let is_any = !(added.is_empty() && changed.is_empty() && removed.is_empty());
    is_any.then(|| dict! { "added" => added, "changed" => changed, "removed" => removed })
}
