//! Levels by Salt's names, and `log_granular_levels`.

use brine_config::Config;
use log::LevelFilter;

pub const LEVEL_NAMES: [&str; 10] =
    ["all", "garbage", "trace", "debug", "profile", "info", "warning", "error", "critical", "quiet"];

/// The logger that does the same work in Salt, for each of Brine's by its start. The first that fits counts.
const SALT_LOGGERS: [(&str, &str); 11] = [
    ("brine_modules_system.cmd", "salt.loaded.int.module.cmdmod"),
    ("brine_modules", "salt.loaded.int.module"),
    ("brine_grains", "salt.loaded.int.grains"),
    ("brine_link", "salt.transport"),
    ("brine_master", "salt.master"),
    ("brine_minion", "salt.minion"),
    ("brine_pillar", "salt.pillar"),
    ("brine_render", "salt.template"),
    ("brine_roots", "salt.fileserver"),
    ("brine_state", "salt.state"),
    ("brine", "salt"),
];

pub fn is_level(name: &str) -> bool {
    LEVEL_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
}

pub fn filter(name: Option<&str>) -> LevelFilter {
    match name.map(str::to_ascii_lowercase).as_deref() {
        Some("all" | "garbage" | "trace") => LevelFilter::Trace,
        Some("debug" | "profile") => LevelFilter::Debug,
        Some("info") => LevelFilter::Info,
        Some("error") => LevelFilter::Error,
        Some("critical" | "quiet") => LevelFilter::Off,
        _ => LevelFilter::Warn,
    }
}

/// Loggers' names, with dots, and how much each may say.
pub struct GranularLevels(Vec<(String, LevelFilter)>);

impl GranularLevels {
    pub fn new(config: &Config) -> Self {
        let entries =
            config.given("log_granular_levels").and_then(|levels| levels.as_map()).unwrap_or_default();
        Self(
            entries.iter().map(|(name, level)| (dotted(&name.to_string()), filter(level.as_str()))).collect(),
        )
    }

    /// The longest entry that covers the target counts, by its own name before Salt's.
    pub fn level_of(&self, target: &str) -> LevelFilter {
        if self.0.is_empty() {
            return LevelFilter::Trace;
        }
        let own = dotted(target);
        let salts = own
            .strip_prefix("brine.python.")
            .or_else(|| SALT_LOGGERS.iter().find(|(start, _)| own.starts_with(start)).map(|(_, name)| *name));
        self.entry_for(&own).or_else(|| self.entry_for(salts?)).unwrap_or(LevelFilter::Trace)
    }

    fn entry_for(&self, logger: &str) -> Option<LevelFilter> {
        let covers = |name: &str| {
            logger.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.0
            .iter()
            .filter(|(name, _)| covers(name))
            .max_by_key(|(name, _)| name.len())
            .map(|(_, level)| *level)
    }
}

fn dotted(name: &str) -> String {
    name.replace("::", ".")
}
