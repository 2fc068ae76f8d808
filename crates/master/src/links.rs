//! For a transport that is weaker than the native link: one whose sign-in proves nothing, and whose minions
//! report little. A minion that has once taken jobs on the native link is pinned to it.

use std::sync::Arc;

use brine_protocol::link::{Admission, Hello};
use brine_protocol::{Call, MinionId, PublicKey, TargetSpec};
use brine_value::{Data, Result, bail};

use crate::{Connection, Master, Peer};

impl Master {
    /// Decides on a key that is only claimed. It admits nobody, and leaves an accepted minion as it is.
    pub async fn consider(
        &self,
        hello: &Hello,
        key: &PublicKey,
        connection: &Arc<dyn Connection>,
    ) -> Result<Admission> {
        if self.is_pinned(&hello.id, key).await? {
            log::warn!("{}", pinned(&hello.id));
            // A minion that is told to wait tries again, where one that is refused gives up.
            return Ok(Admission::Pending);
        }
        self.syndics.warn_of_salt_link(&hello.id);
        self.judge_key(hello, key, connection).await
    }

    /// Admits a minion that has since proved its accepted key.
    pub async fn admit_proven(
        &self,
        id: MinionId,
        key: PublicKey,
        connection: Arc<dyn Connection>,
    ) -> Result<Peer> {
        // In this order, a pin that is made meanwhile is either seen here or closes the connection.
        let peer = self.admit_minion(id, key, connection)?;
        let is_pinned = self.is_pinned(peer.id(), peer.key()).await;
        if !matches!(is_pinned, Ok(false)) {
            peer.connection().close();
        }
        if is_pinned? {
            bail!(Execution, "{}", pinned(peer.id()));
        }
        Ok(peer)
    }

    pub fn accepted_key(&self, id: &MinionId) -> Option<PublicKey> {
        self.roster.key(id)
    }

    /// How many accepted keys have been withdrawn since the master started.
    pub fn withdrawals(&self) -> u64 {
        self.roster.removals()
    }

    /// `None` until the minion has reported any besides its id.
    pub fn grains_of(&self, peer: &Peer) -> Option<Data> {
        let grains = self.roster.candidate(peer.id())?.record.grains;
        (grains.as_map()?.len() > 1).then_some(grains)
    }

    /// The ids that a publication of the peer's would go to.
    pub async fn permitted_targets(&self, peer: &Peer, target: TargetSpec, call: &Call) -> Data {
        self.authorize_job(peer, target, call).await.map(|(_, target)| target.expression).unwrap_or_default()
    }

    /// A master that cannot write the pin still serves the minion.
    pub(crate) async fn pin(&self, peer: &Peer) -> Result<()> {
        if !peer.connection().is_native() || peer.connection().is_relayed() {
            return Ok(());
        }
        let (id, key) = (peer.id().clone(), peer.key().clone());
        let pinned = self.keys.with_store(move |store| store.pin(&id, &key)).await;
        pinned.unwrap_or_else(|error| {
            log::error!("Minion {} is not pinned to the native link: {error}", peer.id())
        });
        self.roster.with_member(peer, |member| member.close_other_links())
    }

    async fn is_pinned(&self, id: &MinionId, key: &PublicKey) -> Result<bool> {
        let (id, key) = (id.clone(), key.clone());
        self.keys.with_store(move |store| store.is_pinned(&id, &key)).await
    }
}

fn pinned(id: &MinionId) -> String {
    format!(
        "Minion {id} has used the native link, so any other is refused for it; if it was rolled back to Salt, \
         run salt-key --allow-salt-link {id}"
    )
}
