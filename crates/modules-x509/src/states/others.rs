//! The states for signing requests, revocation lists and plain PEM.

use brine_runtime::prelude::*;
use brine_value::BigInt;

use super::{File, Finding, awaits, is_only};
use crate::arguments::refuse_unknown;
use crate::functions::encoding::entry;
use crate::request::{self, Request, Requester};
use crate::revocation::{self, RevocationList, Revocations};
use crate::source::{Encoded, Encoding, Source};
use crate::time::Time;

pub static STATES: Module =
    Module::new("x509", &[&CRL_MANAGED, &CSR_MANAGED, &PEM_MANAGED]).failing_plainly();

const DEFAULT_DAYS_REMAINING: f64 = 30.0;
const NUMBER: &str = "cRLNumber";

/// Keeps a signing request in a file, with a subject and extensions as `x509.certificate_managed` takes them.
///
///     /etc/pki/www.csr:
///       x509.csr_managed:
///         - private_key: /etc/pki/www.key
///         - CN: www.example.com
#[state]
fn csr_managed(
    view: &View,
    name: Str,
    #[group] requester: Requester,
    #[default("pem")] encoding: &str,
    subject: Option<Value>,
    kwargs: Keywords,
) -> Result<Plan> {
    let (encoding, Keywords(arguments)) = (Encoding::read(encoding, Encoding::PLAIN)?, kwargs);
    arguments.insert("subject", subject);
    File::new(name, &arguments).manage(view, "certificate signing request", |file| {
        let found = file.load()?;
        let current = found.as_ref().and_then(Request::find);
        let changes = match current.as_ref().zip(found.as_ref()) {
            Some((current, found)) if !awaits(view, [requester.private_key.0.clone()]) => {
                let changes = request::Wanted::new(&requester, &arguments)?.drift(current);
                if found.encoding() != encoding {
                    changes.insert("encoding", encoding.name());
                }
                changes
            }
            _ => file.afresh(found.as_ref()),
        };
        let exists = current.is_some();
        let kept = current.map(|request| request.signed.whole).filter(|_| is_only(&changes, &["encoding"]));
        Ok(Finding::new(changes, exists, move |_| {
            let signed = kept.map_or_else(|| request::Wanted::new(&requester, &arguments)?.sign(), Ok)?;
            Ok(encoding.write(request::LABEL, &signed))
        }))
    })
}

/// Keeps a revocation list in a file, and signs a new one when it differs or has less than `days_remaining` (30) to run.
///
/// Each item of `revoked` has a `certificate` or a `serial_number`, and may have `revocation_date`, `not_after` and
/// `extensions` (`CRLReason`, `invalidityDate`, `certificateIssuer`). Certificates that have ended are left out
/// unless `include_expired` is set. The list is valid for `days_valid` (100). Among its own `extensions`,
/// `cRLNumber: auto` counts up with each new list.
///
///     /etc/pki/ca.crl:
///       x509.crl_managed:
///         - signing_private_key: /etc/pki/ca.key
///         - signing_cert: /etc/pki/ca.crt
///         - revoked:
///           - certificate: /etc/pki/lost.crt
#[state]
fn crl_managed(
    view: &View,
    name: Str,
    #[group] revocations: Revocations,
    days_remaining: Option<f64>,
    #[group] options: revocation::Options,
    kwargs: Keywords,
) -> Result<Plan> {
    let file = File::new(name, &kwargs.0);
    refuse_unknown(&kwargs.0, &["text"])?;
    let encoding = Encoding::read(&options.encoding, Encoding::PLAIN)?;
    let counted =
        options.extensions.clone().filter(|extensions| extensions.get(NUMBER) == Some("auto".into()));
    let set_number = move |number: &BigInt| {
        counted.iter().for_each(|extensions| extensions.insert(NUMBER, number.clone()))
    };
    let sources = options.signing_cert.iter().chain([&revocations.signing_private_key]);
    let is_awaited = awaits(view, sources.map(|source| source.0.clone()).chain(revocations.certificates()));
    file.manage(view, "certificate revocation list", |file| {
        let found = file.load()?;
        let current = found.as_ref().and_then(RevocationList::find);
        let number = current.as_ref().and_then(RevocationList::number).unwrap_or_default();
        set_number(&number);
        let changes = match current.as_ref().zip(found.as_ref()) {
            Some((current, found)) if !is_awaited => {
                let changes = revocation::Wanted::new(&revocations, &options)?.drift(current)?;
                if found.encoding() != encoding {
                    changes.insert("encoding", encoding.name());
                }
                let days = days_remaining.unwrap_or(DEFAULT_DAYS_REMAINING);
                if days != 0.0 && current.next_update < Some(Time::in_days(days)?) {
                    changes.insert("expiration", true);
                }
                changes
            }
            _ => file.afresh(found.as_ref()),
        };
        let exists = current.is_some();
        let kept = current.map(|list| list.signed.whole).filter(|_| is_only(&changes, &["encoding"]));
        Ok(Finding::new(changes, exists, move |_| {
            set_number(&(number + 1));
            let signed = kept.map_or_else(|| revocation::Wanted::new(&revocations, &options)?.sign(), Ok)?;
            Ok(encoding.write(revocation::LABEL, &signed))
        }))
    })
}

/// Keeps the first PEM block of `text` in a file, however its lines were broken.
///
/// A new file for a private key has the mode 0600, unless `mode` says otherwise.
///
///     /etc/pki/ca.crt:
///       x509.pem_managed:
///         - text: {{ pillar['ca'] | yaml_dquote }}
#[state]
fn pem_managed(view: &View, name: Str, text: Source, kwargs: Keywords) -> Result<Plan> {
    let file = File::new(name, &kwargs.0);
    refuse_unknown(&kwargs.0, &[])?;
    if awaits(view, [text.0.clone()]) {
        return file.plan(view, Some(&Encoded::Text(text.0.to_string())));
    }
    let block = entry(&text, None)?;
    if block.is_private_key()
        && !file.path().exists()
        && file.arguments.get("mode").is_none_or(|mode| mode.is_none())
    {
        file.arguments.insert("mode", "0600");
    }
    file.plan(view, Some(&Encoded::Text(block.to_string())))
}
