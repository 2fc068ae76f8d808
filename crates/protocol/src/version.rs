//! The first frame on every connection, which says what follows.

use brine_value::{Error, ErrorKind, Result, bail};
use serde::{Deserialize, Serialize};

/// The side that opens a connection greets first. Both then speak the newest version that they share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: String,
    /// The oldest version that this side speaks.
    pub version: u32,
    /// A side that speaks only version 1 neither sends nor reads this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub newest: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Protocol {
    name: &'static str,
    oldest: u32,
    newest: u32,
}

impl Protocol {
    /// Between a minion and its master.
    pub const LINK: Self = Self { name: "link", oldest: 1, newest: 4 };
    /// Between a minion and its worker, which are always the same build.
    pub const WORKER: Self = Self { name: "worker", oldest: 2, newest: 2 };
    /// Between `salt-ssh` and the worker that it sent, which may be a build for another architecture.
    pub const AGENTLESS: Self = Self { name: "agentless", oldest: 1, newest: 1 };
    /// Between a command and the master on the same machine.
    pub const CLIENT: Self = Self { name: "client", oldest: 1, newest: 4 };

    pub fn greeting(self) -> Greeting {
        Greeting { protocol: self.name.into(), version: self.oldest, newest: Some(self.newest) }
    }

    /// The version to speak. A peer that shares none is refused.
    pub fn check(self, greeting: &Greeting) -> Result<u32> {
        let Self { name, oldest, newest } = self;
        if greeting.protocol != name {
            bail!(Value, "The peer does not speak Brine's {name} protocol");
        }
        let shared = newest.min(greeting.newest.unwrap_or(greeting.version));
        if shared < oldest.max(greeting.version) {
            let theirs = greeting.version;
            let message =
                format!("The peer speaks version {theirs} of the {name} protocol, not version {newest}");
            return Err(Error::new(ErrorKind::Value, message).with_hint("upgrade Brine on the older side"));
        }
        Ok(shared)
    }
}

/// The version of a link that a transport translates into another protocol. Only such a link takes the requests
/// that make up for what its master does not keep or do.
pub const TRANSLATED: u32 = u32::MAX;

/// Why a request or command cannot be sent.
pub const MASTER_TOO_OLD: &str = "The running master is too old for this; upgrade and restart it";
