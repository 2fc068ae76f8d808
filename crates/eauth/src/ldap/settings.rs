//! The `auth.ldap.*` settings, and the connection that they describe.

use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_value::{Error, ErrorKind, Result, Str, bail};
use ldap3::{Ldap, LdapConnAsync, LdapConnSettings, Scope};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

const TIME_TO_CONNECT: Duration = Duration::from_secs(10);

pub(super) struct Settings<'a>(pub &'a Config);

impl Settings<'_> {
    pub fn text(&self, name: &str) -> Option<Str> {
        self.0.text(&format!("auth.ldap.{name}"))
    }

    /// A setting that is given as empty stays so.
    pub fn or(&self, name: &str, usual: &str) -> Str {
        let is_given = self.0.given(&format!("auth.ldap.{name}")).is_some();
        self.text(name).unwrap_or_else(|| if is_given { "" } else { usual }.into())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.0.flag(&format!("auth.ldap.{name}"))
    }

    pub fn scope(&self) -> Result<Scope> {
        match &*self.or("scope", "2") {
            "0" => Ok(Scope::Base),
            "1" => Ok(Scope::OneLevel),
            "2" => Ok(Scope::Subtree),
            other => bail!(Config, "auth.ldap.scope must be 0, 1 or 2, not '{other}'"),
        }
    }

    /// The setting with `user`, which is already escaped, for each `{{ username }}`. One that does not name the user
    /// would let the holder of one password in under any name.
    pub fn filled(&self, name: &str, user: &str) -> Result<String> {
        let template = self.or(name, "");
        let Some((head, rest)) = template.split_once("{{") else {
            bail!(Config, "auth.ldap.{name} must hold {{{{ username }}}}");
        };
        let fill = |piece: &str| match piece.split_once("}}") {
            Some((inside, after)) if inside.trim() == "username" && !template.contains("{%") => {
                Ok(format!("{user}{after}"))
            }
            _ => bail!(Config, "auth.ldap.{name} may hold {{{{ username }}}}, and no other Jinja"),
        };
        [Ok(head.to_owned())].into_iter().chain(rest.split("{{").map(fill)).collect()
    }

    /// To the first server that answers.
    pub async fn connect(&self) -> Result<Ldap> {
        if self.flag("tls") && self.flag("starttls") {
            bail!(
                Config,
                "Cannot bind with both starttls and tls enabled. Please enable only one of the protocols"
            );
        }
        let (scheme, port) = if self.flag("tls") { ("ldaps", "636") } else { ("ldap", "389") };
        let by_parts =
            || format!("{scheme}://{}:{}", self.or("server", "localhost"), self.or("port", port)).into();
        let (addresses, options, mut failures) =
            (self.text("uri").unwrap_or_else(by_parts), self.options()?, Vec::new());
        for address in addresses.split([' ', ',']).filter(|address| !address.is_empty()) {
            if self.flag("tls") && !address.starts_with("ldaps://") {
                bail!(Config, "auth.ldap.tls is set, but {address} is not an ldaps:// address");
            }
            match LdapConnAsync::with_settings(options.clone(), address).await {
                Ok((connection, ldap)) => {
                    tokio::spawn(connection.drive());
                    return Ok(ldap);
                }
                Err(cause) => failures.push(format!("{address}: {cause}")),
            }
        }
        bail!(Execution, "Failed to reach LDAP server {}", failures.join("; "))
    }

    fn options(&self) -> Result<LdapConnSettings> {
        let options =
            LdapConnSettings::new().set_conn_timeout(TIME_TO_CONNECT).set_starttls(self.flag("starttls"));
        let Some(file) = self.text("ca_file").filter(|_| !self.flag("no_verify")) else {
            return Ok(options.set_no_tls_verify(self.flag("no_verify")));
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            CertificateDer::pem_slice_iter(&brine_host::read_regular(&*file)?).flatten(),
        );
        if roots.is_empty() {
            return Err(Error::new(
                ErrorKind::Config,
                format!("auth.ldap.ca_file: {file} holds no certificate"),
            ));
        }
        let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .map_err(|cause| Error::new(ErrorKind::Config, format!("TLS: {cause}")))?;
        Ok(options.set_config(Arc::new(builder.with_root_certificates(roots).with_no_client_auth())))
    }
}
