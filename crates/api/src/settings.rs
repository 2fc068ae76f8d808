//! The `rest_cherrypy` setting.

use std::path::PathBuf;
use std::time::Duration;

use brine_config::Config;
use brine_protocol::frame::MAX_FRAME;
use brine_text::suggest;
use brine_value::{Dict, Error, ErrorKind, FromValue, Result, Str, bail};

use crate::addresses::Addresses;
use crate::gate::OpenHook;

const USUAL_BODY_BYTES: usize = 1 << 20;
const USUAL_RUNNER_WAIT: Duration = Duration::from_secs(300);
/// These tune CherryPy, and are accepted without a word.
const TUNING: [&str; 5] = ["debug", "expire_responses", "queue_size", "socket_queue_size", "thread_pool"];

pub(crate) struct Settings {
    pub host: String,
    pub port: u16,
    pub tls: Option<Tls>,
    /// Like the other paths in URLs: empty, or with a slash at the start and none at the end.
    pub prefix: String,
    pub max_body_bytes: usize,
    pub addresses: Addresses,
    pub has_sessions: bool,
    pub hook_path: String,
    pub open_hook: Option<OpenHook>,
    pub collects_stats: bool,
    pub has_open_stats: bool,
    pub app: Option<PathBuf>,
    pub app_path: String,
    pub static_folder: Option<PathBuf>,
    pub static_path: String,
    pub favicon: Option<PathBuf>,
    pub clients: Vec<Str>,
    pub allows_raw_shell: bool,
    pub runner_wait: Duration,
}

pub(crate) struct Tls {
    pub certificate: PathBuf,
    pub chain: Option<PathBuf>,
    pub key: PathBuf,
}

impl Settings {
    pub fn read(config: &Config) -> Result<Self> {
        let Some(given) = config.get("rest_cherrypy").filter(|given| given.is_true()) else {
            let hint = match config.given("rest_tornado") {
                Some(_) => "Brine lacks 'rest_tornado': give its port and certificate under 'rest_cherrypy'",
                None => "give a port and a certificate under 'rest_cherrypy' in the master's settings",
            };
            return Err(
                Error::new(ErrorKind::Config, "Did not find any netapi configurations").with_hint(hint)
            );
        };
        let mut keys = Keys { left: given.thaw_dict(), known: TUNING.into() };
        let Some(port) = keys.take("port")? else {
            bail!(Config, "Not loading 'rest_cherrypy'. 'port' not specified in config");
        };
        let body_bytes = keys.take("max_request_body_size")?.unwrap_or(USUAL_BODY_BYTES);
        let settings = Self {
            host: keys.take("host")?.unwrap_or_else(|| "0.0.0.0".into()),
            port,
            tls: Tls::read(&mut keys)?,
            prefix: keys.url_path("root_prefix", "")?,
            max_body_bytes: if body_bytes == 0 { MAX_FRAME } else { body_bytes.min(MAX_FRAME) },
            addresses: Addresses::new(keys.take("authorized_ips")?, keys.take("api_acl")?)?,
            has_sessions: keys.flag("enable_sessions", true)?,
            hook_path: keys.url_path("webhook_url", "hook")?,
            open_hook: keys.flag("webhook_disable_auth", false)?.then_some(OpenHook),
            collects_stats: keys.flag("collect_stats", false)?,
            has_open_stats: keys.flag("stats_disable_auth", false)?,
            app: keys.take("app")?,
            app_path: keys.url_path("app_path", "app")?,
            static_folder: keys.take("static")?,
            static_path: keys.url_path("static_path", "static")?,
            favicon: keys.take("favicon")?,
            clients: config.texts("netapi_enable_clients"),
            allows_raw_shell: config.flag("netapi_allow_raw_shell"),
            runner_wait: config.seconds("rest_timeout").unwrap_or(USUAL_RUNNER_WAIT),
        };
        keys.report_others();
        if settings.clients.is_empty() {
            log::warn!("The setting 'netapi_enable_clients' is empty, so the API will run no function");
        }
        Ok(settings)
    }
}

impl Tls {
    fn read(keys: &mut Keys) -> Result<Option<Self>> {
        let (certificate, chain, key) =
            (keys.take("ssl_crt")?, keys.take("ssl_chain")?, keys.take("ssl_key")?);
        if keys.flag("disable_ssl", false)? {
            return Ok(None);
        }
        let (Some(certificate), Some(key)) = (certificate, key) else {
            bail!(
                Config,
                "Not starting 'rest_cherrypy'. Options 'ssl_crt' and 'ssl_key' are required if SSL is not disabled."
            );
        };
        Ok(Some(Self { certificate, chain, key }))
    }
}

struct Keys {
    left: Dict,
    known: Vec<&'static str>,
}

impl Keys {
    fn take<T: FromValue>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.known.push(name);
        let wrong = |cause: &str| format!("The setting 'rest_cherrypy:{name}' is wrong: {cause}");
        let value = self.left.remove(name).map_or(Ok(None), Option::from_value);
        value.map_err(|error| error.reword(ErrorKind::Config, wrong))
    }

    /// The text `'false'` would be true to Python, and these flags turn protections off.
    fn flag(&mut self, name: &'static str, default: bool) -> Result<bool> {
        if self.left.get(name).is_some_and(|value| value.as_str().is_some()) {
            bail!(Config, "The setting 'rest_cherrypy:{name}' is wrong: expected True or False, got str");
        }
        Ok(self.take(name)?.unwrap_or(default))
    }

    fn url_path(&mut self, name: &'static str, default: &str) -> Result<String> {
        let given: String = self.take(name)?.unwrap_or_else(|| default.into());
        if !given.chars().all(|c| c.is_ascii_alphanumeric() || "/-._~".contains(c)) {
            bail!(Config, "The setting 'rest_cherrypy:{name}' takes only letters, digits and /-._~");
        }
        Ok(given.split('/').filter(|part| !part.is_empty()).map(|part| format!("/{part}")).collect())
    }

    fn report_others(self) {
        for name in
            self.left.keys().iter().map(|name| name.to_str()).filter(|name| !TUNING.contains(&&**name))
        {
            let meant = suggest::closest(&name, self.known.iter().copied());
            let meant = meant.map(|known| format!("; did you mean '{known}'?")).unwrap_or_default();
            log::warn!("The setting 'rest_cherrypy:{name}' is not supported and has no effect{meant}");
        }
    }
}
