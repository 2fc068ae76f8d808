//! Returns and events as JSON, whatever they hold.

use brine_value::json::{self, Style};
use brine_value::{Dict, Result, Value};

/// One line. Bytes are read as UTF-8.
pub fn as_json(value: &Value) -> Result<String> {
    as_json_with(value, &|text| text.into())
}

/// With each string passed through `mend`.
pub fn as_json_with(value: &Value, mend: &dyn Fn(&str) -> Value) -> Result<String> {
    json::dump(&mended(value, mend), &Style::default())
}

/// It recurses safely, as returns and events are bounded in depth when they are frozen.
fn mended(value: &Value, mend: &dyn Fn(&str) -> Value) -> Value {
    match value {
        Value::Str(text) => mend(text),
        Value::Bytes(bytes) => mend(&String::from_utf8_lossy(bytes)),
        Value::List(items) => Vec::from_iter(items.items().iter().map(|item| mended(item, mend))).into(),
        Value::Dict(entries) => entries
            .pairs()
            .iter()
            .map(|(key, value)| (mended(key, mend), mended(value, mend)))
            .collect::<Dict>()
            .into(),
        other => other.clone(),
    }
}
