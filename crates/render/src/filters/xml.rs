//! The `xml` filter. In a dict, plain values are attributes, dicts are elements, and lists repeat one.

use brine_jinja::Runtime;
use brine_text::size;
use brine_value::limits::MAX_DEPTH;
use brine_value::{Args, Result, Value, bail};

use super::no_arguments;
use super::serializers::unless_undefined;

pub(super) fn xml(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("xml", args)?;
    unless_undefined(&value, || {
        let entries = value.as_dict().map(|dict| dict.pairs()).unwrap_or_default();
        let (tag, content) = match &entries[..] {
            [] => bail!(Syntax, "Value is not a dict or list. Cannot render as XML"),
            [(tag, content)] if content.as_list().is_none() => (tag, content),
            _ => bail!(
                Syntax,
                "An XML document has one root, so the dict must have one key, and no list under it"
            ),
        };
        let mut out = String::from("<?xml version=\"1.0\" ?>\n");
        write_element(&mut out, name(tag)?, content, 0, 0)?;
        Ok(Value::Markup(out.into()))
    })
}

/// `depth` also counts lists, which add no `indent`.
fn write_element(out: &mut String, tag: &str, content: &Value, indent: usize, depth: usize) -> Result<()> {
    size::check(out.len())?;
    if depth > MAX_DEPTH {
        bail!(Limit, "The data holds itself, or is nested more than {MAX_DEPTH} levels deep");
    }
    let margin = " ".repeat(indent);
    match content {
        Value::List(items) => {
            items.to_vec().iter().try_for_each(|item| write_element(out, tag, item, indent, depth + 1))?;
        }
        Value::Dict(dict) => {
            let is_element = |(_, value): &(Value, Value)| matches!(value, Value::Dict(_) | Value::List(_));
            let (children, attributes): (Vec<_>, Vec<_>) = dict.pairs().into_iter().partition(is_element);
            *out += &format!("{margin}<{tag}");
            for (key, value) in &attributes {
                *out += &format!(" {}=\"{}\"", name(key)?, escape(value));
            }
            if children.is_empty() {
                *out += "/>\n";
                return Ok(());
            }
            *out += ">\n";
            for (key, child) in &children {
                write_element(out, name(key)?, child, indent + 1, depth + 1)?;
            }
            *out += &format!("{margin}</{tag}>\n");
        }
        _ if content.as_str() == Some("") => *out += &format!("{margin}<{tag}/>\n"),
        _ if content.as_str().is_some() || content.as_float().is_some() => {
            *out += &format!("{margin}<{tag}>{}</{tag}>\n", escape(content));
        }
        _ => bail!(Syntax, "Value is not a dict or list. Cannot render as XML"),
    }
    Ok(())
}

fn name(key: &Value) -> Result<&str> {
    let is_valid = |name: &&str| {
        name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c))
    };
    match key.as_str().filter(is_valid) {
        Some(name) => Ok(name),
        None => bail!(Value, "{key:?} is not a valid XML name"),
    }
}

fn escape(value: &Value) -> String {
    value.to_str().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
