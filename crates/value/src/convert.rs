//! Conversions between Rust types and values.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::{Dict, Error, ErrorKind, List, Result, Str, Tuple, Value};

macro_rules! into_value {
    ($($source:ty => |$it:pat_param| $value:expr;)*) => {$(
        impl From<$source> for Value {
            fn from($it: $source) -> Self {
                $value
            }
        }
    )*};
}

into_value! {
    () => |()| Self::None;
    bool => |flag| Self::Bool(flag);
    i32 => |int| Self::Int(int.into());
    u32 => |int| Self::Int(int.into());
    i64 => |int| Self::Int(int);
    u64 => |int| i64::try_from(int).map_or_else(|_| BigInt::from(int).into(), Self::Int);
    usize => |int| (int as u64).into();
    BigInt => |int| int.to_i64().map_or_else(|| Self::BigInt(Arc::new(int)), Self::Int);
    f64 => |float| Self::Float(float);
    &str => |text| Self::Str(text.into());
    String => |text| Self::Str(text.into());
    &String => |text| text.as_str().into();
    Str => |text| Self::Str(text);
    &Str => |text| Self::Str(text.clone());
    &Path => |path| Self::Str(path.to_string_lossy().into());
    PathBuf => |path| path.as_path().into();
    List => |list| Self::List(list);
    &List => |list| Self::List(list.clone());
    Tuple => |tuple| Self::Tuple(tuple);
    Dict => |dict| Self::Dict(dict);
    &Dict => |dict| Self::Dict(dict.clone());
    &Value => |value| value.clone();
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::None, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().collect())
    }
}

/// A Rust type that an argument converts to. It is as lenient as Salt's functions are in practice:
/// YAML and the command line turn `name: 80` into a number and `port: '80'` into text.
pub trait FromValue: Sized {
    fn from_value(value: Value) -> Result<Self>;
}

fn expected(wanted: &str, got: &Value) -> Error {
    Error::new(ErrorKind::Type, format!("expected {wanted}, got {}", got.type_name()))
}

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Self> {
        Ok(value)
    }
}

/// Python's truth.
impl FromValue for bool {
    fn from_value(value: Value) -> Result<Self> {
        Ok(value.is_true())
    }
}

/// Text, or a number or bool as Python prints it.
impl FromValue for Str {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Str(text) | Value::Markup(text) => Ok(text),
            Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_) => Ok(value.to_str()),
            Value::Bytes(ref bytes) => {
                str::from_utf8(bytes).map(Str::from).map_err(|_| expected("text", &value))
            }
            _ => Err(expected("text", &value)),
        }
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Result<Self> {
        Str::from_value(value).map(|text| (*text).into())
    }
}

impl FromValue for PathBuf {
    fn from_value(value: Value) -> Result<Self> {
        String::from_value(value).map(Self::from)
    }
}

impl FromValue for i64 {
    fn from_value(value: Value) -> Result<Self> {
        let parsed = || value.as_str()?.trim().parse().ok();
        value.as_int().or_else(parsed).ok_or_else(|| expected("a whole number", &value))
    }
}

macro_rules! narrow_integers {
    ($($int:ty),*) => {$(
        impl FromValue for $int {
            fn from_value(value: Value) -> Result<Self> {
                let int = i64::from_value(value)?;
                let (least, most) = (<$int>::MIN, <$int>::MAX);
                int.try_into().map_err(|_| {
                    Error::new(ErrorKind::Value, format!("{int} is out of range, which is {least} to {most}"))
                })
            }
        }
    )*};
}
narrow_integers!(i32, u16, u32, u64, usize);

impl FromValue for f64 {
    fn from_value(value: Value) -> Result<Self> {
        let parsed = || value.as_str()?.trim().parse().ok();
        value.as_float().or_else(parsed).ok_or_else(|| expected("a number", &value))
    }
}

impl FromValue for Dict {
    fn from_value(value: Value) -> Result<Self> {
        value.as_dict().cloned().ok_or_else(|| expected("a dict", &value))
    }
}

impl FromValue for List {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::List(list) => Ok(list),
            _ => value.to_vec().map(List::from).ok_or_else(|| expected("a list", &value)),
        }
    }
}

/// A list, tuple or set. Anything else counts as a list of one.
impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Self> {
        value.one_or_many().into_iter().map(T::from_value).collect()
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self> {
        if value.is_none() { Ok(None) } else { T::from_value(value).map(Some) }
    }
}
