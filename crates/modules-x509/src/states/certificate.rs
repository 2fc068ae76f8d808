//! `x509.certificate_managed`.

use brine_runtime::prelude::*;

use super::{File, Finding, awaits, is_only};
use crate::certificate::{Certificate, Chain};
use crate::extensions::listed;
use crate::functions::Pkcs12;
use crate::functions::creating::CertificateOptions;
use crate::issuing::Order;
use crate::source::Encoding;

pub static STATES: Module = Module::new("x509", &[&CERTIFICATE_MANAGED]).failing_plainly();

const DEFAULT_DAYS_REMAINING: f64 = 90.0;

/// Declares the arguments that a signing policy may overrule, and which therefore travel as a dict.
macro_rules! details {
    ($($name:ident),*) => {
        #[derive(Params)]
        struct Details {
            #[default("sha256")]
            digest: Str,
            $($name: Option<Value>,)*
        }

        impl Details {
            fn into_dict(self) -> Dict {
                dict! { "digest" => self.digest, $(stringify!($name) => self.$name),* }
            }
        }
    };
}

details!(
    signing_private_key,
    signing_private_key_passphrase,
    signing_cert,
    public_key,
    private_key,
    private_key_passphrase,
    csr,
    subject,
    serial_number,
    not_before,
    not_after,
    days_valid
);

/// Keeps a certificate in a file, and signs a new one when it differs or has less than `days_remaining` (90) to run.
///
/// With only `signing_private_key` it signs itself. With `signing_cert` too, it certifies `private_key`,
/// `public_key` or the key of `csr`. A `signing_policy` from `x509_signing_policies` overrules any argument, and
/// with `ca_server` that minion signs under its own policy of that name.
///
/// The subject is `subject` (as in RFC 4514, or a list or dict of parts) or the arguments `C`, `ST`, `L`, `STREET`,
/// `O`, `OU`, `CN`, `MAIL`, `SN`, `GN`, `UID` and `SERIALNUMBER`. It is valid for `days_valid` (365). Extensions are
/// written as for OpenSSL, or as lists and dicts: `basicConstraints`, `keyUsage`, `extendedKeyUsage`,
/// `subjectKeyIdentifier`, `authorityKeyIdentifier`, `subjectAltName`, `issuerAltName`, `authorityInfoAccess`,
/// `crlDistributionPoints`, `certificatePolicies`, `policyConstraints`, `inhibitAnyPolicy`, `nameConstraints`,
/// `noCheck` and `tlsfeature`. `user`, `group`, `mode`, `makedirs`, `backup` and the like go to `file.managed`.
///
///     /etc/pki/www.crt:
///       x509.certificate_managed:
///         - signing_private_key: /etc/pki/www.key
///         - CN: www.example.com
///         - subjectAltName: DNS:www.example.com
#[state]
fn certificate_managed(
    view: &View,
    name: Str,
    days_remaining: Option<f64>,
    #[group] options: CertificateOptions,
    #[group] details: Details,
    #[group] _pkcs12: Pkcs12,
    kwargs: Keywords,
) -> Result<Plan> {
    let (file, arguments) = (File::new(name, &kwargs.0), details.into_dict());
    arguments.update(&kwargs.0);
    let encoding = Encoding::read(&options.encoding, Encoding::OF_CERTIFICATES)?;
    let order = Order::new(options.ca_server, options.signing_policy, &arguments)?;
    let appended = options.append_certs;
    let is_awaited = awaits(view, arguments.values().into_iter().chain(listed(appended.clone())));
    let days_remaining = days_remaining.unwrap_or(DEFAULT_DAYS_REMAINING);
    let wanted = Wanted { file, order, encoding, appended, days_remaining, is_awaited };
    if !wanted.order.is_remote() || !wanted.file.path().is_file() {
        return wanted.plan(view);
    }
    // Only the server knows its policy, and asking for it changes nothing.
    let rehearsed = wanted.clone();
    let action = move |context: &Context| wanted.plan_remotely(context)?.apply(context);
    Ok(Plan::change(Outcome::default(), action)
        .rehearsed_by(move |context| Ok(rehearsed.plan_remotely(context)?.preview().0)))
}

#[derive(Clone)]
struct Wanted {
    file: File,
    order: Order,
    encoding: Encoding,
    appended: Option<Value>,
    days_remaining: f64,
    /// Whether a dry run lacks a key or certificate that an earlier state would make.
    is_awaited: bool,
}

impl Wanted {
    fn drift(&self, view: &View, current: &Chain) -> Result<Dict> {
        let changes = self.order.drift(view, &current.first)?;
        if current.encoding != self.encoding {
            changes.insert("encoding", self.encoding.name());
        }
        if current.first.expires_within(self.days_remaining)? {
            changes.insert("expiration", true);
        }
        if current.rest != Certificate::load_all(self.appended.clone())? {
            changes.insert("additional_certs", true);
        }
        Ok(changes)
    }

    fn plan_remotely(mut self, context: &Context) -> Result<Plan> {
        self.order.ask_server(context)?;
        self.plan(context)
    }

    fn plan(self, view: &View) -> Result<Plan> {
        self.file.clone().manage(view, "certificate", |file| {
            let found = file.load()?;
            let current = found.as_ref().and_then(Chain::find);
            let changes = match &current {
                Some(current) if !self.is_awaited => self.drift(view, current)?,
                _ => file.afresh(found.as_ref()),
            };
            let exists = current.is_some();
            let kept = current
                .map(|chain| chain.first)
                .filter(|_| is_only(&changes, &["additional_certs", "encoding"]));
            Ok(Finding::new(changes, exists, move |context| {
                let (rest, encoding) = (Certificate::load_all(self.appended)?, self.encoding);
                Chain { first: kept.map_or_else(|| self.order.fulfil(context), Ok)?, rest, encoding }.encode()
            }))
        })
    }
}
