//! A node's secrets, which hang on it so that every context of its jobs shares them.

use brine_secrets::{Finder, Secrets};

use crate::{Node, View};

impl Node {
    pub fn secrets(&self) -> Secrets {
        self.attachments.get().cloned().unwrap_or_default()
    }

    /// The same node, knowing no secret yet.
    pub fn with_own_secrets(self) -> Self {
        let secrets = match self.config.get("hide_secrets").is_none_or(|flag| flag.is_true()) {
            true => Secrets::new(self.config.texts("secret_pillar_keys")),
            false => Secrets::default(),
        };
        Self { attachments: self.attachments.with(secrets), ..self }
    }
}

impl View {
    /// For the secrets that have been met so far, so ask once the output is at hand.
    pub fn finder(&self) -> Finder {
        self.node().secrets().finder()
    }
}
