//! Values as lines of JSON. What JSON lacks travels as `{"\0": [tag, payload]}`.
//! `bundle/brine_host/codec.py` is the other half.

use brine_text::latin1;
use brine_value::limits::MAX_DEPTH;
use brine_value::{Dict, List, Result, Value, bail, dict, json, list};

const TAG: &str = "\0";

pub fn encode(value: &Value) -> Result<String> {
    // Freezing refuses cycles and runaway aliases, which tagging would follow.
    value.freeze()?;
    json::dump(&tag(value), &json::Style::default())
}

pub fn decode(line: &[u8]) -> Result<Value> {
    untag(json::load(&String::from_utf8_lossy(line))?, 0)
}

fn tag(value: &Value) -> Value {
    let tagged = |tag: &str, payload: Value| Value::from(dict! { TAG => list![tag, payload] });
    let items = |items: &[Value]| Value::List(items.iter().map(tag).collect());
    match value {
        Value::Bytes(bytes) => tagged("bytes", latin1::decode(bytes).into()),
        Value::List(list) => items(&list.items()),
        Value::Tuple(tuple) => tagged("tuple", items(tuple)),
        Value::Set(members) => tagged("set", items(&members.keys())),
        Value::Dict(dict) => {
            let entries = dict.entries();
            if entries.keys().all(|key| key.as_str().is_some_and(|key| key != TAG)) {
                return Value::Dict(entries.iter().map(|(key, value)| (key, tag(value))).collect());
            }
            tagged(
                "dict",
                entries.iter().map(|(key, value)| list![tag(key), tag(value)]).collect::<List>().into(),
            )
        }
        Value::Object(object) => object.to_plain().map_or_else(|| object.text().into(), |plain| tag(&plain)),
        scalar => scalar.clone(),
    }
}

fn untag(value: Value, depth: usize) -> Result<Value> {
    if depth > MAX_DEPTH {
        bail!(Limit, "Python's answer is nested more than {MAX_DEPTH} levels deep");
    }
    let items = |list: &Value| {
        list.to_vec()
            .unwrap_or_default()
            .into_iter()
            .map(|item| untag(item, depth + 1))
            .collect::<Result<Vec<_>>>()
    };
    let Some(dict) = value.as_dict() else {
        return if value.as_list().is_some() { items(&value).map(Value::from) } else { Ok(value) };
    };
    let Some(tagged) = dict.get(TAG).and_then(|tagged| tagged.to_vec()) else {
        let entries = dict.pairs().into_iter().map(|(key, value)| Ok((key, untag(value, depth + 1)?)));
        return entries.collect::<Result<Dict>>().map(Value::from);
    };
    Ok(match tagged.as_slice() {
        [tag, text] if *tag == "bytes" => Value::bytes(latin1::encode(&text.to_str()).unwrap_or_default()),
        [tag, list] if *tag == "tuple" => Value::tuple(items(list)?),
        [tag, list] if *tag == "set" => {
            Value::Set(items(list)?.into_iter().map(|member| (member, ())).collect())
        }
        [tag, list] if *tag == "dict" => {
            let pairs =
                items(list)?.into_iter().filter_map(|pair| <[Value; 2]>::try_from(pair.to_vec()?).ok());
            Value::Dict(pairs.map(|[key, value]| (key, value)).collect())
        }
        _ => bail!(Value, "Python sent a value that Brine cannot read"),
    })
}
