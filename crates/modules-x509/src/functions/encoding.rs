//! The functions that change an encoding, or tidy PEM.

use std::path::PathBuf;

use brine_host::read_regular;
use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};

use super::reading::for_each_file;
use super::{Pkcs12, save};
use crate::certificate::{self, Certificate, Chain};
use crate::pem::{self, Block};
use crate::private_key::PrivateKey;
use crate::request::{self, Request};
use crate::revocation::{self, RevocationList};
use crate::source::{Encoding, Source};

pub static FUNCTIONS: Module = Module::new(
    "x509",
    &[
        &ENCODE_CERTIFICATE,
        &ENCODE_CRL,
        &ENCODE_CSR,
        &ENCODE_PRIVATE_KEY,
        &GET_PEM_ENTRIES,
        &GET_PEM_ENTRY,
        &WRITE_PEM,
    ],
);

/// Returns a certificate and any `append_certs` as `pem`, `der`, `pkcs7_pem` or `pkcs7_der`.
///
///     salt '*' x509.encode_certificate /etc/pki/www.crt pkcs7_pem /etc/pki/ca.crt
#[function]
fn encode_certificate(
    certificate: Source,
    #[default("pem")] encoding: &str,
    append_certs: Option<Value>,
    private_key: Option<Value>,
    _private_key_passphrase: Option<Value>,
    #[group] _pkcs12: Pkcs12,
    #[default(false)] raw: bool,
) -> Result<Value> {
    let encoding = Encoding::read(encoding, Encoding::OF_CERTIFICATES)?;
    if private_key.is_some_and(|key| key.is_true()) {
        bail!(Invocation, "Embedding private keys is only supported for pkcs12 encoding");
    }
    let chain = Chain {
        first: Certificate::load(&certificate)?,
        rest: Certificate::load_all(append_certs)?,
        encoding,
    };
    Ok(chain.encode()?.into_answer(raw))
}

/// Returns a revocation list as `pem` or `der`.
///
///     salt '*' x509.encode_crl /etc/pki/ca.crl der
#[function]
fn encode_crl(crl: Source, #[default("pem")] encoding: &str, #[default(false)] raw: bool) -> Result<Value> {
    let encoding = Encoding::read(encoding, Encoding::PLAIN)?;
    Ok(encoding.write(revocation::LABEL, &RevocationList::load(&crl)?.signed.whole).into_answer(raw))
}

/// Returns a signing request as `pem` or `der`.
///
///     salt '*' x509.encode_csr /etc/pki/www.csr der
#[function]
fn encode_csr(csr: Source, #[default("pem")] encoding: &str, #[default(false)] raw: bool) -> Result<Value> {
    let encoding = Encoding::read(encoding, Encoding::PLAIN)?;
    Ok(encoding.write(request::LABEL, &Request::load(&csr)?.signed.whole).into_answer(raw))
}

/// Returns a private key as `pem` or `der`. `private_key_passphrase` opens it, and `passphrase` encrypts the answer.
///
///     salt '*' x509.encode_private_key /etc/pki/www.key der
#[function]
fn encode_private_key(
    private_key: Source,
    #[default("pem")] encoding: &str,
    passphrase: Option<&str>,
    private_key_passphrase: Option<&str>,
    #[default(false)] _pkcs12_encryption_compat: bool,
    #[default(false)] raw: bool,
) -> Result<Value> {
    let encoding = Encoding::read(encoding, Encoding::OF_KEYS)?;
    Ok(PrivateKey::load(&private_key, private_key_passphrase)?.encode(encoding, passphrase)?.into_answer(raw))
}

/// The first block whose label matches the regular expression `label`.
pub fn entry(source: &Source, label: Option<&str>) -> Result<Block> {
    let text = String::from_utf8_lossy(&source.bytes()?).replace("\\n", "\n");
    let pattern = Regex::new(label.unwrap_or("[0-9A-Z ]+"), Flags::default())?;
    for block in pem::blocks(&text) {
        if pattern.full_match(&block.label)?.is_some() {
            return Ok(block);
        }
    }
    let shown = if text.contains("PRIVATE KEY") { "(text with a private key)" } else { &text };
    match label {
        Some(label) => bail!(Invocation, "PEM does not contain a single entry of type {label}:\n{shown}"),
        None => bail!(Invocation, "PEM text not valid:\n{shown}"),
    }
}

/// Returns the first PEM block of a text or file, or the first of `pem_type`, in lines of the usual length.
///
///     salt '*' x509.get_pem_entry /etc/pki/www.pem CERTIFICATE
#[function]
fn get_pem_entry(text: Source, pem_type: Option<&str>) -> Result<String> {
    Ok(entry(&text, pem_type)?.to_string())
}

/// Returns the first PEM block of each file that matches a glob.
///
///     salt '*' x509.get_pem_entries '/etc/pki/*.crt'
#[function]
fn get_pem_entries(glob_path: &str) -> Result<Dict> {
    for_each_file(glob_path, |file| Ok(entry(file, None)?.to_string().into()))
}

/// Writes the first PEM block of a text to a file, which is private if it is new.
///
/// With `overwrite=False` and `pem_type=CERTIFICATE`, the file keeps its private key and DH parameters.
///
///     salt '*' x509.write_pem /etc/pki/bundle.pem /etc/pki/www.crt pem_type=CERTIFICATE
#[function]
fn write_pem(
    context: &Context,
    text: Source,
    path: PathBuf,
    #[default(true)] overwrite: bool,
    pem_type: Option<&str>,
) -> Result<String> {
    let mut blocks = vec![entry(&text, pem_type)?];
    if !overwrite && pem_type == Some(certificate::LABEL) && path.is_file() {
        let old = String::from_utf8_lossy(&read_regular(&path)?).into_owned();
        blocks.splice(..0, pem::blocks(&old).find(Block::is_private_key));
        blocks.extend(pem::blocks(&old).find(|block| block.label == "DH PARAMETERS"));
    }
    let contents: String = blocks.iter().map(Block::to_string).collect();
    save(context, &path, contents.as_bytes(), blocks.iter().any(Block::is_private_key))?;
    Ok(format!("PEM written to {}", path.display()))
}
