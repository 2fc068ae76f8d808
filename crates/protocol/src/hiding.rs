//! Jobs, returns and events as they may be shown and stored.

use brine_secrets::{Finder, Secrets};
use brine_value::Data;

use crate::event::Original;
use crate::{Call, Event, Handling, JobOrder, JobReturn};

impl Call {
    pub fn hidden(&self, finder: &Finder) -> Self {
        Self {
            function: self.function.clone(),
            positional: self.positional.iter().map(|value| finder.data(value)).collect(),
            named: self.named.iter().map(|(name, value)| (name.clone(), finder.data(value))).collect(),
        }
    }

    pub fn takes_unmask(&self) -> bool {
        (self.function.starts_with("pillar.") || matches!(&*self.function, "cache.pillar" | "config.get"))
            && !self.is_compound()
    }

    /// Whether it is how an operator reads a secret on purpose.
    pub fn unmasks(&self) -> bool {
        self.takes_unmask()
            && self.named.iter().any(|(name, value)| &**name == "unmask" && *value == Data::Bool(true))
    }

    /// Marks the listed keys of each `pillar` among its arguments.
    pub fn mark_secrets(&self, secrets: &Secrets) {
        if secrets.has_patterns() {
            secrets.mark_given(&self.flat_arguments());
        }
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

    /// Whether whoever waits for the return gets it as it is: an operator who asked for that, or a
    /// template or state that goes on to use it. What is stored is hidden all the same.
    pub fn shows_secrets(&self) -> bool {
        self.call.unmasks()
            || ((self.publisher().is_some() || self.handling.is_consumed) && !self.call.runs_states())
    }
}

impl JobReturn {
    /// Without the secrets that it names, either.
    pub fn hidden(&self, finder: &Finder) -> Self {
        let value = finder.with(&self.secrets, &self.value).data(&self.value);
        Self { value, retcode: self.retcode, outputter: self.outputter.clone(), secrets: Data::None }
    }

    /// As it is, and naming the secrets that it shows.
    pub fn naming(self, finder: &Finder) -> Self {
        Self { secrets: finder.with(&self.secrets, &self.value).found_in(&self.value), ..self }
    }
}

impl Event {
    /// The part of a tag that says whose it is stays, even if the id of its `sender` is a secret.
    pub fn hidden(self, finder: &Finder, sender: &str) -> Self {
        if finder.is_empty() && self.original.is_none() {
            return self;
        }
        let (real, named) = self.opened();
        let content = real.content();
        let finder = finder.with(&named, &content);
        let secrets = finder.found_in(&content);
        if !secrets.is_true() {
            return real;
        }
        let owned =
            real.tag.starts_with("salt/").then(|| format!("{}/", real.tag).find(&format!("/{sender}/")));
        let (kept, rest) = real.tag.split_at(owned.flatten().map_or(0, |start| start + 1 + sender.len()));
        let (tag, data) = (format!("{kept}{}", finder.text(rest.into())).into(), finder.data(&real.data));
        let original =
            Original::Open { event: Box::new(Self::new(real.tag.clone(), real.data.clone())), secrets };
        Self { tag, data, original: Some(original), ..real }
    }

    /// With its real values if it has them at hand, and a list of the secrets among those.
    pub fn opened(mut self) -> (Self, Data) {
        match self.original.take() {
            Some(Original::Open { event, secrets }) => {
                (Self { tag: event.tag, data: event.data, ..self }, secrets)
            }
            _ => (self, Data::None),
        }
    }

    /// All of it that can hold a secret.
    pub fn content(&self) -> Data {
        Data::list([self.tag.clone().into(), self.data.clone()])
    }
}
