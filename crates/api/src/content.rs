//! A request's body as data: JSON, YAML or a form.

use brine_value::{Data, Dict, Error, ErrorKind, Result, Value, json};
use brine_yaml::argument;
use hyper::StatusCode;

use crate::reply::{Failure, JSON, Outcome, YAML};

pub(crate) const FORM: &str = "application/x-www-form-urlencoded";
/// How many times its own size a body may become once its YAML aliases are expanded.
const MAX_GROWTH: usize = 16;
const FREE_GROWTH_BYTES: usize = 64 << 10;
/// For YAML that may merge mappings: its length times the number of its aliases.
const MAX_MERGING: usize = 4 << 20;

/// An empty body is `None`.
pub(crate) fn parse(content_type: &str, body: &[u8]) -> Outcome<Data> {
    if body.is_empty() {
        return Ok(Data::None);
    }
    let text = str::from_utf8(body).map_err(|_| Failure::bad_request("The body is not UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}');
    let invalid =
        |name| move |error: Error| Failure::bad_request(format!("Invalid {name} document: {error}"));
    let value = match &*content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase() {
        FORM => form(text)?.into(),
        JSON => json::load(text).map_err(invalid("JSON"))?,
        YAML | "application/yaml" | "text/yaml" => {
            check_merges(text).and_then(|()| brine_yaml::load(text)).map_err(invalid("YAML"))?
        }
        "text/plain" => json::load(text).unwrap_or_else(|_| text.into()),
        other => {
            let message = format!("Content type not supported: '{other}'. Send {JSON}, {YAML} or {FORM}");
            return Err(Failure::new(StatusCode::NOT_ACCEPTABLE, message));
        }
    };
    Allowance::for_body(body.len()).spend(&value)?;
    Ok(value.freeze()?)
}

/// As in Salt, an empty field is dropped, a repeated one is a list, and `arg` and `kwarg` hold YAML.
fn form(body: &str) -> Result<Dict> {
    let (fields, mut allowance) = (Dict::new(), Allowance::for_body(body.len()));
    for (name, text) in form_urlencoded::parse(body.as_bytes()).filter(|(_, text)| !text.is_empty()) {
        let value = match &*name {
            "arg" | "kwarg" => check_merges(&text).map(|()| argument::parse(&text))?,
            _ => Value::from(&*text),
        };
        allowance.spend(&value)?;
        match fields.get(&*name) {
            Some(Value::List(values)) => values.push(value),
            _ => fields.insert(&*name, vec![value]),
        }
    }
    let single = |(name, values): (Value, Value)| match values.to_vec().as_deref() {
        Some([only]) if name.as_str() != Some("arg") => (name, only.clone()),
        _ => (name, values),
    };
    Ok(fields.pairs().into_iter().map(single).collect())
}

/// A merge, by `<<` or by a tag, copies a mapping while the text loads, which is before it can be weighed.
fn check_merges(text: &str) -> Result<()> {
    let may_merge = text.contains('&') && (text.contains("<<") || text.contains('!'));
    let is_name = |rest: &&str| rest.starts_with(|c: char| c.is_alphanumeric() || "-_".contains(c));
    let aliases = || text.split('*').skip(1).filter(is_name).count();
    if may_merge && aliases().saturating_mul(text.len()) > MAX_MERGING { Err(too_large()) } else { Ok(()) }
}

fn too_large() -> Error {
    Error::new(ErrorKind::Limit, "The request's YAML aliases expand too far")
}

/// The bytes that a request's values may still take up. A few hundred bytes of YAML can stand for gigabytes.
pub(crate) struct Allowance(usize);

impl Allowance {
    pub fn for_body(bytes: usize) -> Self {
        Self(FREE_GROWTH_BYTES + bytes * MAX_GROWTH)
    }

    pub fn spend(&mut self, value: &Value) -> Result<()> {
        let mut waiting = vec![value.clone()];
        while let Some(value) = waiting.pop() {
            let inner = match &value {
                Value::Dict(dict) | Value::Set(dict) => [dict.keys(), dict.values()].concat(),
                other => other.to_vec().unwrap_or_default(),
            };
            let own = match &value {
                Value::Str(text) => text.len(),
                Value::Bytes(bytes) => bytes.len(),
                Value::BigInt(int) => (int.bits() / 8) as usize,
                _ => 0,
            };
            self.0 = self.0.checked_sub(own + inner.len() * size_of::<usize>()).ok_or_else(too_large)?;
            waiting.extend(inner);
        }
        Ok(())
    }
}
