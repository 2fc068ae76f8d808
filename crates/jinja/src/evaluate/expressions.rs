//! Expressions.

use brine_value::{Args, Dict, Error, ErrorKind, Result, Value, bail};

use super::Evaluator;
use crate::operators::{self, Comparison};
use crate::syntax::tree::{Applied, Arguments, Expression, ExpressionKind as Kind};
use crate::undefined::Missing;
use crate::{Filter, Libraries, Undefined, access, collect, iterate, markup, methods, require, truth};

impl Evaluator<'_> {
    pub(super) fn evaluate(&self, expression: &Expression) -> Result<Value> {
        self.value_of(expression).inspect_err(|_| self.note_failure(expression.line))
    }

    pub(super) fn holds(&self, test: &Expression) -> Result<bool> {
        truth(&self.evaluate(test)?).inspect_err(|_| self.note_failure(test.line))
    }

    fn value_of(&self, expression: &Expression) -> Result<Value> {
        match &expression.kind {
            Kind::Constant(constant) => Ok(constant.thaw()),
            Kind::Variable(variable) => self.read(variable),
            Kind::List(items) => self.all(items).map(|items| Value::List(items.into())),
            Kind::Tuple(items) => self.all(items).map(|items| Value::Tuple(items.into())),
            Kind::Dict(entries) => self.dict(entries),
            Kind::Conditional { test, then, .. } if self.holds(test)? => self.evaluate(then),
            Kind::Conditional { otherwise: Some(otherwise), .. } => self.evaluate(otherwise),
            Kind::Conditional { .. } => Ok(missing_else(expression.line)),
            Kind::And(left, right) => self.short_circuit(left, false, right),
            Kind::Or(left, right) => self.short_circuit(left, true, right),
            Kind::Not(operand) => self.holds(operand).map(|holds| Value::Bool(!holds)),
            Kind::Sign { is_negative, operand } => operators::signed(*is_negative, &self.evaluate(operand)?),
            Kind::Arithmetic(operator, left, right) => {
                operator.apply(&self.evaluate(left)?, &self.evaluate(right)?)
            }
            Kind::Concatenate(parts) => {
                markup::join(&self.all(parts)?, &Value::Str(Default::default()), self.frame.autoescape.get())
            }
            Kind::Compare(first, rest) => self.compare(first, rest).map(Value::Bool),
            Kind::Attribute(owner, name) => self.runtime.attribute(&self.evaluate(owner)?, name),
            Kind::Item(owner, key) => self.runtime.item(&self.evaluate(owner)?, &self.evaluate(key)?),
            Kind::Slice(sequence, bounds) => self.slice(sequence, bounds),
            Kind::Call(callee, arguments) => self.call(callee, arguments),
            Kind::Filter(operand, filter) => self.filter(filter, self.evaluate(operand)?),
            Kind::Test(operand, test) => {
                self.apply(test, self.evaluate(operand)?, Libraries::test).map(Value::Bool)
            }
        }
    }

    fn all(&self, expressions: &[Expression]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(expressions.len());
        for expression in expressions {
            values.push(self.evaluate(expression)?);
        }
        Ok(values)
    }

    fn dict(&self, entries: &[(Expression, Expression)]) -> Result<Value> {
        let dict = Dict::new();
        for (key, value) in entries {
            dict.insert(methods::hashable(self.evaluate(key)?)?, self.evaluate(value)?);
        }
        Ok(dict.into())
    }

    /// The left value if its truth is the `decisive` one, and otherwise the right.
    fn short_circuit(&self, left: &Expression, decisive: bool, right: &Expression) -> Result<Value> {
        let left = self.evaluate(left)?;
        if truth(&left)? == decisive { Ok(left) } else { self.evaluate(right) }
    }

    fn compare(&self, first: &Expression, rest: &[(Comparison, Expression)]) -> Result<bool> {
        let mut left = self.evaluate(first)?;
        for (comparison, right) in rest {
            let right = self.evaluate(right)?;
            if !comparison.holds(self.runtime, &left, &right)? {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    fn slice(&self, sequence: &Expression, bounds: &[Option<Box<Expression>>; 3]) -> Result<Value> {
        let sequence = self.evaluate(sequence)?;
        let [start, stop, step] = bounds.each_ref().map(|bound| bound.as_ref().map(|it| self.evaluate(it)));
        let bound = |bound: Option<Result<Value>>| bound.unwrap_or(Ok(Value::None));
        access::slice(&sequence, &[bound(start)?, bound(stop)?, bound(step)?])
    }

    fn call(&self, callee: &Expression, arguments: &Arguments) -> Result<Value> {
        let callee = match &callee.kind {
            // Most calls are of methods, which need not become values first.
            Kind::Attribute(owner, name) => {
                let owner = self.evaluate(owner)?;
                match methods::lookup(&owner, name) {
                    Some(method) => return method(&owner, self.arguments(arguments)?),
                    None => self.runtime.attribute(&owner, name)?,
                }
            }
            _ => self.evaluate(callee)?,
        };
        self.runtime.call(&callee, self.arguments(arguments)?)
    }

    pub(super) fn arguments(&self, arguments: &Arguments) -> Result<Args> {
        let mut args = Args { positional: self.all(&arguments.positional)?, named: Vec::new() };
        if let Some(more) = &arguments.more_positional {
            let more = self.evaluate(more)?;
            if iterate(require(&more)?).is_err() {
                bail!(Type, "Value after * must be an iterable, not {}", more.type_name());
            }
            args.positional.extend(collect(&more)?);
        }
        for (name, value) in &arguments.named {
            args.named.push((name.clone(), self.evaluate(value)?));
        }
        if let Some(more) = &arguments.more_named {
            let more = self.evaluate(more)?;
            let Value::Dict(more) = require(&more)? else {
                bail!(Type, "argument after ** must be a mapping, not {}", more.type_name())
            };
            if let Some((name, _)) = args.named.iter().find(|(name, _)| more.contains(name)) {
                bail!(Type, "got multiple values for keyword argument '{name}'");
            }
            if more.keys().iter().any(|name| name.as_str().is_none()) {
                bail!(Type, "keywords must be strings");
            }
            args.named.extend(Args::from_dict(more).named);
        }
        Ok(args)
    }

    pub(super) fn filter(&self, filter: &Applied<Filter>, operand: Value) -> Result<Value> {
        self.apply(filter, operand, Libraries::filter)
    }

    fn apply<T>(
        &self,
        applied: &Applied<Function<T>>,
        operand: Value,
        find: fn(Libraries, &str) -> Result<Function<T>>,
    ) -> Result<T> {
        let reword =
            |error: Error| error.reword(ErrorKind::Syntax, |message| message.replace("'.", "' found."));
        let function = match applied.function {
            Some(function) => function,
            None => find(self.runtime.settings.libraries, &applied.name).map_err(reword)?,
        };
        function(self.runtime, operand, self.arguments(&applied.arguments)?)
    }
}

/// A filter or a test.
type Function<T> = fn(&crate::Runtime, Value, Args) -> Result<T>;

/// It is lenient even where other undefined values are strict.
fn missing_else(line: u32) -> Value {
    let reason = format!(
        "the inline if-expression on line {line} evaluated to false and no else section was defined."
    );
    Value::object(Undefined { strict: false, missing: Missing::Because(reason.into()) })
}
