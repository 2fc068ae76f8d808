//! Signing on another minion: the side that asks, and the side that answers.

use brine_runtime::prelude::*;
use brine_value::FromValue;

use crate::arguments::{get, respelled};
use crate::certificate::Certificate;
use crate::issuing::{self, SIGNERS_ARGUMENTS};
use crate::request::Request;
use crate::source::Source;
use crate::{pem, policy};

pub static FUNCTIONS: Module = Module::new("x509", &[&GET_SIGNING_POLICY, &SIGN_REMOTE_CERTIFICATE]);

const TIMEOUT_SECONDS: i64 = 60;
const OWN_SECRETS: [&str; 2] = ["private_key", "private_key_passphrase"];

/// Returns a signing policy from the pillar or the settings, or as `ca_server` tells it.
///
///     salt '*' x509.get_signing_policy www
#[function(order = "signing_policy!")]
fn get_signing_policy(
    context: &Context,
    signing_policy: Option<&str>,
    ca_server: Option<&str>,
) -> Result<Dict> {
    match (signing_policy, ca_server) {
        (Some(name), Some(server)) => policy(context, server, name),
        (Some(name), None) => policy::find(context, name),
        (None, _) => Ok(Dict::new()),
    }
}

/// Signs for another minion under one of this minion's policies. The states call it through `publish.publish`.
///
/// A policy's `minions` is a glob of the ids that may use it. Only the policy can name files of this machine.
///
///     salt ca x509.sign_remote_certificate www '{}' get_signing_policy_only=True
#[function]
fn sign_remote_certificate(
    context: &Context,
    signing_policy: &str,
    kwargs: Dict,
    #[default(false)] get_signing_policy_only: bool,
    more_kwargs: Keywords,
) -> Result<Dict> {
    let answer = || {
        let policy = permitted_policy(context, signing_policy, more_kwargs.0.get("__pub_id"))?;
        if get_signing_policy_only {
            return public_part(policy).map(Value::from);
        }
        let certificate = issuing::issue(context, &policy::impose(&policy, &confined(&kwargs)?))?;
        Ok(Value::bytes(certificate.signed.whole.encode()))
    };
    Ok(match answer() {
        Ok(data) => dict! { "data" => data, "errors" => list![] },
        Err(error) => dict! { "data" => (), "errors" => list![error.message()] },
    })
}

fn permitted_policy(view: &View, name: &str, asker: Option<Value>) -> Result<Dict> {
    let policy = policy::find(view, name)?;
    if policy.is_empty() {
        bail!(Invocation, "signing_policy must be specified and defined on signing minion");
    }
    let Some(permitted) = policy.remove("minions").map(|pattern| pattern.to_str()) else { return Ok(policy) };
    let Some(asker) = asker else { bail!(Invocation, "minion sending this request could not be identified") };
    if permitted.contains('@') {
        bail!(
            Invocation,
            "Brine cannot match a compound expression in a signing policy's minions; use a glob"
        );
    }
    if !brine_text::glob::matches(&permitted, &asker.to_str()) {
        bail!(Invocation, "minion not permitted to use specified signing policy");
    }
    Ok(policy)
}

fn public_part(policy: Dict) -> Result<Dict> {
    policy.remove("signing_private_key");
    policy.remove("signing_private_key_passphrase");
    if let Some(source) = get(&policy, "signing_cert")? {
        policy.insert("signing_cert", Value::bytes(Certificate::load(&source)?.signed.whole.encode()));
    }
    Ok(policy)
}

/// The arguments that may pass from one machine to the other.
fn travelling(arguments: &Dict) -> Dict {
    let arguments = respelled(arguments);
    for name in SIGNERS_ARGUMENTS.iter().chain(&OWN_SECRETS) {
        arguments.remove(name);
    }
    arguments
}

/// What another minion asked for, with nothing in it that could be taken for a path.
fn confined(asked: &Dict) -> Result<Dict> {
    let arguments = travelling(asked);
    for name in ["public_key", "csr"] {
        let Some(given) = arguments.get(name).filter(|given| !matches!(given, Value::Bytes(_))) else {
            continue;
        };
        match given.as_str().filter(|text| text.contains(pem::BEGIN)) {
            Some(text) => arguments.insert(name, Value::bytes(text.as_bytes())),
            None => bail!(Invocation, "{name} must be sent as PEM or as bytes"),
        }
    }
    Ok(arguments)
}

fn ask(context: &Context, server: &str, question: Vec<Value>) -> Result<Value> {
    let call = args![server, "x509.sign_remote_certificate"; "arg" => question, "timeout" => TIMEOUT_SECONDS];
    let answers = context.call("publish.publish", call)?;
    let Some(answer) = answers.as_dict().and_then(|answers| answers.values().into_iter().next()) else {
        bail!(
            Invocation,
            "ca_server did not respond. Salt master must permit peers to call the sign_remote_certificate function."
        );
    };
    let Some(data) = answer.get("data") else {
        log::error!("The ca_server {server} answered: {answer}");
        bail!(Execution, "Received invalid return value from ca_server. See minion log for details");
    };
    match answer.get("errors").filter(Value::is_true).map(Vec::<String>::from_value).transpose()? {
        Some(errors) => bail!(Execution, "ca_server reported errors:\n{}", errors.join("\n")),
        None => Ok(data),
    }
}

pub fn policy(context: &Context, server: &str, name: &str) -> Result<Dict> {
    let question = vec![name.into(), Dict::new().into(), true.into()];
    let policy = Dict::from_value(ask(context, server, question)?)?;
    if let Some(source) = get(&policy, "signing_cert")? {
        policy.insert("signing_cert", Certificate::load(&source)?.to_pem());
    }
    Ok(policy)
}

pub fn certificate(context: &Context, server: &str, policy: &str, arguments: &Dict) -> Result<Certificate> {
    let sent = travelling(arguments);
    if let Some(key) = issuing::subject_key(arguments)? {
        sent.insert("public_key", key.to_pem());
    }
    if let Some(source) = get(arguments, "csr")? {
        sent.insert("csr", Request::load(&source)?.to_pem());
    }
    let answer = ask(context, server, vec![policy.into(), sent.into(), false.into()])?;
    Certificate::load(&Source(answer)).map_err(|error| {
        error.reword(ErrorKind::Execution, |cause| format!("ca_server did not return a certificate: {cause}"))
    })
}
