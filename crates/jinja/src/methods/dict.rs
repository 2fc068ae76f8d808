//! The methods of dicts, and the views that three of them give.

use brine_value::{Args, Dict, Error, ErrorKind, Object, Result, Value, bail};

use super::{Method, hashable, no_arguments};
use crate::iteration::check_count;
use crate::objects::guarded_repr;
use crate::{Dynamic, Runtime, bind, collect, dynamic, iterate};

pub(super) fn lookup(name: &str) -> Option<Method> {
    Some(match name {
        "get" => get,
        "items" => |this, args| view("items", this, args, Part::Items),
        "keys" => |this, args| view("keys", this, args, Part::Keys),
        "values" => |this, args| view("values", this, args, Part::Values),
        "update" => update,
        "pop" => pop,
        "popitem" => pop_item,
        "setdefault" => set_default,
        "fromkeys" => from_keys,
        "copy" => |this, args| no_arguments("copy", args).map(|()| dict(this).copy().into()),
        "clear" => |this, args| {
            no_arguments("clear", args).map(|()| dict(this).entries_mut().clear()).map(Value::from)
        },
        _ => return None,
    })
}

fn dict(this: &Value) -> Dict {
    this.as_dict().cloned().unwrap_or_default()
}

fn get(this: &Value, args: Args) -> Result<Value> {
    let ([key], [default]) = bind("get", args, ["key"], ["default"])?;
    Ok(this.get(&hashable(key)?).or(default).unwrap_or_default())
}

fn update(this: &Value, mut args: Args) -> Result<Value> {
    let named = std::mem::take(&mut args.named);
    let ([], [other]) = bind("update", args, [], ["other"])?;
    let dict = dict(this);
    match other {
        Some(Value::Dict(other)) => dict.update(&other),
        Some(pairs) => insert_pairs(&dict, collect(&pairs)?)?,
        None => {}
    }
    named.into_iter().for_each(|(key, value)| dict.insert(key, value));
    Ok(Value::None)
}

fn insert_pairs(dict: &Dict, pairs: Vec<Value>) -> Result<()> {
    for (index, pair) in pairs.iter().enumerate() {
        let Ok(pair) = collect(pair) else {
            bail!(Type, "cannot convert dictionary update sequence element #{index} to a sequence")
        };
        let [key, value] = &pair[..] else {
            bail!(
                Value,
                "dictionary update sequence element #{index} has length {}; 2 is required",
                pair.len()
            )
        };
        dict.insert(hashable(key.clone())?, value);
    }
    check_count(dict.len())
}

fn pop(this: &Value, args: Args) -> Result<Value> {
    let ([key], [default]) = bind("pop", args, ["key"], ["default"])?;
    let key = hashable(key)?;
    dict(this).remove(&key).or(default).ok_or_else(|| Error::new(ErrorKind::Key, key.repr()))
}

fn pop_item(this: &Value, args: Args) -> Result<Value> {
    let ([], [last]) = bind("popitem", args, [], ["last"])?;
    let dict = dict(this);
    let mut entries = dict.entries_mut();
    // Salt's YAML gives ordered dicts, which can also give up their first entry.
    let is_last = last.is_none_or(|last| !matches!(last.as_int(), Some(0)));
    match if is_last { entries.pop() } else { entries.shift_remove_index(0) } {
        Some((key, value)) => Ok(Value::tuple([key, value])),
        None => bail!(Key, "'popitem(): dictionary is empty'"),
    }
}

fn set_default(this: &Value, args: Args) -> Result<Value> {
    let ([key], [default]) = bind("setdefault", args, ["key"], ["default"])?;
    let key = hashable(key)?;
    let value = this.get(&key).or(default).unwrap_or_default();
    dict(this).insert(key, &value);
    Ok(value)
}

fn from_keys(_: &Value, args: Args) -> Result<Value> {
    let ([keys], [value]) = bind("fromkeys", args, ["iterable"], ["value"])?;
    iterate(&keys)?.map(|key| Ok((hashable(key?)?, value.clone()))).collect::<Result<Dict>>().map(Value::from)
}

fn view(method: &str, this: &Value, args: Args, part: Part) -> Result<Value> {
    no_arguments(method, args)?;
    Ok(dynamic(View { dict: dict(this), part }))
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Keys,
    Values,
    Items,
}

/// It follows later changes to its dict.
struct View {
    dict: Dict,
    part: Part,
}

impl Object for View {
    fn type_name(&self) -> &'static str {
        match self.part {
            Part::Keys => "dict_keys",
            Part::Values => "dict_values",
            Part::Items => "dict_items",
        }
    }

    fn repr(&self) -> String {
        guarded_repr(self.dict.id(), || format!("{}({})", self.type_name(), Value::from(self.to_plain())))
    }

    fn is_true(&self) -> bool {
        !self.dict.is_empty()
    }

    fn to_plain(&self) -> Option<Value> {
        Some(Value::from(match self.part {
            Part::Keys => self.dict.keys(),
            Part::Values => self.dict.values(),
            Part::Items => {
                self.dict.pairs().into_iter().map(|(key, value)| Value::tuple([key, value])).collect()
            }
        }))
    }
}

impl Dynamic for View {
    fn contains(&self, _: &Runtime, key: &Value) -> Option<bool> {
        (self.part == Part::Keys).then(|| self.dict.contains(key))
    }
}
