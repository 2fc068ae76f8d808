//! The value of a name, attribute or item that does not exist.

use brine_value::{Error, ErrorKind, Object, Result, Str, Value};

use crate::Dynamic;
use crate::arguments::suggesting;

/// A strict one fails on any use but a test or `default`. A lenient one is also empty and false.
pub struct Undefined {
    pub(crate) strict: bool,
    pub(crate) missing: Missing,
}

pub(crate) enum Missing {
    Name(Str),
    Member {
        owner: Value,
        key: Value,
    },
    /// One of Python's own attributes, which Jinja's sandbox hides.
    Unsafe {
        owner_type: &'static str,
        name: Str,
    },
    Because(Str),
}

impl Undefined {
    /// What Jinja says when this value is used.
    pub fn error(&self) -> Error {
        match &self.missing {
            Missing::Name(name) => Error::new(ErrorKind::Undefined, format!("'{name}' is undefined")),
            Missing::Member { owner, key } => missing_member(owner, key),
            Missing::Unsafe { owner_type, name } => Error::new(
                ErrorKind::Syntax,
                format!("access to attribute '{name}' of '{owner_type}' object is unsafe."),
            ),
            Missing::Because(reason) => Error::new(ErrorKind::Undefined, &**reason),
        }
    }
}

/// The variable that an error is about, if it is the error for one that is undefined.
pub(crate) fn undefined_name(error: &Error) -> Option<&str> {
    let name = error.message().strip_prefix('\'')?.strip_suffix("' is undefined");
    name.filter(|_| error.kind() == ErrorKind::Undefined)
}

fn missing_member(owner: &Value, key: &Value) -> Error {
    let object = <dyn Dynamic>::of(owner);
    let described = match owner {
        Value::None => "None".into(),
        Value::Markup(_) => "markupsafe.Markup object".into(),
        _ => format!("{} object", object.map_or(owner.type_name(), Dynamic::class_path)),
    };
    let Some(name) = key.as_str() else {
        return Error::new(ErrorKind::Undefined, format!("{described} has no element {key:?}"));
    };
    let error = Error::new(ErrorKind::Undefined, format!("'{described}' has no attribute {key:?}"));
    match (owner, object.and_then(|object| object.hint(name))) {
        (_, Some(hint)) => error.with_hint(hint),
        (Value::Dict(_), _) if matches!(name, "iteritems" | "iterkeys" | "itervalues") => {
            error.with_hint(format!("that was Python 2; write '{}'", name.trim_start_matches("iter")))
        }
        (Value::Dict(dict), _) => {
            let error =
                error.with_hint(format!("there is no key {key:?}; use .get({key:?}) if it is optional"));
            suggesting(error, name, dict.loaded_keys().iter().filter_map(Value::as_str))
        }
        _ => error,
    }
}

impl Object for Undefined {
    fn type_name(&self) -> &'static str {
        if self.strict { "StrictUndefined" } else { "Undefined" }
    }

    fn repr(&self) -> String {
        "Undefined".into()
    }

    fn text(&self) -> String {
        String::new()
    }

    fn is_true(&self) -> bool {
        false
    }
}

pub fn is_undefined(value: &Value) -> bool {
    value.as_object::<Undefined>().is_some()
}

/// Fails if the value is strictly undefined.
pub fn require(value: &Value) -> Result<&Value> {
    match value.as_object::<Undefined>() {
        Some(undefined) if undefined.strict => Err(undefined.error()),
        _ => Ok(value),
    }
}

/// Fails if the value is undefined, even leniently.
pub(crate) fn refuse_undefined(value: &Value) -> Result<&Value> {
    value.as_object::<Undefined>().map_or(Ok(value), |undefined| Err(undefined.error()))
}

/// Python's `bool`.
pub fn truth(value: &Value) -> Result<bool> {
    require(value).map(Value::is_true)
}

/// Python's `str`.
pub fn text(value: &Value) -> Result<Str> {
    require(value).map(Value::to_str)
}
