//! Settings, and the modules that their values name.

use brine_config::Config;
use brine_runtime::Kind;
use brine_value::{Place, Result, Str, Value};

use super::{Checker, Level, differences};
use crate::rules::branches::RENDERERS;

/// What only the binary's wiring knows.
pub struct Abilities {
    pub engines: Vec<&'static str>,
    pub proxy_types: Vec<&'static str>,
    pub has_beacon: fn(&str) -> bool,
    pub check_login: fn(&str) -> Result<()>,
    /// Settings that name a module for which they have no effect, each with that module.
    pub unserved: fn(&Config) -> Vec<(&'static str, Str)>,
}

const REFUSED: &str = "The daemon refuses to start, as to ignore it would weaken security.";
const WRITE_OWN: &str = "Remove it, or supply it in the tree's own Python.";

impl Checker<'_> {
    pub(super) fn settings(&mut self, config: &Config, abilities: &Abilities) {
        for name in config.lacking() {
            let detail =
                if config.unprotected().any(|it| it == name) { REFUSED } else { "It has no effect." };
            self.note(Level::Lacking, "setting", name, detail, config.place_of(name));
        }
        for (name, place, meant) in config.misspelt() {
            self.note(Level::Unknown, "setting", name, format!("Did you mean '{meant}'?"), Some(place));
        }
        for (name, module) in (abilities.unserved)(config) {
            self.note(
                Level::Lacking,
                "setting",
                name,
                format!("It has no effect on '{module}'."),
                config.place_of(name),
            );
        }
        // A plain word in the page is more often an argument than a setting.
        for name in
            config.all_given().thaw_dict().keys().iter().map(Value::to_str).filter(|name| name.contains('_'))
        {
            for row in differences::about_setting(&name) {
                self.note(Level::Different, "setting", &name, row.describe(), config.place_of(&name));
            }
        }
        self.fixed_choices(config, abilities);
        self.modules(config, abilities);
        self.functions(config);
    }

    /// Settings whose values no module can add to.
    fn fixed_choices(&mut self, config: &Config, abilities: &Abilities) {
        let proxy_type =
            given(config, "proxy").and_then(|proxy| proxy.get("proxytype")).map(|it| it.to_str());
        let choices: [(_, _, _, &[&str]); 4] = [
            ("transport", "transport", names_in(config, "transport"), &["zeromq"]),
            (
                "fileserver_backend",
                "file server backend",
                names_in(config, "fileserver_backend"),
                &["roots", "gitfs", "git"],
            ),
            ("engines", "engine", renamed(config, "engines", "engine_module"), &abilities.engines),
            ("proxy", "proxy type", Vec::from_iter(proxy_type), &abilities.proxy_types),
        ];
        for (setting, kind, used, known) in choices {
            for name in used.iter().filter(|name| !known.contains(&&***name)) {
                self.note(
                    Level::Lacking,
                    kind,
                    name,
                    format!("Brine has {}.", known.join(", ")),
                    config.place_of(setting),
                );
            }
        }
        for name in names_in(config, "external_auth") {
            if let Err(error) = (abilities.check_login)(&name) {
                self.note(
                    Level::Lacking,
                    "login",
                    &name,
                    error.to_string(),
                    config.place_of("external_auth"),
                );
            }
        }
        for (name, profile) in config.all_given().thaw_dict().pairs() {
            let driver =
                profile.get("driver").map(|it| it.to_str()).filter(|it| self.site.names.is_salts("sdb", it));
            if let Some(driver) = driver.filter(|driver| !["env", "yaml"].contains(&&**driver)) {
                self.note(
                    Level::Lacking,
                    "sdb driver",
                    &driver,
                    "Brine has env, yaml.",
                    config.place_of(&name.to_str()),
                );
            }
        }
    }

    fn modules(&mut self, config: &Config, abilities: &Abilities) {
        let names = &self.site.names;
        let has = |kind, module: &str| !names.functions_of(kind, module).is_empty();
        let returners = ["return", "event_return", "schedule_returner"]
            .map(|it| (it, Kind::RETURNERS, "returner", names_in(config, it)));
        let others = [
            ("ext_pillar", Kind::PILLAR, "external pillar", names_in(config, "ext_pillar")),
            ("beacons", Kind::BEACONS, "beacon", renamed(config, "beacons", "beacon_module")),
        ];
        for (setting, kind, noun, used) in returners.into_iter().chain(others) {
            let is_built_in = |name: &str| {
                if kind == Kind::BEACONS { (abilities.has_beacon)(name) } else { has(kind, name) }
            };
            for name in used
                .iter()
                .filter(|name| !is_built_in(name) && !names.is_custom(kind, name) && &***name != "enabled")
            {
                self.note(Level::Lacking, noun, name, WRITE_OWN, config.place_of(setting));
            }
        }
        let pipeline = config.given("renderer").map(ToString::to_string).unwrap_or_default();
        for (name, _) in brine_render::parse_pipeline(&pipeline) {
            self.renderer(name, config.place_of("renderer"));
        }
    }

    pub(super) fn renderer(&mut self, name: &str, place: Option<&Place>) {
        if !name.is_empty() && !RENDERERS.contains(&name) {
            self.function(Kind::RENDERERS, name, place);
        }
    }

    /// A master's schedule names runners.
    fn functions(&mut self, config: &Config) {
        let entries =
            |setting| given(config, setting).and_then(|it| Some(it.as_dict()?.pairs())).unwrap_or_default();
        let kind = if config.role() == brine_config::Role::Master { Kind::RUNNERS } else { Kind::MODULES };
        for function in entries("schedule").iter().filter_map(|(_, entry)| entry.get("function")) {
            self.function(kind, &function.to_str(), config.place_of("schedule"));
        }
        for (alias, arguments) in entries("mine_functions") {
            let function = option_of(&arguments, "mine_function").unwrap_or(alias);
            self.function(Kind::MODULES, &function.to_str(), config.place_of("mine_functions"));
        }
    }
}

fn given(config: &Config, setting: &str) -> Option<Value> {
    config.given(setting).map(Value::from).filter(Value::is_true)
}

/// The entries of a setting that is a dict, a list of dicts or names, or names between commas.
fn entries_in(config: &Config, setting: &str) -> Vec<(Value, Value)> {
    let of = |item: Value| match item.as_dict() {
        Some(entries) => entries.pairs(),
        None => item.to_str().split(',').map(|name| (name.trim().into(), Value::None)).collect(),
    };
    given(config, setting).iter().flat_map(Value::one_or_many).flat_map(of).collect()
}

fn names_in(config: &Config, setting: &str) -> Vec<Str> {
    entries_in(config, setting).iter().map(|(name, _)| name.to_str()).collect()
}

/// An entry may have a name of its own, and give its module under `option`.
fn renamed(config: &Config, setting: &str, option: &str) -> Vec<Str> {
    let module = |(name, options): (Value, Value)| option_of(&options, option).unwrap_or(name).to_str();
    entries_in(config, setting).into_iter().map(module).collect()
}

fn option_of(options: &Value, name: &str) -> Option<Value> {
    options.one_or_many().iter().find_map(|item| item.get(name))
}
