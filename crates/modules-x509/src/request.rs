//! Certificate signing requests.

use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;

use crate::arguments::{self, respelled};
use crate::der::{Der, colon_hex};
use crate::extensions::{Extensions, Parties, REQUEST};
use crate::issuing;
use crate::name::Name;
use crate::pem::Block;
use crate::private_key::PrivateKey;
use crate::public_key::PublicKey;
use crate::signature::{Signed, Signer};
use crate::source::{Loaded, Source};

pub const LABEL: &str = "CERTIFICATE REQUEST";
const EXTENSION_REQUEST: &str = "1.2.840.113549.1.9.14";

pub struct Request {
    pub signed: Signed,
    subject: Name,
    pub key: PublicKey,
    pub extensions: Extensions,
}

impl Request {
    pub fn find(loaded: &Loaded) -> Option<Self> {
        let signed = Signed::parse(&loaded.first(LABEL)?)?;
        let attributes =
            signed.body.field(0).and_then(|attributes| attributes.children()).unwrap_or_default();
        let extensions =
            attributes.iter().find(|attribute| attribute.child(0) == Some(Der::oid(EXTENSION_REQUEST)));
        Some(Self {
            subject: Name::parse(&signed.body.child(1)?)?,
            key: PublicKey::parse(&signed.body.child(2)?)?,
            extensions: Extensions::parse(extensions.and_then(|attribute| attribute.child(1)?.child(0)))?,
            signed,
        })
    }

    pub fn load(source: &Source) -> Result<Self> {
        let loaded = source.load()?;
        Self::find(&loaded).ok_or_else(|| loaded.lacks("certificate signing request"))
    }

    pub fn to_pem(&self) -> String {
        Block::new(LABEL, &self.signed.whole).to_string()
    }

    pub fn describe(&self) -> Result<Dict> {
        let report = self.key.describe();
        self.subject.describe("subject", &report);
        report.insert("public_key_hash", colon_hex(&self.key.identifier()));
        report.insert("extensions", self.extensions.describe()?);
        Ok(report)
    }
}

/// The first arguments of the function and of the state.
#[derive(Params)]
pub struct Requester {
    pub private_key: Source,
    private_key_passphrase: Option<Str>,
    #[default("sha256")]
    digest: Str,
}

/// What a request should say.
pub struct Wanted {
    key: PrivateKey,
    digest: Algorithm,
    subject: Name,
    extensions: Extensions,
}

impl Wanted {
    pub fn new(requester: &Requester, keywords: &Dict) -> Result<Self> {
        let arguments = dict! { "digest" => &requester.digest };
        arguments.update(&respelled(keywords));
        arguments::warn_of_unknown(&arguments, REQUEST, &["digest", "subject"]);
        let digest = issuing::digest(&arguments)?;
        let key = PrivateKey::load(&requester.private_key, requester.private_key_passphrase.as_deref())?;
        let extensions =
            Extensions::build(&arguments, REQUEST, Parties { subject: Some(&key.public), issuer: None })?;
        Ok(Self { key, digest, subject: Name::subject(&arguments)?, extensions })
    }

    pub fn sign(&self) -> Result<Der> {
        let attribute = |extensions| Der::sequence([Der::oid(EXTENSION_REQUEST), Der::set(vec![extensions])]);
        let attributes = Der::tagged(0, self.extensions.to_der().map(attribute));
        let body =
            Der::sequence([Der::integer(0), self.subject.der.clone(), self.key.public.to_der(), attributes]);
        Signer { key: &self.key, digest: self.digest }.sign(body)
    }

    pub fn drift(&self, current: &Request) -> Dict {
        let changes = Dict::new();
        if current.signed.has_other_digest_than(self.digest) {
            changes.insert("digest", self.digest.name());
        }
        if current.key != self.key.public {
            changes.insert("private_key", true);
        }
        if current.subject != self.subject {
            changes.insert("subject_name", self.subject.to_string());
        }
        current
            .extensions
            .drift(&self.extensions)
            .into_iter()
            .for_each(|drift| changes.insert("extensions", drift));
        changes
    }
}
