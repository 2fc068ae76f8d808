//! A proxy minion's settings: a minion's, from other files and with other defaults.

use std::path::Path;

use brine_value::{Data, Result};

use crate::{Config, Role, files};

const PER_ID: [&str; 4] = ["cachedir", "pidfile", "default_include", "extension_modules"];

impl Config {
    /// Reads `proxy` and `proxy.d` in `directory`, and then the folder for this id in `proxy.d`.
    pub fn load_proxy(directory: &Path, id: &str) -> Result<Self> {
        let mut config = Self::loaded(Role::Minion, files::load("proxy", directory, None)?)?.for_proxy(id);
        if config.texts("append_minionid_config_dirs").iter().any(|name| &**name == "default_include") {
            config = Self::loaded(Role::Minion, files::load("proxy", directory, Some(id))?)?.for_proxy(id);
        }
        Ok(config)
    }

    fn for_proxy(mut self, id: &str) -> Self {
        let log_file = if self.given("log_dir").is_some() { "proxy" } else { "/var/log/salt/proxy" };
        let defaults: [(&str, Data); 13] = [
            ("__cli", "salt-proxy".into()),
            ("append_minionid_config_dirs", Data::list(PER_ID)),
            ("cachedir", "/var/cache/salt/proxy".into()),
            ("conf_file", "/etc/salt/proxy".into()),
            ("default_include", "proxy.d/*.conf".into()),
            ("extension_modules", "/var/cache/salt/proxy/extmods".into()),
            ("log_file", log_file.into()),
            ("pki_dir", "/etc/salt/pki/proxy".into()),
            ("proxy_always_alive", true.into()),
            ("proxy_keep_alive", true.into()),
            ("proxy_keep_alive_interval", 1_i64.into()),
            ("proxy_merge_grains_in_module", true.into()),
            ("sock_dir", "/var/run/salt/proxy".into()),
        ];
        for (name, value) in defaults {
            self.given.entry(name.into()).or_insert(value);
        }
        self.set("id", id);
        self.set("proxyid", id);
        self
    }
}
