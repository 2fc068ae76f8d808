//! What a bootstrap changes among the master's keys, and how that is taken back.

use brine_config::Config;
use brine_link::keyring::{Change, Keyring, Patterns};
use brine_link::{key_store, pem};
use brine_master::KeyStatus;
use brine_protocol::client::Command;
use brine_protocol::{MinionId, PublicKey};
use brine_value::{Data, Error, ErrorKind, Result, bail};

/// What is refused unless the operator asks for it.
#[derive(Clone, Copy)]
pub struct Allowed {
    pub replacing_keys: bool,
    pub renaming: bool,
}

pub(super) struct Admission<'a> {
    master: &'a Config,
    id: &'a MinionId,
    /// The master did not have this key under this id.
    pub is_new: bool,
    /// The key that the id had.
    displaced: Option<(KeyStatus, PublicKey)>,
    /// Another id under which this key is accepted.
    former_id: Option<MinionId>,
}

impl<'a> Admission<'a> {
    /// Accepts the key in the answer of `bootstrap.identity`.
    pub fn grant(master: &'a Config, id: &'a MinionId, identity: &Data, allowed: Allowed) -> Result<Self> {
        let text = |name| identity.get(name).and_then(Data::as_str);
        let Some(key) = text("key").and_then(|key| pem::decode_public(key.as_bytes())) else {
            bail!(Value, "The host sent no usable key")
        };
        let former_id = text("id").map(MinionId::new).transpose()?.filter(|former| former != id);
        if let Some(former) = former_id.as_ref().filter(|_| !allowed.renaming) {
            let error = Error::new(ErrorKind::Execution, format!("This host is already the minion {former}"));
            return Err(error.with_hint(format!("list it under that id, or pass --rename to make it {id}")));
        }
        let keys = key_store(master);
        let former_key =
            former_id.as_ref().map(|former| keys.get(KeyStatus::Accepted, former)).transpose()?;
        let former_id = former_id.filter(|_| former_key.flatten().as_ref() == Some(&key));
        let displaced = match (keys.get(KeyStatus::Accepted, id)?, keys.get(KeyStatus::Rejected, id)?) {
            (Some(accepted), _) if accepted == key => {
                return Ok(Self { master, id, is_new: false, displaced: None, former_id });
            }
            (Some(accepted), _) => Some((KeyStatus::Accepted, accepted)),
            (None, rejected) => rejected.map(|key| (KeyStatus::Rejected, key)),
        };
        if let Some((status, _)) = displaced.as_ref().filter(|_| !allowed.replacing_keys) {
            let obstacle =
                if *status == KeyStatus::Accepted { "accepted another key" } else { "rejected a key" };
            let error = Error::new(ErrorKind::Execution, format!("The master has {obstacle} for {id}"));
            return Err(error.with_hint("if this host is to take over that id, pass --replace-key"));
        }
        Keyring::new(master).seed(id, &key)?;
        Ok(Self { master, id, is_new: true, displaced, former_id })
    }

    /// A renamed minion loses its former id.
    pub fn confirm(&self) -> Result<()> {
        self.former_id.iter().try_for_each(|former| self.delete(former))
    }

    /// Says whether there was anything to put back. A first key stays, since its minion may yet connect.
    pub fn revoke(&self) -> Result<bool> {
        let keys = key_store(self.master);
        match &self.displaced {
            Some((status, key)) => {
                // Its holder has been denied, if it tried to connect meanwhile.
                let was_denied = keys.get(KeyStatus::Denied, self.id)?.as_ref() == Some(key);
                keys.file(
                    self.id,
                    key,
                    if was_denied { KeyStatus::Denied } else { KeyStatus::Pending },
                    *status,
                )?;
                super::ask_master(self.master, &Command::RefreshKeys {}).map(|_| true)
            }
            None if self.is_new && self.former_id.is_some() => self.delete(self.id).map(|()| true),
            None => Ok(false),
        }
    }

    fn delete(&self, id: &MinionId) -> Result<()> {
        let (keyring, mut outcomes) = (Keyring::new(self.master), Vec::new());
        let chosen = keyring.select(&Patterns::exactly(std::iter::once(id.to_string())))?;
        keyring.change(Change::Delete, &chosen, &mut |_, outcome| outcomes.push(outcome))?;
        outcomes.into_iter().collect()
    }
}
