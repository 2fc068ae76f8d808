//! Python packages, through pip.

pub mod environment;
mod functions;
pub mod install;
pub mod requirement;
mod states;
mod version;

use brine_runtime::Module;

pub static FUNCTIONS: Module = Module::new(
    "pip",
    &[
        &functions::FREEZE,
        &functions::INSTALL,
        &functions::IS_INSTALLED,
        &functions::LIST,
        &functions::LIST_ALL_VERSIONS,
        &functions::LIST_UPGRADES,
        &functions::NORMALIZE,
        &functions::UNINSTALL,
        &functions::UPGRADE,
        &functions::UPGRADE_AVAILABLE,
        &functions::VERSION,
    ],
)
.aliases(&[("list_freeze_parse", &functions::LIST)]);

pub static STATES: Module = Module::new("pip", &[&states::INSTALLED, &states::REMOVED, &states::UPTODATE]);
