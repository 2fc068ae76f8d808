//! Expressions, from the loosest operator to the tightest.

use brine_value::{Error, ErrorKind, Place, Result};

use super::Parser;
use crate::limits::MAX_CHAIN;
use crate::operators::{Arithmetic, Comparison};
use crate::syntax::lexer::Token;
use crate::syntax::tree::{Expression, ExpressionKind as Kind};

type Parse<'a> = fn(&mut Parser<'a>) -> Result<Expression>;

pub(super) fn node(mut kind: Kind, line: u32) -> Result<Expression> {
    let mut height = 0;
    kind.for_each_child(&mut |child| height = height.max(child.height + 1));
    if height > MAX_CHAIN {
        let message = format!("An expression chains more than {MAX_CHAIN} operations");
        return Err(Error::new(ErrorKind::Limit, message).at(Place::new("", line)));
    }
    Ok(Expression { kind, line, height })
}

impl<'a> Parser<'a> {
    /// An expression, or several with commas between them.
    pub(super) fn tuple(&mut self) -> Result<Expression> {
        self.tuple_of(Self::expression)
    }

    pub(super) fn tuple_of(&mut self, item: Parse<'a>) -> Result<Expression> {
        let line = self.line();
        if self.at_tuple_end() {
            return Err(self.error(format!("Expected an expression, got '{}'", self.peek().describe())));
        }
        let first = item(self)?;
        if !self.at(",") {
            return Ok(first);
        }
        let mut items = vec![first];
        while self.skip(",") && !self.at_tuple_end() {
            items.push(item(self)?);
        }
        node(Kind::Tuple(items), line)
    }

    pub(super) fn at_tuple_end(&self) -> bool {
        matches!(self.peek(), Token::VariableEnd | Token::BlockEnd | Token::Operator(")"))
    }

    pub(super) fn expression(&mut self) -> Result<Expression> {
        self.nested(|parser| {
            let line = parser.line();
            let mut value = parser.or()?;
            while parser.skip("if") {
                let test = parser.or()?.into();
                let otherwise = parser.skip("else").then(|| parser.expression()).transpose()?.map(Box::new);
                value = node(Kind::Conditional { test, then: value.into(), otherwise }, line)?;
            }
            Ok(value)
        })
    }

    /// An expression that leaves a following `if` alone.
    pub(super) fn or(&mut self) -> Result<Expression> {
        self.logical("or", Kind::Or, |parser| parser.logical("and", Kind::And, Self::not))
    }

    fn logical(
        &mut self,
        word: &str,
        combine: fn(Box<Expression>, Box<Expression>) -> Kind,
        operand: Parse<'a>,
    ) -> Result<Expression> {
        let line = self.line();
        let mut left = operand(self)?;
        while self.skip(word) {
            left = node(combine(left.into(), operand(self)?.into()), line)?;
        }
        Ok(left)
    }

    fn not(&mut self) -> Result<Expression> {
        let line = self.line();
        if self.skip("not") {
            node(Kind::Not(self.nested(Self::not)?.into()), line)
        } else {
            self.comparison()
        }
    }

    fn comparison(&mut self) -> Result<Expression> {
        let line = self.line();
        let first = self.sum()?;
        let mut rest = Vec::new();
        while let Some(comparison) = self.comparison_operator() {
            rest.push((comparison, self.sum()?));
        }
        if rest.is_empty() { Ok(first) } else { node(Kind::Compare(first.into(), rest), line) }
    }

    fn comparison_operator(&mut self) -> Option<Comparison> {
        if self.skip_pair("not", "in") {
            return Some(Comparison::NotIn);
        }
        Comparison::SINGLE_TOKEN.into_iter().find(|comparison| self.skip(comparison.symbol()))
    }

    fn sum(&mut self) -> Result<Expression> {
        self.arithmetic(&[Arithmetic::Add, Arithmetic::Subtract], Self::concatenation)
    }

    fn concatenation(&mut self) -> Result<Expression> {
        let line = self.line();
        let first = self.product()?;
        if !self.at("~") {
            return Ok(first);
        }
        let mut parts = vec![first];
        while self.skip("~") {
            parts.push(self.product()?);
        }
        node(Kind::Concatenate(parts), line)
    }

    /// Unlike Python's, Jinja's `**` groups to the left and binds less tightly than a sign.
    fn product(&mut self) -> Result<Expression> {
        use Arithmetic::{Divide, FloorDivide, Modulo, Multiply, Power};
        self.arithmetic(&[Multiply, Divide, FloorDivide, Modulo], |parser| {
            parser.arithmetic(&[Power], Self::filtered)
        })
    }

    fn arithmetic(&mut self, operators: &[Arithmetic], operand: Parse<'a>) -> Result<Expression> {
        let line = self.line();
        let mut left = operand(self)?;
        while let Some(&operator) = operators.iter().find(|operator| self.skip(operator.symbol())) {
            left = node(Kind::Arithmetic(operator, left.into(), operand(self)?.into()), line)?;
        }
        Ok(left)
    }

    fn filtered(&mut self) -> Result<Expression> {
        let mut value = self.signed()?;
        loop {
            let line = self.line();
            value = if self.skip("|") {
                node(Kind::Filter(value.into(), self.filter()?.into()), line)?
            } else if self.skip("is") {
                self.test(value)?
            } else if self.at("(") {
                node(Kind::Call(value.into(), self.arguments()?.into()), line)?
            } else {
                return Ok(value);
            };
        }
    }

    fn signed(&mut self) -> Result<Expression> {
        let line = self.line();
        let is_negative = self.skip("-");
        if is_negative || self.skip("+") {
            return node(Kind::Sign { is_negative, operand: self.nested(Self::signed)?.into() }, line);
        }
        self.operand()
    }
}
