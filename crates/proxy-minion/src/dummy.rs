//! `dummy`: a make-believe device with packages and services, for trying proxies out.

mod packages;
mod services;

use std::sync::Arc;

use brine_host::Cancel;
use brine_proxy::{Device, ProxyType, Settings};
use brine_runtime::prelude::*;
use brine_value::Data;
use parking_lot::Mutex;

pub(crate) use self::packages::PKG;
pub(crate) use self::services::SERVICE;

pub const DUMMY: ProxyType = ProxyType { name: "dummy", open };

struct Dummy {
    /// With this, it plays a device that cannot be reached.
    failure: Option<&'static str>,
    /// Each package's version under `packages`, and whether each service runs under `services`.
    contents: Mutex<Data>,
}

fn open(settings: &Settings) -> Result<Arc<dyn Device>> {
    let failures = [
        ("raise_minion_error", "Raising A MinionError."),
        ("raise_commandexec_error", "Raising A CommandExecutionError."),
    ];
    let failure = failures.into_iter().find(|(name, _)| settings.proxy.get(name).is_some_and(Data::is_true));
    let packages = [("coreutils", "1.0"), ("apache", "2.4"), ("tinc", "1.4"), ("redbull", "999.99")];
    let services = [("apache", true), ("ntp", true), ("samba", false)];
    let contents = Data::map([("packages", Data::map(packages)), ("services", Data::map(services))]);
    Ok(Arc::new(Dummy { failure: failure.map(|(_, message)| message), contents: Mutex::new(contents) }))
}

/// Gives `work` one table of the device's contents, and keeps what it changes.
fn with_table<T>(view: &View, name: &str, work: impl FnOnce(&Dict) -> Result<T>) -> Result<T> {
    let dummy = brine_proxy::device::<Dummy>(view, &DUMMY)?;
    dummy.connect(&view.job().cancel)?;
    let mut contents = dummy.contents.lock();
    let all = contents.thaw();
    let answer = work(&all.get(name).and_then(|table| table.as_dict().cloned()).unwrap_or_default())?;
    *contents = all.freeze()?;
    Ok(answer)
}

fn is_dummy(view: &View) -> Result<(), String> {
    brine_proxy::require(view, &DUMMY)
}

impl Device for Dummy {
    fn connect(&self, _: &Cancel) -> Result<()> {
        self.failure.map_or(Ok(()), |message| Err(Error::new(ErrorKind::Execution, message)))
    }

    fn grains(&self) -> Data {
        let grains = [("dummy_grain_1", "one"), ("dummy_grain_2", "two"), ("dummy_grain_3", "three")];
        Data::map(grains.into_iter().filter(|_| self.failure.is_none()))
    }

    fn refresh_grains(&self, cancel: &Cancel) -> Result<()> {
        self.connect(cancel)
    }

    fn ping(&self, _: &Cancel) -> bool {
        self.failure.is_none()
    }

    fn keep_alive(&self, cancel: &Cancel) -> Result<()> {
        self.connect(cancel)
    }

    fn shutdown(&self) {}
}
