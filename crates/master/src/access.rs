//! Who may do what. Every entry to the master takes a [`Peer`] or an [`Operator`], and only this file
//! makes them.

use std::sync::Arc;

use brine_protocol::{MinionId, PublicKey};
use brine_value::{Result, bail};

use crate::{Connection, Master};

/// A minion whose accepted key a transport has proved.
#[derive(Clone)]
pub struct Peer {
    id: MinionId,
    key: PublicKey,
    connection: Arc<dyn Connection>,
}

impl Peer {
    pub fn id(&self) -> &MinionId {
        &self.id
    }

    pub(crate) fn key(&self) -> &PublicKey {
        &self.key
    }

    pub(crate) fn connection(&self) -> &Arc<dyn Connection> {
        &self.connection
    }
}

/// Someone on the master's machine who may command the whole fleet.
#[derive(Clone)]
pub struct Operator(());

impl Operator {
    /// Admits root and the master's own user. The kernel vouches for `uid`.
    pub fn admit(uid: u32) -> Result<Self> {
        if uid != 0 && uid != rustix::process::geteuid().as_raw() {
            bail!(Execution, "Authentication failure of type \"user\" occurred for user id {uid}.");
        }
        Ok(Self(()))
    }
}

impl Master {
    /// Admits the holder of `key` as `id`, if that is its accepted key.
    pub(crate) fn admit_minion(
        &self,
        id: MinionId,
        key: PublicKey,
        connection: Arc<dyn Connection>,
    ) -> Result<Peer> {
        let peer = Peer { id, key, connection };
        self.roster.add_connection(&peer)?;
        Ok(peer)
    }

    /// Checked ahead of every request, since a key can be withdrawn at any time. A peer reaches only
    /// what is filed under its own id, and the file server and the mine, which are for every minion.
    pub(crate) fn authorize(&self, peer: &Peer) -> Result<()> {
        self.roster.with_member(peer, |_| ())
    }
}

#[cfg(test)]
mod tests {
    use super::Operator;

    #[test]
    fn only_root_and_the_masters_user_are_operators() {
        let own = rustix::process::geteuid().as_raw();
        assert_eq!([0, own, own + 1].map(|uid| Operator::admit(uid).is_ok()), [true, true, false]);
    }
}
