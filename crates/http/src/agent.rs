//! Turns [`Options`] into a ureq agent.

use std::sync::Arc;
use std::time::Duration;

use brine_value::{Error, ErrorKind, Result, bail};
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, ProxyProtocol};

use crate::{Options, Proxy};

const MAX_REDIRECTS: u32 = 10;

/// A deadline much further off would overflow the clock.
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

pub(crate) fn build(options: &Options) -> Result<Agent> {
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .root_certs(roots(options)?)
        .disable_verification(!options.verify);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .allow_non_standard_methods(true)
        .user_agent(concat!("Brine/", env!("CARGO_PKG_VERSION")))
        .max_redirects(if options.follow_redirects { MAX_REDIRECTS } else { 0 })
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .timeout_connect(Some(options.connect_timeout.min(MAX_TIMEOUT)))
        .timeout_global(Some(options.timeout.min(MAX_TIMEOUT)))
        .proxy(options.proxy.as_ref().map(proxy).transpose()?);
    Ok(config.build().new_agent())
}

fn roots(options: &Options) -> Result<RootCerts> {
    let found = match &options.ca_bundle {
        Some(bundle) => rustls_native_certs::load_certs_from_paths(Some(bundle), None),
        None => rustls_native_certs::load_native_certs(),
    };
    if let (Some(bundle), []) = (&options.ca_bundle, &*found.certs) {
        bail!(Config, "Cannot read any certificate from the ca_bundle {}", bundle.display());
    }
    let certificates: Vec<_> = found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    Ok(RootCerts::Specific(Arc::new(certificates)))
}

fn proxy(settings: &Proxy) -> Result<ureq::Proxy> {
    let host = settings.host.trim_start_matches("http://");
    let mut builder = ureq::Proxy::builder(ProxyProtocol::Http).host(host).port(settings.port);
    if let Some(username) = &settings.username {
        builder = builder.username(username).password(settings.password.as_deref().unwrap_or_default());
    }
    let builder = settings.except.iter().fold(builder, |builder, host| builder.no_proxy(host));
    builder.build().map_err(|error| Error::new(ErrorKind::Config, format!("Invalid proxy settings: {error}")))
}
