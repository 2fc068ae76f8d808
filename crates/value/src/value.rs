//! The value type itself.

use std::any::Any;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::{Dict, Entries, Key, List, Str, Tuple};

/// A Python object. Cloning is cheap and aliases containers, as assignment does in Python.
///
/// `Display` is Python's `str`, `Debug` is `repr`, and `==` is Python's (`1 == 1.0 == True`).
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    /// Only what does not fit [`Self::Int`]; `From<BigInt>` chooses.
    BigInt(Arc<BigInt>),
    Float(f64),
    Str(Str),
    /// Text that Jinja holds safe from HTML escaping. Everywhere else it is a string.
    Markup(Str),
    Bytes(Arc<[u8]>),
    List(List),
    Tuple(Tuple),
    Dict(Dict),
    /// The keys are the members, in the order of insertion.
    Set(Dict),
    Object(Rc<dyn Object>),
}

/// A value that is not plain data: a macro, a generator, an undefined name. Its owner downcasts it.
pub trait Object: Any {
    /// Python's `type(x).__name__`.
    fn type_name(&self) -> &'static str;

    fn repr(&self) -> String {
        format!("<{} object>", self.type_name())
    }

    /// Python's `str`.
    fn text(&self) -> String {
        self.repr()
    }

    fn is_true(&self) -> bool {
        true
    }

    /// The plain data that stands for this object outside templates, such as the list for a `range`.
    fn to_plain(&self) -> Option<Value> {
        None
    }
}

impl Value {
    pub fn object(object: impl Object) -> Self {
        Self::Object(Rc::new(object))
    }

    pub fn bytes(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::Bytes(bytes.into())
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Self {
        Self::Tuple(items.into_iter().collect())
    }

    /// Python's `type(x).__name__`.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::BigInt(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Markup(_) => "Markup",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Tuple(_) => "tuple",
            Self::Dict(_) => "dict",
            Self::Set(_) => "set",
            Self::Object(object) => object.type_name(),
        }
    }

    /// Python's `bool`.
    pub fn is_true(&self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::BigInt(_) => true,
            Self::Float(value) => *value != 0.0,
            Self::Str(text) | Self::Markup(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Tuple(tuple) => !tuple.is_empty(),
            Self::Dict(dict) | Self::Set(dict) => !dict.is_empty(),
            Self::Object(object) => object.is_true(),
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn is_hashable(&self) -> bool {
        let mut pending = vec![self];
        while let Some(value) = pending.pop() {
            match value {
                Self::List(_) | Self::Dict(_) | Self::Set(_) => return false,
                Self::Tuple(items) => pending.extend(items.iter()),
                _ => {}
            }
        }
        true
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// An integer, or a bool as 0 or 1.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(*value),
            Self::Bool(value) => Some(i64::from(*value)),
            _ => None,
        }
    }

    /// Any number, as a float.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            Self::BigInt(value) => value.to_f64(),
            _ => self.as_int().map(|value| value as f64),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) | Self::Markup(text) = self { Some(text) } else { None }
    }

    /// The bytes of `bytes`, or the UTF-8 of text.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { self.as_str().map(str::as_bytes) }
    }

    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(list) = self { Some(list) } else { None }
    }

    pub fn as_dict(&self) -> Option<&Dict> {
        if let Self::Dict(dict) = self { Some(dict) } else { None }
    }

    pub fn as_object<T: Object>(&self) -> Option<&T> {
        let Self::Object(object) = self else { return None };
        (&**object as &dyn Any).downcast_ref()
    }

    /// The items of a list, tuple or set.
    pub fn to_vec(&self) -> Option<Vec<Value>> {
        match self {
            Self::List(list) => Some(list.to_vec()),
            Self::Tuple(tuple) => Some(tuple.to_vec()),
            Self::Set(members) => Some(members.keys()),
            Self::Object(object) => object.to_plain()?.to_vec(),
            _ => None,
        }
    }

    /// As [`Self::to_vec`], with anything else as a list of one.
    pub fn one_or_many(&self) -> Vec<Value> {
        self.to_vec().unwrap_or_else(|| vec![self.clone()])
    }

    /// Python's `str`, sharing the text of a string.
    pub fn to_str(&self) -> Str {
        if let Self::Str(text) | Self::Markup(text) = self { text.clone() } else { self.to_string().into() }
    }

    /// An entry, if this is a dict that has it.
    pub fn get<K: Key + ?Sized>(&self, key: &K) -> Option<Value> {
        self.as_dict()?.get(key)
    }

    /// Python's `copy.deepcopy`: aliases and cycles within the value stay so in the copy.
    pub fn deep_copy(&self) -> Self {
        let mut copier = Copier::default();
        let copy = copier.shell(self, 0);
        while let Some(pair) = copier.unfilled.pop() {
            match pair {
                (Self::List(from), Self::List(to)) => {
                    *to.items_mut() = from.items().iter().map(|item| copier.shell(item, 0)).collect();
                }
                (Self::Dict(from), Self::Dict(to)) => {
                    let entries = from.entries();
                    *to.entries_mut() =
                        entries.iter().map(|(key, value)| (key.clone(), copier.shell(value, 0))).collect();
                }
                _ => {}
            }
        }
        copy
    }
}

/// Makes each container's copy empty and fills it later, so that depth costs no stack.
#[derive(Default)]
struct Copier {
    copies: HashMap<usize, Value, foldhash::fast::RandomState>,
    unfilled: Vec<(Value, Value)>,
}

impl Copier {
    fn shell(&mut self, value: &Value, tuple_depth: usize) -> Value {
        let id = match value {
            Value::List(list) => list.id(),
            Value::Dict(dict) => dict.id(),
            Value::Tuple(tuple) if tuple_depth < crate::limits::MAX_DEPTH => tuple.id(),
            Value::Set(members) => return Value::Set(members.copy()),
            _ => return value.clone(),
        };
        if let Some(copy) = self.copies.get(&id) {
            return copy.clone();
        }
        let copy = match value {
            Value::Tuple(items) => Value::tuple(items.iter().map(|item| self.shell(item, tuple_depth + 1))),
            Value::List(_) => Value::List(List::new()),
            Value::Dict(dict) => Value::Dict(dict.of_same_class(Entries::default())),
            _ => value.clone(),
        };
        self.copies.insert(id, copy.clone());
        self.unfilled.push((value.clone(), copy.clone()));
        copy
    }
}
