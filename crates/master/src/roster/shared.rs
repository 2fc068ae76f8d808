//! What a roster knows of minions on the cluster's other masters.

use std::sync::Arc;

use brine_protocol::MinionId;

use super::{Roster, Route};
use crate::store::Via;
use crate::{Connection, Parcel, now};

/// Stands for a connection to another master, which claims its jobs from the store.
struct Remote {
    is_native: bool,
}

impl Connection for Remote {
    fn send(&self, _job: &Arc<Parcel>) -> bool {
        false
    }

    fn close(&self) {}

    fn is_open(&self) -> bool {
        true
    }

    fn last_heard(&self) -> i64 {
        now()
    }

    fn is_native(&self) -> bool {
        self.is_native
    }
}

impl Roster {
    /// Notes whether the minion is on another master, and if so whether on the native link.
    pub fn set_elsewhere(&self, id: &MinionId, is_native: Option<bool>) {
        let route = is_native.map(|is_native| Route {
            connection: Arc::new(Remote { is_native }),
            via: Via { connection: 0, spool: None },
        });
        if let Some(member) = self.members().get_mut(id)
            && std::mem::replace(&mut member.elsewhere, route).is_some()
        {
            member.last_seen = Some(now());
        }
    }

    pub fn is_connected_here(&self, id: &MinionId) -> bool {
        self.members().get(id).and_then(|it| it.route.as_ref()).is_some_and(|it| it.connection.is_open())
    }

    /// Whether or not it takes jobs on it.
    pub fn has_connection(&self, id: &MinionId) -> bool {
        self.members().get(id).is_some_and(|it| it.connections.iter().any(|(_, it)| it.is_open()))
    }

    pub fn close_foreign_links(&self, id: &MinionId) {
        self.members().get(id).into_iter().for_each(|member| member.close_other_links());
    }

    pub fn close_all(&self) {
        let members = self.members();
        members.values().flat_map(|it| &it.connections).for_each(|(_, connection)| connection.close());
    }
}
