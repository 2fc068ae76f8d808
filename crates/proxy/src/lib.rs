//! Proxy types: how a minion stands for a device that cannot run one.
//!
//! A type is a struct that implements [`Device`], and a [`ProxyType`] that makes one from the `proxy` pillar:
//!
//! ```ignore
//! pub const TYPE: ProxyType = ProxyType { name: "toaster", open: |settings| Ok(Arc::new(Toaster::new(settings)?)) };
//!
//! #[function]
//! pub fn toast(context: &Context) -> Result<Value> {
//!     brine_proxy::device::<Toaster>(context, &TYPE)?.toast(&context.job().cancel)
//! }
//!
//! pub static MODULE: Module = Module::new("toaster", &[&TOAST]).when(|view| brine_proxy::require(view, &TYPE));
//! ```
//!
//! List the type in `PROXY_TYPES`, in `crates/brine/src/wiring.rs`, and register its modules there like any others.
//!
//! The host of the proxies does the rest. It connects each device at the start, at a limited rate, keeps it
//! alive, and tries a dead one again with back-off. It runs one job at a time for a device, answers `test.ping`
//! with [`Device::ping`], and tells the master whenever [`Device::grains`] has changed after a job.

mod slot;

use std::any::Any;
use std::sync::Arc;

use brine_config::Config;
use brine_host::Cancel;
use brine_value::{Data, Result, Str};

pub use slot::{Slot, device, require};

#[derive(Clone, Copy)]
pub struct ProxyType {
    /// As `proxytype` names it.
    pub name: &'static str,
    /// Checks the settings, and does not reach the device. An error never quotes a password.
    pub open: fn(&Settings) -> Result<Arc<dyn Device>>,
}

pub struct Settings {
    pub id: Str,
    /// The map under `proxy`, from the configuration or else the pillar.
    pub proxy: Data,
    /// The proxy's own, so that `cachedir` is this device's.
    pub config: Arc<Config>,
}

/// A device, which may or may not be connected. It holds no thread while it is idle.
///
/// Methods are called on a job's thread, where they may block and `tokio::runtime::Handle::current()` works.
/// Each wait needs a time limit. Jobs take turns, but a beacon, a template or a parallel state may call at any
/// time, so a device guards its own connection.
pub trait Device: Any + Send + Sync {
    /// Connects and gathers the grains, unless it is connected. A function may call it too.
    fn connect(&self, cancel: &Cancel) -> Result<()>;

    /// A map of the grains last gathered, laid over those of every proxy. It never waits for the device.
    fn grains(&self) -> Data;

    /// Gathers the grains again.
    fn refresh_grains(&self, cancel: &Cancel) -> Result<()>;

    /// Whether the device answers now.
    fn ping(&self, cancel: &Cancel) -> bool;

    /// Called on a connected device every `proxy_keep_alive_interval`. After an error, [`Self::connect`] is.
    fn keep_alive(&self, cancel: &Cancel) -> Result<()>;

    /// The tag of an event for the master when [`Self::keep_alive`] fails.
    fn lost_tag(&self) -> Option<String> {
        None
    }

    /// Called after each job, so that one that failed or was cancelled leaves no change half made.
    fn end_job(&self, _has_failed: bool) {}

    /// Called on a new device with the one that it replaces, which has been shut down.
    fn take_over(&self, _old: &dyn Device) {}

    /// Closes the connection, if there is one. [`Self::connect`] may follow.
    fn shutdown(&self);
}
