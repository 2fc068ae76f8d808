//! The request that the keywords of `http.query` describe.

use std::path::Path;

use brine_config::SALT_VERSION;
use brine_http::Request;
use brine_runtime::prelude::*;
use brine_runtime::{Source, Template};
use brine_text::{base64, url};

use crate::options::Options;
use crate::text_file::read_text;

pub(super) fn build(view: &View, url: &str, options: &Options) -> Result<Request> {
    let overrides = options.take::<Dict>("opts")?.unwrap_or_default();
    let setting = |name: &str| {
        overrides.get(name).and_then(|value| value.freeze().ok()).or_else(|| view.config().get(name))
    };
    let mut transport = brine_http::Options::from_settings(&setting);
    let verify_by_default = setting("verify_ssl").and_then(|verify| verify.as_bool()).unwrap_or(true);
    transport.verify = options.take("verify_ssl")?.unwrap_or(verify_by_default);
    transport.ca_bundle = options.take("ca_bundle")?.or(transport.ca_bundle);

    let method = options.take::<Str>("method")?.unwrap_or_else(|| "GET".into());
    let mut request = Request::new(&method, &with_params(url, options.take("params")?), transport);
    let variables = options.take::<Dict>("template_dict")?.unwrap_or_default();
    let data = from_file(view, "data", options, &variables)?.or(options.take("data")?);
    request.body = data.map(|data| match &data {
        Value::Dict(fields) => form(fields).into_bytes(),
        _ => data.as_bytes().map_or_else(|| data.to_string().into_bytes(), Vec::from),
    });
    request.headers = headers(options, from_file(view, "header", options, &variables)?)?;
    if request.method == "POST" && !request.headers.iter().any(|(name, _)| name == "content-type") {
        request.headers.push(("content-type".into(), "application/x-www-form-urlencoded".into()));
    }
    Ok(request)
}

/// What `data_file` or `header_file` holds, rendered if that is asked for.
fn from_file(view: &View, part: &str, options: &Options, variables: &Dict) -> Result<Option<Value>> {
    let is_template = options.flag(&format!("{part}_render"));
    let pipeline = options.take::<Str>(&format!("{part}_renderer"))?;
    let Some(name) = options.take::<Str>(&format!("{part}_file"))? else { return Ok(None) };
    if !is_template {
        return read_text(&*name).map(|text| Some(text.into()));
    }
    let source = Source::File(Path::new(&*name));
    let template = Template { name: &name, source, saltenv: "base", sls: None, variables: variables.copy() };
    Ok(Some(view.render_data(&template, pipeline.as_deref())?.data))
}

/// With names in lower case.
fn headers(options: &Options, from_file: Option<Value>) -> Result<Vec<(String, String)>> {
    let mut named = options.take::<Dict>("header_dict")?.unwrap_or_default();
    let mut lines = options.take::<Vec<String>>("header_list")?.unwrap_or_default();
    match from_file {
        Some(Value::Dict(from_file)) => named = from_file,
        Some(text) => lines = text.to_str().lines().map(str::to_owned).collect(),
        None => {}
    }
    let headers = dict! { "user-agent" => format!("Salt/{SALT_VERSION} http.query()") };
    let set = |name: &str, value: &str| headers.insert(name.trim().to_lowercase(), value.trim());
    named.pairs().iter().for_each(|(name, value)| set(&name.to_str(), &value.to_str()));
    lines.iter().filter_map(|line| line.split_once(':')).for_each(|(name, value)| set(name, value));
    if let Some(agent) = options.take::<Str>("agent")? {
        set("user-agent", &agent);
    }
    let (username, password) = (options.take::<Str>("username")?, options.take::<Str>("password")?);
    let credentials =
        options.take::<Vec<Str>>("auth")?.or(username.map(|name| vec![name, password.unwrap_or_default()]));
    if let Some(credentials) = credentials {
        set("authorization", &format!("Basic {}", base64::encode(credentials.join(":"))));
    }
    Ok(headers.pairs().iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
}

fn with_params(url: &str, params: Option<Dict>) -> String {
    let Some(params) = params.filter(|params| !params.is_empty()) else { return url.into() };
    let url = url.split('#').next().unwrap_or(url).trim_end_matches(['?', '&']);
    format!("{url}{}{}", if url.contains('?') { '&' } else { '?' }, form(&params))
}

/// Python's `urlencode`.
fn form(fields: &Dict) -> String {
    let escape = |value: &Value| url::quote(value.to_str().as_bytes(), true);
    let field = |(name, value): &(Value, Value)| format!("{}={}", escape(name), escape(value));
    fields.pairs().iter().map(field).collect::<Vec<_>>().join("&")
}
