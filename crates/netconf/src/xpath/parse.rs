//! Reads a path.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::{Axis, Expression, Function, Step, Test};
use crate::{Error, Result};

const MAX_NESTING: usize = 32;

const COMPARISONS: [(&str, &[Option<Ordering>]); 6] = [
    ("!=", &[Some(Less), Some(Greater), None]),
    ("<=", &[Some(Less), Some(Equal)]),
    (">=", &[Some(Greater), Some(Equal)]),
    ("=", &[Some(Equal)]),
    ("<", &[Some(Less)]),
    (">", &[Some(Greater)]),
];

pub fn parse(text: &str) -> Result<Expression> {
    let mut parser = Parser { whole: text, rest: text, nesting: 0 };
    let expression = parser.expression()?;
    if parser.rest.trim().is_empty() { Ok(expression) } else { Err(parser.unexpected()) }
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    whole: &'a str,
    rest: &'a str,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn error(&self, cause: &str) -> Error {
        Error::Invalid(format!("Cannot use the XPath '{}': {cause}", self.whole))
    }

    fn unexpected(&self) -> Error {
        match self.rest.trim() {
            "" => self.error("it ends too soon"),
            rest => self.error(&format!("'{rest}' is not understood")),
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn take_while(&mut self, belongs: fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let (taken, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
        self.rest = rest;
        taken
    }

    fn name(&mut self) -> &'a str {
        self.take_while(|c| c.is_alphanumeric() || "-_.".contains(c))
    }

    /// Takes a name if `token` follows it.
    fn name_before(&mut self, token: &str) -> Option<&'a str> {
        let mut ahead = *self;
        let name = ahead.name();
        (!name.is_empty() && ahead.eat(token)).then(|| *self = ahead).map(|()| name)
    }

    fn joined(
        &mut self,
        operator: &str,
        part: fn(&mut Self) -> Result<Expression>,
        join: fn(Vec<Expression>) -> Expression,
    ) -> Result<Expression> {
        let mut parts = vec![part(self)?];
        while self.eat(operator) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn expression(&mut self) -> Result<Expression> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(self.error(&format!("it nests more than {MAX_NESTING} deep")));
        }
        let all = |parser: &mut Self| parser.joined("and", Self::comparison, Expression::And);
        let expression = self.joined("or", all, Expression::Or);
        self.nesting -= 1;
        expression
    }

    fn comparison(&mut self) -> Result<Expression> {
        let left = self.joined("|", Self::path, Expression::Union)?;
        let Some((_, wanted)) = COMPARISONS.into_iter().find(|(sign, _)| self.eat(sign)) else {
            return Ok(left);
        };
        Ok(Expression::Compare(Box::new([left, self.joined("|", Self::path, Expression::Union)?]), wanted))
    }

    fn path(&mut self) -> Result<Expression> {
        let mut steps = Vec::new();
        let start = if self.rest.trim_start().starts_with('/') {
            Expression::Root
        } else if let Some(primary) = self.primary()? {
            match self.predicates()? {
                predicates if predicates.is_empty() => primary,
                predicates => Expression::Filter(Box::new(primary), predicates),
            }
        } else {
            steps.push(self.step()?);
            Expression::Context
        };
        loop {
            if self.eat("//") {
                steps.push(Step {
                    axis: Axis::DescendantOrSelf,
                    test: Test::AnyNode,
                    predicates: Vec::new(),
                });
            } else if !self.eat("/") {
                return Ok(if steps.is_empty() { start } else { Expression::Path(Box::new(start), steps) });
            }
            steps.push(self.step()?);
        }
    }

    fn primary(&mut self) -> Result<Option<Expression>> {
        if self.eat("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| Some(inner));
        }
        if let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) {
            let (text, rest) =
                self.rest.split_once(quote).ok_or_else(|| self.error("a quote is not closed"))?;
            self.rest = rest;
            return Ok(Some(Expression::Text(text.into())));
        }
        if self.rest.trim_start().starts_with(|c: char| c.is_ascii_digit()) {
            let number = self.take_while(|c| c.is_ascii_digit() || c == '.').parse();
            return Ok(Some(Expression::Number(number.map_err(|_| self.error("a number is malformed"))?)));
        }
        let mut ahead = *self;
        let Some(name) = ahead.name_before("(").filter(|name| !matches!(*name, "text" | "node")) else {
            return Ok(None);
        };
        *self = ahead;
        self.call(name).map(Some)
    }

    fn call(&mut self, name: &str) -> Result<Expression> {
        let (function, counts) = match name {
            "boolean" => (Function::Boolean, 1..=1),
            "concat" => (Function::Concat, 2..=usize::MAX),
            "contains" => (Function::Contains, 2..=2),
            "count" => (Function::Count, 1..=1),
            "last" => (Function::Last, 0..=0),
            "local-name" | "name" => (Function::Name, 0..=1),
            "normalize-space" => (Function::NormalizeSpace, 0..=1),
            "not" => (Function::Not, 1..=1),
            "number" => (Function::Number, 0..=1),
            "position" => (Function::Position, 0..=0),
            "starts-with" => (Function::StartsWith, 2..=2),
            "string" => (Function::String, 0..=1),
            "substring-after" => (Function::SubstringAfter, 2..=2),
            "substring-before" => (Function::SubstringBefore, 2..=2),
            _ => return Err(self.error(&format!("the function {name}() is not supported"))),
        };
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.expression()?);
        }
        match counts.contains(&arguments.len()) {
            true => Ok(Expression::Call(function, arguments)),
            false => Err(self.error(&format!("{name}() has the wrong number of arguments"))),
        }
    }

    fn step(&mut self) -> Result<Step> {
        let (axis, test) = if self.eat("..") {
            (Axis::Parent, Test::AnyNode)
        } else if self.eat(".") {
            (Axis::Itself, Test::AnyNode)
        } else {
            (self.axis()?, self.test()?)
        };
        Ok(Step { axis, test, predicates: self.predicates()? })
    }

    fn axis(&mut self) -> Result<Axis> {
        Ok(match if self.eat("@") { Some("attribute") } else { self.name_before("::") } {
            Some("ancestor") => Axis::Ancestor,
            Some("ancestor-or-self") => Axis::AncestorOrSelf,
            Some("attribute") => Axis::Attribute,
            Some("child") | None => Axis::Child,
            Some("descendant") => Axis::Descendant,
            Some("descendant-or-self") => Axis::DescendantOrSelf,
            Some("following-sibling") => Axis::FollowingSibling,
            Some("parent") => Axis::Parent,
            Some("preceding-sibling") => Axis::PrecedingSibling,
            Some("self") => Axis::Itself,
            Some(other) => return Err(self.error(&format!("the axis {other} is not supported"))),
        })
    }

    fn test(&mut self) -> Result<Test> {
        if self.eat("*") {
            return Ok(Test::AnyName);
        }
        match self.name() {
            "" => Err(self.unexpected()),
            "text" if self.eat("(") => self.expect(")").map(|()| Test::Text),
            "node" if self.eat("(") => self.expect(")").map(|()| Test::AnyNode),
            name => Ok(Test::Named(name.into())),
        }
    }

    fn predicates(&mut self) -> Result<Vec<Expression>> {
        let mut predicates = Vec::new();
        while self.eat("[") {
            predicates.push(self.expression()?);
            self.expect("]")?;
        }
        Ok(predicates)
    }
}
