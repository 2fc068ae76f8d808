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
    params: &'static [Param],
    values: Vec<Option<Value>>,
    places: std::slice::Iter<'static, usize>,
}

impl Slots {
    pub fn take<T: FromValue>(&mut self) -> Result<T> {
        let Some(&place) = self.places.next() else {
            bail!(Signature, "A function took more arguments than it declared");
        };
        let param = self.params[place];
        let value = match (self.values[place].take(), param.kind) {
            (Some(value), _) => value,
            (None, ParamKind::Optional(default)) => default.to_value(),
            (None, _) => Value::None,
        };
        T::from_value(value).map_err(|error| {
            error.reword(ErrorKind::Invocation, |cause| format!("Invalid argument '{}': {cause}", param.name))
        })
    }

    /// Matches `args` to the parameters, failing in Python's words.
    pub(crate) fn bind(function: &str, arranged: &'static Arranged, args: Args) -> Result<Self> {
        let Arranged { params, places } = arranged;
        let mut values: Vec<Option<Value>> = vec![None; params.len()];
        let find = |kind| params.iter().position(|param| param.kind == kind);
        let positions = params.iter().take_while(|param| param.is_named()).count();
        let given = args.positional.len();
        let mut positional = args.positional.into_iter();
        for (slot, value) in values[..positions].iter_mut().zip(&mut positional) {
            *slot = Some(value);
        }
        match find(ParamKind::Rest) {
            Some(index) => values[index] = Some(Value::tuple(positional)),
            None if given > positions => return Err(too_many(function, &params[..positions], given)),
            None => {}
        }

        let extra = find(ParamKind::Keywords).map(|index| {
            let extra = Dict::new();
            values[index] = Some(extra.clone().into());
            extra
        });
        for (name, value) in args.named {
            match (params.iter().position(|param| param.name == &*name && param.is_named()), &extra) {
                (Some(index), _) if values[index].is_none() => values[index] = Some(value),
                (Some(_), _) => bail!(Signature, "{function}() got multiple values for argument '{name}'"),
                (None, Some(extra)) => extra.insert(name, value),
                (None, None) => return Err(unexpected(function, params, &name)),
            }
        }

        let missing: Vec<_> = (params.iter().zip(&values))
            .filter(|(param, value)| param.kind == ParamKind::Required && value.is_none())
            .map(|(param, _)| format!("'{}'", param.name))
            .collect();
        let (count, plural) = (missing.len(), plural(missing.len()));
        let names = match missing.as_slice() {
            [] => return Ok(Self { params, values, places: places.iter() }),
            [_] | [_, _] => missing.join(" and "),
            [first @ .., last] => format!("{}, and {last}", first.join(", ")),
        };
        bail!(Signature, "{function}() missing {count} required positional argument{plural}: {names}")
    }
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
