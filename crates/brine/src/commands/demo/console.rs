//! The demo's API and web console, on loopback, for its owner alone.

use brine_api::Api;
use brine_protocol::login::{Credentials, Secret};
use brine_text::hash::to_hex;
use brine_text::random::secure_bytes;
use brine_value::{Dict, Result, dict, list};

const EAUTH: &str = "sharedsecret";
const USER: &str = "demo";
const SECRET_BYTES: usize = 32;
const PREFIX_BYTES: usize = 8;

/// For the master, whose folder is private. The password is never shown.
pub fn settings() -> Result<Dict> {
    // A browser sends a cookie to every port of a host, so its path is one that no other account can guess.
    let prefix = to_hex(&secure_bytes(PREFIX_BYTES)?);
    Ok(dict! {
        "rest_cherrypy" => dict! { "host" => "127.0.0.1", "port" => 0, "disable_ssl" => true, "root_prefix" => format!("/{prefix}") },
        "netapi_enable_clients" => list!["local_async", "wheel"],
        "external_auth" => dict! { EAUTH => dict! { USER => list![".*", "@runner", "@wheel", "@jobs"] } },
        "sharedsecret" => format!("demo-{}", to_hex(&secure_bytes(SECRET_BYTES)?)),
    })
}

/// An address that logs its first visitor in.
pub fn invitation(api: &Api, config: &brine_config::Config) -> Result<String> {
    let password = Secret(config.text("sharedsecret").unwrap_or_default().to_string());
    api.one_time_login(Credentials::Password { eauth: EAUTH.into(), username: USER.into(), password })
}
