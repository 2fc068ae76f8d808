//! The built-in functions of JMESPath.

use brine_jinja::{length, methods};
use brine_text::number::parse_or_keep;
use brine_value::{Dict, Result, Value, args, bail, json, list};

use super::evaluate::{Evaluator, type_name};
use super::parser::Node;

impl Evaluator {
    pub fn call(&mut self, name: &str, arguments: &[Node], value: &Value) -> Result<Value> {
        let (key, list) = match (name, arguments) {
            ("map", [Node::Reference(key), list])
            | ("sort_by" | "min_by" | "max_by", [list, Node::Reference(key)]) => {
                (key, self.evaluate(list, value)?)
            }
            _ => {
                return plain(
                    name,
                    &arguments.iter().map(|node| self.evaluate(node, value)).collect::<Result<Vec<_>>>()?,
                );
            }
        };
        let Some(items) = list.as_list().map(|list| list.to_vec()) else { return refuse(name, &[list]) };
        let keys = self.each(key, &items)?;
        if name == "map" { Ok(keys.into()) } else { order(name, keys, items) }
    }
}

fn plain(name: &str, arguments: &[Value]) -> Result<Value> {
    let is_text = |value: &Value| value.as_str().is_some();
    Ok(match (name, arguments) {
        ("type", [value]) => type_name(value).into(),
        ("not_null", [_, ..]) => arguments.iter().find(|value| !value.is_none()).into(),
        ("to_array", [value @ Value::List(_)]) => value.clone(),
        ("to_array", [value]) => list![value].into(),
        ("to_string", [value]) if is_text(value) => value.clone(),
        ("to_string", [value]) => json::dump(
            value,
            &json::Style { separators: Some((",".into(), ":".into())), ..Default::default() },
        )?
        .into(),
        ("to_number", [value]) => Some(value.as_str().map_or_else(|| value.clone(), parse_or_keep))
            .filter(|number| type_name(number) == "number")
            .into(),
        ("length", [value @ (Value::Str(_) | Value::Markup(_) | Value::List(_) | Value::Dict(_))]) => {
            length(value)?.into()
        }
        ("keys", [Value::Dict(dict)]) => dict.keys().into(),
        ("values", [Value::Dict(dict)]) => dict.values().into(),
        ("merge", [_, ..]) if arguments.iter().all(|value| value.as_dict().is_some()) => {
            arguments.iter().filter_map(Value::as_dict).flat_map(Dict::pairs).collect::<Dict>().into()
        }
        ("contains", [Value::List(list), wanted]) => list.items().contains(wanted).into(),
        ("contains", [text, part]) if is_text(text) && is_text(part) => {
            text.to_str().contains(&*part.to_str()).into()
        }
        ("starts_with" | "ends_with", [text, affix]) if is_text(text) && is_text(affix) => {
            methods::call(text, &name.replace('_', ""), args![affix])?
        }
        ("join", [separator, items @ Value::List(_)]) if is_text(separator) => {
            methods::call(separator, "join", args![items])?
        }
        ("reverse", [Value::List(list)]) => Value::List(list.items().iter().rev().collect()),
        ("reverse", [text]) if is_text(text) => text.to_str().chars().rev().collect::<String>().into(),
        ("sort" | "min" | "max", [Value::List(list)]) => order(name, list.to_vec(), list.to_vec())?,
        _ => return numeric(name, arguments),
    })
}

fn numeric(name: &str, arguments: &[Value]) -> Result<Value> {
    Ok(match (name, arguments) {
        ("abs", [Value::Int(int)]) => int.unsigned_abs().into(),
        ("abs", [Value::Float(float)]) => float.abs().into(),
        ("ceil" | "floor", [whole @ (Value::Int(_) | Value::BigInt(_))]) => whole.clone(),
        ("ceil", [Value::Float(float)]) => (float.ceil() as i64).into(),
        ("floor", [Value::Float(float)]) => (float.floor() as i64).into(),
        ("sum" | "avg", [Value::List(list)])
            if list.items().iter().all(|item| type_name(item) == "number") =>
        {
            let total = list.items().iter().filter_map(Value::as_float).sum::<f64>();
            let exact = list.items().iter().try_fold(0_i64, |sum, item| sum.checked_add(item.as_int()?));
            match name {
                "sum" => exact.map_or(total.into(), Value::from),
                _ => (!list.is_empty()).then(|| total / list.len() as f64).into(),
            }
        }
        _ => return refuse(name, arguments),
    })
}

/// Sorts `items` by `keys`, or takes the first of the least or greatest.
fn order(name: &str, keys: Vec<Value>, items: Vec<Value>) -> Result<Value> {
    if let Some(unordered) = keys.iter().find(|key| !matches!(type_name(key), "number" | "string")) {
        bail!(Type, "In function {name}(), invalid type for value: {unordered}");
    }
    let mut keyed: Vec<_> = keys.into_iter().zip(items).collect();
    if name.starts_with("max") {
        keyed.reverse();
    }
    let mut sorted = Value::sort_by_key(keyed, |(key, _)| key)?.into_iter().map(|(_, item)| item);
    Ok(match name {
        "min" | "min_by" => sorted.next().into(),
        "max" | "max_by" => sorted.next_back().into(),
        _ => Value::List(sorted.collect()),
    })
}

fn refuse(name: &str, arguments: &[Value]) -> Result<Value> {
    let types: Vec<_> = arguments.iter().map(type_name).collect();
    bail!(Type, "jmespath has no function {name}({})", types.join(", "))
}
