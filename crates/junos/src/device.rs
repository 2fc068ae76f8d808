//! One device: its session, when it has one, and its facts.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use brine_host::Cancel;
use brine_netconf::{Element, Session};
use brine_proxy::Device;
use brine_value::{Data, Result};
use tokio::runtime::Handle;

use crate::client::Client;
use crate::facts::Facts;
use crate::fault::Fault;
use crate::settings::Settings;

const TURN_POLL: Duration = Duration::from_millis(20);
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Junos {
    pub settings: Settings,
    /// Kept for the threads of parallel states, which have none of their own.
    pub runtime: OnceLock<Handle>,
    /// Whether the last turn left a `junos.lock` open or broken. It can be read during another turn.
    pub is_mid_sequence: AtomicBool,
    link: Mutex<Link>,
    facts: Mutex<Facts>,
}

/// How the lock of `junos.lock` went, other than by `junos.unlock`.
#[derive(Clone, Copy)]
pub enum Break {
    Disconnected,
    Abandoned,
}

impl Break {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Disconnected => "the connection was lost, and with it the lock and all changes",
            Self::Abandoned => "an earlier step failed, which released the lock and discarded all changes",
        }
    }
}

#[derive(Default)]
pub struct Link {
    pub session: Option<Session>,
    /// `junos.lock` was called, and no `junos.unlock` since.
    pub is_locked: bool,
    /// A state of the job at hand took that lock.
    pub is_locked_by_run: bool,
    /// Stays until the next lock or `junos.unlock`.
    pub broken: Option<Break>,
    /// The candidate holds changes of ours.
    pub is_edited: bool,
    pub last_login: Option<Instant>,
    /// How many logins in a row have failed, and why the last one did.
    pub failures: Option<(u32, String)>,
}

impl Link {
    pub fn hang_up(&mut self) {
        self.session = None;
        if self.is_locked {
            self.broken = Some(Break::Disconnected);
        }
        self.is_edited &= !self.is_locked;
        self.is_locked = false;
    }
}

impl Junos {
    pub fn new(settings: &brine_proxy::Settings) -> Result<Self> {
        Ok(Self {
            settings: Settings::read(&settings.id, &settings.proxy)?,
            runtime: Handle::try_current().map(OnceLock::from).unwrap_or_default(),
            is_mid_sequence: AtomicBool::default(),
            link: Mutex::default(),
            facts: Mutex::default(),
        })
    }

    pub fn facts(&self) -> MutexGuard<'_, Facts> {
        self.facts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a turn. Render templates first, since they may ask for one too.
    pub fn client<'a>(&'a self, cancel: &'a Cancel) -> Result<Client<'a>> {
        loop {
            match self.client_if_idle(cancel) {
                Some(client) => return Ok(client),
                None => cancel.sleep(TURN_POLL)?,
            }
        }
    }

    fn client_if_idle<'a>(&'a self, cancel: &'a Cancel) -> Option<Client<'a>> {
        let link = match self.link.try_lock() {
            Ok(link) => link,
            Err(TryLockError::WouldBlock) => return None,
            // A turn ended at an unknown point.
            Err(TryLockError::Poisoned(poisoned)) => {
                self.link.clear_poison();
                let mut link = poisoned.into_inner();
                link.hang_up();
                link
            }
        };
        Some(Client::new(self, link, cancel))
    }

    /// Any answer will do. A device that is in use is being watched by its user.
    fn probe(&self, cancel: &Cancel, may_connect: bool) -> Result<()> {
        let Some(mut client) = self.client_if_idle(cancel) else { return Ok(()) };
        client.may_connect = may_connect;
        match client.call(Element::new("file-list").leaf("path", "/dev/null")) {
            Ok(_) | Err(Fault::Refused(_)) => Ok(()),
            Err(fault) => Err(fault.into()),
        }
    }
}

impl Device for Junos {
    fn connect(&self, cancel: &Cancel) -> Result<()> {
        Ok(self.client(cancel)?.connect_now()?)
    }

    fn grains(&self) -> Data {
        let facts = self.facts().shown.clone();
        let facts = facts.is_true().then_some(("junos_facts", facts));
        Data::map([("os_family", Data::from("junos")), ("kernel", "unknown".into())].into_iter().chain(facts))
    }

    fn refresh_grains(&self, cancel: &Cancel) -> Result<()> {
        Ok(self.client(cancel)?.refresh_facts()?)
    }

    fn ping(&self, cancel: &Cancel) -> bool {
        self.probe(cancel, true).is_ok()
    }

    fn keep_alive(&self, cancel: &Cancel) -> Result<()> {
        self.probe(cancel, false)
    }

    fn lost_tag(&self) -> Option<String> {
        Some(format!("junos/proxy/{}/stop", self.settings.login.host))
    }

    fn end_job(&self, has_failed: bool) {
        if !self.is_mid_sequence.load(Ordering::Relaxed) {
            return;
        }
        // The job's own may have been cancelled.
        let cancel = Cancel::default();
        let Ok(mut client) = self.client(&cancel) else { return };
        if std::mem::take(&mut client.link.is_locked_by_run) && client.link.is_locked && has_failed {
            client.abandon();
        }
    }

    fn take_over(&self, old: &dyn Device) {
        let old = (old as &dyn Any).downcast_ref::<Self>();
        if old.is_some_and(|old| old.is_mid_sequence.load(Ordering::Relaxed))
            && let Ok(mut client) = self.client(&Cancel::default())
        {
            client.link.broken = Some(Break::Disconnected);
        }
    }

    fn shutdown(&self) {
        let cancel = Cancel::default();
        let Some(mut client) = self.client_if_idle(&cancel) else { return };
        (client.may_connect, client.timeout) = (false, GOODBYE_TIMEOUT);
        // The connection ends whatever the answer is.
        _ = client.call(Element::new("close-session"));
        client.link.hang_up();
    }
}
