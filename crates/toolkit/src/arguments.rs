//! Ways of writing an argument that several modules share.

use brine_runtime::prelude::*;
use brine_value::FromValue;

/// A list, or one string with commas between the items.
#[derive(Clone, Debug, Default)]
pub struct CommaList(pub Vec<String>);

impl FromValue for CommaList {
    fn from_value(value: Value) -> Result<Self> {
        if value.to_vec().is_some() {
            return Vec::from_value(value).map(Self);
        }
        let text = String::from_value(value)?;
        Ok(Self(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()))
    }
}

/// A yes or no, in which the text `'False'` is no.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Switch(pub bool);

impl FromValue for Switch {
    fn from_value(value: Value) -> Result<Self> {
        let worded = || value.as_str().map_or(value.is_true(), |text| text.eq_ignore_ascii_case("true"));
        Ok(Self(f64::from_value(value.clone()).map_or_else(|_| worded(), |number| number > 0.0)))
    }
}

/// The entries of a dict, or of a list of bare names and one-entry dicts. A bare name has the value `None`.
pub fn entries(value: &Value) -> Option<Vec<(Value, Value)>> {
    if let Some(dict) = value.as_dict() {
        return Some(dict.pairs());
    }
    let entry = |item: Value| match item.as_dict() {
        Some(dict) => dict.pairs().pop().filter(|_| dict.len() == 1),
        None => Str::from_value(item.clone()).ok().map(|_| (item, Value::None)),
    };
    value.to_vec()?.into_iter().map(entry).collect()
}

/// Salt drops unknown keyword arguments silently. In a state, the runner reports them.
pub fn warn_of_unused(view: &View, unused: &Keywords) {
    if view.answers_operator() {
        for name in unused.public().keys() {
            log::warn!("{} has no use for the argument '{name}'", view.job().function);
        }
    }
}

/// The text of a grain, or nothing if the machine lacks it.
pub fn grain(view: &View, name: &str) -> Str {
    view.grains().get(name).map(|grain| grain.to_str()).unwrap_or_default()
}
