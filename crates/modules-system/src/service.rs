//! The `service` modules. What to do is decided here once; a [`Provider`] knows one init system.

mod boot;
mod functions;
mod masks;
mod openrc;
mod provider;
mod replaceable;
mod states;
mod systemd;
mod sysv;

use brine_runtime::prelude::*;

use self::provider::Provider;
use self::replaceable::Replaceable;
use crate::arguments::grain;
use crate::replaced;
use crate::tool::systemd_is_running;

/// The init system that the user names, or else that of this machine. Where systemd is installed but not running, as in a container,
/// Debian falls back on its init scripts.
fn provider(view: &View) -> Result<&'static dyn Provider> {
    let by_salt_name: [(_, &'static dyn Provider); 3] = [
        ("debian_service", &Replaceable(&sysv::SysV)),
        ("gentoo_service", &Replaceable(&openrc::OpenRc)),
        ("systemd_service", &Replaceable(&systemd::Systemd)),
    ];
    if let Some(chosen) = replaced::built_in_choice(view, "service", "status", &by_salt_name) {
        Ok(chosen)
    } else if !systemd_is_running() && matches!(&*grain(view, "os"), "Debian" | "Raspbian" | "Devuan") {
        Ok(&Replaceable(&sysv::SysV))
    } else if !systemd_is_running() && matches!(&*grain(view, "os"), "Alpine" | "Gentoo") {
        Ok(&Replaceable(&openrc::OpenRc))
    } else if systemd::is_installed(view) {
        Ok(&Replaceable(&systemd::Systemd))
    } else {
        let system = grain(view, "osfinger");
        bail!(
            Unavailable,
            "No service execution module loaded: check support for service management on {system} "
        )
    }
}

fn has_provider(view: &View) -> Result<(), String> {
    provider(view).map(drop).map_err(|error| error.message().into())
}

pub static FUNCTIONS: Module = Module::new(
    "service",
    &[
        &functions::AVAILABLE,
        &functions::DISABLE,
        &functions::DISABLED,
        &functions::ENABLE,
        &functions::ENABLED,
        &functions::FORCE_RELOAD,
        &functions::GET_ALL,
        &functions::GET_DISABLED,
        &functions::GET_ENABLED,
        &functions::MISSING,
        &functions::RELOAD,
        &functions::RESTART,
        &functions::START,
        &functions::STATUS,
        &functions::STOP,
    ],
)
.when(has_provider);

pub use systemd::functions::MODULE as SYSTEMD_FUNCTIONS;

pub static STATES: Module = Module::new(
    "service",
    &[
        &boot::DISABLED,
        &boot::ENABLED,
        &masks::MASKED,
        &masks::UNMASKED,
        &states::DEAD,
        &states::MOD_WATCH,
        &states::RUNNING,
    ],
)
.when(has_provider);
