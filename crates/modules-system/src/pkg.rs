//! The `pkg` modules. What to do is decided here once; a [`Provider`] knows one package manager.

mod apk;
mod apt;
mod dnf;
mod functions;
mod listing;
mod provider;
mod replaceable;
pub mod repositories;
mod rpm;
mod states;
mod target;
mod transaction;
mod zypper;

use brine_runtime::prelude::*;

use self::provider::Provider;
use self::replaceable::Replaceable;
use crate::arguments::grain;

/// The package manager of this machine, chosen from its grains.
fn provider(view: &View) -> Result<&'static dyn Provider> {
    match &*grain(view, "os_family") {
        "Debian" => Ok(&Replaceable(&apt::Apt)),
        "RedHat" if dnf::program(view).is_some() => Ok(&Replaceable(&dnf::Dnf)),
        "Suse" if view.host().which("zypper").is_some() => Ok(&Replaceable(&zypper::Zypper)),
        "Alpine" if view.host().which("apk").is_some() => Ok(&Replaceable(&apk::Apk)),
        _ => bail!(Unavailable, "The pkg module could not be loaded: unsupported OS family"),
    }
}

fn has_provider(view: &View) -> Result<(), String> {
    provider(view).map(drop).map_err(|error| error.message().into())
}

pub static FUNCTIONS: Module = Module::new(
    "pkg",
    &[
        &functions::HOLD,
        &functions::INSTALL,
        &functions::LATEST_VERSION,
        &functions::LIST_PKGS,
        &functions::LIST_REPO_PKGS,
        &functions::LIST_UPGRADES,
        &functions::NORMALIZE_NAME,
        &functions::PURGE,
        &functions::REFRESH_DB,
        &functions::REMOVE,
        &functions::UNHOLD,
        &functions::UPGRADE,
        &functions::UPGRADE_AVAILABLE,
        &functions::VERSION,
        &functions::VERSION_CMP,
    ],
)
.aliases(&[("available_version", &functions::LATEST_VERSION)])
.when(has_provider);

pub use apt::functions::MODULE as DPKG_FUNCTIONS;

pub static STATES: Module = Module::new(
    "pkg",
    &[
        &states::MOD_WATCH,
        &states::holds::HELD,
        &states::holds::UNHELD,
        &states::installed::INSTALLED,
        &states::removed::PURGED,
        &states::removed::REMOVED,
        &states::upgraded::LATEST,
        &states::upgraded::UPTODATE,
    ],
)
.when(|view| has_provider(view).map_err(|_| "pkg module could not be loaded".into()));
