//! The functions that make keys, certificates, requests and revocation lists.

use std::path::PathBuf;

use brine_runtime::prelude::*;

use super::{Pkcs12, save};
use crate::arguments::{get, refuse_unknown};
use crate::certificate::{Certificate, Chain};
use crate::issuing::Order;
use crate::private_key::Recipe;
use crate::request::{self, Requester};
use crate::revocation::{self, Revocations};
use crate::source::{Encoded, Encoding};

pub static FUNCTIONS: Module =
    Module::new("x509", &[&CREATE_CERTIFICATE, &CREATE_CRL, &CREATE_CSR, &CREATE_PRIVATE_KEY]);

const KEY: &str = "Private key";

#[derive(Params)]
struct Destination {
    path: Option<PathBuf>,
    #[default(false)]
    raw: bool,
}

impl Destination {
    fn deliver(self, context: &Context, what: &str, encoded: Encoded) -> Result<Value> {
        let Some(path) = self.path else { return Ok(encoded.into_answer(self.raw)) };
        save(context, &path, encoded.bytes(), what == KEY)?;
        Ok(match encoded {
            Encoded::Text(_) => format!("PEM written to {}", path.display()).into(),
            Encoded::Binary(_) if what == KEY => Value::None,
            Encoded::Binary(_) => format!("{what} written to {}", path.display()).into(),
        })
    }
}

/// Which private key is wanted, and how it is stored.
#[derive(Params)]
pub struct KeyOptions {
    #[default("rsa")]
    pub algo: Str,
    pub keysize: Option<u64>,
    pub passphrase: Option<Str>,
    #[default("pem")]
    pub encoding: Str,
}

impl KeyOptions {
    /// Takes `bits`, the older name of `keysize`, and refuses what is left.
    pub fn with_keywords(self, keywords: &Dict) -> Result<Self> {
        let keysize = get(keywords, "bits")?.or(self.keysize);
        keywords.remove("bits");
        refuse_unknown(keywords, &["cipher", "verbose", "text"])?;
        Ok(Self { keysize, ..self })
    }
}

/// Makes a private key, and returns it or writes it to `path`.
///
/// `algo` is `rsa` (with a `keysize` of 2048, 3072 or 4096), `ec` (256, 384 or 521) or `ed25519`. `encoding`
/// is `pem` or `der`, which is returned in base64 unless `raw` is set.
///
///     salt '*' x509.create_private_key algo=ec path=/etc/pki/www.key
#[function]
fn create_private_key(
    context: &Context,
    #[group] options: KeyOptions,
    #[default(false)] _pkcs12_encryption_compat: bool,
    #[group] destination: Destination,
    kwargs: Keywords,
) -> Result<Value> {
    let options = options.with_keywords(&kwargs.0)?;
    let encoding = Encoding::read(&options.encoding, Encoding::OF_KEYS)?;
    let key = Recipe::new(&options.algo, options.keysize)?.generate()?;
    destination.deliver(context, KEY, key.encode(encoding, options.passphrase.as_deref())?)
}

/// Who signs a certificate, and how it is stored.
#[derive(Params)]
pub struct CertificateOptions {
    pub ca_server: Option<Str>,
    pub signing_policy: Option<Str>,
    #[default("pem")]
    pub encoding: Str,
    pub append_certs: Option<Value>,
}

/// Signs a certificate, and returns it or writes it to `path`.
///
/// It takes the arguments of the state `x509.certificate_managed` that describe the certificate. `copypath` is
/// a folder that gets a copy named after the serial number, and with `prepend_cn` after the common name too.
///
///     salt '*' x509.create_certificate signing_private_key=/etc/pki/www.key CN=www.example.com
#[function]
fn create_certificate(
    context: &Context,
    #[group] options: CertificateOptions,
    #[group] _pkcs12: Pkcs12,
    path: Option<PathBuf>,
    #[default(true)] overwrite: bool,
    #[default(false)] raw: bool,
    kwargs: Keywords,
) -> Result<Value> {
    let encoding = Encoding::read(&options.encoding, Encoding::OF_CERTIFICATES)?;
    let order = Order::new(options.ca_server, options.signing_policy, &kwargs.0)?;
    if let Some(path) = path.as_ref().filter(|path| !overwrite && path.is_file()) {
        return Ok(format!("The file at {} exists and overwrite was set to false", path.display()).into());
    }
    let rest = Certificate::load_all(options.append_certs)?;
    let chain = Chain { first: order.fulfil(context)?, rest, encoding };
    Destination { path, raw }.deliver(context, "Certificate", chain.encode()?)
}

/// Makes a signing request, with a subject and extensions as `x509.certificate_managed` takes them.
///
///     salt '*' x509.create_csr /etc/pki/www.key CN=www.example.com
#[function]
fn create_csr(
    context: &Context,
    #[group] requester: Requester,
    #[default("pem")] encoding: &str,
    #[group] destination: Destination,
    kwargs: Keywords,
) -> Result<Value> {
    let encoding = Encoding::read(encoding, Encoding::PLAIN)?;
    let signed = request::Wanted::new(&requester, &kwargs.0)?.sign()?;
    destination.deliver(context, "CSR", encoding.write(request::LABEL, &signed))
}

/// Signs a revocation list, with the arguments of the state `x509.crl_managed`.
///
///     salt '*' x509.create_crl /etc/pki/ca.key '[{serial_number: "0A:1B"}]' signing_cert=/etc/pki/ca.crt
#[function]
fn create_crl(
    context: &Context,
    #[group] revocations: Revocations,
    #[group] options: revocation::Options,
    #[group] destination: Destination,
    kwargs: Keywords,
) -> Result<Value> {
    refuse_unknown(&kwargs.0, &["text"])?;
    let encoding = Encoding::read(&options.encoding, Encoding::PLAIN)?;
    let signed = revocation::Wanted::new(&revocations, &options)?.sign()?;
    destination.deliver(context, "CRL", encoding.write(revocation::LABEL, &signed))
}
