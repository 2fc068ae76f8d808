//! The `http` module.

mod reply;
mod request;

use std::time::{Duration, Instant};

use brine_runtime::prelude::*;

use crate::options::Options;
use reply::Wanted;

pub static MODULE: Module = Module::new("http", &[&QUERY, &WAIT_FOR_SUCCESSFUL_QUERY]);

/// Seconds between tries.
pub(crate) const USUAL_INTERVAL: f64 = 0.1;

/// Salt's keywords for what this client does not do. Going on without one would send another request.
const UNSUPPORTED: [&str; 9] = [
    "cert",
    "cookies",
    "persist_session",
    "formdata",
    "stream",
    "handle",
    "streaming_callback",
    "header_callback",
    "headers_out",
];

/// Sends an HTTP request, and returns its `body`, or an `error`.
///
/// The request: `method`, `params`, `data` or `data_file`, `header_dict`, `header_list` or `header_file`,
/// `username` and `password`, `agent`, `verify_ssl` and `ca_bundle`. `data_render` and `header_render`
/// render those files with the variables in `template_dict`. `opts` overrides settings such as
/// `http_request_timeout`.
///
/// The answer: `status`, `headers` and `text` add what they name. `decode` parses the body into `dict`, as
/// `decode_type` or the content type says: `json`, `yaml` or `plain`. `text_out` saves the body to a file.
///
///     salt '*' http.query https://example.com/api params='{q: web}' decode=True status=True
#[function]
fn query(context: &Context, url: &str, kwargs: Keywords) -> Result<Dict> {
    let options = Options(kwargs.0);
    if let Some(name) = UNSUPPORTED.iter().find(|name| options.flag(name)) {
        bail!(Invocation, "Brine's http.query does not support '{name}'");
    }
    let is_test = options.flag("test");
    let url = match options.take::<Str>("test_url")? {
        Some(test_url) if is_test => test_url,
        None if is_test => return Ok(Dict::new()),
        _ => url.into(),
    };
    let (request, wanted) = (request::build(context, &url, &options)?, Wanted::take(&options)?);
    // Requests are never logged, so `hide_fields` has nothing to hide.
    for (name, _) in options.rest().iter().filter(|(name, _)| name.as_str() != Some("hide_fields")) {
        log::warn!("http.query ignores the argument '{name}'");
    }
    let answer = wanted.answer(context, brine_http::send(&request))?;
    if is_test {
        answer.insert("test", true);
    }
    Ok(answer)
}

/// Repeats `http.query` until it gives no error, for up to `wait_for` seconds, and returns the last answer.
/// `request_interval` is the seconds between tries.
///
///     salt '*' http.wait_for_successful_query http://localhost:8080/health wait_for=60
#[function]
fn wait_for_successful_query(
    context: &Context,
    url: &str,
    #[default(300)] wait_for: f64,
    kwargs: Keywords,
) -> Result<Dict> {
    let (started, options) = (Instant::now(), Options(kwargs.0));
    let interval = options.take("request_interval")?.unwrap_or(USUAL_INTERVAL);
    loop {
        let outcome = query(context, url, Keywords(options.0.copy()));
        let is_final = outcome
            .as_ref()
            .map_or_else(|error| error.kind() == ErrorKind::Invocation, |answer| !answer.contains("error"));
        if is_final || started.elapsed().as_secs_f64() > wait_for {
            return outcome;
        }
        context.job().cancel.sleep(Duration::try_from_secs_f64(interval).unwrap_or_default())?;
    }
}
