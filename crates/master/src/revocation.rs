//! Lets a minion give up its own key.

use brine_protocol::Reply;
use brine_value::Result;

use crate::{KeyStatus, KeyStore, Master, Peer};

impl Master {
    /// The connection ends at the next look at the keys, which leaves the job a moment to return.
    pub(crate) async fn revoke_key(&self, peer: &Peer) -> Result<Reply> {
        if !self.node.config.flag("allow_minion_key_revoke") {
            log::warn!("Minion {} requested key revoke, but allow_minion_key_revoke is False", peer.id());
            return Ok(Reply::Refused { message: "The master's allow_minion_key_revoke is False".into() });
        }
        let (id, key) = (peer.id().clone(), peer.key().clone());
        // The id may have been given to another key a moment ago.
        let remove_own = move |store: &dyn KeyStore| match store.get(KeyStatus::Accepted, &id)? {
            Some(accepted) if accepted == key => store.remove(KeyStatus::Accepted, &id),
            _ => Ok(()),
        };
        self.keys.with_store(remove_own).await?;
        log::info!("Minion {} revoked its key", peer.id());
        Ok(Reply::Done {})
    }
}
