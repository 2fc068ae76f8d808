//! What is for a job's waiter alone, and is not kept. It goes sealed among the changes, to whichever master waits.

use brine_protocol::{Activity, Jid, JobReturn, MinionId, Reply};
use brine_value::Result;
use serde::{Deserialize, Serialize};

use crate::Master;
use crate::store::{Sealed, Topic};

#[derive(Serialize, Deserialize)]
enum Aside {
    Activity(Activity),
    /// The return that is about to be stored, with its secrets.
    Unmasked(JobReturn),
}

impl Master {
    pub(crate) async fn take_activity(&self, id: &MinionId, jid: Jid, activity: Activity) -> Result<Reply> {
        if !self.may_be_awaited_elsewhere(&jid) {
            return Ok(self.watchers.pass_on(&jid, id, activity));
        }
        self.say_aside(id, jid, Aside::Activity(activity.bounded())).await.map(|()| Reply::Done {})
    }

    /// To be called before `stored` is.
    pub(crate) async fn relay_unmasked(
        &self,
        id: &MinionId,
        jid: &Jid,
        stored: &JobReturn,
        shown: &JobReturn,
    ) -> Result<()> {
        if !self.is_in_cluster() || shown == stored {
            return Ok(());
        }
        if self.may_be_awaited_elsewhere(jid) {
            return self.say_aside(id, jid.clone(), Aside::Unmasked(shown.clone())).await;
        }
        // A waiter here may learn of the return from the tables too.
        self.watchers.keep_unmasked(jid, id, shown.clone());
        Ok(())
    }

    fn may_be_awaited_elsewhere(&self, jid: &Jid) -> bool {
        self.is_in_cluster() && !self.watchers.has(jid)
    }

    async fn say_aside(&self, id: &MinionId, jid: Jid, aside: Aside) -> Result<()> {
        let Some(shared) = self.store.shared() else { return Ok(()) };
        shared.announce(Topic::Aside(jid, Sealed(self.vault.seal(&aside)?)), vec![id.clone()]).await
    }

    pub(super) fn hear_aside(&self, jid: &Jid, id: &MinionId, Sealed(sealed): &Sealed) {
        match self.watchers.has(jid).then(|| self.vault.open(&sealed.0)) {
            Some(Ok(Aside::Activity(activity))) => drop(self.watchers.pass_on(jid, id, activity)),
            Some(Ok(Aside::Unmasked(result))) => self.watchers.keep_unmasked(jid, id, result),
            Some(Err(error)) => log::error!("{error}"),
            None => {}
        }
    }
}
