//! Which functions a proxy has.

use brine_proxy::{ProxyType, Slot};
use brine_runtime::Registry;
use brine_runtime::prelude::*;

use crate::dummy;

/// The modules that touch no machine, and those for files and commands, whose user means the hosting one.
/// Any other is withheld, so a new module is safe until it is listed.
const KEPT: &[&str] = &[
    "archive", "beacon", "beacons", "cmd", "config", "cp", "defaults", "dig", "dnsutil", "environ", "event",
    "file", "git", "grains", "hashutil", "http", "ini", "jinja", "key", "log", "loop", "match", "mine",
    "module", "pillar", "publish", "random", "reactor", "salt", "saltutil", "schedule", "sdb", "slsutil",
    "state", "sys", "test", "x509",
];
const REASON: &str = "would act on the machine that hosts this proxy minion, and not on its device";

static TEST: Module = Module::new("test", &[&PING]);

/// A type's own modules bear its name.
pub(crate) fn confine(registry: &mut Registry, types: &[ProxyType]) {
    let is_withheld =
        |module: &Module| !KEPT.contains(&module.name) && types.iter().all(|kind| kind.name != module.name);
    registry.functions.withhold(is_withheld, REASON);
    registry.states.withhold(is_withheld, REASON);
    registry.functions.add_first(&[&TEST, &dummy::PKG, &dummy::SERVICE]);
}

/// Answers whether the device does. It fails, with the cause, if the proxy's settings are wrong.
///
///     salt '*' test.ping
#[function]
fn ping(view: &View) -> Result<bool> {
    let Some(slot) = view.node().attachments.get::<Slot>() else { return Ok(true) };
    Ok(slot.device()?.ping(&view.job().cancel))
}
