//! The flags for configuration and logging.

use std::path::PathBuf;

use brine_config::{Config, Role};
use brine_value::Result;
use clap::Args;

use crate::logging;

/// Salt's exit status when it cannot set up its log.
const UNAVAILABLE: i32 = 69;

#[derive(Args)]
pub struct ConfigFlags {
    /// The folder of configuration files [default: /etc/salt]
    #[arg(short, long, value_name = "DIR")]
    pub config_dir: Option<PathBuf>,
    /// A file of default flags [default: ./Saltfile, then ~/.salt/Saltfile]
    #[arg(long, value_name = "FILE")]
    saltfile: Option<PathBuf>,
    /// Only Python has tracebacks to show.
    #[arg(long, hide = true)]
    hard_crash: bool,
}

impl ConfigFlags {
    pub fn load(&self, role: Role) -> Result<Config> {
        Config::load(role, &self.directory())
    }

    /// The master's settings, for a command that talks to it. Another account does without those that it cannot read.
    pub fn load_as_client(&self) -> Result<Config> {
        let directory = self.directory();
        Config::load(Role::Master, &directory).or_else(|error| {
            Config::load_readable(Role::Master, &directory).ok().filter(super::is_guest).ok_or(error)
        })
    }

    pub fn directory(&self) -> PathBuf {
        if let Some(named) = self.config_dir.as_ref().filter(|named| !named.is_dir()) {
            super::complain(format_args!("WARNING: CONFIG '{}' directory does not exist.", named.display()));
        }
        self.config_dir.clone().unwrap_or_else(brine_config::default_directory)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Logging")]
pub struct LogFlags {
    /// What to show on the console [default: warning]
    #[arg(short, long, value_name = "LEVEL", value_parser = logging::LEVEL_NAMES)]
    log_level: Option<String>,
    /// Where to write the log: a file, or a syslog as file://, udp:// or tcp://
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// What to write to the log file [default: warning]
    #[arg(long = "log-file-level", value_name = "LEVEL", value_parser = logging::LEVEL_NAMES, hide_possible_values = true)]
    log_level_logfile: Option<String>,
}

impl LogFlags {
    /// Starts logging, and reports the settings that Brine lacks.
    pub fn start(&self, config: &Config) {
        self.start_quietly(config);
        for notice in config.notices().into_iter().chain(super::partial::notices(config)) {
            log::warn!("{notice}");
        }
    }

    /// For commands that share the master's settings, which the master itself reports on.
    pub fn start_quietly(&self, config: &Config) {
        self.start_in(config, "log_file");
    }

    /// Logs to the place that `setting` names. Settings that cannot work end the process, as in Salt.
    pub fn start_in(&self, config: &Config, setting: &str) {
        let level =
            |flag: &Option<String>, name| flag.as_deref().map(Into::into).or_else(|| config.text(name));
        let console = level(&self.log_level, "log_level");
        let file = level(&self.log_level_logfile, "log_level_logfile").or_else(|| config.text("log_level"));
        let place = self.place(config, setting);
        if let Err(error) = logging::start(config, console.as_deref(), file.as_deref(), &place) {
            super::complain(error);
            std::process::exit(UNAVAILABLE);
        }
        for name in ["log_level", "log_level_logfile"] {
            if let Some(level) = config.text(name).filter(|level| !logging::is_level(level)) {
                let known = logging::LEVEL_NAMES.join(", ");
                log::warn!(
                    "The setting '{name}' is '{level}', which is taken as 'warning'; it takes {known}"
                );
            }
        }
    }

    /// A file, or the address of a syslog.
    pub fn place(&self, config: &Config, setting: &str) -> PathBuf {
        self.log_file.clone().unwrap_or_else(|| config.path(setting))
    }
}
