//! The functions that describe and verify.

use brine_runtime::prelude::*;
use brine_text::glob;
use brine_value::FromValue;

use crate::certificate::{Certificate, Chain};
use crate::private_key::{Opened, PrivateKey};
use crate::public_key::PublicKey;
use crate::request::Request;
use crate::revocation::RevocationList;
use crate::source::Source;

pub static FUNCTIONS: Module = Module::new(
    "x509",
    &[
        &EXPIRED,
        &EXPIRES,
        &GET_PRIVATE_KEY_SIZE,
        &GET_PUBLIC_KEY,
        &READ_CERTIFICATE,
        &READ_CERTIFICATES,
        &READ_CRL,
        &READ_CSR,
        &VERIFY_CRL,
        &VERIFY_PRIVATE_KEY,
        &VERIFY_SIGNATURE,
        &WILL_EXPIRE,
    ],
);

pub fn for_each_file(pattern: &str, read: impl Fn(&Source) -> Result<Value>) -> Result<Dict> {
    let read_file = |path: std::path::PathBuf| {
        let file = Source(path.into());
        let report = read(&file).map_err(|error| error.with_hint(format!("in {}", file.0)))?;
        Ok((file.0, report))
    };
    glob::expand(pattern).into_iter().filter(|path| path.is_file()).map(read_file).collect()
}

/// Describes a certificate. Like every key or certificate that `x509` takes, it may be a path, PEM, or DER as
/// bytes, base64 or hexadecimal.
///
///     salt '*' x509.read_certificate /etc/pki/www.crt
#[function]
fn read_certificate(certificate: Source) -> Result<Dict> {
    Certificate::load(&certificate)?.describe()
}

/// Describes the certificate in each file that matches a glob.
///
///     salt '*' x509.read_certificates '/etc/pki/*.crt'
#[function]
fn read_certificates(glob_path: &str) -> Result<Dict> {
    for_each_file(glob_path, |file| Ok(Certificate::load(file)?.describe()?.into()))
}

/// Describes a revocation list.
///
///     salt '*' x509.read_crl /etc/pki/ca.crl
#[function]
fn read_crl(crl: Source) -> Result<Dict> {
    RevocationList::load(&crl)?.describe()
}

/// Describes a signing request.
///
///     salt '*' x509.read_csr /etc/pki/www.csr
#[function]
fn read_csr(csr: Source) -> Result<Dict> {
    Request::load(&csr)?.describe()
}

/// Tells whether a certificate ends within so many days.
///
///     salt '*' x509.expires /etc/pki/www.crt days=7
#[function]
fn expires(certificate: Source, #[default(0)] days: f64) -> Result<bool> {
    Certificate::load(&certificate)?.expires_within(days)
}

fn expiry_report(source: &Source, verdict: &str, days: f64) -> Result<Dict> {
    let certificate = Certificate::load(source)?;
    let report: Dict = source.path().map(|path| ("path", path)).into_iter().collect();
    certificate.subject.common_name().into_iter().for_each(|name| report.insert("cn", name));
    report.insert(verdict, certificate.expires_within(days)?);
    Ok(report)
}

/// Tells whether a certificate has ended, with its path and common name.
///
///     salt '*' x509.expired /etc/pki/www.crt
#[function]
fn expired(certificate: Source) -> Result<Dict> {
    expiry_report(&certificate, "expired", 0.0)
}

/// Tells whether a certificate ends within so many days, with its path and common name.
///
///     salt '*' x509.will_expire /etc/pki/www.crt 30
#[function]
fn will_expire(certificate: Source, days: Value) -> Result<Dict> {
    let report = expiry_report(&certificate, "will_expire", f64::from_value(days.clone())?)?;
    report.insert("check_days", days);
    Ok(report)
}

/// Returns the size of an RSA or EC key in bits.
///
///     salt '*' x509.get_private_key_size /etc/pki/www.key
#[function]
fn get_private_key_size(private_key: Source, passphrase: Option<&str>) -> Result<Option<u64>> {
    Ok(PrivateKey::load(&private_key, passphrase)?.public.size())
}

fn any_public_key(source: &Source, passphrase: Option<&str>) -> Result<PublicKey> {
    let loaded = source.load()?;
    let in_certificate = || Some(Chain::find(&loaded)?.first.key);
    if let Some(key) =
        PublicKey::find(&loaded).or_else(in_certificate).or_else(|| Some(Request::find(&loaded)?.key))
    {
        return Ok(key);
    }
    match PrivateKey::open(&loaded, passphrase)? {
        Opened::NoKey => {
            bail!(Execution, "Could not load key as certificate, public key, private key or CSR")
        }
        opened => Ok(opened
            .into_key(&loaded)
            .map_err(|error| error.reword(ErrorKind::Execution, str::to_owned))?
            .public),
    }
}

/// Returns as PEM the public key of a certificate, a private key or a signing request.
///
///     salt '*' x509.get_public_key /etc/pki/www.key
#[function]
#[expect(non_snake_case, reason = "Salt's name for the argument")]
fn get_public_key(key: Source, passphrase: Option<&str>, asObj: Option<Value>) -> Result<String> {
    asObj.iter().for_each(|_| log::warn!("x509.get_public_key has no use for the argument 'asObj'"));
    Ok(any_public_key(&key, passphrase)?.to_pem())
}

/// Tells whether a revocation list was signed with the key of `cert`.
///
///     salt '*' x509.verify_crl /etc/pki/ca.crl /etc/pki/ca.crt
#[function]
fn verify_crl(crl: Source, cert: Source) -> Result<bool> {
    RevocationList::load(&crl)?.signed.is_by(&any_public_key(&cert, None)?)
}

/// Tells whether a private key belongs to a public key, a certificate or a signing request.
///
///     salt '*' x509.verify_private_key /etc/pki/www.key /etc/pki/www.crt
#[function]
fn verify_private_key(private_key: Source, public_key: Source, passphrase: Option<&str>) -> Result<bool> {
    Ok(PrivateKey::load(&private_key, passphrase)?.public == any_public_key(&public_key, None)?)
}

/// Tells whether a certificate was signed with a key, which by default is its own.
///
///     salt '*' x509.verify_signature /etc/pki/www.crt /etc/pki/ca.crt
#[function]
fn verify_signature(
    certificate: Source,
    signing_pub_key: Option<Source>,
    signing_pub_key_passphrase: Option<&str>,
) -> Result<bool> {
    let signed = Certificate::load(&certificate)?.signed;
    signed
        .is_by(&any_public_key(signing_pub_key.as_ref().unwrap_or(&certificate), signing_pub_key_passphrase)?)
}
