//! Events: a tag and a dict, as on Salt's bus.

use brine_text::glob;
use brine_value::{Data, Result, Str, bail, str_repr};
use serde::{Deserialize, Serialize};

use crate::{Bytes, Jid, frame};

/// The most that one request or command carries.
pub const MAX_EVENTS: usize = 1024;
const MAX_TAG: usize = 4096;
/// Stands for a value that is too large for its event.
pub const TRIMMED: &str = "VALUE_TRIMMED";

/// Only the master fires these, and the tags beneath them.
const MASTERS_OWN: [&str; 14] = [
    "minion/refresh",
    "salt/auth",
    "salt/batch",
    "salt/cloud",
    "salt/cluster",
    "salt/job",
    "salt/key",
    "salt/netapi",
    "salt/presence",
    "salt/reactors",
    "salt/run",
    "salt/syndic",
    "salt/wheel",
    "syndic",
];
/// What follows these is the id of the minion that fired the event.
const MINIONS_OWN: [&str; 3] = ["salt/beacon/", "salt/minion/", "salt/proxy/"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub tag: Str,
    pub data: Data,
    /// The job that fired it, by which a reaction loop is traced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Jid>,
    /// A minion's random mark. The master stores one event for each, however often it is sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<i64>,
    /// What its masks stand for. Only a reactor reads this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<Original>,
}

/// An event as it was before its secrets were hidden.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Original {
    /// With a list of those secrets. It is never written to a disk.
    Open { event: Box<Event>, secrets: Data },
    /// An `Open` one, in the master's store.
    Sealed(Bytes),
}

impl Event {
    pub fn new(tag: impl Into<Str>, data: Data) -> Self {
        Self { tag: tag.into(), data, cause: None, number: None, original: None }
    }

    /// In the envelope that Salt gives a minion's single event.
    pub fn wrapped(id: &str, tag: &str, data: Data) -> Self {
        let envelope = [
            ("id", id.into()),
            ("cmd", "_minion_event".into()),
            ("pretag", Data::None),
            ("data", data),
            ("tag", tag.into()),
        ];
        Self::new(tag, Data::map(envelope))
    }

    /// With one more entry in its data, in place of any of that name.
    pub fn with(self, name: &str, value: impl Into<Data>) -> Self {
        let others =
            self.data.as_map().unwrap_or_default().iter().filter(|(key, _)| key.as_str() != Some(name));
        let value: Data = value.into();
        let data = Data::map(others.cloned().chain([(name.into(), value.clone())]));
        let original = self.original.map(|original| match original {
            Original::Open { event, secrets } => {
                Original::Open { event: Box::new(event.with(name, value)), secrets }
            }
            sealed => sealed,
        });
        Self { data, original, ..self }
    }

    /// With Salt's `_stamp`, for a time in microseconds since 1970.
    pub fn stamped(self, microseconds: i64) -> Self {
        let time = jiff::Timestamp::from_microsecond(microseconds).unwrap_or_default();
        self.with(
            "_stamp",
            format!("{}.{:06}", time.strftime("%Y-%m-%dT%H:%M:%S"), time.subsec_microsecond()),
        )
    }

    /// As in Salt, the large values of an event that is over `limit` bytes give way to a mark.
    pub fn trimmed(self, limit: usize) -> Self {
        let size = |data: &Data| frame::packed_size(data).unwrap_or(usize::MAX);
        if size(&self.data) <= limit {
            return self;
        }
        let entries = self.data.as_map().unwrap_or_default();
        let share = limit / entries.len().max(1);
        let kept = entries.iter().filter(|(name, _)| size(name) <= share);
        let trim = |value: &Data| if size(value) > share { TRIMMED.into() } else { value.clone() };
        Self {
            data: Data::map(kept.map(|(name, value)| (name.clone(), trim(value)))),
            original: None,
            ..self
        }
    }

    pub fn check(&self) -> Result<()> {
        if !(1..=MAX_TAG).contains(&self.tag.len()) || self.tag.contains(char::is_control) {
            bail!(Invocation, "An event's tag needs 1 to {MAX_TAG} bytes, with no control character");
        }
        if self.data.as_map().is_none() {
            bail!(Invocation, "Dict object expected, not '{}'.", self.data);
        }
        Ok(())
    }

    /// Fails unless the minion `id` may send this to a master.
    pub fn check_from(&self, id: &str) -> Result<()> {
        self.check()?;
        let after_jid = |start| Some(self.tag.strip_prefix(start)?.split_once('/')?.1);
        // Only a number follows the id. A glob such as `salt/job/*/ret/*` would match `salt/job/1/prog/a/ret/b`.
        let is_step = |rest: &&str| rest.split_once('/').is_some_and(|(_, step)| step.parse::<u64>().is_ok());
        let owner = (after_jid("salt/job/").and_then(|rest| rest.strip_prefix("prog/")).filter(is_step))
            .or_else(|| after_jid("salt/state_result/"))
            .or_else(|| MINIONS_OWN.iter().find_map(|start| self.tag.strip_prefix(start)));
        match owner.map(|rest| rest.split('/').next()) {
            Some(owner) if owner == Some(id) => Ok(()),
            Some(_) => {
                bail!(Invocation, "The tag {} belongs to another minion than {id}", str_repr(&self.tag))
            }
            None if is_masters_own(&self.tag) => {
                bail!(Invocation, "The tag {} is the master's own", str_repr(&self.tag))
            }
            None => Ok(()),
        }
    }
}

pub fn is_masters_own(tag: &str) -> bool {
    let is_beneath =
        |start: &&str| tag.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    MASTERS_OWN.iter().any(is_beneath)
}

/// Whether any of these globs matches.
pub fn is_wanted(patterns: &[Str], tag: &str) -> bool {
    patterns.iter().any(|pattern| glob::matches(pattern, tag))
}

/// The reactions that led to a job or an event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    /// The cursor of the event that began it.
    pub root: i64,
    /// The reactor files, in the order that they ran.
    pub steps: Vec<Str>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minion_has_only_its_own_tags() {
        let may = |tag: &str| Event::wrapped("a", tag, Data::None).check_from("a").is_ok();
        for tag in [
            "app/ready",
            "salt/keyboard",
            "salt/beacon/a/load/",
            "salt/minion/a/start",
            "salt/job/1/prog/a/0",
        ] {
            assert!(may(tag), "{tag}");
        }
        for tag in
            ["", "a\n\nb", "salt/key", "salt/beacon/ab/load/", "salt/job/1/ret/a", "salt/job/1/prog/b/0"]
        {
            assert!(!may(tag), "{tag}");
        }
        assert!(!may("salt/job/1/prog/a/ret/b") && !may("salt/job/1/prog/a/new"));
    }

    #[test]
    fn only_large_values_are_trimmed() {
        let event = Event::new("tag", Data::map([("small", "x".to_owned()), ("large", "x".repeat(500))]));
        assert_eq!(event.clone().trimmed(1000), event);
        assert_eq!(event.trimmed(100).data, Data::map([("small", "x"), ("large", TRIMMED)]));
    }
}
