//! The local variables of a running template, block, macro or level of a recursive loop.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use brine_value::{Error, ErrorKind, Result, Str, Value, bail};

use super::{Context, Evaluator};
use crate::objects::Namespace;
use crate::runtime::{Cyclic, File};
use crate::syntax::tree::{Scope, Slot, Target, Variable};
use crate::undefined::Missing;
use crate::{Dynamic, iterate, require};

pub struct Frame {
    slots: RefCell<Vec<Option<Value>>>,
    /// The frame in which this routine was defined.
    outer: Option<Rc<Frame>>,
    pub context: Rc<Context>,
    pub file: Rc<File>,
    pub autoescape: Cell<bool>,
    pub failed_line: Cell<Option<u32>>,
    is_captured: Cell<bool>,
}

impl Frame {
    pub fn new(size: usize, file: Rc<File>, context: Rc<Context>) -> Self {
        Self {
            slots: RefCell::new(vec![None; size]),
            outer: None,
            context,
            file,
            autoescape: Cell::new(false),
            failed_line: Cell::new(None),
            is_captured: Cell::new(false),
        }
    }

    fn get(&self, slot: Slot) -> Option<Value> {
        let frame = (0..slot.frames_out).try_fold(self, |frame, _| frame.outer.as_deref())?;
        frame.slots.borrow().get(slot.index)?.clone()
    }

    pub fn set(&self, index: usize, value: Option<Value>) {
        if let Some(slot) = self.slots.borrow_mut().get_mut(index) {
            *slot = value;
        }
    }
}

impl Cyclic for Frame {
    fn release(&self) {
        self.slots.take();
        self.context.release();
    }
}

/// The surroundings of a routine's definition, which it keeps seeing as they change.
#[derive(Clone)]
pub struct Closure {
    frame: Rc<Frame>,
    autoescape: bool,
}

impl Closure {
    pub fn new_frame(&self, size: usize) -> Frame {
        let frame = Frame::new(size, self.frame.file.clone(), self.frame.context.clone());
        Frame { outer: Some(self.frame.clone()), autoescape: Cell::new(self.autoescape), ..frame }
    }
}

impl Evaluator<'_> {
    pub(super) fn closure(&self) -> Closure {
        if !self.frame.is_captured.replace(true) {
            self.runtime.release_at_end(Rc::<Frame>::downgrade(self.frame));
        }
        Closure { frame: self.frame.clone(), autoescape: self.frame.autoescape.get() }
    }

    pub(super) fn open_scope(&self, scope: &Scope) {
        for &(index, first_value) in &scope.locals {
            self.frame.set(index, first_value.and_then(|slot| self.frame.get(slot)));
        }
    }

    /// A context for another template or a scoped block, with all that is in sight here.
    pub(super) fn shared_context(&self, locals: &[(Str, Slot)]) -> Rc<Context> {
        let locals = locals.iter().filter_map(|(name, slot)| Some((name.clone(), self.frame.get(*slot)?)));
        Context::new(self.frame.context.snapshot().into_iter().chain(locals))
    }

    pub(super) fn read(&self, variable: &Variable) -> Result<Value> {
        let mut value = variable.slot.and_then(|slot| self.frame.get(slot));
        if value.is_none() && variable.falls_back {
            value = match self.frame.context.get(&variable.name) {
                None => self.runtime.global(&variable.name)?,
                found => found,
            };
        }
        Ok(value.unwrap_or_else(|| self.runtime.missing(Missing::Name(variable.name.clone()))))
    }

    /// What a template imports is not exported from it in turn.
    pub(super) fn write(&self, variable: &Variable, value: Value, is_exported: bool) {
        if variable.is_top_level {
            self.frame.context.assign(&variable.name, value.clone(), is_exported);
        }
        if let Some(slot) = variable.slot {
            self.frame.set(slot.index, Some(value));
        }
    }

    pub(super) fn assign(&self, target: &Target, value: Value) -> Result<()> {
        match target {
            Target::Variable(variable) => self.write(variable, value, true),
            Target::Unpack(targets) => {
                for (target, item) in targets.iter().zip(unpack(&value, targets.len())?) {
                    self.assign(target, item)?;
                }
            }
            Target::Attribute(owner, name) => {
                match <dyn Dynamic>::downcast::<Namespace>(&self.read(owner)?) {
                    Some(namespace) => namespace.0.insert(name, value),
                    None => {
                        let hint =
                            format!("to change a dict, write {{% do {}.update({name}=...) %}}", owner.name);
                        let message = "cannot assign attribute on non-namespace object";
                        return Err(Error::new(ErrorKind::Syntax, message).with_hint(hint));
                    }
                }
            }
        }
        Ok(())
    }
}

fn unpack(value: &Value, expected: usize) -> Result<Vec<Value>> {
    let Ok(items) = iterate(require(value)?) else {
        bail!(Type, "cannot unpack non-iterable {} object", value.type_name())
    };
    let items: Vec<_> = items.take(expected + 1).collect::<Result<_>>()?;
    let message = match items.len() {
        got if got == expected => return Ok(items),
        got if got < expected => format!("not enough values to unpack (expected {expected}, got {got})"),
        _ => format!("too many values to unpack (expected {expected})"),
    };
    let error = Error::new(ErrorKind::Value, message);
    let hint = "a string is being unpacked; to loop over the keys and values of a dict, add .items()";
    Err(if value.as_str().is_some() { error.with_hint(hint) } else { error })
}
