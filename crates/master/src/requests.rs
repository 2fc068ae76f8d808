//! Answers a minion's requests.

use std::sync::Arc;

use brine_config::Config;
use brine_protocol::files::FileQuestion;
use brine_protocol::{Reply, Request};
use brine_value::{Data, Result};

use crate::store::Inventory;
use crate::{Master, Peer, now};

/// The settings that a master decides for its minions' state runs.
const STATE_SETTINGS: [&str; 14] = [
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
    "state_events",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
];

impl Master {
    /// Answers one request. Let it finish even if the peer leaves: others may be waiting on its effects.
    pub async fn handle(self: &Arc<Self>, peer: &Peer, request: Request) -> Reply {
        if let Err(error) = self.authorize(peer) {
            return Reply::Refused { message: error.to_string() };
        }
        let measurement = self.metrics.measure(&request);
        let _turn = peer.turn_for(&request).await;
        // The large and rare are boxed, so that the task of each return does not carry their size.
        let reply = match request {
            Request::Ready { grains, running, lost, spool, sole_since } => {
                let (kept, lost) = (running.into_iter().collect(), lost.into_iter().collect());
                let inventory =
                    Inventory { kept, lost, spool, sole_since, now: now(), ..Inventory::default() };
                Box::pin(self.take_on(peer, &grains, inventory)).await
            }
            Request::Settings {} => Ok(Reply::Settings { settings: state_settings(&self.node.config) }),
            Request::Pillar(query) => Box::pin(self.render_pillar(peer, query)).await,
            Request::Environments {} => self.files.answer(FileQuestion::Environments {}).await,
            Request::Listing { saltenv, prefix } => {
                self.files.answer(FileQuestion::Listing { saltenv, prefix }).await
            }
            Request::File { saltenv, path } => self.files.describe(saltenv, path).await,
            Request::Chunk { saltenv, path, offset } => {
                self.files.answer(FileQuestion::Chunk { saltenv, path, offset }).await
            }
            Request::Files { edition, question } => self.files.answer_from(edition, question).await,
            Request::Upload(upload) => self.take_upload(peer, upload).await,
            Request::ChangeMine { set, remove, clear } => self.change_mine(peer, &set, &remove, clear).await,
            Request::ReadMine { target, functions } => {
                Box::pin(self.read_mine(peer, target, functions)).await
            }
            Request::Syndic(ask) => Box::pin(self.answer_syndic(peer, ask)).await,
            Request::RevokeKey {} => Box::pin(self.revoke_key(peer)).await,
            Request::Publish(publication) => Box::pin(self.publish_for(peer, publication)).await,
            Request::Running { jid, is_waiting } => self.confirm(peer.id(), jid, is_waiting).await,
            Request::Progress { jid, activity } => self.take_activity(peer.id(), jid, activity).await,
            Request::Report { call, user, result, jid, handling } => {
                Box::pin(self.take_report(peer.id(), jid, call, user, handling, result)).await
            }
            Request::Events { events } => self.take_events(peer.id(), events).await,
            Request::ReturnWithOrder { .. } | Request::Tops {} => {
                Ok(Reply::Refused { message: "This request is not for a Brine master".into() })
            }
            Request::Return { jid, result } => self.take_return(peer.id(), jid, result).await,
        };
        reply.inspect(|reply| measurement.note(reply)).unwrap_or_else(|error| {
            log::error!("A request from {} failed: {error}", peer.id());
            Reply::failed(&error)
        })
    }

    /// Keeps what targets are matched against.
    pub(crate) async fn remember(&self, peer: &Peer, grains: Data, pillar: Option<Data>) -> Result<()> {
        let (grains, pillar) = self.roster.compacted(peer.id(), grains, pillar);
        match self.roster.with_member(peer, |member| member.update(grains, pillar))? {
            Some(record) => self.save_record(record).await,
            None => Ok(()),
        }
    }
}

/// What a master with these settings decides for its minions' state runs.
pub fn state_settings(config: &Config) -> Data {
    // A master can turn aggregation on, but leaves it to each minion otherwise.
    let aggregation = Some("state_aggregate").filter(|name| config.flag(name));
    Data::map(
        STATE_SETTINGS.into_iter().chain(aggregation).filter_map(|name| Some((name, config.get(name)?))),
    )
}
