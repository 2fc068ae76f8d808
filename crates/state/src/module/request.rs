//! Runs that one person asks for and another approves.

use std::path::PathBuf;

use brine_runtime::prelude::*;

use super::apply::apply;
use crate::store;

fn path(view: &View) -> PathBuf {
    view.config().path("cachedir").join("state_requests")
}

/// Makes a dry run of `state.apply`, and stores it under `name` for `state.run_request`.
///
///     salt '*' state.request nginx name=upgrade
#[function(output = "highstate")]
pub fn request(context: &Context, mods: Option<Value>, kwargs: Keywords) -> Result<Value> {
    let Keywords(options) = kwargs;
    options.insert("test", true);
    let preview = apply(context, mods.clone(), for_applying(&options))?;
    let requests = store::read(&path(context))?.unwrap_or_default();
    let name = options.get("name").map_or_else(|| "default".into(), |name| name.to_str());
    requests.insert(name, dict! { "test_run" => &preview, "mods" => mods, "kwargs" => options });
    store::write(context, &path(context), &requests)?;
    Ok(preview)
}

/// Shows the stored requests, or the one with this `name`.
///
///     salt '*' state.check_request upgrade
#[function(output = "highstate")]
pub fn check_request(view: &View, name: Option<&str>) -> Result<Value> {
    let requests = store::read(&path(view))?.unwrap_or_default();
    match name {
        Some(name) if !requests.is_empty() => requests.get(name).ok_or_else(|| {
            Error::new(ErrorKind::Invocation, format!("There is no state request named '{name}'"))
        }),
        _ => Ok(requests.into()),
    }
}

/// Forgets the stored requests, or the one with this `name`. It is false if there are only others.
///
///     salt '*' state.clear_request upgrade
#[function]
pub fn clear_request(context: &Context, name: Option<&str>) -> Result<bool> {
    let path = path(context);
    if let Some(name) = name
        && let Some(requests) = store::read(&path)?
    {
        if requests.remove(name).is_none() {
            return Ok(false);
        }
        if !requests.is_empty() {
            return store::write(context, &path, &requests).map(|()| true);
        }
    }
    context.writer().remove(&path).map(|_| true)
}

/// Applies a stored request, then forgets it. Further keywords replace those that it was made with.
///
///     salt '*' state.run_request upgrade
#[function(output = "highstate")]
pub fn run_request(context: &Context, #[default("default")] name: &str, kwargs: Keywords) -> Result<Value> {
    let Some(request) = store::read(&path(context))?.and_then(|requests| requests.get(name)) else {
        return Ok(Dict::new().into());
    };
    let options = request.get("kwargs").and_then(|options| options.as_dict().cloned()).unwrap_or_default();
    options.remove("test");
    options.update(&kwargs.0);
    let answer = apply(context, request.get("mods"), for_applying(&options))?;
    let is_dry = options.get("test").is_some_and(|flag| flag.is_true());
    if !is_dry && answer.as_dict().is_some() {
        clear_request(context, Some(name))?;
    }
    Ok(answer)
}

fn for_applying(options: &Dict) -> Keywords {
    let options = options.deep_copy();
    options.remove("name");
    Keywords(options)
}
