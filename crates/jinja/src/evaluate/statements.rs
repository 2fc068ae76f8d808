//! Statements.

use std::time::Instant;

use brine_value::{Result, Value};

use super::Evaluator;
use crate::markup::{escaped, is_markup, markup_if};
use crate::output::Output;
use crate::syntax::tree::{Applied, Expression, Scope, Statement, StatementKind as Kind, Target};
use crate::{Filter, require};

/// How a body ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Finished,
    Break,
    Continue,
}

impl Evaluator<'_> {
    pub(super) fn scope(&self, scope: &Scope, output: &mut Output) -> Result<Flow> {
        self.open_scope(scope);
        self.body(&scope.body, output)
    }

    fn body(&self, body: &[Statement], output: &mut Output) -> Result<Flow> {
        for statement in body {
            let flow =
                self.statement(statement, output).inspect_err(|_| self.note_failure(statement.line))?;
            if flow != Flow::Finished {
                return Ok(flow);
            }
        }
        Ok(Flow::Finished)
    }

    fn statement(&self, &Statement { ref kind, line }: &Statement, output: &mut Output) -> Result<Flow> {
        let done = match kind {
            Kind::Text(text) => output.write(text, |index| self.origin(line + index as u32)),
            Kind::Print(_) if output.is_muted => Ok(()),
            Kind::Print(value) => self.print(line, output, || self.evaluate(value)),
            Kind::Do(value) => self.evaluate(value).map(drop),
            Kind::Assign(target, value) => self.assign(target, self.evaluate(value)?),
            Kind::Break => return Ok(Flow::Break),
            Kind::Continue => return Ok(Flow::Continue),
            Kind::If { branches, otherwise } => return self.body(self.choose(branches, otherwise)?, output),
            Kind::For { items, definition } => {
                return self.for_loop(definition, &self.evaluate(items)?, output);
            }
            Kind::Capture { target, filters, scope } => {
                return self.capture_block(target.as_ref(), filters, scope, line, output);
            }
            Kind::With(assignments, scope) => return self.with(assignments, scope, output),
            Kind::Autoescape(enabled, scope) => return self.autoescape(self.holds(enabled)?, scope, output),
            Kind::Timed(label, body) => return self.timed(label, body, output),
            Kind::Macro(target, definition) => {
                self.write(target, self.define_macro(definition), true);
                Ok(())
            }
            Kind::CallBlock { callee, arguments, caller } => self.print(line, output, || {
                let (callee, mut args) = (self.evaluate(callee)?, self.arguments(arguments)?);
                args.set("caller", self.define_macro(caller));
                self.runtime.call(&callee, args)
            }),
            Kind::Block { name, locals, is_required } => {
                self.block(name, locals.as_deref(), *is_required, output)
            }
            Kind::Extends(parent) => self.extend(parent, output),
            Kind::Include { template, ignore_missing } => {
                self.include(template, *ignore_missing, line, output)
            }
            Kind::Import { template, target, filter } => self.import(template, target, filter.as_ref()),
            Kind::FromImport { template, names } => self.import_names(template, names, line),
        };
        done.map(|()| Flow::Finished)
    }

    fn print(&self, line: u32, output: &mut Output, evaluate: impl FnOnce() -> Result<Value>) -> Result<()> {
        self.runtime.macro_origins.take();
        let value = evaluate()?;
        let origins = self.runtime.macro_origins.take().unwrap_or_default();
        let mut write = |text: &str| output.write_captured(text, &origins, self.origin(line));
        let escapes = self.frame.autoescape.get() && !is_markup(&value);
        match value.as_str() {
            Some(_) if escapes => write(&escaped(&value)?),
            Some(text) => write(text),
            None => {
                let text = self.runtime.embedder.print(require(&value)?)?;
                if escapes { write(&escaped(&text.into())?) } else { write(&text) }
            }
        }
    }

    fn choose<'t>(
        &self,
        branches: &'t [(Expression, Vec<Statement>)],
        otherwise: &'t [Statement],
    ) -> Result<&'t [Statement]> {
        for (test, body) in branches {
            if self.holds(test)? {
                return Ok(body);
            }
        }
        Ok(otherwise)
    }

    fn capture_block(
        &self,
        target: Option<&Target>,
        filters: &[Applied<Filter>],
        scope: &Scope,
        line: u32,
        output: &mut Output,
    ) -> Result<Flow> {
        let mut captured = Output::default();
        let flow = self.scope(scope, &mut captured)?;
        if flow != Flow::Finished {
            return Ok(flow);
        }
        let (text, origins) = captured.finish();
        let mut value = markup_if(self.frame.autoescape.get(), text);
        for filter in filters {
            value = self.filter(filter, value).map_err(|error| self.runtime.trace_back(error, &origins))?;
        }
        match target {
            Some(target) => self.assign(target, value)?,
            None => output.write_captured(&crate::text(&value)?, &origins, self.origin(line))?,
        }
        Ok(Flow::Finished)
    }

    fn with(&self, assignments: &[(Target, Expression)], scope: &Scope, output: &mut Output) -> Result<Flow> {
        for (target, value) in assignments {
            self.assign(target, self.evaluate(value)?)?;
        }
        self.scope(scope, output)
    }

    fn autoescape(&self, enabled: bool, scope: &Scope, output: &mut Output) -> Result<Flow> {
        let (of_frame, of_render) =
            (self.frame.autoescape.replace(enabled), self.runtime.autoescape.replace(enabled));
        let flow = self.scope(scope, output);
        self.frame.autoescape.set(of_frame);
        self.runtime.autoescape.set(of_render);
        flow
    }

    fn timed(&self, label: &Expression, body: &[Statement], output: &mut Output) -> Result<Flow> {
        let (label, start) = (self.evaluate(label)?, Instant::now());
        let flow = self.body(body, output)?;
        self.runtime.embedder.timed(&label, start.elapsed());
        Ok(flow)
    }
}
