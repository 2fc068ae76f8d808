//! `sslmode` and `sslrootcert`: whether to use TLS, and which servers to believe.

use std::path::Path;
use std::sync::Arc;

use brine_value::{Error, ErrorKind, Result, bail};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::settings::Settings;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyAuthority,
    VerifyFull,
}

pub struct Policy {
    pub mode: Mode,
    authorities: Option<String>,
}

impl Policy {
    /// Salt has no settings for these, but its driver heeds libpq's variables.
    pub(crate) fn read(settings: &Settings) -> Result<Self> {
        let text = |key, variable| settings.get::<Option<String>>(key, std::env::var(variable).ok());
        let authorities = text("sslrootcert", "PGSSLROOTCERT")?;
        Self::new(text("sslmode", "PGSSLMODE")?.as_deref(), authorities, "the setting postgres:sslrootcert")
    }

    /// `source` says where the file of `authorities` is named.
    pub fn new(mode: Option<&str>, authorities: Option<String>, source: &str) -> Result<Self> {
        let mode = match mode {
            Some("disable") => Mode::Disable,
            Some("allow" | "prefer") | None => Mode::Prefer,
            Some("require") => Mode::Require,
            Some("verify-ca") if authorities.is_some() => Mode::VerifyAuthority,
            Some("verify-ca") => {
                bail!(Config, "the sslmode verify-ca needs {source}")
            }
            Some("verify-full") => Mode::VerifyFull,
            Some(other) => {
                bail!(
                    Config,
                    "the sslmode '{other}' is not disable, prefer, require, verify-ca or verify-full"
                )
            }
        };
        Ok(Self { mode, authorities })
    }

    pub(crate) fn client(&self) -> Result<ClientConfig> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = Verifier {
            roots: self.roots()?,
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|cause| Error::new(ErrorKind::Config, format!("Cannot set up TLS: {cause}")))?;
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
    }

    /// `None` if any certificate will do.
    fn roots(&self) -> Result<Option<RootCertStore>> {
        let found = match (&self.authorities, self.mode) {
            (_, Mode::Prefer) | (None, Mode::Require) => return Ok(None),
            (Some(file), _) => rustls_native_certs::load_certs_from_paths(Some(Path::new(file)), None),
            (None, _) => rustls_native_certs::load_native_certs(),
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found.certs);
        if let Some(file) = self.authorities.as_ref().filter(|_| roots.is_empty()) {
            bail!(Config, "cannot read any certificate from the sslrootcert {file}");
        }
        Ok(Some(roots))
    }
}

#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
