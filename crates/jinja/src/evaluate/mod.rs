//! Walks a compiled template.

mod blocks;
mod context;
mod expressions;
mod frame;
mod imports;
mod loop_variable;
mod loops;
mod macros;
mod statements;

use std::rc::Rc;

pub use blocks::template;
use brine_value::{Error, Result, Str, Value};
pub use context::Context;
use frame::Frame;
pub use imports::Module;

use crate::Runtime;
use crate::arguments::suggesting;
use crate::markup::markup_if;
use crate::output::{Origin, Output};
use crate::undefined::undefined_name;

/// Runs code in one frame.
#[derive(Clone, Copy)]
struct Evaluator<'a> {
    runtime: &'a Runtime<'a>,
    frame: &'a Rc<Frame>,
}

impl Evaluator<'_> {
    /// Runs a routine in a frame of its own, and adds its place to a failure.
    fn enter<T>(runtime: &Runtime, frame: Frame, run: impl FnOnce(Evaluator) -> Result<T>) -> Result<T> {
        let frame = &Rc::new(frame);
        let evaluator = Evaluator { runtime, frame };
        runtime.nested(|| run(evaluator)).map_err(|error| evaluator.locate(error))
    }

    /// As [`Self::enter`], for a routine that is called from an expression and returns its output.
    fn capture(
        runtime: &Runtime,
        frame: Frame,
        run: impl FnOnce(Evaluator, &mut Output) -> Result<()>,
    ) -> Result<Value> {
        let mut output = Output::default();
        Self::enter(runtime, frame, |evaluator| run(evaluator, &mut output))?;
        let (text, origins) = output.finish();
        runtime.macro_origins.set(Some(origins));
        Ok(markup_if(runtime.autoescape.get(), text))
    }

    fn origin(&self, line: u32) -> Origin {
        Origin { file: self.frame.file.id, line }
    }

    /// The innermost expression or statement to fail is the first to say so, and is the one reported.
    fn note_failure(&self, line: u32) {
        self.frame.failed_line.set(self.frame.failed_line.get().or(Some(line)));
    }

    fn locate(&self, mut error: Error) -> Error {
        let Some(line) = self.frame.failed_line.get() else { return error };
        if let Some(name) = undefined_name(&error).filter(|_| error.places().is_empty()).map(Str::from) {
            error = self.explain_undefined(error, &name);
        }
        let place = self.frame.file.named.place(line);
        if error.places().last() == Some(&place) { error } else { error.at(place) }
    }

    fn explain_undefined(&self, error: Error, name: &Str) -> Error {
        let mut known = self.frame.file.named.template.names.clone();
        if known.contains(name) {
            return error.with_hint(format!(
                "'{name}' is set in this file, but not before this line or not in this scope; \
                 what a loop, macro or block sets ends with it"
            ));
        }
        known.extend(self.frame.context.snapshot().into_keys());
        known.extend(self.runtime.embedder.variable_names());
        known.extend(self.runtime.settings.libraries.functions().map(|(name, _)| name.into()));
        known.extend(self.runtime.settings.libraries.objects().map(|(name, _)| name.into()));
        let hint = "an imported file sees the importer's variables only if it is imported 'with context'";
        let error = if self.frame.context.is_isolated { error.with_hint(hint) } else { error };
        suggesting(error, name, known)
    }
}
