//! A recursive-descent parser. This file has the cursor and the sequence of text and tags.

mod definitions;
mod operands;
mod operators;
mod statements;
mod templates;

use std::collections::HashSet;

use brine_value::{Error, ErrorKind, Place, Result};

use super::lexer::{Token, Tokens};
use super::syntax_error;
use super::tree::{Block, Routine, Statement, StatementKind};
use crate::arguments::suggesting;
use crate::library::Libraries;
use crate::limits::MAX_NESTING;

/// The template's body, and its blocks.
pub(super) fn parse(
    Tokens { mut tokens, failure }: Tokens,
    libraries: Libraries,
) -> Result<(Routine, Vec<Block>)> {
    let last_line = tokens.last().map_or(1, |(_, line)| *line);
    tokens.reverse();
    let mut parser = Parser {
        tokens,
        last_line,
        libraries,
        tag_line: 1,
        nesting: 0,
        open_tags: Vec::new(),
        blocks: Vec::new(),
        block_names: HashSet::new(),
    };
    let body = parser.sequence();
    match failure {
        Some(failure) if parser.tokens.is_empty() => Err(failure),
        _ => Ok((Routine::new(body?), parser.blocks)),
    }
}

struct Parser<'a> {
    /// In reverse, so that the next is the last.
    tokens: Vec<(Token<'a>, u32)>,
    last_line: u32,
    libraries: Libraries,
    /// Where the tag being read began.
    tag_line: u32,
    nesting: usize,
    open_tags: Vec<OpenTag<'a>>,
    blocks: Vec<Block>,
    block_names: HashSet<&'a str>,
}

struct OpenTag<'a> {
    name: &'a str,
    line: u32,
    /// The tags that would end the body being read.
    awaits: Vec<&'static str>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &Token<'a> {
        self.tokens.last().map_or(&Token::End, |(token, _)| token)
    }

    fn peek_second(&self) -> &Token<'a> {
        self.tokens.iter().rev().nth(1).map_or(&Token::End, |(token, _)| token)
    }

    fn line(&self) -> u32 {
        self.tokens.last().map_or(self.last_line, |(_, line)| *line)
    }

    fn next(&mut self) -> Token<'a> {
        self.tokens.pop().map_or(Token::End, |(token, _)| token)
    }

    /// Whether the next token is this keyword or operator.
    fn at(&self, word: &str) -> bool {
        matches!(self.peek(), Token::Name(next) | Token::Operator(next) if *next == word)
    }

    fn skip(&mut self, word: &str) -> bool {
        self.at(word) && self.tokens.pop().is_some()
    }

    /// Skips two keywords, or neither.
    fn skip_pair(&mut self, first: &str, second: &str) -> bool {
        *self.peek_second() == Token::Name(second) && self.skip(first) && self.skip(second)
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.skip(word) { Ok(()) } else { Err(self.expected(word)) }
    }

    fn expect_token(&mut self, token: &Token) -> Result<()> {
        if self.peek() != token {
            return Err(self.expected(token.describe()));
        }
        self.next();
        Ok(())
    }

    fn name(&mut self) -> Result<&'a str> {
        let &Token::Name(name) = self.peek() else { return Err(self.expected("name")) };
        self.next();
        Ok(name)
    }

    fn expected(&self, wanted: &str) -> Error {
        let error = self.error(match self.peek() {
            Token::End => format!("unexpected end of template, expected '{wanted}'."),
            found => format!("expected token '{wanted}', got '{}'", found.describe()),
        });
        match self.peek() {
            Token::Number(_) if wanted.starts_with("end of") => {
                error.with_hint("a number cannot start with 0; put a mode such as '0644' in quotes")
            }
            _ if self.line() > self.tag_line || *self.peek() == Token::End => {
                error.with_hint(format!("the tag opened on line {} is still open here", self.tag_line))
            }
            _ if self.at("{") => error.with_hint("inside a tag, write a variable without '{{ }}'"),
            _ => error,
        }
    }

    fn error(&self, message: impl Into<String>) -> Error {
        syntax_error(message, self.line())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= MAX_NESTING {
            let message = format!("Tags and brackets are nested more than {MAX_NESTING} levels deep");
            return Err(Error::new(ErrorKind::Limit, message).at(Place::new("", self.line())));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// Text and tags, up to the end or to the name of a tag that the innermost open tag awaits.
    fn sequence(&mut self) -> Result<Vec<Statement>> {
        let mut body = Vec::new();
        loop {
            self.tag_line = self.line();
            let line = self.tag_line;
            let kind = match self.next() {
                Token::Text(text) => StatementKind::Text(text.into()),
                Token::VariableBegin => {
                    let printed = self.tuple()?;
                    self.expect_token(&Token::VariableEnd)?;
                    StatementKind::Print(printed)
                }
                Token::BlockBegin if !self.at_awaited_tag() => {
                    let kind = self.tag()?;
                    self.expect_token(&Token::BlockEnd)?;
                    kind
                }
                _ => return Ok(body),
            };
            body.push(Statement { kind, line });
        }
    }

    fn at_awaited_tag(&self) -> bool {
        self.open_tags.last().is_some_and(|open| open.awaits.iter().any(|name| self.at(name)))
    }

    fn tag(&mut self) -> Result<StatementKind> {
        let &Token::Name(name) = self.peek() else { return Err(self.error("tag name expected")) };
        let line = self.line();
        self.open_tags.push(OpenTag { name, line, awaits: Vec::new() });
        let parsed = self.nested(|parser| parser.statement(name));
        self.open_tags.pop();
        parsed?.ok_or_else(|| self.unclosed(Some(name)))
    }

    /// The rest of the opening tag, then the body. It gives the name of the tag that ended it.
    fn body_until(&mut self, ends: &[&'static str]) -> Result<(Vec<Statement>, &'a str)> {
        self.skip(":");
        self.expect_token(&Token::BlockEnd)?;
        if let Some(open) = self.open_tags.last_mut() {
            open.awaits = ends.to_vec();
        }
        let body = self.sequence()?;
        if *self.peek() == Token::End {
            return Err(self.unclosed(None));
        }
        Ok((body, self.name()?))
    }

    fn body(&mut self, end: &'static str) -> Result<Vec<Statement>> {
        Ok(self.body_until(&[end])?.0)
    }

    /// The error for an unknown tag, or for the end of the template, in place of what is awaited.
    fn unclosed(&self, found: Option<&str>) -> Error {
        let mut message = found.map_or("Unexpected end of template.".into(), |name| {
            format!("Encountered unknown tag '{name}'.")
        });
        let mut hint = None;
        let mut known = statements::TAGS.to_vec();
        if let Some(open) = self.open_tags.last() {
            let awaited = format!("'{}'", open.awaits.join("' or '"));
            let is_awaited = |name| self.open_tags.iter().any(|outer| outer.awaits.contains(&name));
            message += &match found.is_some_and(is_awaited) {
                true => format!(
                    " You probably made a nesting mistake. Jinja is expecting this tag, \
                     but currently looking for {awaited}."
                ),
                false => format!(" Jinja was looking for the following tags: {awaited}."),
            };
            message += &format!(" The innermost block that needs to be closed is '{}'.", open.name);
            hint = Some(format!("the '{}' on line {} is not closed", open.name, open.line));
            known.extend(&open.awaits);
        }
        known.extend(self.libraries.tags().map(|(name, _)| name));
        let error = hint.into_iter().fold(self.error(message), Error::with_hint);
        match found {
            Some("elseif" | "elsif") => error.with_hint("did you mean 'elif'?"),
            Some(name) if !known.contains(&name) => suggesting(error, name, known),
            _ => error,
        }
    }
}
