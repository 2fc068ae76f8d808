//! What a certificate should say: signing that, and comparing it with a certificate that exists.

use std::path::PathBuf;

use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;

use crate::arguments::{self, Serial, get};
use crate::certificate::Certificate;
use crate::der::Der;
use crate::extensions::{CERTIFICATE, Extensions, Parties};
use crate::functions::save;
use crate::name::Name;
use crate::private_key::PrivateKey;
use crate::public_key::PublicKey;
use crate::request::Request;
use crate::signature::{Signer, read_digest};
use crate::source::Source;
use crate::time::Time;
use crate::{policy, remote};

const DEFAULT_DAYS: f64 = 365.0;

/// The arguments that only the machine which signs may choose.
pub const SIGNERS_ARGUMENTS: [&str; 5] =
    ["signing_private_key", "signing_private_key_passphrase", "signing_cert", "copypath", "prepend_cn"];

const SUBJECTS_ARGUMENTS: [&str; 10] = [
    "digest",
    "public_key",
    "private_key",
    "private_key_passphrase",
    "csr",
    "subject",
    "serial_number",
    "not_before",
    "not_after",
    "days_valid",
];

/// A wish for a certificate, and where it is to be signed.
#[derive(Clone)]
pub struct Order {
    server: Option<Str>,
    policy: Option<Str>,
    servers_policy: Option<Dict>,
    arguments: Dict,
}

impl Order {
    pub fn new(server: Option<Str>, policy: Option<Str>, arguments: &Dict) -> Result<Self> {
        let (server, arguments) = (server.filter(|name| !name.is_empty()), arguments::respelled(arguments));
        arguments::warn_of_unknown(
            &arguments,
            CERTIFICATE,
            &[&SIGNERS_ARGUMENTS[..], &SUBJECTS_ARGUMENTS].concat(),
        );
        if server.is_some() && policy.is_none() {
            bail!(
                Invocation,
                "signing_policy must be specified to request a certificate from a remote ca_server"
            );
        }
        digest(&arguments)?;
        Ok(Self { server, policy, servers_policy: None, arguments })
    }

    pub fn is_remote(&self) -> bool {
        self.server.is_some()
    }

    /// Fetches the server's policy, which [`Self::drift`] then compares by.
    pub fn ask_server(&mut self, context: &Context) -> Result<()> {
        let server = self.server.as_ref().zip(self.policy.as_ref());
        self.servers_policy =
            server.map(|(server, name)| remote::policy(context, server, name)).transpose()?;
        Ok(())
    }

    /// The arguments, as the policy leaves them.
    fn under_policy(&self, view: &View) -> Result<Dict> {
        Ok(match (&self.servers_policy, &self.policy) {
            (Some(policy), _) => policy::impose(policy, &self.arguments),
            (None, Some(name)) => policy::impose(&policy::required(view, name)?, &self.arguments),
            (None, None) => self.arguments.clone(),
        })
    }

    pub fn fulfil(&self, context: &Context) -> Result<Certificate> {
        match self.server.as_ref().zip(self.policy.as_ref()) {
            Some((server, policy)) => remote::certificate(context, server, policy, &self.arguments),
            None => issue(context, &self.under_policy(context)?),
        }
    }

    /// How `current` differs from what would be signed. Its dates are not compared.
    pub fn drift(&self, view: &View, current: &Certificate) -> Result<Dict> {
        let arguments = self.under_policy(view)?;
        let signing_key = self.server.is_none().then(|| signing_key(&arguments)).transpose()?;
        let (wanted, changes) = (Contents::new(&arguments, signing_key.as_ref())?, Dict::new());
        if current.signed.has_other_digest_than(digest(&arguments)?) {
            changes.insert("digest", arguments.get("digest"));
        }
        if get(&arguments, "serial_number")?.is_some_and(|Serial(serial)| serial != current.serial) {
            changes.insert("serial_number", arguments.get("serial_number"));
        }
        if wanted.key != current.key {
            changes.insert("private_key", true);
        }
        if let Some(authority) = &wanted.authority
            && !current.signed.is_by(&authority.key)?
        {
            changes.insert("signing_private_key", true);
        }
        if wanted.subject != current.subject {
            changes.insert("subject_name", wanted.subject.to_string());
        }
        if *wanted.issuer() != current.issuer {
            changes.insert("issuer_name", wanted.issuer().to_string());
        }
        current
            .extensions
            .drift(&wanted.extensions)
            .into_iter()
            .for_each(|drift| changes.insert("extensions", drift));
        Ok(changes)
    }
}

pub fn digest(arguments: &Dict) -> Result<Algorithm> {
    read_digest(get::<Str>(arguments, "digest")?.as_deref().unwrap_or("sha256"))
}

/// The key that the argument `name` gives, under `name_passphrase`.
pub fn private_key(arguments: &Dict, name: &str) -> Result<Option<PrivateKey>> {
    let passphrase: Option<Str> = get(arguments, &format!("{name}_passphrase"))?;
    get(arguments, name)?.map(|source| PrivateKey::load(&source, passphrase.as_deref())).transpose()
}

/// The key to certify, unless a request is to supply it.
pub fn subject_key(arguments: &Dict) -> Result<Option<PublicKey>> {
    match private_key(arguments, "private_key")? {
        Some(key) => Ok(Some(key.public)),
        None => get(arguments, "public_key")?.as_ref().map(PublicKey::load).transpose(),
    }
}

fn signing_key(arguments: &Dict) -> Result<PrivateKey> {
    private_key(arguments, "signing_private_key")?.ok_or_else(|| {
        Error::new(
            ErrorKind::Invocation,
            "Creating a certificate locally at least requires a signing private key.",
        )
    })
}

pub fn check_pair(authority: &Certificate, key: &PrivateKey) -> Result<()> {
    if authority.key != key.public {
        bail!(Invocation, "Signing private key does not match the certificate's public key");
    }
    Ok(())
}

struct Contents {
    /// `None` if the certificate signs itself.
    authority: Option<Certificate>,
    subject: Name,
    key: PublicKey,
    extensions: Extensions,
}

impl Contents {
    fn new(arguments: &Dict, signing_key: Option<&PrivateKey>) -> Result<Self> {
        let request = get::<Source>(arguments, "csr")?.as_ref().map(Request::load).transpose()?;
        let authority =
            get::<Source>(arguments, "signing_cert")?.as_ref().map(Certificate::load).transpose()?;
        let key = match &authority {
            None => signing_key.map(|key| key.public.clone()),
            Some(_) => subject_key(arguments)?.or_else(|| Some(request.as_ref()?.key.clone())),
        };
        let Some(key) = key else {
            bail!(
                Invocation,
                "This certificate is not self-signed (signing_cert is set) and thus needs public_key, private_key \
                 or csr to derive public key to sign"
            );
        };
        authority.iter().zip(signing_key).try_for_each(|(authority, key)| check_pair(authority, key))?;
        let parties = Parties { subject: Some(&key), issuer: authority.as_ref() };
        let mut extensions = Extensions::build(arguments, CERTIFICATE, parties)?;
        request.iter().for_each(|request| extensions.adopt(&request.extensions));
        Ok(Self { authority, subject: Name::subject(arguments)?, key, extensions })
    }

    fn issuer(&self) -> &Name {
        self.authority.as_ref().map_or(&self.subject, |authority| &authority.subject)
    }
}

fn validity(arguments: &Dict) -> Result<Der> {
    let start = get(arguments, "not_before")?.unwrap_or_else(Time::now);
    let end = match get(arguments, "not_after")? {
        Some(end) => end,
        None => Time::in_days(get(arguments, "days_valid")?.unwrap_or(DEFAULT_DAYS))?,
    };
    if end < start {
        bail!(Invocation, "The certificate would end ({end}) before it starts ({start})");
    }
    Ok(Der::sequence([start.to_der(), end.to_der()]))
}

/// Signs on this machine, with arguments on which any policy has been imposed.
pub fn issue(context: &Context, arguments: &Dict) -> Result<Certificate> {
    let certificate = sign(arguments)?;
    if let Some(folder) = get::<PathBuf>(arguments, "copypath")? {
        let name = certificate
            .subject
            .common_name()
            .filter(|_| arguments.get("prepend_cn").is_some_and(|flag| flag.is_true()));
        // The subject chooses its name, which must not lead out of the folder.
        let prefix = name.map(|name| format!("{}-", name.replace(['/', '\0'], "_"))).unwrap_or_default();
        save(
            context,
            &folder.join(format!("{prefix}{:x}.crt", certificate.serial)),
            certificate.to_pem().as_bytes(),
            false,
        )?;
    }
    Ok(certificate)
}

pub fn sign(arguments: &Dict) -> Result<Certificate> {
    let key = signing_key(arguments)?;
    let (contents, signer) =
        (Contents::new(arguments, Some(&key))?, Signer { key: &key, digest: digest(arguments)? });
    let Serial(serial) = get(arguments, "serial_number")?.map_or_else(Serial::random, Ok)?;
    let fields = [
        Der::tagged(0, [Der::integer(2)]),
        Der::integer(serial),
        signer.algorithm(),
        contents.issuer().der.clone(),
        validity(arguments)?,
        contents.subject.der.clone(),
        contents.key.to_der(),
    ];
    let extensions = contents.extensions.to_der().map(|extensions| Der::tagged(3, [extensions]));
    let signed = signer.sign(Der::sequence(fields.into_iter().chain(extensions)))?;
    Certificate::parse(&signed)
        .ok_or_else(|| Error::new(ErrorKind::Execution, "The new certificate is malformed"))
}
