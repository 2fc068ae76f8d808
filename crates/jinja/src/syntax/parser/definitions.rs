//! The tags that give values to names.

use std::sync::Arc;

use brine_value::Result;

use super::Parser;
use super::operands::keyword_constant;
use super::operators::node;
use crate::Filter;
use crate::syntax::lexer::Token;
use crate::syntax::syntax_error;
use crate::syntax::tree::{
    Applied, Expression, ExpressionKind, Macro, Routine, StatementKind as Kind, Target, Variable,
};

impl Parser<'_> {
    pub(super) fn target(&mut self, allow_attributes: bool) -> Result<Target> {
        to_target(
            self.tuple_of(if allow_attributes { Self::name_or_attribute } else { Self::primary })?,
            allow_attributes,
        )
    }

    fn name_or_attribute(&mut self) -> Result<Expression> {
        let (line, owner) = (self.line(), self.primary()?);
        if !self.skip(".") {
            return Ok(owner);
        }
        node(ExpressionKind::Attribute(owner.into(), self.name()?.into()), line)
    }

    /// One name to assign to.
    pub(super) fn variable(&mut self) -> Result<Variable> {
        let (line, name) = (self.line(), self.name()?);
        match keyword_constant(name) {
            Some(_) => Err(syntax_error("can't assign to 'name'", line)),
            None => Ok(Variable::new(name)),
        }
    }

    pub(super) fn set(&mut self) -> Result<Kind> {
        let target = self.target(true)?;
        if self.skip("=") {
            return Ok(Kind::Assign(target, self.tuple()?));
        }
        if self.at("[") {
            let hint = "'set' cannot change an item; write {% do mapping.update({key: value}) %}";
            return Err(self.expected(Token::BlockEnd.describe()).with_hint(hint));
        }
        let filters = self.more_filters(Vec::new())?;
        Ok(Kind::Capture { target: Some(target), filters, scope: self.body("endset")?.into() })
    }

    pub(super) fn filter_block(&mut self) -> Result<Kind> {
        let first = self.filter()?;
        let filters = self.more_filters(vec![first])?;
        Ok(Kind::Capture { target: None, filters, scope: self.body("endfilter")?.into() })
    }

    fn more_filters(&mut self, mut filters: Vec<Applied<Filter>>) -> Result<Vec<Applied<Filter>>> {
        while self.skip("|") {
            filters.push(self.filter()?);
        }
        Ok(filters)
    }

    pub(super) fn with(&mut self) -> Result<Kind> {
        let mut assignments = Vec::new();
        while *self.peek() != Token::BlockEnd {
            if !assignments.is_empty() {
                self.expect(",")?;
            }
            let target = self.target(false)?;
            self.expect("=")?;
            assignments.push((target, self.expression()?));
        }
        Ok(Kind::With(assignments, self.body("endwith")?.into()))
    }

    pub(super) fn macro_definition(&mut self) -> Result<Kind> {
        let target = self.variable()?;
        let (name, parameters) = (Some(target.name.clone()), self.parameters()?);
        let routine = Routine::new(self.body("endmacro")?);
        Ok(Kind::Macro(target, Arc::new(Macro { name, parameters, routine })))
    }

    pub(super) fn call_block(&mut self) -> Result<Kind> {
        let line = self.line();
        let parameters = if self.at("(") { self.parameters()? } else { Vec::new() };
        let ExpressionKind::Call(callee, arguments) = self.expression()?.kind else {
            return Err(syntax_error("expected call", line));
        };
        let caller = Macro { name: None, parameters, routine: Routine::new(self.body("endcall")?) };
        Ok(Kind::CallBlock { callee: *callee, arguments: *arguments, caller: Arc::new(caller) })
    }

    fn parameters(&mut self) -> Result<Vec<(Variable, Option<Expression>)>> {
        self.expect("(")?;
        let mut parameters: Vec<(Variable, Option<Expression>)> = Vec::new();
        while !self.skip(")") {
            if !parameters.is_empty() {
                self.expect(",")?;
            }
            let parameter = self.variable()?;
            let default = self.skip("=").then(|| self.expression()).transpose()?;
            if default.is_none() && matches!(parameters.last(), Some((_, Some(_)))) {
                return Err(self.error("non-default argument follows default argument"));
            }
            parameters.push((parameter, default));
        }
        Ok(parameters)
    }
}

fn to_target(expression: Expression, allow_attributes: bool) -> Result<Target> {
    let refused = match expression.kind {
        ExpressionKind::Variable(variable) => return Ok(Target::Variable(variable)),
        ExpressionKind::Tuple(items) => {
            let targets = items.into_iter().map(|item| to_target(item, allow_attributes));
            return targets.collect::<Result<_>>().map(Target::Unpack);
        }
        ExpressionKind::Attribute(owner, name) if allow_attributes => match owner.kind {
            ExpressionKind::Variable(namespace) => return Ok(Target::Attribute(namespace, name)),
            _ => "getattr",
        },
        ExpressionKind::Constant(_) => "const",
        ExpressionKind::List(_) => "list",
        ExpressionKind::Dict(_) => "dict",
        _ => "expression",
    };
    Err(syntax_error(format!("can't assign to '{refused}'"), expression.line))
}
