//! The way from a function to its node's device.

use std::any::Any;
use std::sync::Arc;

use brine_runtime::View;
use brine_value::{Error, ErrorKind, Result, bail};
use parking_lot::Mutex;

use crate::{Device, ProxyType, Settings};

type Opened = (&'static str, Arc<dyn Device>);

/// Where a proxy keeps its device, among its node's attachments. Clones share it.
#[derive(Clone)]
pub struct Slot(Arc<Mutex<Result<Opened>>>);

impl Default for Slot {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Err(Error::new(ErrorKind::Unavailable, "The proxy has no pillar yet")))))
    }
}

impl Slot {
    /// Replaces the device with the one that the settings describe, or with the reason why there is none.
    pub fn open(&self, types: &[ProxyType], settings: &Settings) -> Result<Arc<dyn Device>> {
        *self.0.lock() = choose(types, settings).and_then(|kind| Ok((kind.name, (kind.open)(settings)?)));
        self.device()
    }

    pub fn device(&self) -> Result<Arc<dyn Device>> {
        self.opened().map(|(_, device)| device)
    }

    fn opened(&self) -> Result<Opened> {
        self.0.lock().clone()
    }
}

fn choose<'a>(types: &'a [ProxyType], settings: &Settings) -> Result<&'a ProxyType> {
    if !settings.proxy.is_true() {
        bail!(
            Config,
            "No proxy key found in pillar or opts for id {}. Check your pillar/opts configuration and contents.",
            settings.id
        );
    }
    let Some(name) = settings.proxy.get("proxytype").and_then(|name| name.as_str()) else {
        bail!(Config, "The 'proxy' settings of {} must be a mapping with a 'proxytype'", settings.id);
    };
    types.iter().find(|kind| kind.name == name).ok_or_else(|| {
        let known: Vec<_> = types.iter().map(|kind| kind.name).collect();
        let message = format!("The proxytype '{name}' is not supported; the types are: {}", known.join(", "));
        Error::new(ErrorKind::Config, message)
    })
}

/// The device that this minion stands for, which may not be connected.
pub fn device<T: Device>(view: &View, kind: &ProxyType) -> Result<Arc<T>> {
    let refusal = |cause: &str| format!("This needs a {} proxy minion. {cause}", kind.name);
    let Some(slot) = view.node().attachments.get::<Slot>() else {
        bail!(Unavailable, "{}", refusal(&format!("{} is not a proxy", view.node().id)));
    };
    let (name, device) = slot.opened().map_err(|error| error.reword(ErrorKind::Unavailable, refusal))?;
    let device: Arc<dyn Any + Send + Sync> = device;
    let other = |_| Error::new(ErrorKind::Unavailable, refusal(&format!("Its proxytype is '{name}'")));
    device.downcast().map_err(other)
}

/// The condition for a module that works only on a proxy of this type.
pub fn require(view: &View, kind: &ProxyType) -> Result<(), String> {
    match view.node().attachments.get::<Slot>().map(Slot::opened) {
        Some(Ok((name, _))) if name == kind.name => Ok(()),
        Some(Err(error)) => Err(error.message().to_owned()),
        _ => Err(format!("it works only on a proxy minion whose proxytype is '{}'", kind.name)),
    }
}
