//! `salt-syndic`: it carries jobs from a higher master to the one on its machine, and reports back up.
//!
//! It keeps nothing. The higher master knows what it awaits, and the lower one's store is the spool.

mod lower;
mod session;
pub mod settings;

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;

use brine_config::Config;
use brine_link::TlsDialer;
use brine_link::local::Address;
use brine_minion::Backoff;
use brine_protocol::MinionId;
use brine_value::Result;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::lower::Lower;
use self::settings::Settings;

pub struct Syndic {
    id: MinionId,
    lower: Lower,
    /// In order of preference.
    higher: Vec<TlsDialer>,
    forwards_all_events: bool,
    /// The identities of the higher masters that have a session. A cluster's members share one.
    served: watch::Sender<HashSet<i64>>,
}

impl Syndic {
    /// It makes the minion's key pair if there is none.
    pub fn new(settings: &Settings, autosign_grains: Vec<(String, String)>) -> Result<Self> {
        let link: Arc<Config> = Arc::new(settings.for_link()?);
        let mut higher = TlsDialer::for_each_master(&link, autosign_grains)?;
        if settings.is_order_random()? {
            fastrand::shuffle(&mut higher);
        }
        Ok(Self {
            id: MinionId::new(&link.id()?)?,
            lower: Lower(Address::of_master(&settings.master)),
            higher,
            forwards_all_events: settings.forwards_all_events(),
            served: watch::Sender::default(),
        })
    }

    /// Stays connected to each higher master, without end.
    pub async fn run(self) -> Infallible {
        let syndic = Arc::new(self);
        let _serving: JoinSet<_> =
            (0..syndic.higher.len()).map(|rank| syndic.clone().stay_connected(rank)).collect();
        std::future::pending().await
    }

    async fn stay_connected(self: Arc<Self>, rank: usize) -> Infallible {
        let mut backoff = Backoff::default();
        loop {
            backoff.after(self.connect_and_serve(rank).await.err()).await;
        }
    }
}
