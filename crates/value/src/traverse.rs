//! Paths into nested data, such as `nginx:sites:0:name`.

use crate::limits::MAX_DEPTH;
use crate::{Dict, List, Result, Value, bail};

/// The value at `path`. In a list, a step is a key of one of its dicts, or else an index.
pub fn get(data: &Value, path: &str, delimiter: &str) -> Option<Value> {
    steps(path, delimiter).try_fold(data.clone(), |parent, step| child(&parent, step))
}

/// As [`get`], for a key as a caller gives it: a path, a list of steps, or one step that is not text.
pub fn get_by(data: &Value, key: &Value, delimiter: &str) -> Option<Value> {
    if let Some(path) = key.as_str() {
        return get(data, path, delimiter);
    }
    let steps = key.one_or_many();
    steps.iter().try_fold(data.clone(), |parent, step| match (&parent, step.as_str()) {
        (_, Some(text)) => child(&parent, text),
        (Value::List(list), None) => item(list, step.as_int()?),
        _ => parent.get(step),
    })
}

/// Sets the value at `path`, putting a dict wherever a step finds something else or nothing.
pub fn set(data: &Dict, path: &str, value: Value, delimiter: &str) -> Result<()> {
    let (parent, key) = parent_of(data, path, delimiter, Dict::new)?;
    parent.insert(key, value);
    Ok(())
}

/// The dict that holds the last step of `path`, and that step. `new_dict` makes those that are missing.
pub fn parent_of<'a>(
    data: &Dict,
    path: &'a str,
    delimiter: &str,
    new_dict: fn() -> Dict,
) -> Result<(Dict, &'a str)> {
    let mut steps: Vec<_> = steps(path, delimiter).collect();
    if steps.len() > MAX_DEPTH {
        bail!(Limit, "The key is nested more than {MAX_DEPTH} levels deep");
    }
    let last = steps.pop().unwrap_or(path);
    let parent = steps.into_iter().fold(data.clone(), |parent, step| match parent.get(step) {
        Some(Value::Dict(child)) => child,
        _ => {
            let child = new_dict();
            parent.insert(step, &child);
            child
        }
    });
    Ok((parent, last))
}

fn steps<'a>(path: &'a str, delimiter: &str) -> impl Iterator<Item = &'a str> {
    path.splitn(if delimiter.is_empty() { 1 } else { usize::MAX }, delimiter)
}

fn child(parent: &Value, step: &str) -> Option<Value> {
    match parent {
        Value::Dict(dict) => dict.get(step).or_else(|| dict.get(&scalar_key(step)?)),
        Value::List(list) => match step.trim().parse() {
            Ok(index) => item(list, index),
            Err(_) => list.items().iter().find_map(|member| member.get(step)),
        },
        _ => None,
    }
}

fn item(list: &List, index: i64) -> Option<Value> {
    let keyed = list.items().iter().find_map(|member| member.get(&Value::Int(index)));
    keyed.or_else(|| {
        let distance = usize::try_from(index.unsigned_abs()).ok()?;
        list.get(if index < 0 { list.len().checked_sub(distance)? } else { distance })
    })
}

/// The key that YAML would have made of this text, if that is not text.
fn scalar_key(step: &str) -> Option<Value> {
    match step {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true.into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false.into()),
        "None" | "null" | "Null" | "NULL" | "~" => Some(Value::None),
        _ if step.contains('.') => step.parse().ok().map(Value::Float),
        _ => step.parse().ok().map(Value::Int),
    }
}

/// Whether `data` holds what `expression`, such as `os:Deb*`, describes. Any delimiter may be the one
/// between the path and the pattern. `compare` gets a pattern and a text, both in lower case.
pub fn matches(
    data: &Value,
    expression: &str,
    delimiter: &str,
    compare: &dyn Fn(&str, &str) -> bool,
) -> bool {
    Search { compare }.in_data(data, expression, delimiter, 0)
}

struct Search<'a> {
    compare: &'a dyn Fn(&str, &str) -> bool,
}

impl Search<'_> {
    fn in_data(&self, data: &Value, expression: &str, delimiter: &str, depth: usize) -> bool {
        if delimiter.is_empty() || depth > MAX_DEPTH {
            return false;
        }
        expression.match_indices(delimiter).take(MAX_DEPTH).any(|(position, _)| {
            let (path, rest) = expression.split_at(position);
            match path {
                "*" => self.in_found(data, expression, depth),
                _ => get(data, path, delimiter).is_some_and(|found| {
                    self.in_found(&found, rest.strip_prefix(delimiter).unwrap_or(rest), depth)
                }),
            }
        })
    }

    fn in_found(&self, found: &Value, pattern: &str, depth: usize) -> bool {
        if let Value::Dict(dict) = found {
            return !dict.is_empty() && self.in_dict(dict, pattern, depth + 1);
        }
        let Some(members) = found.to_vec() else { return self.is(found, pattern) };
        members.iter().any(|member| {
            member.as_dict().is_some_and(|dict| self.in_dict(dict, pattern, depth + 1))
                || self.is(member, pattern)
        })
    }

    fn in_dict(&self, dict: &Dict, pattern: &str, depth: usize) -> bool {
        let (any_key, pattern) = pattern.strip_prefix("*:").map_or((false, pattern), |rest| (true, rest));
        let under_key = |value: &Value| match value {
            Value::Dict(inner) => self.in_dict(inner, pattern, depth + 1),
            Value::List(items) => items.to_vec().iter().any(|item| self.is(item, pattern)),
            _ => self.is(value, pattern),
        };
        pattern == "*"
            || dict.contains(pattern)
            || dict.keys().iter().any(|key| self.is(key, pattern))
            || self.in_data(&dict.into(), pattern, ":", depth)
            || (any_key && depth < MAX_DEPTH && dict.values().iter().any(under_key))
    }

    fn is(&self, value: &Value, pattern: &str) -> bool {
        (self.compare)(&pattern.to_lowercase(), &value.to_str().to_lowercase())
    }
}
