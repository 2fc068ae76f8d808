//! `store_url`: libpq's URL or its `key=value` pairs. No error repeats any of it but the server and the database.

use std::error::Error as _;
use std::net::IpAddr;
use std::time::Duration;

use brine_pillar_sql::{Connector, Mode, Policy};
use brine_value::{Error, ErrorKind, Result, bail};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

/// The driver knows too few values of the first, and not the second.
const TLS_KEYS: [&str; 2] = ["sslmode", "sslrootcert"];
const LACKING: [&str; 9] = [
    "client_encoding",
    "gssencmode",
    "passfile",
    "require_auth",
    "service",
    "sslcert",
    "sslcrl",
    "sslkey",
    "sslpassword",
];
/// For each of several hosts.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// After so long with no answer to its packets, a server is taken to be gone.
const SILENCE_LIMIT: Duration = Duration::from_secs(10);

pub(crate) struct Address {
    pub config: Config,
    pub tls: Connector,
    /// The hosts and the database.
    pub name: String,
    /// Whether it matters that a connection has no TLS.
    pub is_remote: bool,
}

/// A key, its value, and the two as they were written.
type Pair<'a> = (&'a str, String, &'a str);

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        Self::read(text.trim()).map_err(|error| {
            error.reword(ErrorKind::Config, |cause| format!("The setting store_url is invalid: {cause}"))
        })
    }

    fn read(text: &str) -> Result<Self> {
        let is_url = ["postgres://", "postgresql://"].iter().any(|scheme| text.starts_with(scheme));
        let (start, pairs) = if is_url { split_url(text) } else { ("", split_pairs(text)?) };
        if let Some((key, ..)) = pairs.iter().find(|(key, ..)| LACKING.contains(key)) {
            bail!(Config, "Brine does not support its parameter '{key}'");
        }
        let [mode, authorities] =
            TLS_KEYS.map(|name| pairs.iter().rfind(|(key, ..)| *key == name).map(|pair| pair.1.clone()));
        let rest: Vec<_> = pairs.iter().filter(|(key, ..)| !TLS_KEYS.contains(key)).map(|it| it.2).collect();
        let text = if is_url { format!("{start}?{}", rest.join("&")) } else { rest.join(" ") };
        let mut config: Config = text.parse().map_err(without_values)?;
        // As in libpq, `system` stands for the machine's authorities, and asks for the full check.
        let is_system = authorities.as_deref() == Some("system");
        let mode = mode.as_deref().or(is_system.then_some("verify-full"));
        if is_system && mode != Some("verify-full") {
            bail!(Config, "sslrootcert=system needs the sslmode verify-full");
        }
        let policy = Policy::new(mode, authorities.filter(|_| !is_system), "sslrootcert")?;
        let (name, is_remote) = describe(&config)?;
        let has_tcp = config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
        config.ssl_mode(match policy.mode {
            _ if !has_tcp => SslMode::Disable,
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        fill_in(&mut config);
        Ok(Self { config, tls: Connector::new(&policy)?, name, is_remote })
    }
}

/// A password may hold a question mark.
fn split_url(url: &str) -> (&str, Vec<Pair<'_>>) {
    let server = url.find('@').unwrap_or_default();
    let Some(mark) = url[server..].find('?') else { return (url, Vec::new()) };
    let pairs = url[server + mark + 1..].split('&').filter(|pair| !pair.is_empty()).map(|pair| {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        (key, percent_decode_str(value).decode_utf8_lossy().into(), pair)
    });
    (&url[..server + mark], pairs.collect())
}

fn split_pairs(mut text: &str) -> Result<Vec<Pair<'_>>> {
    let mut pairs = Vec::new();
    while !text.is_empty() {
        let Some((key, rest)) = text.split_once('=') else { return Err(malformed()) };
        let rest = rest.trim_start();
        let (is_quoted, mut value) = (rest.starts_with('\''), String::new());
        let mut characters = rest[usize::from(is_quoted)..].chars();
        loop {
            match characters.next() {
                Some('\\') => value.extend(characters.next()),
                Some('\'') if is_quoted => break,
                None if is_quoted => return Err(malformed()),
                Some(other) if is_quoted || !other.is_whitespace() => value.push(other),
                _ => break,
            }
        }
        pairs.push((key.trim(), value, &text[..text.len() - characters.as_str().len()]));
        text = characters.as_str().trim_start();
    }
    Ok(pairs)
}

/// The driver's other complaints quote what they found, which may be a piece of the password.
fn without_values(error: tokio_postgres::Error) -> Error {
    match error.source().map(ToString::to_string).unwrap_or_default() {
        cause if cause.starts_with("invalid value for option") => Error::new(ErrorKind::Config, cause),
        cause if cause.starts_with("unknown option") => {
            Error::new(ErrorKind::Config, "it has an unknown parameter")
        }
        _ => malformed(),
    }
}

fn malformed() -> Error {
    Error::new(ErrorKind::Config, "it is neither a postgresql:// URL nor key=value pairs")
}

fn describe(config: &Config) -> Result<(String, bool)> {
    let (mut names, mut is_remote) = (Vec::new(), false);
    for host in config.get_hosts() {
        names.push(match host {
            Host::Tcp(name) => {
                is_remote |= name != "localhost" && !name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
                name.clone()
            }
            Host::Unix(path) => path.display().to_string(),
        });
    }
    if names.is_empty() {
        bail!(Config, "it names no host");
    }
    let name =
        format!("{} on {}", config.get_dbname().or(config.get_user()).unwrap_or_default(), names.join(", "));
    if name.contains('@') {
        bail!(Config, "write an @ in a user's name or password as %40");
    }
    Ok((name, is_remote))
}

fn fill_in(config: &mut Config) {
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("brine");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(SILENCE_LIMIT);
    }
    if config.get_keepalives_interval().is_none() {
        config.keepalives_idle(SILENCE_LIMIT / 2).keepalives_interval(SILENCE_LIMIT / 5);
    }
    // Of several hosts, only the primary is of use.
    config.target_session_attrs(TargetSessionAttrs::ReadWrite);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_of_libpqs_forms_are_read() {
        for text in [
            "postgresql://me:s%40c?r'et@one,two:7/fleet?sslmode=require&application_name=x",
            r"host=one,two user=me  password = 's@c?r\'et' sslmode='require' dbname=fleet",
        ] {
            let Address { config, name, is_remote, .. } = Address::parse(text).unwrap();
            assert_eq!((&*name, is_remote), ("fleet on one, two", true));
            assert_eq!(
                (config.get_password(), config.get_ssl_mode()),
                (Some(&b"s@c?r'et"[..]), SslMode::Require)
            );
        }
    }

    #[test]
    fn a_mistake_is_named_without_the_password() {
        for (text, cause) in [
            ("postgresql://me:a@hush@db/fleet", "as %40"),
            ("host=db password=a hush=b", "unknown parameter"),
            ("host=db password='hush", "neither"),
            ("mysql://me:hush@db", "neither"),
            ("host=db password=hush port=x", "`port`"),
            ("password=hush", "no host"),
            ("postgres://me:hush@db?sslcert=/a", "'sslcert'"),
            ("postgres://me:hush@db?sslmode=verify-ca", "needs sslrootcert"),
            ("postgres://me:hush@db?sslmode=verify-full&sslrootcert=/no%20file", "/no file"),
        ] {
            let error = Address::parse(text).err().unwrap().to_string();
            assert!(error.contains(cause) && !error.contains("hush"), "{error}");
        }
    }
}
