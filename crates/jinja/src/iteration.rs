//! Python's `iter` and `len`.

use std::vec;

use brine_value::limits::MAX_ITEMS;
use brine_value::{Dict, Error, ErrorKind, List, Result, Str, Value, bail};

use crate::objects::Generator;
use crate::{is_undefined, require};

/// The items of any iterable value. As in Python, it sees a list grow, and fails if a dict does.
pub struct Items(Source);

enum Source {
    List { list: List, position: usize },
    Keys { dict: Dict, size: usize, position: usize },
    Characters { text: Str, offset: usize },
    Generator(Value),
    Fixed(vec::IntoIter<Value>),
}

pub fn iterate(value: &Value) -> Result<Items> {
    Ok(Items(match require(value)? {
        Value::List(list) => Source::List { list: list.clone(), position: 0 },
        Value::Dict(dict) | Value::Set(dict) => {
            Source::Keys { dict: dict.clone(), size: dict.len(), position: 0 }
        }
        Value::Str(text) | Value::Markup(text) => Source::Characters { text: text.clone(), offset: 0 },
        Value::Bytes(bytes) => {
            check_count(bytes.len())?;
            Source::Fixed(bytes.iter().map(|&byte| Value::Int(byte.into())).collect::<Vec<_>>().into_iter())
        }
        _ if value.as_object::<Generator>().is_some() => Source::Generator(value.clone()),
        _ if is_undefined(value) => Source::Fixed(vec::IntoIter::default()),
        _ => match value.to_vec() {
            Some(items) => Source::Fixed(items.into_iter()),
            None => bail!(Type, "'{}' object is not iterable", value.type_name()),
        },
    }))
}

/// Python's `list`.
pub fn collect(value: &Value) -> Result<Vec<Value>> {
    match value {
        Value::List(list) => return Ok(list.to_vec()),
        Value::Str(text) | Value::Markup(text) => check_count(text.len())?,
        _ => {}
    }
    iterate(value)?.collect()
}

/// Python's `len`.
pub fn length(value: &Value) -> Result<usize> {
    let size = match require(value)? {
        Value::Str(text) | Value::Markup(text) => Some(text.chars().count()),
        Value::Bytes(bytes) => Some(bytes.len()),
        Value::List(list) => Some(list.len()),
        Value::Tuple(items) => Some(items.len()),
        Value::Dict(dict) | Value::Set(dict) => Some(dict.len()),
        _ if value.as_object::<Generator>().is_some() => None,
        _ if is_undefined(value) => Some(0),
        _ => value.to_vec().map(|items| items.len()),
    };
    let no_length = || format!("object of type '{}' has no len()", value.type_name());
    size.ok_or_else(|| Error::new(ErrorKind::Type, no_length()))
}

pub(crate) fn check_count(count: usize) -> Result<()> {
    if count > MAX_ITEMS { Err(too_many_items()) } else { Ok(()) }
}

pub(crate) fn too_many_items() -> Error {
    Error::new(ErrorKind::Limit, format!("A sequence would hold more than {MAX_ITEMS} items"))
}

impl Iterator for Items {
    type Item = Result<Value>;

    fn next(&mut self) -> Option<Result<Value>> {
        match &mut self.0 {
            Source::List { list, position } => {
                let item = list.get(*position)?;
                *position += 1;
                Some(check_count(*position).map(|()| item))
            }
            Source::Keys { dict, size, position } => {
                let entries = dict.entries();
                if entries.len() != *size {
                    return Some(Err(Error::new(
                        ErrorKind::Value,
                        "dictionary changed size during iteration",
                    )));
                }
                let (key, _) = entries.get_index(*position)?;
                *position += 1;
                Some(Ok(key.clone()))
            }
            Source::Characters { text, offset } => {
                let character = text.get(*offset..)?.chars().next()?;
                *offset += character.len_utf8();
                Some(Ok(Value::from(&*character.encode_utf8(&mut [0; 4]))))
            }
            Source::Generator(value) => value.as_object::<Generator>()?.next(),
            Source::Fixed(items) => items.next().map(Ok),
        }
    }
}
