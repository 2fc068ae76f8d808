//! The `sdb` module: values that settings and pillar name by an `sdb://profile/key` address.

use brine_config::sdb::{Driver, Profile, SCHEME, address};
use brine_runtime::prelude::*;

pub static MODULE: Module = Module::new("sdb", &[&GET, &SET, &DELETE, &GET_OR_SET_HASH]);

/// The address's profile, from the settings or else the pillar, and its key.
fn locate<'a>(view: &View, uri: &'a Value) -> Result<Option<(Profile, &'a str)>> {
    let Some((name, key)) = address(uri) else { return Ok(None) };
    let profile = match Profile::find(view.opts(), name) {
        None => Profile::find(view.pillar()?, name),
        found => found,
    };
    Ok(profile.map(|profile| (profile, key)))
}

/// Returns the value at an address. What is not the address of a known profile comes back as it is, or with
/// `strict` is an error.
///
///     salt '*' sdb.get sdb://secrets/db:password
#[function]
pub(crate) fn get(view: &View, uri: Value, #[default(false)] strict: bool) -> Result<Value> {
    if let Some((profile, key)) = locate(view, &uri)? {
        let value = profile.get(view.host(), key)?;
        return if profile.is_encrypted() {
            brine_pillar::decrypt(view, &value, "gpg", false)
        } else {
            Ok(value)
        };
    }
    match address(&uri) {
        _ if !strict => Ok(uri),
        Some((name, _)) => {
            bail!(Invocation, "SDB profile \"{name}\" wasnt found in the minion configuration")
        }
        None if uri.to_str().starts_with(SCHEME) => {
            bail!(Invocation, "SDB uri must have a profile name as a first part of the uri before the /")
        }
        None => bail!(Invocation, "SDB uri must start with \"{SCHEME}\""),
    }
}

/// Sets an environment variable that has no value yet, and returns its value. Only `env` profiles can be set.
///
///     salt '*' sdb.set sdb://environment/STAGE live
#[function]
fn set(context: &Context, uri: Value, value: Value) -> Result<Value> {
    let Some((profile, key)) = locate(context, &uri)? else { return Ok(false.into()) };
    if profile.driver()? != Driver::Environment {
        bail!(Execution, "Cannot set '{uri}': its sdb driver only reads");
    }
    if profile.get(context.host(), key)?.is_none() {
        if key.contains(['=', '\0']) || value.to_str().contains('\0') {
            bail!(Value, "Cannot set '{uri}': an environment variable cannot have that name or value");
        }
        context.writer().set_child_variable(key, Some(&value.to_str()));
    }
    profile.get(context.host(), key)
}

/// Returns `False` for what is not an address, and otherwise fails, as neither `env` nor `yaml` deletes.
///
///     salt '*' sdb.delete sdb://secrets/old
#[function]
fn delete(view: &View, uri: Value) -> Result<bool> {
    if let Some((profile, _)) = locate(view, &uri)? {
        profile.driver()?;
        bail!(Execution, "Cannot delete '{uri}': its sdb driver does not delete");
    }
    Ok(false)
}

/// Returns the value at an address, after setting it to `length` random `chars` if it has none.
///
///     salt '*' sdb.get_or_set_hash sdb://environment/TOKEN 32
#[function]
fn get_or_set_hash(
    context: &Context,
    uri: Value,
    #[default(8)] length: u32,
    #[default("abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)")] chars: &str,
) -> Result<Value> {
    if !uri.to_str().starts_with(SCHEME) {
        return Ok(false.into());
    }
    match get(context, uri.clone(), false)? {
        Value::None => set(context, uri, context.query("random.get_str", args![length; "chars" => chars])?),
        found => Ok(found),
    }
}
