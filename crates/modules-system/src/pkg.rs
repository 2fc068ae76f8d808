//! The `pkg` modules. What to do is decided here once; a [`Provider`] knows one package manager.

mod advisories;
mod apk;
mod apt;
mod contents;
mod dnf;
mod downloads;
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

use self::contents::Contents;
use self::provider::Provider;
use self::replaceable::Replaceable;
use crate::arguments::grain;
use crate::replaced;

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Apt,
    Dnf,
    Zypper,
    Apk,
}

/// By the names of Salt's modules.
const MANAGERS: [(&str, Manager); 4] = [
    ("aptpkg", Manager::Apt),
    ("yumpkg", Manager::Dnf),
    ("zypperpkg", Manager::Zypper),
    ("apkpkg", Manager::Apk),
];

impl Manager {
    fn uses_rpm(self) -> bool {
        matches!(self, Self::Dnf | Self::Zypper)
    }

    fn contents(self) -> &'static dyn Contents {
        match self {
            Self::Apt => &apt::Apt,
            Self::Dnf | Self::Zypper => &rpm::contents::Rpm,
            Self::Apk => &apk::Apk,
        }
    }
}

/// The package manager that the user names, or else the one that the grains suggest.
fn manager(view: &View) -> Result<Manager> {
    if let Some(chosen) = replaced::built_in_choice(view, "pkg", "list_pkgs", &MANAGERS) {
        return Ok(chosen);
    }
    match &*grain(view, "os_family") {
        "Debian" => Ok(Manager::Apt),
        "RedHat" if dnf::program(view).is_some() => Ok(Manager::Dnf),
        "Suse" if view.host().which("zypper").is_some() => Ok(Manager::Zypper),
        "Alpine" if view.host().which("apk").is_some() => Ok(Manager::Apk),
        _ => bail!(Unavailable, "{UNSUPPORTED}"),
    }
}

const UNSUPPORTED: &str = "The pkg module could not be loaded: unsupported OS family";

fn provider(view: &View) -> Result<&'static dyn Provider> {
    Ok(match manager(view)? {
        Manager::Apt => &Replaceable(&apt::Apt),
        Manager::Dnf => &Replaceable(&dnf::Dnf),
        Manager::Zypper => &Replaceable(&zypper::Zypper),
        Manager::Apk => &Replaceable(&apk::Apk),
    })
}

/// The condition of a table of functions that only some package managers have.
fn only_with(view: &View, has_them: fn(Manager) -> bool) -> Result<(), String> {
    if manager(view).is_ok_and(has_them) { Ok(()) } else { Err(UNSUPPORTED.into()) }
}

fn has_provider(view: &View) -> Result<(), String> {
    only_with(view, |_| true)
}

pub static FUNCTIONS: Module = Module::new(
    "pkg",
    &[
        &contents::FILE_DICT,
        &contents::FILE_LIST,
        &contents::OWNER,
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

pub static DPKG_AND_RPM_FUNCTIONS: Module =
    Module::new("pkg", &[&contents::INFO_INSTALLED, &downloads::LIST_DOWNLOADED])
        .when(|view| only_with(view, |manager| manager != Manager::Apk));

pub static RPM_FUNCTIONS: Module = Module::new(
    "pkg",
    &[
        &advisories::LIST_INSTALLED_PATCHES,
        &advisories::LIST_PATCHES,
        &rpm::holds::LIST_HOLDS,
        &rpm::verify::VERIFY,
    ],
)
.when(|view| only_with(view, Manager::uses_rpm));

pub static DNF_FUNCTIONS: Module = Module::new(
    "pkg",
    &[
        &dnf::groups::GROUP_DIFF,
        &dnf::groups::GROUP_INFO,
        &dnf::groups::GROUP_INSTALL,
        &dnf::groups::GROUP_LIST,
    ],
)
.aliases(&[("groupinstall", &dnf::groups::GROUP_INSTALL)])
.when(|view| only_with(view, |manager| manager == Manager::Dnf));

pub static ZYPPER_FUNCTIONS: Module =
    Module::new("pkg", &[&zypper::functions::LIST_LOCKS, &zypper::functions::REAL_NAMES])
        .when(|view| only_with(view, |manager| manager == Manager::Zypper));

pub static STATES: Module = Module::new(
    "pkg",
    &[
        &states::MOD_WATCH,
        &states::downloaded::DOWNLOADED,
        &states::group::GROUP_INSTALLED,
        &states::holds::HELD,
        &states::holds::UNHELD,
        &states::installed::INSTALLED,
        &states::patches::PATCH_DOWNLOADED,
        &states::patches::PATCH_INSTALLED,
        &states::removed::PURGED,
        &states::removed::REMOVED,
        &states::upgraded::LATEST,
        &states::upgraded::UPTODATE,
    ],
)
.when(|view| has_provider(view).map_err(|_| "pkg module could not be loaded".into()));
