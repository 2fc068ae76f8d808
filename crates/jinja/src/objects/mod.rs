//! Values that are not plain data.

mod callable;
mod dict_class;
mod generator;
mod group;
mod namespace;
mod range;

use std::any::Any;
use std::cell::RefCell;

use brine_value::limits::MAX_DEPTH;
use brine_value::{Args, Object, Result, Value, bail};

pub use callable::callable;
pub(crate) use dict_class::DictClass;
pub(crate) use generator::Generator;
pub use generator::generator;
pub(crate) use group::Group;
pub(crate) use namespace::Namespace;
pub(crate) use range::Range;

use crate::Runtime;

/// An object with attributes, or one that can be called. [`dynamic`] makes a value of it.
///
/// Any [`Object`] whose `to_plain` gives a list can be looped over, measured and searched already.
pub trait Dynamic: Object {
    /// `object.name`, and also `object['name']`.
    fn attribute(&self, _runtime: &Runtime, _name: &str) -> Result<Option<Value>> {
        Ok(None)
    }

    /// `object[key]`.
    fn item(&self, _runtime: &Runtime, _key: &Value) -> Result<Option<Value>> {
        Ok(None)
    }

    /// `key in object`, for an object that cannot be searched by looping over it.
    fn contains(&self, _runtime: &Runtime, _key: &Value) -> Option<bool> {
        None
    }

    /// Python's name for its class, with the module, as errors give it.
    fn class_path(&self) -> &'static str {
        self.type_name()
    }

    /// Says what may have been meant by an attribute or item that is missing.
    fn hint(&self, _name: &str) -> Option<String> {
        None
    }

    fn is_callable(&self) -> bool {
        false
    }

    fn call(&self, _runtime: &Runtime, _args: Args) -> Result<Value> {
        bail!(Type, "'{}' object is not callable", self.type_name())
    }
}

pub fn dynamic(object: impl Dynamic) -> Value {
    Value::object(Boxed(Box::new(object)))
}

/// A value can be downcast to one concrete type only, so every [`Dynamic`] travels in this one.
struct Boxed(Box<dyn Dynamic>);

impl Object for Boxed {
    fn type_name(&self) -> &'static str {
        self.0.type_name()
    }

    fn repr(&self) -> String {
        self.0.repr()
    }

    fn text(&self) -> String {
        self.0.text()
    }

    fn is_true(&self) -> bool {
        self.0.is_true()
    }

    fn to_plain(&self) -> Option<Value> {
        self.0.to_plain()
    }
}

impl dyn Dynamic {
    /// The object within a value that [`dynamic`] made.
    pub fn of(value: &Value) -> Option<&Self> {
        value.as_object::<Boxed>().map(|boxed| &*boxed.0)
    }

    pub fn downcast<T: Dynamic>(value: &Value) -> Option<&T> {
        (Self::of(value)? as &dyn Any).downcast_ref()
    }
}

/// Prints an object that may hold itself, through the container with this `id`.
pub(crate) fn guarded_repr(id: usize, repr: impl FnOnce() -> String) -> String {
    thread_local! {
        static PRINTING: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
    }
    if PRINTING.with_borrow(|open| open.len() >= MAX_DEPTH || open.contains(&id)) {
        return "...".into();
    }
    PRINTING.with_borrow_mut(|open| open.push(id));
    let text = repr();
    PRINTING.with_borrow_mut(Vec::pop);
    text
}
