//! What Brine knows of one setting: its type, its defaults and how far it is supported.

use brine_value::{Data, Value};

use crate::Role;
use crate::table::SETTINGS;

pub(crate) struct Setting(pub &'static str, pub Class, pub Kind, pub Defaults);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Honoured,
    /// Tunes Python or ZeroMQ, or has no meaning on Linux. Accepted without a word.
    Tuning,
    /// Reported by name when it differs from its default.
    Lacking,
    /// Lacking, and ignoring it would weaken security, so a daemon refuses to start.
    Protective,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Flag,
    Number,
    Text,
    /// One text counts as a list of one.
    List,
    Map,
    Any,
}

pub(crate) enum Defaults {
    Both(Literal),
    /// The minion's, then the master's.
    Each(Literal, Literal),
    Minion(Literal),
    Master(Literal),
    Neither,
}

/// Data that needs no allocation, so that the table costs nothing at start-up.
pub(crate) enum Literal {
    Null,
    Off,
    On,
    Int(i64),
    Float(f64),
    Word(&'static str),
    Items(&'static [Literal]),
    Entries(&'static [(&'static str, Literal)]),
}

impl Setting {
    pub fn find(name: &str) -> Option<&'static Self> {
        SETTINGS.get(SETTINGS.binary_search_by_key(&name, |setting| setting.name()).ok()?)
    }

    pub fn name(&self) -> &'static str {
        self.0
    }

    pub fn class(&self) -> Class {
        self.1
    }

    pub fn default(&self, role: Role) -> Option<Data> {
        match (&self.3, role) {
            (Defaults::Both(default), _)
            | (Defaults::Each(default, _) | Defaults::Minion(default), Role::Minion)
            | (Defaults::Each(_, default) | Defaults::Master(default), Role::Master) => {
                Some(default.to_data())
            }
            _ => None,
        }
    }

    /// Whether `value` asks for something that the default does not.
    pub fn is_changed_by(&self, value: &Data, role: Role) -> bool {
        let default = self.default(role).or_else(|| self.default(role.other())).unwrap_or_default();
        let both_empty = !value.is_true() && !default.is_true();
        !both_empty && value.thaw() != default.thaw()
    }

    /// The type that `value` should have had, if it cannot be used. A key left empty fits any type.
    pub fn wanted_instead_of(&self, value: &Value) -> Option<&'static str> {
        let is_scalar = !matches!(value, Value::List(_) | Value::Dict(_));
        let is_numeral = || value.as_str().is_some_and(|text| text.trim().parse::<f64>().is_ok());
        let (fits, wanted) = match self.2 {
            Kind::Flag => (value.as_int().is_some(), "bool"),
            Kind::Number => (value.as_float().is_some() || is_numeral(), "number"),
            Kind::Text => (is_scalar, "str"),
            Kind::List => (value.as_list().is_some() || value.as_str().is_some(), "list"),
            Kind::Map => (value.as_dict().is_some(), "dict"),
            Kind::Any => return None,
        };
        (!fits && value.is_true()).then_some(wanted)
    }
}

impl Literal {
    fn to_data(&self) -> Data {
        match *self {
            Self::Null => Data::None,
            Self::Off => false.into(),
            Self::On => true.into(),
            Self::Int(int) => int.into(),
            Self::Float(float) => float.into(),
            Self::Word(text) => text.into(),
            Self::Items(items) => Data::list(items.iter().map(Self::to_data)),
            Self::Entries(entries) => Data::map(entries.iter().map(|(key, value)| (*key, value.to_data()))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_sorted_and_its_defaults_have_their_own_type() {
        for pair in SETTINGS.windows(2) {
            assert!(pair[0].name() < pair[1].name(), "{} is out of order", pair[1].name());
        }
        for setting in SETTINGS.iter().filter(|setting| setting.class() == Class::Honoured) {
            for default in [Role::Master, Role::Minion].into_iter().filter_map(|role| setting.default(role)) {
                assert_eq!(setting.wanted_instead_of(&default.thaw()), None, "{}", setting.name());
            }
        }
    }
}
