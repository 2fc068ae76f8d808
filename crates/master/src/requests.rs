//! Answers a minion's requests.

use brine_protocol::client::{Absence, Answer};
use brine_protocol::{Jid, JobReturn, MinionId, Reply, Request};
use brine_value::{Data, Result, bail};

use crate::pillar::proven_grains;
use crate::store::{Receipt, TargetStatus};
use crate::{Master, Peer};

/// The settings that a master decides for its minions' state runs.
const STATE_SETTINGS: [&str; 13] = [
    "default_top",
    "env_order",
    "failhard",
    "jinja_env",
    "jinja_lstrip_blocks",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "nodegroups",
    "renderer",
    "state_auto_order",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
];

impl Master {
    /// Answers one request. Let it finish even if the peer leaves: others may be waiting on its effects.
    pub async fn handle(&self, peer: &Peer, request: Request) -> Reply {
        if let Err(error) = self.authorize(peer) {
            return Reply::Refused { message: error.to_string() };
        }
        let reply = match request {
            Request::Ready { grains, running } => self.take_on(peer, &grains, running).await,
            Request::Settings {} => Ok(self.state_settings()),
            Request::Pillar(query) => {
                self.render_pillar(peer, query).await.map(|pillar| Reply::Pillar { pillar })
            }
            Request::Environments {} => self.files.environments().await,
            Request::Listing { saltenv, prefix } => self.files.listing(saltenv, prefix).await,
            Request::File { saltenv, path } => self.files.describe(saltenv, path).await,
            Request::Chunk { saltenv, path, offset } => self.files.chunk(saltenv, path, offset).await,
            Request::ChangeMine { set, remove, clear } => self.change_mine(peer, &set, &remove, clear).await,
            Request::ReadMine { target, functions } => self.read_mine(peer, target, functions).await,
            Request::Running { jid } => self.note_running(peer.id(), jid).await,
            Request::Return { jid, result } => self.take_return(peer.id(), jid, result).await,
        };
        reply.unwrap_or_else(|error| {
            log::error!("A request from {} failed: {error}", peer.id());
            Reply::failed(&error)
        })
    }

    /// Routes the minion's jobs to this connection. The former one is closed before the lost jobs are
    /// counted, so that none can slip through it afterwards.
    async fn take_on(&self, peer: &Peer, grains: &Data, running: Vec<Jid>) -> Result<Reply> {
        let grains = proven_grains(peer, grains)?;
        if self.roster.is_connected(peer.id()) {
            log::warn!("Minion {} connected again; its earlier connection is closed", peer.id());
        }
        self.roster.with_member(peer, |member| member.set_route(None))?;
        running.iter().for_each(|jid| self.watchers.confirm(jid, peer.id()));
        tokio::try_join!(self.give_up_jobs(peer.id(), running), self.remember(peer, grains, None))?;
        if !peer.connection().is_open() {
            bail!(Cancelled, "The connection closed before it could take jobs");
        }
        self.roster.with_member(peer, |member| member.set_route(Some(peer.connection())))?;
        Ok(Reply::Done {})
    }

    /// Keeps what targets are matched against.
    pub(crate) async fn remember(&self, peer: &Peer, grains: Data, pillar: Option<Data>) -> Result<()> {
        match self.roster.with_member(peer, |member| member.update(grains, pillar))? {
            Some(record) => self.store.save_minion(record).await,
            None => Ok(()),
        }
    }

    /// Records as lost every job that the minion was sent and will not return.
    pub(crate) async fn give_up_jobs(&self, id: &MinionId, still_running: Vec<Jid>) -> Result<()> {
        for jid in self.store.mark_lost(id.clone(), still_running).await? {
            log::warn!("Minion {id} lost job {jid}");
            self.watchers.settle(&jid, id, Answer::Missing { id: id.clone(), absence: Absence::Lost });
        }
        Ok(())
    }

    fn state_settings(&self) -> Reply {
        let settings =
            STATE_SETTINGS.into_iter().filter_map(|name| Some((name, self.node.config.get(name)?)));
        Reply::Settings { settings: Data::map(settings) }
    }

    async fn note_running(&self, id: &MinionId, jid: Jid) -> Result<Reply> {
        self.watchers.confirm(&jid, id);
        self.store.set_status(jid, id.clone(), TargetStatus::Running).await?;
        Ok(Reply::Done {})
    }

    async fn take_return(&self, id: &MinionId, jid: Jid, result: JobReturn) -> Result<Reply> {
        match self.store.record_return(jid.clone(), id.clone(), result.clone()).await? {
            Receipt::Stored => self.watchers.settle(&jid, id, Answer::Return { id: id.clone(), result }),
            Receipt::Duplicate => {}
            Receipt::Unexpected => {
                log::warn!("Minion {id} sent a return for job {jid}, which it does not have");
                return Ok(Reply::Refused { message: format!("Job {jid} awaits no return from {id}") });
            }
        }
        Ok(Reply::Done {})
    }
}
