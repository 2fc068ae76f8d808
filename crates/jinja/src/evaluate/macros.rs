//! Macros, and the bodies of `call` blocks.

use std::sync::Arc;

use brine_value::{Args, Dict, Error, ErrorKind, Object, Result, Value, bail};

use super::Evaluator;
use super::frame::{Closure, Frame};
use crate::arguments::suggesting;
use crate::syntax::tree::{self, Implicit};
use crate::{Dynamic, Runtime, dynamic};

struct Macro {
    definition: Arc<tree::Macro>,
    closure: Closure,
}

impl Evaluator<'_> {
    pub(super) fn define_macro(&self, definition: &Arc<tree::Macro>) -> Value {
        dynamic(Macro { definition: definition.clone(), closure: self.closure() })
    }
}

impl Macro {
    fn name(&self) -> Value {
        self.definition.name.as_ref().into()
    }

    fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.definition.parameters.iter().map(|(parameter, _)| &*parameter.name)
    }

    fn uses(&self, implicit: Implicit) -> Option<usize> {
        self.definition.routine.slot_of(implicit)
    }

    /// Gives what no parameter took to `caller`, `kwargs` and `varargs`, if the body uses them.
    fn bind_rest(&self, runtime: &Runtime, frame: &Frame, mut rest: Args) -> Result<()> {
        if let Some(slot) = self.uses(Implicit::Caller) {
            let caller = rest.take("caller").filter(|caller| !caller.is_none());
            frame.set(slot, caller.or_else(|| Some(runtime.undefined("No caller defined"))));
        }
        match (self.uses(Implicit::Kwargs), rest.named.first()) {
            (Some(slot), _) => frame.set(slot, Some(Dict::from_iter(rest.named).into())),
            (None, Some(_)) if rest.get("caller").is_some() => {
                let message = format!(
                    "macro {:?} was invoked with two values for the special caller argument. \
                     This is most likely a bug.",
                    self.name()
                );
                return Err(Error::new(ErrorKind::Type, message).with_hint("the macro never uses 'caller'"));
            }
            (None, Some((name, _))) => {
                let message = format!("macro {:?} takes no keyword argument '{name}'", self.name());
                return Err(suggesting(Error::new(ErrorKind::Type, message), name, self.parameter_names()));
            }
            (None, None) => {}
        }
        match self.uses(Implicit::Varargs) {
            Some(slot) => frame.set(slot, Some(Value::tuple(rest.positional))),
            None if rest.positional.is_empty() => {}
            None => {
                let most = self.definition.parameters.len();
                bail!(Type, "macro {:?} takes not more than {most} argument(s)", self.name())
            }
        }
        Ok(())
    }
}

impl Object for Macro {
    fn type_name(&self) -> &'static str {
        "Macro"
    }

    fn repr(&self) -> String {
        self.definition.name.as_ref().map_or("<Macro anonymous>".into(), |name| format!("<Macro '{name}'>"))
    }
}

impl Dynamic for Macro {
    fn attribute(&self, _: &Runtime, name: &str) -> Result<Option<Value>> {
        Ok(Some(match name {
            "name" => self.name(),
            "arguments" => Value::tuple(self.parameter_names().map(Value::from)),
            "catch_kwargs" => self.uses(Implicit::Kwargs).is_some().into(),
            "catch_varargs" => self.uses(Implicit::Varargs).is_some().into(),
            "caller" => self.uses(Implicit::Caller).is_some().into(),
            _ => return Ok(None),
        }))
    }

    fn class_path(&self) -> &'static str {
        "jinja2.runtime.Macro"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, runtime: &Runtime, mut args: Args) -> Result<Value> {
        let tree::Macro { parameters, routine, .. } = &*self.definition;
        let frame = self.closure.new_frame(routine.frame_size);
        let mut positional = std::mem::take(&mut args.positional).into_iter();
        let mut omitted = Vec::new();
        for entry @ (parameter, _) in parameters {
            match (positional.next().or_else(|| args.take(&parameter.name)), parameter.slot) {
                (Some(value), Some(slot)) => frame.set(slot.index, Some(value)),
                _ => omitted.push(entry),
            }
        }
        args.positional = positional.collect();
        self.bind_rest(runtime, &frame, args)?;
        Evaluator::capture(runtime, frame, |evaluator, output| {
            for (parameter, default) in omitted {
                let value = match default {
                    Some(default) => evaluator.evaluate(default)?,
                    None => runtime.undefined(&format!("parameter '{}' was not provided", parameter.name)),
                };
                evaluator.write(parameter, value, false);
            }
            evaluator.scope(&routine.scope, output).map(drop)
        })
    }
}
