//! The grammar of JMESPath, by precedence climbing.

use std::iter::Peekable;
use std::vec;

use brine_value::{Error, Result, Str, Value};

use super::lexer::{Token, invalid, tokens};

pub(super) enum Node {
    Current,
    Literal(Value),
    Field(Value),
    Index(i64),
    Slice([Option<i64>; 3]),
    /// The values of a dict.
    Values,
    Flatten,
    Filter(Box<Node>),
    /// The node on each item of a list, without the nulls.
    Project(Box<Node>),
    /// The second node on the result of the first.
    Pipe(Box<[Node; 2]>),
    Binary(&'static str, Box<[Node; 2]>),
    Not(Box<Node>),
    List(Vec<Node>),
    Dict(Vec<(Value, Node)>),
    Call(Str, Vec<Node>),
    /// `&node`, for a function to evaluate.
    Reference(Box<Node>),
}

/// A projection takes in whatever binds at least this tightly.
const PROJECTION_STOP: u8 = 10;

fn binding_power(symbol: &str) -> u8 {
    match symbol {
        "|" => 1,
        "||" => 2,
        "&&" => 3,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => 5,
        "[]" => 9,
        "*" => 20,
        "[?" => 21,
        "." => 40,
        "!" => 45,
        "[" => 55,
        _ => 0,
    }
}

fn pipe(first: Node, second: Node) -> Node {
    Node::Pipe(Box::new([first, second]))
}

pub(super) fn parse(source: &str) -> Result<Node> {
    let mut parser = Parser { source, tokens: tokens(source)?.into_iter().peekable() };
    let node = parser.expression(0)?;
    if parser.tokens.peek().is_some() { Err(parser.invalid()) } else { Ok(node) }
}

struct Parser<'a> {
    source: &'a str,
    tokens: Peekable<vec::IntoIter<Token>>,
}

impl Parser<'_> {
    fn invalid(&self) -> Error {
        invalid(self.source)
    }

    /// The next token if it is a symbol, and otherwise empty.
    fn symbol(&mut self) -> &'static str {
        if let Some(Token::Symbol(symbol)) = self.tokens.peek() { symbol } else { "" }
    }

    fn eat(&mut self, symbol: &'static str) -> bool {
        self.tokens.next_if_eq(&Token::Symbol(symbol)).is_some()
    }

    fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.eat(symbol) {
            Ok(())
        } else {
            Err(self.invalid().with_hint(format!("a `{symbol}` is missing")))
        }
    }

    fn expression(&mut self, power: u8) -> Result<Node> {
        let first = self.operand()?;
        self.continuation(first, power)
    }

    fn continuation(&mut self, mut node: Node, power: u8) -> Result<Node> {
        while binding_power(self.symbol()) > power {
            let symbol = self.symbol();
            self.tokens.next();
            node = match symbol {
                "." => pipe(node, self.after_dot(binding_power("."))?),
                "|" => pipe(node, self.expression(binding_power("|"))?),
                "[" | "[]" | "[?" => pipe(node, self.subscript(symbol)?),
                "*" | "!" => return Err(self.invalid()),
                _ => Node::Binary(symbol, Box::new([node, self.expression(binding_power(symbol))?])),
            };
        }
        Ok(node)
    }

    fn operand(&mut self) -> Result<Node> {
        Ok(match self.tokens.next() {
            Some(Token::Literal(value)) => Node::Literal(value),
            Some(Token::Name(name)) if self.eat("(") => {
                Node::Call(name.to_str(), if self.eat(")") { Vec::new() } else { self.list(")")? })
            }
            Some(Token::Name(name)) => Node::Field(name),
            Some(Token::Symbol("@")) => Node::Current,
            Some(Token::Symbol("*")) => pipe(Node::Values, self.projection("*")?),
            Some(Token::Symbol("!")) => Node::Not(self.expression(binding_power("!"))?.into()),
            Some(Token::Symbol("&")) => Node::Reference(self.expression(0)?.into()),
            Some(Token::Symbol("(")) => self.enclosed(")")?,
            Some(Token::Symbol("{")) => self.dict()?,
            Some(Token::Symbol("[")) if !self.starts_subscript() => Node::List(self.list("]")?),
            Some(Token::Symbol(symbol @ ("[" | "[]" | "[?"))) => self.subscript(symbol)?,
            _ => return Err(self.invalid()),
        })
    }

    fn enclosed(&mut self, closing: &'static str) -> Result<Node> {
        let node = self.expression(0)?;
        self.expect(closing).map(|()| node)
    }

    fn starts_subscript(&self) -> bool {
        let next: Vec<_> = self.tokens.clone().take(2).collect();
        matches!(
            next[..],
            [Token::Number(_) | Token::Symbol(":"), ..] | [Token::Symbol("*"), Token::Symbol("]")]
        )
    }

    fn subscript(&mut self, opening: &'static str) -> Result<Node> {
        let selection = match opening {
            "[]" => Node::Flatten,
            "[?" => Node::Filter(self.enclosed("]")?.into()),
            _ if self.eat("*") => self.expect("]").map(|()| Node::Current)?,
            _ => match self.index_or_slice()? {
                index @ Node::Index(_) => return Ok(index),
                slice => slice,
            },
        };
        Ok(pipe(selection, self.projection(if opening == "[" { "*" } else { opening })?))
    }

    fn index_or_slice(&mut self) -> Result<Node> {
        let (mut parts, mut colons) = ([None; 3], 0);
        loop {
            match (self.tokens.next(), parts[colons]) {
                (Some(Token::Number(number)), None) => parts[colons] = Some(number),
                (Some(Token::Symbol(":")), _) if colons < 2 => colons += 1,
                (Some(Token::Symbol("]")), _) if colons > 0 => return Ok(Node::Slice(parts)),
                (Some(Token::Symbol("]")), Some(index)) => return Ok(Node::Index(index)),
                _ => return Err(self.invalid()),
            }
        }
    }

    /// What applies to each item that the symbol `after` selects.
    fn projection(&mut self, after: &str) -> Result<Node> {
        let power = binding_power(after);
        Ok(Node::Project(Box::new(match self.symbol() {
            symbol if binding_power(symbol) < PROJECTION_STOP => Node::Current,
            "[" | "[?" => self.expression(power)?,
            _ => self.expect(".").and_then(|()| self.after_dot(power))?,
        })))
    }

    fn after_dot(&mut self, power: u8) -> Result<Node> {
        if self.eat("[") {
            self.list("]").map(Node::List)
        } else if self.eat("{") {
            self.dict()
        } else if matches!(self.tokens.peek(), Some(Token::Name(_) | Token::Symbol("*"))) {
            self.expression(power)
        } else {
            Err(self.invalid())
        }
    }

    fn list(&mut self, closing: &'static str) -> Result<Vec<Node>> {
        let mut items = vec![self.expression(0)?];
        while self.eat(",") {
            items.push(self.expression(0)?);
        }
        self.expect(closing).map(|()| items)
    }

    fn dict(&mut self) -> Result<Node> {
        let mut entries = Vec::new();
        while entries.is_empty() || self.eat(",") {
            let Some(Token::Name(key)) = self.tokens.next() else { return Err(self.invalid()) };
            self.expect(":")?;
            entries.push((key, self.expression(0)?));
        }
        self.expect("}").map(|()| Node::Dict(entries))
    }
}
