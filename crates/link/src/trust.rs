//! What a minion makes of its master's key, and of the master's verdict on its own. Both links go by this.

use std::path::PathBuf;

use brine_config::Config;
use brine_host::read_regular;
use brine_protocol::link::Admission;
use brine_protocol::{MinionId, PublicKey};
use brine_value::{Error, ErrorKind, Result, bail};

use crate::identity::write_public;
use crate::pem;

/// The master's key in `minion_master.pub`, or for a syndic in `syndic_master.pub`.
pub struct MasterKey<'a>(pub &'a Config);

impl MasterKey<'_> {
    pub fn path(&self) -> PathBuf {
        let is_syndic = self.0.text("__role").as_deref() == Some("syndic");
        self.0.path("pki_dir").join(if is_syndic { "syndic_master.pub" } else { "minion_master.pub" })
    }

    /// A file that holds no key gives one that matches none.
    pub fn pinned(&self) -> Result<Option<PublicKey>> {
        let path = self.path();
        if path.symlink_metadata().is_err() {
            return Ok(None);
        }
        Ok(Some(pem::decode_public(&read_regular(&path)?).unwrap_or_default()))
    }

    pub fn pin(&self, key: &PublicKey) -> Result<()> {
        write_public(&self.path(), key)
    }

    /// Whether another key can take the place of the pinned one.
    pub fn may_change(&self) -> bool {
        self.0.flag("open_mode") || self.0.flag("verify_master_pubkey_sign")
    }

    pub fn check_finger(&self, key: &PublicKey) -> Result<()> {
        let found = pem::fingerprint(key, self.0)?;
        if let Some(wanted) =
            self.0.text("master_finger").filter(|wanted| !wanted.eq_ignore_ascii_case(&found))
        {
            bail!(
                Config,
                "The specified fingerprint in the master configuration file:\n{wanted}\n\
                 Does not match the authenticating master's key:\n{found}"
            );
        }
        Ok(())
    }

    /// For a key that comes with no signature. Fails for one other than the expected one, and says whether it
    /// has been pinned.
    pub fn check(&self, key: &PublicKey) -> Result<bool> {
        self.check_finger(key)?;
        let (pinned, found) = (self.pinned()?, pem::fingerprint(key, self.0)?);
        if pinned.as_ref() == Some(key) {
            return Ok(true);
        }
        let path = self.path();
        let (message, hint) = match pinned {
            _ if self.0.flag("verify_master_pubkey_sign") => (
                format!(
                    "verify_master_pubkey_sign is on, and no signature vouches for the master key {found}"
                ),
                format!("set master_sign_pubkey on the master, or copy its master.pub to {}", path.display()),
            ),
            None => return Ok(false),
            Some(_) if self.0.flag("open_mode") => {
                log::warn!("The master key has changed, and open_mode accepts the new one: {found}");
                return Ok(false);
            }
            Some(_) => (
                format!("The master key has changed: the key offered has the fingerprint {found}"),
                format!("if that is your master's key, remove {}", path.display()),
            ),
        };
        Err(Error::new(ErrorKind::Config, message).with_hint(hint))
    }
}

/// Fails, in words for the operator, unless the minion was accepted.
pub fn check_admission(admission: Admission, id: &MinionId) -> Result<()> {
    let on_master = |flag| format!("on the master, run `salt-key {flag} {id}`");
    let (message, hint) = match admission {
        Admission::Accepted => return Ok(()),
        Admission::Pending => ("The Salt Master has cached the public key for this node", on_master("-a")),
        Admission::Rejected => ("The Salt Master has rejected this minion's public key!", on_master("-d")),
        Admission::Denied => ("The Salt Master has another key for this minion's id", on_master("-f")),
        Admission::Full => {
            ("The Salt Master takes no more keys", "see max_minions, and its pending keys".into())
        }
    };
    Err(Error::new(ErrorKind::Execution, message).with_hint(hint))
}

/// Tells the operator why the minion is waiting.
pub fn warn_of_pending(id: &MinionId) {
    check_admission(Admission::Pending, id).unwrap_or_else(|pending| log::warn!("{pending}"));
}
