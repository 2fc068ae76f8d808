//! Reads the settings `peer` and `peer_run`. Whatever is malformed grants nothing.

use brine_protocol::Call;
use brine_text::regex::{Flags, Regex};
use brine_value::Data;

/// What the rules grant one minion for one call.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Grant {
    pub on_any_target: bool,
    /// Compound targets, within any one of which the job may go.
    pub within: Vec<Data>,
}

impl Grant {
    /// `rules` maps expressions on ids to lists of entries.
    pub fn of(rules: &Data, id: &str, call: &Call) -> Self {
        let own = rules.as_map().unwrap_or_default().iter().filter(|(ids, _)| starts_like(ids, id));
        let mut grant = Self::default();
        for entry in own.flat_map(|(_, entries)| entries.as_list().unwrap_or_default()) {
            match entry.as_map() {
                None => grant.on_any_target |= allows(entry, call),
                Some([(target, functions)]) if one_or_many(functions).iter().any(|it| allows(it, call)) => {
                    grant.within.push(target.clone());
                }
                Some(_) => {}
            }
        }
        grant
    }
}

/// An expression on functions, alone or mapped to the forms that their arguments may take.
fn allows(entry: &Data, call: &Call) -> bool {
    match entry.as_map() {
        None => entry.as_str().is_some() && starts_like(entry, &call.function),
        Some([(functions, forms)]) => {
            starts_like(functions, &call.function) && one_or_many(forms).iter().any(|form| fits(form, call))
        }
        Some(_) => false,
    }
}

fn fits(form: &Data, call: &Call) -> bool {
    let accepts = |pattern: &Data, given: Option<&Data>| {
        given.is_some_and(|given| *pattern == Data::None || starts_like(pattern, &given.to_string()))
    };
    let named =
        |name: &Data| call.named.iter().find(|(key, _)| name.as_str() == Some(&**key)).map(|(_, it)| it);
    form.as_map().is_some_and(|parts| {
        parts.iter().all(|(part, wanted)| match (part.as_str(), wanted.as_list(), wanted.as_map()) {
            (Some("args"), Some(patterns), _) => {
                patterns.iter().enumerate().all(|(index, it)| accepts(it, call.positional.get(index)))
            }
            (Some("kwargs"), _, Some(patterns)) => patterns.iter().all(|(name, it)| accepts(it, named(name))),
            _ => false,
        })
    })
}

/// As Python's `re.match`, which is anchored at the start only.
fn starts_like(pattern: &Data, text: &str) -> bool {
    let found =
        Regex::new(&pattern.to_string(), Flags::default()).and_then(|it| Ok(it.match_start(text)?.is_some()));
    found.inspect_err(|_| log::error!("Invalid regular expression: {pattern}")).unwrap_or(false)
}

fn one_or_many(value: &Data) -> &[Data] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}
