//! Literals, names, lookups, calls, filters and tests.

use brine_value::{Data, Result};

use super::Parser;
use super::operators::node;
use crate::Filter;
use crate::syntax::lexer::Token;
use crate::syntax::syntax_error;
use crate::syntax::tree::{Applied, Arguments, Expression, ExpressionKind as Kind, Variable};

pub(super) fn keyword_constant(name: &str) -> Option<Data> {
    match name {
        "true" | "True" => Some(Data::Bool(true)),
        "false" | "False" => Some(Data::Bool(false)),
        "none" | "None" => Some(Data::None),
        _ => None,
    }
}

impl Parser<'_> {
    /// A literal or a name, with the lookups and calls that follow it.
    pub(super) fn operand(&mut self) -> Result<Expression> {
        let mut value = self.primary()?;
        loop {
            let line = self.line();
            let kind = if self.skip(".") {
                self.attribute(value)?
            } else if self.skip("[") {
                self.subscript(value)?
            } else if self.at("(") {
                Kind::Call(value.into(), self.arguments()?.into())
            } else {
                return Ok(value);
            };
            value = node(kind, line)?;
        }
    }

    pub(super) fn primary(&mut self) -> Result<Expression> {
        let line = self.line();
        if !self.at_primary() {
            return Err(self.error(format!("unexpected '{}'", self.peek().describe())));
        }
        let kind = match self.next() {
            Token::Name(name) => {
                keyword_constant(name).map_or_else(|| Kind::Variable(Variable::new(name)), Kind::Constant)
            }
            Token::Number(number) => Kind::Constant(number),
            Token::String(mut text) => {
                while let Token::String(adjacent) = self.peek() {
                    text += adjacent;
                    self.next();
                }
                Kind::Constant(text.into())
            }
            Token::Operator("[") => Kind::List(self.separated("]", Self::expression)?),
            Token::Operator("{") => Kind::Dict(self.separated("}", |parser| {
                let key = parser.expression()?;
                parser.expect(":")?;
                Ok((key, parser.expression()?))
            })?),
            _ if self.skip(")") => Kind::Tuple(Vec::new()),
            _ => {
                let inner = self.tuple()?;
                self.expect(")")?;
                return Ok(inner);
            }
        };
        node(kind, line)
    }

    fn at_primary(&self) -> bool {
        matches!(
            self.peek(),
            Token::Name(_) | Token::Number(_) | Token::String(_) | Token::Operator("(" | "[" | "{")
        )
    }

    /// Items with commas between them and perhaps after them, and then `close`.
    fn separated<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.skip(close) {
            items.push(item(self)?);
            if !self.at(close) {
                self.expect(",")?;
            }
        }
        Ok(items)
    }

    fn attribute(&mut self, owner: Expression) -> Result<Kind> {
        let line = self.line();
        match self.next() {
            Token::Name(name) => Ok(Kind::Attribute(owner.into(), name.into())),
            Token::Number(index @ (Data::Int(_) | Data::BigInt(_))) => {
                Ok(Kind::Item(owner.into(), node(Kind::Constant(index), line)?.into()))
            }
            _ => Err(syntax_error("expected name or number", line)),
        }
    }

    fn subscript(&mut self, owner: Expression) -> Result<Kind> {
        let line = self.line();
        let first = self.bound()?;
        if self.skip(":") {
            let stop = self.bound()?;
            let step = if self.skip(":") { self.bound()? } else { None };
            self.expect("]")?;
            return Ok(Kind::Slice(owner.into(), [first, stop, step]));
        }
        let mut keys: Vec<_> = first.into_iter().map(|key| *key).collect();
        while !self.skip("]") {
            self.expect(",")?;
            keys.push(self.expression()?);
        }
        let key = if keys.len() == 1 { keys.remove(0) } else { node(Kind::Tuple(keys), line)? };
        Ok(Kind::Item(owner.into(), key.into()))
    }

    fn bound(&mut self) -> Result<Option<Box<Expression>>> {
        if self.at(":") || self.at("]") { Ok(None) } else { Ok(Some(self.expression()?.into())) }
    }

    pub(super) fn arguments(&mut self) -> Result<Arguments> {
        let line = self.line();
        self.expect("(")?;
        let mut arguments = Arguments::default();
        self.separated(")", |parser| match parser.argument(&mut arguments)? {
            true => Ok(()),
            false => Err(syntax_error("invalid syntax for function call expression", line)
                .with_hint("positional arguments come first, then named ones, each name once")),
        })?;
        Ok(arguments)
    }

    /// Adds the next argument, and says whether it was in order.
    fn argument(&mut self, arguments: &mut Arguments) -> Result<bool> {
        if arguments.more_named.is_some() {
            return Ok(false);
        }
        if self.skip("**") {
            arguments.more_named = Some(self.expression()?.into());
            return Ok(true);
        }
        if self.skip("*") {
            return Ok(arguments.more_positional.replace(self.expression()?.into()).is_none());
        }
        if let (&Token::Name(name), Token::Operator("=")) = (self.peek(), self.peek_second()) {
            self.next();
            self.next();
            let is_new = arguments.named.iter().all(|(earlier, _)| &**earlier != name);
            arguments.named.push((name.into(), self.expression()?));
            return Ok(is_new);
        }
        arguments.positional.push(self.expression()?);
        Ok(arguments.named.is_empty() && arguments.more_positional.is_none())
    }

    fn dotted_name(&mut self) -> Result<String> {
        let mut name = self.name()?.to_owned();
        while self.skip(".") {
            name.extend([".", self.name()?]);
        }
        Ok(name)
    }

    /// What follows a `|`.
    pub(super) fn filter(&mut self) -> Result<Applied<Filter>> {
        let (line, name) = (self.line(), self.dotted_name()?);
        let arguments = if self.at("(") { self.arguments()? } else { Arguments::default() };
        Ok(Applied::new(name, line, arguments))
    }

    /// What follows an `is`.
    pub(super) fn test(&mut self, operand: Expression) -> Result<Expression> {
        let is_negated = self.skip("not");
        let (line, name) = (self.line(), self.dotted_name()?);
        let mut arguments = Arguments::default();
        if self.at("(") {
            arguments = self.arguments()?;
        } else if self.at("is") {
            return Err(self.error("You cannot chain multiple tests with is"));
        } else if self.at_primary() && !["else", "or", "and"].iter().any(|word| self.at(word)) {
            arguments.positional.push(self.operand()?);
        }
        let test = node(Kind::Test(operand.into(), Applied::new(name, line, arguments).into()), line)?;
        if is_negated { node(Kind::Not(test.into()), line) } else { Ok(test) }
    }
}
