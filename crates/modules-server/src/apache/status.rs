//! The page that `mod_status` serves.

use std::time::Duration;

use brine_http::{Options, Request};
use brine_runtime::prelude::*;
use brine_text::base64;
use brine_value::FromValue;

pub static FUNCTIONS: Module = super::control::module(&[&SERVER_STATUS]);

/// What a worker can be doing.
const SCOREBOARD: &str = "_SRWKDCLGI.";

fn fetch(view: &View, profile: &str) -> Result<String> {
    let setting = |name: &str, default: Value| {
        view.query("config.get", args![format!("apache.server-status:{profile}:{name}"), default])
    };
    let url = format!("{}?auto", setting("url", "http://localhost/server-status".into())?);
    let timeout = Duration::from_secs(u32::from_value(setting("timeout", 5.into())?)?.into());
    let options = Options { timeout, proxy: None, ..Options::from_settings(&|name| view.config().get(name)) };
    let mut request = Request::new("GET", &url, options);
    let (user, password) = (setting("user", "".into())?, setting("pass", "".into())?);
    if user.is_true() && password.is_true() {
        request.headers.push((
            "Authorization".into(),
            format!("Basic {}", base64::encode(format!("{user}:{password}"))),
        ));
    }
    let response = brine_http::send(&request)?;
    if !response.is_success() {
        bail!(Execution, "{} answered {}", brine_http::redact(&url), response.status_line());
    }
    Ok(String::from_utf8_lossy(&response.bytes()?).into())
}

fn typed(name: &str, text: &str) -> Value {
    match (text.parse::<i64>(), text.parse::<f64>()) {
        _ if name == "Scoreboard" => {
            Dict::from_iter(SCOREBOARD.chars().map(|mark| (mark.to_string(), text.matches(mark).count())))
                .into()
        }
        (Ok(whole), _) => whole.into(),
        (_, Ok(number)) => number.into(),
        _ => text.into(),
    }
}

/// Returns the figures of `mod_status`, or `error`. The setting `apache.server-status` gives each profile its
/// `url`, `user`, `pass` and `timeout`.
///
///     salt '*' apache.server_status
#[function]
fn server_status(view: &View, #[default("default")] profile: &str) -> Result<Value> {
    let Ok(page) = fetch(view, profile).inspect_err(|error| log::error!("{error}")) else {
        return Ok("error".into());
    };
    let figures = page.lines().filter_map(|line| line.split_once(':'));
    Ok(Dict::from_iter(figures.map(|(name, text)| (name, typed(name, text.trim())))).into())
}
