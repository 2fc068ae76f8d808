//! One proxy: its device, kept in step with its pillar, and what happens around each job.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_grains::Grains;
use brine_host::Cancel;
use brine_minion::Attendant;
use brine_protocol::JobReturn;
use brine_proxy::{Device, Settings, Slot};
use brine_runtime::{Context, Node};
use brine_value::{Data, Result, Str, Value};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::{Commons, control};

const TIME_TO_CLOSE: Duration = Duration::from_secs(3);

pub struct Proxy {
    id: Str,
    config: Arc<Config>,
    pub(crate) commons: Commons,
    pub(crate) slot: Slot,
    /// The settings that the device was opened with. A job holds the lock, so its device is not replaced.
    opened: Mutex<Option<Data>>,
    /// The last device, until settings come that open another.
    retired: Mutex<Option<Arc<dyn Device>>>,
    /// The device's grains, as the master last heard them.
    told: Mutex<Data>,
    /// Whether the device has had its first try.
    pub(crate) is_prepared: watch::Sender<bool>,
    /// Ends what the proxy is doing by itself.
    pub(crate) closing: Cancel,
    hosted_ids: watch::Sender<BTreeSet<Str>>,
}

/// The right to replace or disconnect the device.
pub(crate) type Turn<'a> = MutexGuard<'a, Option<Data>>;

impl Proxy {
    pub fn attach(node: Node, commons: &Commons) -> (Node, Arc<Self>) {
        let proxy = Arc::new(Self {
            id: node.id.clone(),
            config: node.config.clone(),
            commons: commons.clone(),
            slot: Slot::default(),
            opened: Mutex::default(),
            retired: Mutex::default(),
            told: Mutex::default(),
            is_prepared: watch::Sender::default(),
            closing: Cancel::default(),
            hosted_ids: watch::Sender::default(),
        });
        let owner = proxy.clone();
        let grains = Grains::of_proxy(node.config.clone(), node.id.clone(), Arc::new(move || owner.grains()));
        let attachments = node.attachments.with(proxy.slot.clone()).with(proxy.clone());
        let attachments = attachments.with::<Arc<dyn Attendant>>(proxy.clone());
        (Node { grains: Arc::new(grains), attachments, ..node }, proxy)
    }

    /// What a control proxy's settings last listed. Settings that are wrong leave it as it was.
    pub fn hosted_ids(&self) -> watch::Receiver<BTreeSet<Str>> {
        let mut ids = self.hosted_ids.subscribe();
        ids.mark_changed();
        ids
    }

    /// Connects for one piece of work, where no daemon keeps the device.
    pub fn visit<T>(&self, context: &Context, work: impl FnOnce() -> T) -> Result<T> {
        self.follow(&mut self.opened.lock(), &Value::from(context.pillar()?).freeze()?);
        let device = self.slot.device()?;
        device.connect(&context.job().cancel)?;
        self.tell_master(context);
        let outcome = work();
        device.shutdown();
        Ok(outcome)
    }

    /// Says goodbye to the device, once the minion has stopped.
    pub async fn close(&self) {
        self.closing.cancel();
        if let Ok(device) = self.slot.device() {
            _ = timeout(TIME_TO_CLOSE, spawn_blocking(move || device.shutdown())).await;
        }
    }

    fn grains(&self) -> Data {
        let device = self.slot.device().ok().filter(|_| self.config.flag("proxy_merge_grains_in_module"));
        device.map(|device| device.grains()).unwrap_or_default()
    }

    pub(crate) fn stays_connected(&self) -> bool {
        self.config.flag("proxy_always_alive")
    }

    /// `None` while a job runs.
    pub(crate) fn turn_if_idle(&self) -> Option<Turn<'_>> {
        self.opened.try_lock()
    }

    pub(crate) fn settings_in(&self, pillar: &Data) -> Data {
        let configured = self.config.given("proxy").filter(|settings| settings.is_true());
        configured.or(pillar.get("proxy")).cloned().unwrap_or_default()
    }

    /// Opens another device if the settings have changed, and says whether they had.
    pub(crate) fn follow(&self, opened: &mut Turn, pillar: &Data) -> bool {
        let proxy = self.settings_in(pillar);
        // A pillar that is broken for a while does not cut the device off.
        let is_broken = pillar.get("_errors").is_some() && self.slot.device().is_ok();
        if is_broken || opened.as_ref() == Some(&proxy) {
            return false;
        }
        if let Ok(old) = self.slot.device() {
            old.shutdown();
            *self.retired.lock() = Some(old);
        }
        let settings = Settings { id: self.id.clone(), proxy, config: self.config.clone() };
        let device = self.slot.open(self.commons.types, &settings);
        if let Ok(new) = &device
            && let Some(old) = self.retired.lock().take()
        {
            new.take_over(&*old);
        }
        if let Some(ids) = device.as_deref().ok().and_then(control::ids) {
            self.hosted_ids.send_replace(ids.clone());
        }
        **opened = Some(settings.proxy);
        true
    }

    /// The master learns the grains with each request for the pillar, which may depend on them.
    pub(crate) fn tell_master(&self, context: &Context) {
        let grains = self.grains();
        if *self.told.lock() == grains {
            return;
        }
        match context.node().pillar.refresh(&context.on(context.node().clone())) {
            Ok(()) => *self.told.lock() = grains,
            Err(error) => log::warn!("The master was not told the new grains of {}: {error}", self.id),
        }
    }

    /// The minion itself reports the grains that it finds now.
    pub(crate) fn declare_prepared(&self) {
        if !*self.is_prepared.borrow() {
            *self.told.lock() = self.grains();
            self.is_prepared.send_replace(true);
        }
    }

    fn before_job(&self, context: &Context, device: &dyn Device, is_new: bool) -> Result<()> {
        let job = context.job();
        if is_new || !self.stays_connected() {
            device.connect(&job.cancel)?;
        }
        if &*job.function == "saltutil.refresh_grains" {
            device.refresh_grains(&job.cancel)?;
        }
        Ok(())
    }
}

impl Attendant for Proxy {
    fn prepared(&self) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        Box::pin(async { drop(self.is_prepared.subscribe().wait_for(|is_prepared| *is_prepared).await) })
    }

    /// A job runs even without its device, since it may be the one that mends the pillar.
    fn attend(
        &self,
        context: &Context,
        pillar: Option<Data>,
        job: Box<dyn FnOnce() -> JobReturn + '_>,
    ) -> JobReturn {
        let mut turn = self.opened.lock();
        let is_new = pillar.is_some_and(|pillar| self.follow(&mut turn, &pillar));
        let device = self.slot.device().ok();
        if let Some(Err(error)) = device.as_deref().map(|device| self.before_job(context, device, is_new)) {
            log::error!("Proxy {} cannot reach its device: {error}", self.id);
        }
        let result = job();
        if let Some(device) = &device {
            device.end_job(result.retcode != 0 || context.job().cancel.check().is_err());
        }
        if let Some(device) = device.filter(|_| !self.stays_connected()) {
            device.shutdown();
        }
        self.tell_master(context);
        result
    }
}
