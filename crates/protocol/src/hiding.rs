//! Jobs, returns and events as they may be shown and stored.

use brine_secrets::{Finder, Secrets};
use brine_value::Data;

use crate::{Call, Event, Handling, JobOrder, JobReturn};

impl Call {
    pub fn hidden(&self, finder: &Finder) -> Self {
        Self {
            function: self.function.clone(),
            positional: self.positional.iter().map(|value| finder.data(value)).collect(),
            named: self.named.iter().map(|(name, value)| (name.clone(), finder.data(value))).collect(),
        }
    }

    /// Whether it is how an operator reads a secret on purpose.
    pub fn unmasks(&self) -> bool {
        self.function.starts_with("pillar.")
            && !self.is_compound()
            && self.named.iter().any(|(name, value)| &**name == "unmask" && *value == Data::Bool(true))
    }

    /// Marks the listed keys of its `pillar=`.
    pub fn mark_secrets(&self, secrets: &Secrets) {
        if self.is_compound() {
            return self.parts().iter().for_each(|part| part.mark_secrets(secrets));
        }
        let pillars = self.named.iter().filter(|(name, _)| &**name == "pillar");
        pillars.for_each(|(_, pillar)| secrets.mark_listed(pillar));
    }
}

impl JobOrder {
    /// For the record. It can no longer be run.
    pub fn hidden(&self, finder: &Finder) -> Self {
        let metadata = finder.data(&self.handling.metadata);
        let handling = Handling { metadata, secrets: Data::None, sealed: None, ..self.handling.clone() };
        Self { jid: self.jid.clone(), call: self.call.hidden(finder), user: self.user.clone(), handling }
    }

    pub fn mark_secrets(&self, secrets: &Secrets) {
        secrets.mark(&self.handling.secrets);
        self.call.mark_secrets(secrets);
    }

    /// Whether whoever waits for the return gets it as it is: an operator who asked for that, or a minion whose
    /// template or state goes on to use it. What is stored is hidden all the same.
    pub fn shows_secrets(&self) -> bool {
        self.call.unmasks() || (self.publisher().is_some() && !self.call.runs_states())
    }
}

impl JobReturn {
    pub fn hidden(&self, finder: &Finder) -> Self {
        Self { value: finder.data(&self.value), retcode: self.retcode, outputter: self.outputter.clone() }
    }
}

impl Event {
    /// The part of a tag that says whose it is stays, even if the id of its `sender` is a secret.
    pub fn hidden(self, finder: &Finder, sender: &str) -> Self {
        if finder.is_empty() {
            return self;
        }
        let owned =
            self.tag.starts_with("salt/").then(|| format!("{}/", self.tag).find(&format!("/{sender}/")));
        let (kept, rest) = self.tag.split_at(owned.flatten().map_or(0, |start| start + 1 + sender.len()));
        let tag = format!("{kept}{}", finder.text(rest.into())).into();
        Self { tag, data: finder.data(&self.data), ..self }
    }
}
