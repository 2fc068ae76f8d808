//! Settings that name modules, and that Brine honours for only some of them.

use brine_config::Config;
use brine_value::{Str, Value};

type ModuleTest = fn(&str) -> bool;

/// Each setting, with a test for the modules on which it has an effect in Salt and none in Brine.
const UNSERVED: [(&str, ModuleTest); 2] = [
    ("providers", |module| !matches!(module, "pkg" | "service")),
    ("state_aggregate", |module| module == "iptables"),
];

/// A sentence for each module that a setting names in vain.
pub fn notices(config: &Config) -> Vec<String> {
    let notice = |(setting, module)| format!("The setting '{setting}' has no effect on '{module}'");
    unserved(config).into_iter().map(notice).collect()
}

/// Each setting, with a module that it names in vain.
pub fn unserved(config: &Config) -> Vec<(&'static str, Str)> {
    let mut found = Vec::new();
    for (setting, is_unserved) in UNSERVED {
        let Some(given) = config.given(setting).map(Value::from) else { continue };
        let modules = given.as_dict().map(|providers| providers.keys()).or_else(|| given.to_vec());
        for module in modules.iter().flatten().map(Value::to_str).filter(|name| is_unserved(name)) {
            found.push((setting, module));
        }
    }
    found
}
