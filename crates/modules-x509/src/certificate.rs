//! Certificates, alone and in chains.

use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_value::BigInt;

use crate::der::{Der, colon_hex, serial_text};
use crate::extensions::{Extensions, listed};
use crate::name::Name;
use crate::pem::Block;
use crate::public_key::PublicKey;
use crate::signature::Signed;
use crate::source::{Encoded, Encoding, Loaded, Source};
use crate::time::Time;

pub const LABEL: &str = "CERTIFICATE";
const PKCS7_SIGNED: &str = "1.2.840.113549.1.7.2";

#[derive(Clone)]
pub struct Certificate {
    pub signed: Signed,
    version: BigInt,
    pub serial: BigInt,
    pub issuer: Name,
    not_before: Time,
    pub not_after: Time,
    pub subject: Name,
    pub key: PublicKey,
    pub extensions: Extensions,
}

impl PartialEq for Certificate {
    fn eq(&self, other: &Self) -> bool {
        self.signed.whole == other.signed.whole
    }
}

impl Certificate {
    pub fn parse(der: &Der) -> Option<Self> {
        let signed = Signed::parse(der)?;
        let (version, fields) = (signed.body.field(0), signed.body.children()?);
        let [serial, _, issuer, validity, subject, key, ..] = &fields[usize::from(version.is_some())..]
        else {
            return None;
        };
        let [not_before, not_after] = validity.fields()?;
        Some(Self {
            version: version
                .and_then(|version| version.child(0))
                .as_ref()
                .map(Der::as_integer)
                .unwrap_or_default()
                + 1,
            serial: serial.as_integer(),
            issuer: Name::parse(issuer)?,
            not_before: Time::parse(&not_before)?,
            not_after: Time::parse(&not_after)?,
            subject: Name::parse(subject)?,
            key: PublicKey::parse(key)?,
            extensions: Extensions::parse(signed.body.field(3).and_then(|field| field.child(0)))?,
            signed,
        })
    }

    pub fn load(source: &Source) -> Result<Self> {
        let loaded = source.load()?;
        match (Chain::find(&loaded), &loaded) {
            (Some(chain), _) => Ok(chain.first),
            (None, Loaded::Pem(_)) => Err(loaded.lacks("certificate")),
            (None, Loaded::Binary(_)) => {
                bail!(Invocation, "Could not deserialize binary data, neither as DER nor PKCS#7, PKCS#12.")
            }
        }
    }

    /// The argument `append_certs`.
    pub fn load_all(sources: Option<Value>) -> Result<Vec<Self>> {
        listed(sources).into_iter().map(|source| Self::load(&Source(source))).collect()
    }

    pub fn to_pem(&self) -> String {
        Block::new(LABEL, &self.signed.whole).to_string()
    }

    pub fn expires_within(&self, days: f64) -> Result<bool> {
        Ok(self.not_after <= Time::in_days(days)?)
    }

    pub fn describe(&self) -> Result<Dict> {
        let bytes = self.signed.whole.encode();
        let fingerprints = [Algorithm::Sha1, Algorithm::Sha256, Algorithm::Md5];
        let fingerprints = fingerprints.map(|digest| (digest.name(), colon_hex(&digest.digest(&bytes))));
        let report = dict! {
            "version" => self.version.clone(),
            "serial_number" => serial_text(&self.serial),
            "fingerprints" => Dict::from_iter(fingerprints),
            "not_before" => self.not_before.to_string(),
            "not_after" => self.not_after.to_string(),
            "public_key" => self.key.to_pem(),
            "extensions" => self.extensions.describe()?,
            "signature_algorithm" => self.signed.scheme_name(),
        };
        report.update(&self.key.describe());
        self.subject.describe("subject", &report);
        self.issuer.describe("issuer", &report);
        Ok(report)
    }
}

/// A certificate with those that follow it in its file.
pub struct Chain {
    pub first: Certificate,
    pub rest: Vec<Certificate>,
    pub encoding: Encoding,
}

impl Chain {
    pub fn find(loaded: &Loaded) -> Option<Self> {
        let bundled = loaded.first("PKCS7").as_ref().and_then(unbundle);
        let (encoding, members) = match (bundled, loaded) {
            (Some(members), Loaded::Pem(_)) => (Encoding::Pkcs7Pem, members),
            (Some(members), Loaded::Binary(_)) => (Encoding::Pkcs7Der, members),
            (None, Loaded::Pem(blocks)) => (
                Encoding::Pem,
                blocks.iter().filter(|block| block.label == LABEL).map(Block::der).collect::<Option<_>>()?,
            ),
            (None, Loaded::Binary(der)) => (Encoding::Der, vec![der.clone()?]),
        };
        let mut members = members.iter().map(Certificate::parse);
        Some(Self { first: members.next()??, rest: members.flatten().collect(), encoding })
    }

    pub fn encode(&self) -> Result<Encoded> {
        let members = std::iter::once(&self.first).chain(&self.rest);
        Ok(match self.encoding {
            Encoding::Pem => Encoded::Text(members.map(Certificate::to_pem).collect::<Vec<_>>().join("\n")),
            Encoding::Der if self.rest.is_empty() => Encoded::Binary(self.first.signed.whole.encode()),
            Encoding::Der => bail!(Invocation, "Cannot encode a certificate chain in DER"),
            bundled => bundled.write("PKCS7", &bundle(members.map(|member| member.signed.whole.clone()))),
        })
    }
}

fn bundle(members: impl Iterator<Item = Der>) -> Der {
    let (none, no_content) = (Der::set(Vec::new()), Der::sequence([Der::oid(crate::source::PKCS7_DATA)]));
    let contents = Der::sequence([Der::integer(1), none.clone(), no_content, Der::tagged(0, members), none]);
    Der::sequence([Der::oid(PKCS7_SIGNED), Der::tagged(0, [contents])])
}

fn unbundle(bundle: &Der) -> Option<Vec<Der>> {
    let [_, contents] = bundle.fields().filter(|[kind, _]| *kind == Der::oid(PKCS7_SIGNED))?;
    contents.child(0)?.field(0)?.children()
}
