//! The outputters for programs to read.

use brine_value::{Dict, ErrorKind, List, Result, Value, json};

use crate::Options;
use crate::options::Indent;

pub(crate) fn json(data: &Value, options: &Options) -> Result<String> {
    let indent = match options.indent {
        Indent::Usual | Indent::Pretty => Some(4),
        Indent::OneLine => None,
        Indent::Spaces(spaces) => Some(spaces),
    };
    let sort_keys = matches!(options.indent, Indent::Pretty);
    let style = json::Style { indent, sort_keys, ensure_ascii: false, separators: None };
    // Nearly all answers are plain JSON, and are spared the copy.
    match json::dump(data, &style) {
        Err(error) if error.kind() == ErrorKind::Type => json::dump(&copy(data, true)?, &style),
        outcome => outcome,
    }
}

pub(crate) fn yaml(data: &Value, options: &Options) -> Result<String> {
    let style = brine_yaml::Style {
        flow: Some(matches!(options.indent, Indent::OneLine)),
        indent: if let Indent::Spaces(spaces) = options.indent { Some(spaces) } else { None },
        ..Default::default()
    };
    brine_yaml::dump(&copy(data, false)?, &style)
}

/// A copy in which no container appears twice, so YAML needs no anchors.
/// `for_json` also turns keys, and the values that JSON lacks, into text.
fn copy(value: &Value, for_json: bool) -> Result<Value> {
    Ok(match value {
        Value::Dict(dict) => {
            let entry = |(key, item): (Value, Value)| {
                Ok((if for_json { json_key(&key)? } else { key }, copy(&item, for_json)?))
            };
            dict.pairs().into_iter().map(entry).collect::<Result<Dict>>()?.into()
        }
        Value::Bytes(_) | Value::Set(_) if for_json => value.repr().into(),
        Value::Set(members) => Value::Set(members.copy()),
        _ if let Some(items) = value.to_vec() => {
            items.iter().map(|item| copy(item, for_json)).collect::<Result<List>>()?.into()
        }
        Value::Object(_) if for_json => value.repr().into(),
        _ => value.clone(),
    })
}

fn json_key(key: &Value) -> Result<Value> {
    match key {
        Value::None | Value::Bool(_) => json::dump(key, &json::Style::default()).map(Value::from),
        _ => Ok(key.to_str().into()),
    }
}
