//! The first frame on every connection, which says what follows.

use brine_value::{Error, ErrorKind, Result, bail};
use serde::{Deserialize, Serialize};

/// Its shape never changes. The side that opens a connection greets first, and the other side answers
/// with the version that it will speak.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: String,
    pub version: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Protocol {
    name: &'static str,
    version: u32,
}

impl Protocol {
    /// Between a minion and its master.
    pub const LINK: Self = Self { name: "link", version: 1 };
    /// Between a minion and its worker.
    pub const WORKER: Self = Self { name: "worker", version: 1 };
    /// Between a command and the master on the same machine.
    pub const CLIENT: Self = Self { name: "client", version: 1 };

    pub fn greeting(self) -> Greeting {
        Greeting { protocol: self.name.into(), version: self.version }
    }

    /// Refuses a peer that speaks anything else.
    pub fn check(self, greeting: &Greeting) -> Result<()> {
        let Self { name, version } = self;
        if greeting.protocol != name {
            bail!(Value, "The peer does not speak Brine's {name} protocol");
        }
        if greeting.version != version {
            let theirs = greeting.version;
            let message =
                format!("The peer speaks version {theirs} of the {name} protocol, not version {version}");
            return Err(Error::new(ErrorKind::Value, message).with_hint("upgrade Brine on the older side"));
        }
        Ok(())
    }
}
