//! Certificate revocation lists.

use std::collections::HashMap;

use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_value::{BigInt, FromValue};
use yasna::tags::{TAG_INTEGER, TAG_SEQUENCE};

use crate::arguments::{Serial, get, warn_of_unknown};
use crate::certificate::Certificate;
use crate::der::{Der, serial_text};
use crate::extensions::{ENTRY, Extensions, LIST, LIST_NUMBER, Parties, differences};
use crate::issuing::check_pair;
use crate::name::Name;
use crate::private_key::PrivateKey;
use crate::signature::{Signed, Signer, read_digest};
use crate::source::{Loaded, Source};
use crate::time::Time;

pub const LABEL: &str = "X509 CRL";
const DEFAULT_DAYS: f64 = 100.0;

struct Entry {
    serial: BigInt,
    date: Time,
    extensions: Extensions,
}

impl Entry {
    fn parse(der: &Der) -> Option<Self> {
        let (serial, date) = (der.child(0)?.as_integer(), Time::parse(&der.child(1)?)?);
        Some(Self { serial, date, extensions: Extensions::parse(der.child(2))? })
    }

    /// An item of `revoked`, with the time at which its certificate ends, if that is known.
    fn read(item: &Dict) -> Result<(Self, Option<Time>)> {
        let item = flattened(item)?;
        let (serial, end) = match (get(&item, "certificate")?, get(&item, "serial_number")?) {
            (Some(source), _) => {
                Certificate::load(&source).map(|revoked| (revoked.serial, Some(revoked.not_after)))?
            }
            (None, Some(Serial(serial))) => (serial, get(&item, "not_after")?),
            (None, None) => bail!(Invocation, "Need serial_number or certificate"),
        };
        let extensions = get::<Dict>(&item, "extensions")?.unwrap_or_default().copy();
        item.get("reason").into_iter().for_each(|reason| extensions.insert("CRLReason", reason));
        warn_of_unknown(&extensions, ENTRY, &[]);
        let date = get(&item, "revocation_date")?.unwrap_or_else(Time::now);
        Ok((
            Self { serial, date, extensions: Extensions::build(&extensions, ENTRY, Parties::default())? },
            end,
        ))
    }

    fn to_der(&self) -> Der {
        Der::record([
            Some(Der::integer(self.serial.clone())),
            Some(self.date.to_der()),
            self.extensions.to_der(),
        ])
    }
}

/// The older form of an item is a label over a list of one-entry dicts.
fn flattened(item: &Dict) -> Result<Dict> {
    match &item.values()[..] {
        [parts @ Value::List(_)] => {
            Ok(Vec::<Dict>::from_value(parts.clone())?.iter().flat_map(Dict::pairs).collect())
        }
        _ => Ok(item.clone()),
    }
}

fn by_serial(entries: &[Entry]) -> HashMap<&BigInt, &Entry> {
    entries.iter().map(|entry| (&entry.serial, entry)).collect()
}

pub struct RevocationList {
    pub signed: Signed,
    issuer: Name,
    last_update: Time,
    pub next_update: Option<Time>,
    entries: Vec<Entry>,
    extensions: Extensions,
}

impl RevocationList {
    pub fn find(loaded: &Loaded) -> Option<Self> {
        let signed = Signed::parse(&loaded.first(LABEL)?)?;
        let fields = signed.body.children()?;
        let [_, issuer, last_update, rest @ ..] =
            &fields[usize::from(fields.first()?.tag() == TAG_INTEGER)..]
        else {
            return None;
        };
        let entries = rest.iter().find(|field| field.tag() == TAG_SEQUENCE);
        Some(Self {
            issuer: Name::parse(issuer)?,
            last_update: Time::parse(last_update)?,
            next_update: rest.first().and_then(Time::parse),
            entries: entries.map_or(Some(Vec::new()), |entries| entries.each(Entry::parse))?,
            extensions: Extensions::parse(signed.body.field(0).and_then(|field| field.child(0)))?,
            signed,
        })
    }

    pub fn load(source: &Source) -> Result<Self> {
        let loaded = source.load()?;
        Self::find(&loaded).ok_or_else(|| loaded.lacks("certificate revocation list"))
    }

    pub fn number(&self) -> Option<BigInt> {
        self.extensions.value(LIST_NUMBER).as_ref().map(Der::as_integer)
    }

    pub fn describe(&self) -> Result<Dict> {
        let describe = |entry: &Entry| {
            let report = dict! { "revocation_date" => entry.date.to_string(), "extensions" => entry.extensions.describe()? };
            Ok((serial_text(&entry.serial).replace(':', ""), report))
        };
        Ok(dict! {
            "issuer" => self.issuer.parts(),
            "last_update" => self.last_update.to_string(),
            "next_update" => self.next_update.map(|time| time.to_string()),
            "revoked_certificates" => self.entries.iter().map(describe).collect::<Result<Dict>>()?,
            "extensions" => self.extensions.describe()?,
            "signature_algorithm" => self.signed.scheme_name(),
        })
    }
}

/// The first arguments of the function and of the state.
#[derive(Params)]
pub struct Revocations {
    pub signing_private_key: Source,
    revoked: Vec<Dict>,
}

impl Revocations {
    pub fn certificates(&self) -> impl Iterator<Item = Value> {
        self.revoked.iter().filter_map(|item| item.get("certificate"))
    }
}

/// The arguments that follow.
#[derive(Params)]
pub struct Options {
    pub signing_cert: Option<Source>,
    signing_private_key_passphrase: Option<Str>,
    #[default(false)]
    include_expired: bool,
    days_valid: Option<f64>,
    #[default("sha256")]
    digest: Str,
    #[default("pem")]
    pub encoding: Str,
    pub extensions: Option<Dict>,
}

/// What a list should say.
pub struct Wanted {
    key: PrivateKey,
    digest: Algorithm,
    issuer: Name,
    next_update: Time,
    entries: Vec<Entry>,
    extensions: Extensions,
}

impl Wanted {
    pub fn new(revocations: &Revocations, options: &Options) -> Result<Self> {
        let digest = read_digest(&options.digest)?;
        let Some(authority) = options.signing_cert.as_ref().map(Certificate::load).transpose()? else {
            bail!(Invocation, "A CRL must have an issuer name, which is taken from signing_cert");
        };
        let key = PrivateKey::load(
            &revocations.signing_private_key,
            options.signing_private_key_passphrase.as_deref(),
        )?;
        check_pair(&authority, &key)?;
        let (now, mut entries) = (Time::now(), Vec::new());
        for item in &revocations.revoked {
            let (entry, end) = Entry::read(item)?;
            entries.extend((options.include_expired || end.is_none_or(|end| end >= now)).then_some(entry));
        }
        let extensions = options.extensions.clone().unwrap_or_default();
        warn_of_unknown(&extensions, LIST, &[]);
        let extensions =
            Extensions::build(&extensions, LIST, Parties { subject: None, issuer: Some(&authority) })?;
        let next_update = Time::in_days(options.days_valid.unwrap_or(DEFAULT_DAYS))?;
        Ok(Self { key, digest, issuer: authority.subject, next_update, entries, extensions })
    }

    pub fn sign(&self) -> Result<Der> {
        let signer = Signer { key: &self.key, digest: self.digest };
        let fields = [
            Der::integer(1),
            signer.algorithm(),
            self.issuer.der.clone(),
            Time::now().to_der(),
            self.next_update.to_der(),
        ];
        let entries =
            (!self.entries.is_empty()).then(|| Der::sequence(self.entries.iter().map(Entry::to_der)));
        let extensions = self.extensions.to_der().map(|extensions| Der::tagged(0, [extensions]));
        signer.sign(Der::sequence(fields.into_iter().chain(entries).chain(extensions)))
    }

    pub fn drift(&self, current: &RevocationList) -> Result<Dict> {
        let changes = Dict::new();
        if current.signed.has_other_digest_than(self.digest) {
            changes.insert("digest", self.digest.name());
        }
        if current.issuer != self.issuer {
            changes.insert("issuer_name", self.issuer.to_string());
        }
        if !current.signed.is_by(&self.key.public)? {
            changes.insert("public_key", true);
        }
        let (old, new) = (by_serial(&current.entries), by_serial(&self.entries));
        let serials = |among: &[Entry], is_meant: &dyn Fn(&Entry) -> bool| {
            among.iter().filter(|entry| is_meant(entry)).map(|entry| serial_text(&entry.serial)).collect()
        };
        let revocations = differences(
            serials(&self.entries, &|entry| !old.contains_key(&entry.serial)),
            serials(&self.entries, &|entry| {
                old.get(&entry.serial).is_some_and(|old| old.extensions.drift(&entry.extensions).is_some())
            }),
            serials(&current.entries, &|entry| !new.contains_key(&entry.serial)),
        );
        revocations.into_iter().for_each(|drift| changes.insert("revocations", drift));
        current
            .extensions
            .drift(&self.extensions)
            .into_iter()
            .for_each(|drift| changes.insert("extensions", drift));
        Ok(changes)
    }
}
