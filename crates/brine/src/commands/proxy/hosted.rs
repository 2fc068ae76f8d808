//! The minions that a control proxy's `ids` name, all in its process.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_minion::{Minion, Spool};
use brine_proxy_minion::{Commons, Proxy, settings};
use brine_value::{Error, ErrorKind, Result, Str};
use tokio::sync::{Semaphore, oneshot, watch};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::sleep;

use crate::commands::minion::take_commands;
use crate::handshakes::Handshakes;
use crate::wiring;

/// Setting a minion up may mean making its key, which takes a core for a moment.
const SET_UP_AT_ONCE: usize = 2;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub struct Hosting {
    commons: Commons,
    directory: PathBuf,
    control: Str,
    handshakes: Handshakes,
    setting_up: Semaphore,
}

impl Hosting {
    pub fn new(commons: Commons, control: &Config) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            commons,
            directory: control.directory().map_or_else(brine_config::default_directory, Into::into),
            control: control.id()?,
            handshakes: Handshakes::default(),
            setting_up: Semaphore::new(SET_UP_AT_ONCE),
        }))
    }

    /// Starts and stops minions as the list changes, and stops them all at the end.
    pub async fn follow(
        self: Arc<Self>,
        mut ids: watch::Receiver<BTreeSet<Str>>,
        stop: impl Future<Output = ()>,
    ) {
        // A minion stops when its sender is dropped.
        let mut running: HashMap<Str, (oneshot::Sender<()>, JoinHandle<()>)> = HashMap::new();
        let mut stop = pin!(stop);
        loop {
            let wanted = tokio::select! {
                Ok(()) = ids.changed() => Some(ids.borrow_and_update().clone()),
                () = &mut stop => None,
            };
            let unwanted = running.extract_if(|id, _| !wanted.as_ref().is_some_and(|ids| ids.contains(id)));
            let stopping: Vec<_> = unwanted.map(|(_, (_leash, task))| task).collect();
            for task in stopping {
                _ = task.await;
            }
            let Some(wanted) = wanted else { return };
            for id in wanted.into_iter().filter(|id| *id != self.control) {
                running.entry(id.clone()).or_insert_with(|| {
                    let (leash, stop) = oneshot::channel();
                    (leash, tokio::spawn(self.clone().host(id, stop)))
                });
            }
        }
    }

    async fn host(self: Arc<Self>, id: Str, mut stop: oneshot::Receiver<()>) {
        let (minion, proxy, config) = tokio::select! {
            ready = self.keep_trying(&id) => ready,
            _ = &mut stop => return,
        };
        let _commands = take_commands(&minion, &config);
        minion.run(async { _ = stop.await }).await;
        proxy.close().await;
    }

    async fn keep_trying(self: &Arc<Self>, id: &Str) -> (Minion, Arc<Proxy>, Arc<Config>) {
        let mut pause = FIRST_PAUSE;
        loop {
            let turn = self.setting_up.acquire().await;
            let (hosting, own_id) = (self.clone(), id.clone());
            let outcome = spawn_blocking(move || hosting.set_up(&own_id)).await;
            drop(turn);
            match outcome.map_err(|crash| Error::new(ErrorKind::Execution, crash.to_string())).flatten() {
                Ok(ready) => return ready,
                Err(error) => {
                    log::error!("Proxy {id} is not started; next try in {} s: {error}", pause.as_secs())
                }
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn set_up(&self, id: &str) -> Result<(Minion, Arc<Proxy>, Arc<Config>)> {
        let config = Arc::new(settings::with_key_folder(settings::load_hosted(&self.directory, id)?)?);
        let (node, proxy) = wiring::proxy_node(&self.commons, config.clone())?;
        let masters = brine_saltwire::dialers_for(&node)?.into_iter().map(|it| self.handshakes.in_turn(it));
        let minion = Minion::new(node, masters.collect(), Spool::open(&config)?, None)?;
        Ok((super::with_duties(minion), proxy, config))
    }
}
