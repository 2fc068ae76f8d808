//! As in Salt, a syndic reads the master's file and the minion's, and signs in with the minion's id and key.

use std::path::Path;

use brine_config::{Config, Role};
use brine_value::{Data, Result, bail};

pub struct Settings {
    pub master: Config,
    pub minion: Config,
}

impl Settings {
    pub fn load(directory: &Path) -> Result<Self> {
        Ok(Self {
            master: Config::load(Role::Master, directory)?,
            minion: Config::load(Role::Minion, directory)?,
        })
    }

    /// A syndic's own setting may be in either file, and the minion's wins.
    fn own(&self, name: &str) -> Option<Data> {
        self.minion.given(name).cloned().or_else(|| self.master.get(name)).filter(Data::is_true)
    }

    /// The master's settings, with the syndic's log, pid file and account.
    pub fn for_daemon(&self) -> Config {
        let mut config = self.master.clone();
        for name in ["log_file", "pidfile", "user"] {
            self.own(&format!("syndic_{name}")).into_iter().for_each(|value| config.set(name, value));
        }
        config
    }

    /// The minion's settings, with the higher masters in place of its own.
    pub(crate) fn for_link(&self) -> Result<Config> {
        self.minion.check_security()?;
        let mut config = self.minion.clone();
        config.set("__role", "syndic");
        config.set("master", self.own("syndic_master").unwrap_or_default());
        config.set("master_finger", self.own("syndic_finger").unwrap_or_default());
        self.own("syndic_master_port").into_iter().for_each(|port| config.set("master_port", port));
        if config.texts("master").is_empty() {
            bail!(Config, "The setting 'syndic_master' is empty");
        }
        Ok(config)
    }

    pub(crate) fn is_order_random(&self) -> Result<bool> {
        match self.own("syndic_failover").as_ref().and_then(Data::as_str) {
            None | Some("random") => Ok(true),
            Some("ordered") => Ok(false),
            Some(other) => bail!(Config, "The syndic_failover '{other}' is not known: use random or ordered"),
        }
    }

    pub(crate) fn forwards_all_events(&self) -> bool {
        self.own("syndic_forward_all_events").is_some()
    }
}
