//! A syndic's session on the higher master.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use brine_protocol::frame::{self, MAX_FRAME};
use brine_protocol::syndic::{Ask, Awaited, MAX_REPORTED, Told, Wave, Work};
use brine_protocol::{Event, Jid, JobReturn, MinionId, PublicKey, Reply};
use brine_value::{Data, Result, bail};
use parking_lot::Mutex;
use tokio::time::timeout;

use super::outbox::Outbox;
use super::roll::Roll;
use super::{SETTING, key_behind, together};
use crate::{Master, Peer, now};

/// Jobs go down together until they take this much.
const WORK_BYTES: usize = MAX_FRAME / 4;
const CLOSING_CHECK: Duration = Duration::from_secs(1);

pub(super) struct Site {
    pub peer: Peer,
    /// What its minions have for a key.
    pub key: PublicKey,
    pub spool: i64,
    pub started: i64,
    pub outbox: Arc<Outbox>,
    pub roll: Mutex<Roll>,
    /// Held while a report is taken in. All sessions of one syndic share it.
    pub turn: Arc<tokio::sync::Mutex<()>>,
}

impl Site {
    pub fn id(&self) -> &MinionId {
        self.peer.id()
    }

    pub fn is_open(&self) -> bool {
        self.peer.connection().is_open()
    }

    pub fn check_open(&self) -> Result<()> {
        if !self.is_open() {
            bail!(Cancelled, "The session of the syndic {} has ended", self.id());
        }
        Ok(())
    }

    fn is_on(&self, peer: &Peer) -> bool {
        Arc::ptr_eq(self.peer.connection(), peer.connection())
    }
}

impl Master {
    pub(crate) async fn answer_syndic(self: &Arc<Self>, peer: &Peer, ask: Ask) -> Result<Reply> {
        let id = peer.id();
        if !self.syndics.allowed.contains_key(id) {
            let message = format!(
                "{id} may not act as a syndic; to allow that, the higher master needs 'order_masters: True' \
                 and '{SETTING}: [{id}]'"
            );
            log::warn!("{message}");
            return Ok(Reply::Refused { message });
        }
        let told = match (ask, self.syndics.open_site(id).filter(|site| site.is_on(peer))) {
            (Ask::Identify {}, _) => Told::Identity { number: self.store_number().await? },
            (Ask::Begin { started, spool }, None) => {
                Told::Awaited { jobs: self.begin_session(peer, started, spool).await? }
            }
            (Ask::Collect {}, Some(site)) => match self.collect_work(&site).await? {
                Some(work) => Told::Work(work),
                None => return Ok(Reply::Refused { message: "The session has ended".into() }),
            },
            (Ask::Report(report), Some(site)) => {
                Told::Taken { refusals: self.take_from_below(&site, report).await? }
            }
            _ => return Ok(Reply::Refused { message: "A syndic has one session on a connection".into() }),
        };
        Ok(Reply::Syndic(told))
    }

    /// Whether the syndic's word counts for this id. A minion of its own id may also be connected by itself.
    pub(super) fn speaks_for(&self, site: &Site, id: &MinionId) -> bool {
        match id == site.id() {
            true => {
                !self.roster.is_connected_here(id)
                    || self.roster.route(id).is_some_and(|it| it.connection.is_relayed())
            }
            false => self.roster.key(id).as_ref() == Some(&site.key),
        }
    }

    /// The earlier session is closed before its jobs are counted, as a minion's connection is.
    async fn begin_session(self: &Arc<Self>, peer: &Peer, started: i64, spool: i64) -> Result<Vec<Awaited>> {
        let id = peer.id();
        let site = {
            let mut sites = self.syndics.sites.lock();
            let former = sites.get(id).inspect(|former| former.peer.connection().close());
            let site = Arc::new(Site {
                peer: peer.clone(),
                key: key_behind(id, peer.key()),
                spool,
                started,
                outbox: Outbox::new(peer.connection().clone()),
                roll: Mutex::default(),
                turn: former.map(|former| former.turn.clone()).unwrap_or_default(),
            });
            sites.insert(id.clone(), site.clone());
            site
        };
        let _turn = site.turn.lock().await;
        log::info!("The syndic {id} is connected");
        let (tag, text) = (format!("salt/syndic/{id}/start"), format!("Syndic {id} started"));
        self.bus.announce(Event::wrapped(id, &tag, Data::from(text)), None);
        self.awaited_from(&site).await
    }

    async fn awaited_from(&self, site: &Site) -> Result<Vec<Awaited>> {
        let own: Vec<_> = self.roster.ids().into_iter().filter(|id| self.speaks_for(site, id)).collect();
        if let Some(shared) = self.store.shared() {
            // The earlier session may be on another master, which must claim no more jobs for it.
            shared.evict(own.iter().filter(|id| *id != site.id()).cloned().collect()).await?;
        }
        let mut by_job = BTreeMap::<Jid, Vec<MinionId>>::new();
        for some in own.chunks(MAX_REPORTED) {
            let look = |id: &MinionId| {
                let (store, id) = (self.store.clone(), id.clone());
                async move { Ok((store.awaited(id.clone()).await?, id)) }
            };
            let looks: Vec<_> = some.iter().map(look).collect();
            for (jids, id) in together(looks).await? {
                jids.into_iter().for_each(|jid| by_job.entry(jid).or_default().push(id.clone()));
            }
        }
        let mut awaited = Vec::new();
        for (jid, ids) in by_job {
            let Some(job) = self.store.job(jid.clone()).await? else { continue };
            awaited.push(Awaited { jid, age: (now() - job.created).max(0), ids });
        }
        Ok(awaited)
    }

    /// `None` once the session has ended.
    async fn collect_work(&self, site: &Site) -> Result<Option<Work>> {
        while site.is_open() {
            let (mut work, mut bytes) =
                (Work { waves: Vec::new(), recalled: site.outbox.take_recalled() }, 0);
            while let Some(wave) = site.outbox.take_if(|wave| {
                bytes += frame::packed_size(wave).unwrap_or(MAX_FRAME);
                bytes <= WORK_BYTES || (work.waves.is_empty() && work.recalled.is_empty())
            }) {
                match frame::check_size(&wave) {
                    Ok(()) => work.waves.push(wave),
                    Err(error) => {
                        self.fail_wave(wave, &format!("The job cannot be relayed: {error}")).await?
                    }
                }
            }
            if !work.waves.is_empty() || !work.recalled.is_empty() {
                return Ok(Some(work));
            }
            drop(timeout(CLOSING_CHECK, site.outbox.filled.notified()).await);
        }
        Ok(None)
    }

    async fn fail_wave(&self, Wave { order, ids }: Wave, why: &str) -> Result<()> {
        for id in ids {
            self.take_return(&id, order.jid.clone(), JobReturn::failure(why)).await?;
        }
        Ok(())
    }
}
