//! The name that a minion goes by.

use std::fs;
use std::net::IpAddr;
use std::path::Path;

use brine_host::names;
use brine_value::{Error, ErrorKind, Result, Str};

use crate::{Config, Role};

const ID_FILE: &str = "/etc/salt/minion_id";

impl Config {
    /// The `id` setting, else the name in `minion_id`, else the host's full name.
    /// A minion loaded from files records that name in `minion_id`, so that it never changes.
    pub fn id(&self) -> Result<Str> {
        if let Some(id) = self.id.get() {
            return Ok(id.clone());
        }
        let id = match self.written_text("id") {
            Some(id) => self.with_domain(&id),
            None => {
                let name = self.cached_id()?.unwrap_or_else(|| self.generate_id());
                let name = if name.parse::<IpAddr>().is_ok() { name } else { self.with_domain(&name) };
                if self.role == Role::Master { name + "_master" } else { name }
            }
        };
        Ok(self.id.get_or_init(|| id.into()).clone())
    }

    fn caches_id(&self) -> bool {
        self.given("minion_id_caching").is_none_or(|caching| caching.is_true())
    }

    fn cached_id(&self) -> Result<Option<String>> {
        let file = self.under_root(ID_FILE);
        if !self.caches_id() || !Path::new(&file).is_file() {
            return Ok(None);
        }
        let text = fs::read_to_string(&file).map_err(|cause| {
            Error::io(format_args!("read {file}"), cause).reword(ErrorKind::Config, str::to_owned)
        })?;
        let name = text.trim_start_matches('\u{feff}').lines().next().unwrap_or_default().trim();
        Ok((!name.is_empty() && name != "localhost").then(|| name.to_owned()))
    }

    fn generate_id(&self) -> String {
        let mut name = host_name();
        if self.flag("minion_id_lowercase") {
            name = name.to_lowercase();
        }
        if let Some(domain) = self.text("minion_id_remove_domain") {
            name = without_domain(&name, &domain).to_owned();
        }
        if self.role == Role::Minion && self.directory.is_some() && self.caches_id() {
            let file = self.under_root(ID_FILE);
            let made = Path::new(&file).parent().map_or(Ok(()), fs::create_dir_all);
            if let Err(cause) = made.and_then(|()| fs::write(&file, &name)) {
                log::warn!("Could not cache minion ID: {}", Error::io(format_args!("write {file}"), cause));
            }
        }
        name
    }

    fn with_domain(&self, name: &str) -> String {
        match self.written_text("append_domain") {
            Some(domain) if !name.ends_with(&*domain) && !name.ends_with('.') => format!("{name}.{domain}"),
            _ => name.to_owned(),
        }
    }
}

/// The resolver is asked only for a host name that has no domain.
fn host_name() -> String {
    let short = names::hostname();
    let full = if short.contains('.') { short.clone() } else { names::fully_qualified(&short) };
    let names_the_host = |name: &String| {
        !name.is_empty() && !["localhost", "ip6-", "ipv6-"].iter().any(|generic| name.starts_with(generic))
    };
    let from_file =
        || Some(fs::read_to_string("/etc/hostname").ok()?.trim().to_owned()).filter(names_the_host);
    [full, short].into_iter().find(names_the_host).or_else(from_file).unwrap_or_else(|| "localhost".into())
}

/// `domain` is the one to remove, or `True` for any.
fn without_domain<'a>(name: &'a str, domain: &str) -> &'a str {
    let cut = name.match_indices('.').map(|(dot, _)| name.split_at(dot)).find(|(_, suffix)| {
        domain == "True" || suffix.strip_prefix('.').is_some_and(|rest| rest.eq_ignore_ascii_case(domain))
    });
    cut.map_or(name, |(host, _)| host)
}

#[cfg(test)]
mod tests {
    use super::without_domain;

    #[test]
    fn removes_any_domain_or_only_the_named_one() {
        assert_eq!(without_domain("web.dc1.example.com", "True"), "web");
        assert_eq!(without_domain("web.dc1.example.com", "Example.COM"), "web.dc1");
        assert_eq!(without_domain("web.dc1.example.com", "ample.com"), "web.dc1.example.com");
    }
}
