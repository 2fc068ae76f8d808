//! `a.b`, `a[b]` and `a[b:c]`.

use brine_value::{Result, Str, Value, bail};

use crate::objects::Range;
use crate::undefined::{Missing, refuse_undefined};
use crate::{Dynamic, Runtime, callable, collect, methods, require};

impl Runtime<'_> {
    /// `owner.name`: Python's attribute if there is one, and otherwise the item.
    pub fn attribute(&self, owner: &Value, name: &Str) -> Result<Value> {
        match self.python_attribute(refuse_undefined(owner)?, name)? {
            Some(value) => Ok(value),
            None => self
                .python_item(owner, &name.into())?
                .map_or_else(|| Ok(self.absent(owner, &name.into())), Ok),
        }
    }

    /// `owner[key]`: the item if there is one, and otherwise the attribute.
    pub fn item(&self, owner: &Value, key: &Value) -> Result<Value> {
        let mut found = self.python_item(refuse_undefined(owner)?, require(key)?)?;
        if let (None, Value::Str(name)) = (&found, key) {
            found = self.python_attribute(owner, name)?;
        }
        Ok(found.unwrap_or_else(|| self.absent(owner, key)))
    }

    pub(crate) fn python_attribute(&self, owner: &Value, name: &Str) -> Result<Option<Value>> {
        if let Some(object) = <dyn Dynamic>::of(owner) {
            return object.attribute(self, name);
        }
        Ok(methods::lookup(owner, name).map(|method| {
            let receiver = owner.clone();
            callable(name.clone(), move |_, args| method(&receiver, args))
        }))
    }

    fn python_item(&self, owner: &Value, key: &Value) -> Result<Option<Value>> {
        Ok(match owner {
            Value::Dict(dict) => dict.get(key),
            Value::List(list) => position(key, list.len()).and_then(|index| list.get(index)),
            Value::Tuple(items) => position(key, items.len()).and_then(|index| items.get(index).cloned()),
            Value::Bytes(bytes) => position(key, bytes.len())
                .and_then(|index| bytes.get(index))
                .map(|&byte| Value::Int(byte.into())),
            Value::Str(text) | Value::Markup(text) => {
                let character = key.as_int().and_then(|index| match usize::try_from(index) {
                    Ok(index) => text.chars().nth(index),
                    Err(_) => text.chars().nth_back(!index as usize),
                });
                character.map(|character| text_like(owner, character.to_string()))
            }
            _ => return <dyn Dynamic>::of(owner).map_or(Ok(None), |object| object.item(self, key)),
        })
    }

    pub(crate) fn absent(&self, owner: &Value, key: &Value) -> Value {
        self.missing(match key {
            Value::Str(name) if PYTHON_INTERNALS.contains(&&**name) => {
                Missing::Unsafe { owner_type: owner.type_name(), name: name.clone() }
            }
            _ => Missing::Member { owner: owner.clone(), key: key.clone() },
        })
    }
}

const PYTHON_INTERNALS: &[&str] = &[
    "__class__",
    "__contains__",
    "__delitem__",
    "__dict__",
    "__doc__",
    "__getitem__",
    "__globals__",
    "__init__",
    "__iter__",
    "__len__",
    "__name__",
    "__setitem__",
    "__str__",
];

/// An index into a sequence, counted from the end if it is negative.
pub(crate) fn position(key: &Value, length: usize) -> Option<usize> {
    let index = key.as_int()?;
    let index = usize::try_from(index).ok().or_else(|| length.checked_sub(index.unsigned_abs() as usize));
    index.filter(|&index| index < length)
}

/// Markup if `model` is, and otherwise a string.
pub(crate) fn text_like(model: &Value, text: impl Into<Str>) -> Value {
    if matches!(model, Value::Markup(_)) { Value::Markup(text.into()) } else { Value::Str(text.into()) }
}

/// `bounds` are the start, the stop and the step.
pub(crate) fn slice(sequence: &Value, bounds: &[Value; 3]) -> Result<Value> {
    fn pick<T: Clone, C: FromIterator<T>>(items: &[T], bounds: &[Value; 3]) -> Result<C> {
        let Range { start, step, length, .. } = slice_indices(bounds, items.len())?;
        let indices = (0..length as i64).map(|count| (start + count * step) as usize);
        Ok(indices.filter_map(|index| items.get(index).cloned()).collect())
    }
    Ok(match refuse_undefined(sequence)? {
        Value::List(list) => Value::List(pick(&list.items(), bounds)?),
        Value::Tuple(items) => Value::Tuple(pick(items, bounds)?),
        Value::Bytes(bytes) => Value::Bytes(pick(bytes, bounds)?),
        Value::Str(text) | Value::Markup(text) => {
            text_like(sequence, pick::<_, String>(&text.chars().collect::<Vec<_>>(), bounds)?)
        }
        Value::Dict(_) => bail!(Type, "unhashable type: 'slice'"),
        _ if <dyn Dynamic>::downcast::<Range>(sequence).is_some() => {
            Value::List(pick(&collect(sequence)?, bounds)?)
        }
        _ => bail!(Type, "'{}' object is not subscriptable", sequence.type_name()),
    })
}

fn slice_indices([start, stop, step]: &[Value; 3], length: usize) -> Result<Range> {
    let given = |bound: &Value| match require(bound)? {
        Value::None => Ok(None),
        Value::Bool(_) | Value::Int(_) | Value::BigInt(_) => methods::integer(bound).map(Some),
        _ => bail!(Type, "slice indices must be integers or None or have an __index__ method"),
    };
    let (length, step) = (length as i64, given(step)?.unwrap_or(1));
    if step == 0 {
        bail!(Value, "slice step cannot be zero");
    }
    let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let within = |bound: i64| (if bound < 0 { bound + length } else { bound }).clamp(lowest, highest);
    let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    Ok(Range::new(given(start)?.map_or(first, within), given(stop)?.map_or(last, within), step))
}
