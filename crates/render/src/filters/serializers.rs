//! To and from YAML and JSON.

use std::collections::HashSet;
use std::fmt::Write;

use brine_jinja::{Runtime, bind, collect, require, text, truth};
use brine_text::{base64, pprint};
use brine_value::{Args, ErrorKind, Result, Value, bail, dict, json};

use super::{count, flag, given, mapping, no_arguments, string};

/// As in Salt, data that holds an undefined value serializes to that value, which `default` can replace.
pub(super) fn unless_undefined(value: &Value, work: impl FnOnce() -> Result<Value>) -> Result<Value> {
    let mut seen = HashSet::new();
    let mut pending = vec![value.clone()];
    while let Some(next) = pending.pop() {
        let may_hold_one = |item: &&Value| {
            matches!(item, Value::List(_) | Value::Tuple(_) | Value::Dict(_) | Value::Object(_))
        };
        match &next {
            Value::List(list) if seen.insert(list.id()) => {
                pending.extend(list.items().iter().rev().filter(may_hold_one).cloned())
            }
            Value::Tuple(items) if seen.insert(items.id()) => {
                pending.extend(items.iter().rev().filter(may_hold_one).cloned())
            }
            Value::Dict(dict) if seen.insert(dict.id()) => {
                pending.extend(dict.entries().values().rev().filter(may_hold_one).cloned())
            }
            _ if require(&next).is_err() => return Ok(next),
            _ => {}
        }
    }
    work()
}

fn indentation(indent: Option<Value>) -> Result<Option<usize>> {
    given(indent).as_ref().map(count).transpose()
}

pub(super) fn json(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [sort_keys, indent]) = bind("json", args, [], ["sort_keys", "indent"])?;
    let sort_keys = sort_keys.as_ref().map_or(Ok(true), truth)?;
    let style =
        json::Style { sort_keys, indent: indentation(indent)?, ensure_ascii: false, separators: None };
    unless_undefined(&value, || Ok(Value::Markup(json::dump(&value, &style)?.into())))
}

pub(super) fn tojson(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [indent, sort_keys, ensure_ascii, separators]) =
        bind("tojson", args, [], ["indent", "sort_keys", "ensure_ascii", "separators"])?;
    let separators = match given(separators).as_ref().map(collect).transpose()?.as_deref() {
        None => None,
        Some([after_item, after_key]) => {
            Some((string(after_item)?.to_string(), string(after_key)?.to_string()))
        }
        Some(_) => bail!(Value, "separators must be two strings"),
    };
    let ensure_ascii = ensure_ascii.as_ref().map_or(Ok(true), truth)?;
    let style =
        json::Style { indent: indentation(indent)?, sort_keys: flag(sort_keys)?, ensure_ascii, separators };
    unless_undefined(&value, || {
        let escapes = [('<', "\\u003c"), ('>', "\\u003e"), ('&', "\\u0026"), ('\'', "\\u0027")];
        Ok(escapes
            .iter()
            .fold(json::dump(&value, &style)?, |text, (c, escape)| text.replace(*c, escape))
            .into())
    })
}

fn dump_yaml(value: &Value, flow_style: &Value) -> Result<Value> {
    let flow = (!flow_style.is_none()).then(|| truth(flow_style)).transpose()?;
    let document = brine_yaml::dump(value, &brine_yaml::Style { flow, ..Default::default() })?;
    let document = document.trim();
    Ok(Value::Markup(document.strip_suffix("\n...").unwrap_or(document).into()))
}

pub(super) fn yaml(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [flow_style]) = bind("yaml", args, [], ["flow_style"])?;
    unless_undefined(&value, || dump_yaml(&value, &flow_style.unwrap_or(true.into())))
}

pub(super) fn dict_to_sls_yaml_params(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [flow_style]) = bind("dict_to_sls_yaml_params", args, [], ["flow_style"])?;
    unless_undefined(&value, || {
        let arguments = mapping(&value)?.pairs().into_iter().map(|(name, value)| dict! { name => value });
        dump_yaml(&Value::List(arguments.collect()), &flow_style.unwrap_or(false.into()))
    })
}

pub(super) fn python(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("python", args)?;
    unless_undefined(&value, || Ok(Value::Markup(pprint::format(&value, 1).trim().into())))
}

/// Text, or what an imported template printed.
fn document(value: &Value) -> Option<brine_value::Str> {
    match value {
        Value::Object(_) => Some(value.to_str()),
        _ => str::from_utf8(value.as_bytes()?).ok().map(Into::into),
    }
}

pub(super) fn load_yaml(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("load_yaml", args)?;
    unless_undefined(&value, || {
        let Some(text) = document(&value) else { bail!(Type, "a string or stream input is required") };
        let sentence = |problem: &str| format!("Encountered error loading yaml: {problem}");
        brine_yaml::load(&text).map_err(|error| error.reword(ErrorKind::Syntax, sentence))
    })
}

pub(super) fn load_json(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("load_json", args)?;
    unless_undefined(&value, || {
        let sentence = || format!("Unable to load json from {value}");
        let Some(text) = document(&value) else { bail!(Syntax, "{}", sentence()) };
        json::load(&text).map_err(|error| {
            let problem = error.message().to_owned();
            error.reword(ErrorKind::Syntax, |_| sentence()).with_hint(problem)
        })
    })
}

pub(super) fn load_text(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("load_text", args)?;
    let is_module = matches!(value, Value::Object(_)) && require(&value).is_ok();
    Ok(if is_module { value.to_str().into() } else { value })
}

fn double_quoted(text: &str) -> String {
    const NAMED: [(char, char); 15] = [
        ('\0', '0'),
        ('\x07', 'a'),
        ('\x08', 'b'),
        ('\t', 't'),
        ('\n', 'n'),
        ('\x0b', 'v'),
        ('\x0c', 'f'),
        ('\r', 'r'),
        ('\x1b', 'e'),
        ('"', '"'),
        ('\\', '\\'),
        ('\u{85}', 'N'),
        ('\u{a0}', '_'),
        ('\u{2028}', 'L'),
        ('\u{2029}', 'P'),
    ];
    let mut out = String::from('"');
    for c in text.chars() {
        _ = match (NAMED.iter().find(|(named, _)| *named == c), u32::from(c)) {
            (Some((_, letter)), _) => write!(out, "\\{letter}"),
            (_, 0x20..0x7f) => out.write_char(c),
            (_, code @ ..0x100) => write!(out, "\\x{code:02X}"),
            (_, code @ ..0x10000) => write!(out, "\\u{code:04X}"),
            (_, code) => write!(out, "\\U{code:08X}"),
        };
    }
    out + "\""
}

pub(super) fn yaml_dquote(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("yaml_dquote", args)?;
    Ok(double_quoted(&text(&value)?).into())
}

pub(super) fn yaml_squote(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("yaml_squote", args)?;
    let mut out = String::from('\'');
    for c in text(&value)?.chars() {
        // In single quotes a quote is doubled, and the first newline of a run folds away.
        let is_doubled = c == '\'' || (c == '\n' && !out.ends_with('\n'));
        out.extend(std::iter::repeat_n(c, 1 + usize::from(is_doubled)));
    }
    Ok((out + "'").into())
}

pub(super) fn yaml_encode(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("yaml_encode", args)?;
    Ok(match require(&value)? {
        Value::Str(text) | Value::Markup(text) => double_quoted(text).into(),
        Value::Bytes(bytes) => base64::encode_lines(bytes).into(),
        _ if value.is_none() || value.as_float().is_some() => {
            dump_yaml(&value, &Value::None)?.to_str().into()
        }
        _ => bail!(
            Type,
            "yaml_encode() only works with YAML scalar data; failed for <class '{}'>",
            value.type_name()
        ),
    })
}
