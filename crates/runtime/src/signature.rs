//! Signatures, and the one binder that matches arguments to them as Python does.

use std::fmt;
use std::rc::Rc;

use brine_text::suggest;
use brine_value::{Args, Dict, Error, ErrorKind, FromValue, Object, Result, Value, bail};

use crate::order::Arranged;

#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub name: &'static str,
    pub kind: ParamKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParamKind {
    Required,
    Optional(Literal),
    /// `*args`. What follows it is given by keyword only.
    Rest,
    /// `**kwargs`.
    Keywords,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(&'static str),
    /// No value at all; see [`Given`].
    Unset,
}

impl Literal {
    pub fn to_value(self) -> Value {
        match self {
            Self::None => Value::None,
            Self::Bool(flag) => flag.into(),
            Self::Int(int) => int.into(),
            Self::Float(float) => float.into(),
            Self::Str(text) => text.into(),
            Self::Unset => Value::Object(Rc::new(Unset)),
        }
    }
}

struct Unset;

impl Object for Unset {
    fn type_name(&self) -> &'static str {
        "Constant"
    }

    fn repr(&self) -> String {
        "<Constant.NOT_SET>".into()
    }
}

impl Param {
    /// Whether a keyword argument can fill it.
    pub fn is_named(&self) -> bool {
        matches!(self.kind, ParamKind::Required | ParamKind::Optional(_))
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            ParamKind::Required => f.write_str(self.name),
            ParamKind::Optional(default) => write!(f, "{}={:?}", self.name, default.to_value()),
            ParamKind::Rest => write!(f, "*{}", self.name),
            ParamKind::Keywords => write!(f, "**{}", self.name),
        }
    }
}

/// The positional arguments left over.
#[derive(Clone, Debug, Default)]
pub struct Rest(pub Vec<Value>);

/// The keyword arguments left over.
#[derive(Clone, Debug, Default)]
pub struct Keywords(pub Dict);

impl Keywords {
    /// A copy without Salt's own keywords, such as `__pub_jid`.
    pub fn public(&self) -> Dict {
        self.0.pairs().into_iter().filter(|(name, _)| !name.to_str().starts_with("__")).collect()
    }
}

/// A `#[default(Unset)]` parameter, for when leaving it out differs from passing `None`.
#[derive(Clone, Debug, Default)]
pub struct Given(pub Option<Value>);

impl FromValue for Rest {
    fn from_value(value: Value) -> Result<Self> {
        Vec::from_value(value).map(Self)
    }
}

impl FromValue for Keywords {
    fn from_value(value: Value) -> Result<Self> {
        Dict::from_value(value).map(Self)
    }
}

impl FromValue for Given {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(value.as_object::<Unset>().is_none().then_some(value)))
    }
}

/// A named part of a long signature, which several functions can share. Derive it.
pub trait Params: Sized {
    fn declare(params: &mut Vec<Param>);

    fn take(slots: &mut Slots) -> Result<Self>;
}

/// One value for each parameter, taken in the order of declaration.
pub struct Slots {
    arranged: &'static Arranged,
    values: Vec<Option<Value>>,
    places: std::slice::Iter<'static, usize>,
}

impl Slots {
    pub fn take<T: FromValue>(&mut self) -> Result<T> {
        let Some(&place) = self.places.next() else { return Err(undeclared()) };
        T::from_value(self.value_at(place)).map_err(|error| self.invalid(place, error))
    }

    fn value_at(&mut self, place: usize) -> Value {
        match (self.values[place].take(), &self.arranged.texts[place], self.arranged.params[place].kind) {
            (Some(value), ..) => value,
            (_, Some(text), _) => text.into(),
            (_, _, ParamKind::Optional(default)) => default.to_value(),
            _ => Value::None,
        }
    }

    fn invalid(&self, place: usize, error: Error) -> Error {
        let name = self.arranged.params[place].name;
        error.reword(ErrorKind::Invocation, |cause| format!("Invalid argument '{name}': {cause}"))
    }

    /// Matches `args` to the parameters, failing in Python's words.
    pub(crate) fn bind(function: &str, arranged: &'static Arranged, args: Args) -> Result<Self> {
        let Arranged { params, places, named, required, rest, keywords, .. } = arranged;
        let mut values: Vec<Option<Value>> = params.iter().map(|_| None).collect();
        let positions = rest.iter().chain(keywords).copied().min().unwrap_or(params.len());
        let given = args.positional.len();
        let mut positional = args.positional.into_iter();
        for (slot, value) in values[..positions].iter_mut().zip(&mut positional) {
            *slot = Some(value);
        }
        match *rest {
            Some(index) => values[index] = Some(Value::tuple(positional)),
            None if given > positions => return Err(too_many(function, &params[..positions], given)),
            None => {}
        }

        let extra = keywords.map(|index| {
            let extra = Dict::new();
            values[index] = Some(extra.clone().into());
            extra
        });
        for (name, value) in args.named {
            match (named.get(&*name).copied(), &extra) {
                (Some(index), _) if values[index].is_none() => values[index] = Some(value),
                (Some(_), _) => bail!(Signature, "{function}() got multiple values for argument '{name}'"),
                (None, Some(extra)) => extra.insert(name, value),
                (None, None) => return Err(unexpected(function, params, &name)),
            }
        }

        let missing = required.iter().filter(|&&place| values[place].is_none());
        let missing: Vec<_> = missing.map(|&place| format!("'{}'", params[place].name)).collect();
        let (count, plural) = (missing.len(), plural(missing.len()));
        let names = match missing.as_slice() {
            [] => return Ok(Self { arranged, values, places: places.iter() }),
            [_] | [_, _] => missing.join(" and "),
            [first @ .., last] => format!("{}, and {last}", first.join(", ")),
        };
        bail!(Signature, "{function}() missing {count} required positional argument{plural}: {names}")
    }
}

fn undeclared() -> Error {
    Error::new(ErrorKind::Signature, "A function took more arguments than it declared")
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

fn too_many(function: &str, params: &[Param], given: usize) -> Error {
    let (least, most) =
        (params.iter().filter(|param| param.kind == ParamKind::Required).count(), params.len());
    let takes = match least == most {
        true => format!("{most} positional argument{}", plural(most)),
        false => format!("from {least} to {most} positional arguments"),
    };
    let were = if given == 1 { "was" } else { "were" };
    Error::new(ErrorKind::Signature, format!("{function}() takes {takes} but {given} {were} given"))
}

fn unexpected(function: &str, params: &[Param], name: &str) -> Error {
    let error =
        Error::new(ErrorKind::Signature, format!("{function}() got an unexpected keyword argument '{name}'"));
    match suggest::closest(name, params.iter().map(|param| param.name)) {
        Some(known) => error.with_hint(format!("did you mean '{known}'?")),
        None => error,
    }
}
