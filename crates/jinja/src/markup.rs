//! Escaping for HTML, which Markup is exempt from.

use brine_text::{html, size};
use brine_value::{Result, Str, Value};

use crate::evaluate::Module;
use crate::{Dynamic, text};

/// Whether Python would find `__html__` on it.
pub fn is_markup(value: &Value) -> bool {
    matches!(value, Value::Markup(_)) || <dyn Dynamic>::downcast::<Module>(value).is_some()
}

/// The value's text, safe to put in HTML.
pub fn escaped(value: &Value) -> Result<Str> {
    let text = text(value)?;
    Ok(if is_markup(value) { text } else { html::escape(&text).into() })
}

pub fn markup_if(is_markup: bool, text: impl Into<Str>) -> Value {
    if is_markup { Value::Markup(text.into()) } else { Value::Str(text.into()) }
}

/// Joins the text of values. With `autoescape`, Markup among them makes Markup of the rest.
pub fn join(parts: &[Value], separator: &Value, autoescape: bool) -> Result<Value> {
    let escapes = autoescape && (is_markup(separator) || parts.iter().any(is_markup));
    let print = if escapes { escaped } else { text };
    let (separator, mut joined) = (print(separator)?, String::new());
    for (index, part) in parts.iter().enumerate() {
        let (separator, part) = (if index > 0 { &*separator } else { "" }, print(part)?);
        size::check(joined.len() + separator.len() + part.len())?;
        joined.extend([separator, &part]);
    }
    Ok(markup_if(escapes, joined))
}
