//! Immutable values that cross threads, wires and disks.

mod serde;

use std::fmt;
use std::sync::Arc;

use num_bigint::BigInt;

use crate::limits::{MAX_DEPTH, MAX_ITEMS};
use crate::{Dict, Result, Str, Value, bail};

/// Plain data, as msgpack carries it: tuples and sets are lists. Cloning is cheap.
#[derive(Clone, Default, PartialEq)]
pub enum Data {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    BigInt(Arc<BigInt>),
    Float(f64),
    Str(Str),
    Bytes(Arc<[u8]>),
    List(Arc<[Data]>),
    Map(DataMap),
}

/// Ordered entries. A lookup scans them, so thaw a large map before searching it often.
pub type DataMap = Arc<[(Data, Data)]>;

impl Data {
    pub fn list<T: Into<Data>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub fn map<K: Into<Data>, V: Into<Data>>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }

    pub fn get(&self, key: &str) -> Option<&Data> {
        self.as_map()?.iter().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(int) = self { Some(*int) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Data]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    /// The items of a list, or anything else as a list of one.
    pub fn one_or_many(&self) -> &[Data] {
        self.as_list().unwrap_or(std::slice::from_ref(self))
    }

    pub fn as_map(&self) -> Option<&[(Data, Data)]> {
        if let Self::Map(entries) = self { Some(entries) } else { None }
    }

    /// Python's `bool`.
    pub fn is_true(&self) -> bool {
        match self {
            Self::List(items) => !items.is_empty(),
            Self::Map(entries) => !entries.is_empty(),
            scalar => scalar.thaw().is_true(),
        }
    }

    /// A fresh mutable copy.
    pub fn thaw(&self) -> Value {
        match self {
            Self::None => Value::None,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(int) => Value::Int(*int),
            Self::BigInt(int) => Value::BigInt(int.clone()),
            Self::Float(float) => Value::Float(*float),
            Self::Str(text) => Value::Str(text.clone()),
            Self::Bytes(bytes) => Value::Bytes(bytes.clone()),
            Self::List(items) => Value::List(items.iter().map(Self::thaw).collect()),
            Self::Map(_) => Value::Dict(self.thaw_dict()),
        }
    }

    /// A fresh mutable copy of a map. Anything else gives an empty dict.
    pub fn thaw_dict(&self) -> Dict {
        let key = |key: &Data| match key {
            Self::List(items) => Value::tuple(items.iter().map(Self::thaw)),
            _ => key.thaw(),
        };
        self.as_map().unwrap_or_default().iter().map(|(name, value)| (key(name), value.thaw())).collect()
    }
}

impl Value {
    /// An immutable copy. It fails on a cycle, or on aliases that expand past the limits.
    pub fn freeze(&self) -> Result<Data> {
        freeze(self, 0, &mut 0)
    }
}

fn freeze(value: &Value, depth: usize, count: &mut usize) -> Result<Data> {
    *count += 1;
    if depth > MAX_DEPTH {
        bail!(Limit, "The data holds itself, or is nested more than {MAX_DEPTH} levels deep");
    }
    if *count > MAX_ITEMS {
        bail!(Limit, "The data has more than {MAX_ITEMS} items");
    }
    let mut inner = |item: &Value| freeze(item, depth + 1, count);
    Ok(match value {
        Value::None => Data::None,
        Value::Bool(flag) => Data::Bool(*flag),
        Value::Int(int) => Data::Int(*int),
        Value::BigInt(int) => Data::BigInt(int.clone()),
        Value::Float(float) => Data::Float(*float),
        Value::Str(text) | Value::Markup(text) => Data::Str(text.clone()),
        Value::Bytes(bytes) => Data::Bytes(bytes.clone()),
        Value::List(list) => Data::List(list.items().iter().map(inner).collect::<Result<_>>()?),
        Value::Tuple(items) => Data::List(items.iter().map(inner).collect::<Result<_>>()?),
        Value::Set(members) => Data::List(members.entries().keys().map(inner).collect::<Result<_>>()?),
        Value::Dict(dict) => Data::Map(
            dict.entries()
                .iter()
                .map(|(key, value)| Ok((inner(key)?, inner(value)?)))
                .collect::<Result<_>>()?,
        ),
        Value::Object(object) => match object.to_plain() {
            Some(plain) => inner(&plain)?,
            None => Data::Str(object.text().into()),
        },
    })
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.thaw(), f)
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.thaw(), f)
    }
}

macro_rules! into_data {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Data {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}
into_data!(bool => Bool, i32 => Int, i64 => Int, f64 => Float, &str => Str, String => Str, Str => Str);

impl From<&Data> for Value {
    fn from(data: &Data) -> Self {
        data.thaw()
    }
}
