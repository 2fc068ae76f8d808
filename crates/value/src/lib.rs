//! Values and errors with Python's semantics.
//!
//! [`Value`] aliases and mutates as Python objects do, on one thread. [`Data`] is its immutable
//! twin for whatever crosses threads, wires and disks.

mod args;
mod compare;
mod convert;
mod data;
mod dict;
mod error;
pub mod json;
pub mod limits;
pub mod merge;
mod repr;
mod sequence;
mod teardown;
pub mod traverse;
mod value;

pub use args::Args;
pub use convert::FromValue;
pub use data::{Data, DataMap};
pub use dict::{Dict, Entries, Key, LazyEntries};
pub use error::{Error, ErrorKind, Place, Result};
pub use num_bigint::BigInt;
pub use repr::{float_repr, is_printable, str_repr};
pub use sequence::{List, Tuple};
pub use value::{Object, Value};

/// Shared text. It crosses threads, so compiled templates and [`Data`] lend it without copying.
pub type Str = std::sync::Arc<str>;

/// Builds a [`Dict`]: `dict! { "name" => name, "result" => true }`.
#[macro_export]
macro_rules! dict {
    ($($key:expr => $value:expr),* $(,)?) => {{
        let dict = $crate::Dict::with_capacity(<[&str]>::len(&[$(stringify!($key)),*]));
        $(dict.insert($key, $value);)*
        dict
    }};
}

/// Builds a [`List`] from items of any types that convert to [`Value`].
#[macro_export]
macro_rules! list {
    ($($item:expr),* $(,)?) => {
        $crate::List::from(vec![$($crate::Value::from($item)),*])
    };
}

/// Builds [`Args`]: `args![first, second; "name" => value]`.
#[macro_export]
macro_rules! args {
    ($($positional:expr),* $(; $($name:expr => $value:expr),* $(,)?)?) => {
        $crate::Args {
            positional: vec![$($crate::Value::from($positional)),*],
            named: vec![$($(($crate::Str::from($name), $crate::Value::from($value))),*)?],
        }
    };
}

/// Returns an [`Error`] of the given [`ErrorKind`]: `bail!(Value, "bad mode {mode}")`.
#[macro_export]
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}
