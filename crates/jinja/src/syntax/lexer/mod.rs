//! Splits source into text and the tokens of tags, applying whitespace control.

mod literals;
mod openings;
mod token;

use std::borrow::Cow;

use brine_text::lines::is_space;
use brine_value::{Error, Result, str_repr};
use openings::{Opening, Tag};
pub use token::Token;

use super::{Syntax, syntax_error};

/// Longer operators come before their prefixes.
const OPERATORS: &[&str] = &[
    "(", ")", ".", "[", "]", ",", "|", "==", "=", "~", ":", "{", "}", "!=", ">=", "<=", ">", "<", "//", "**",
    "+", "-", "*", "/", "%", ";",
];

/// The tokens up to the first mistake. The parser reports that only if it finds none before it.
pub(super) struct Tokens<'a> {
    pub tokens: Vec<(Token<'a>, u32)>,
    pub failure: Option<Error>,
}

/// The text that is lexed: with `\n` for every line ending, and without what the options drop.
pub(super) fn normalize<'a>(source: &'a str, syntax: &Syntax) -> Cow<'a, str> {
    let mut text = Cow::Borrowed(source);
    if source.contains('\r') {
        text = source.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if let Some(omitted) = syntax.omitted_line {
        let lines = (1..).zip(text.split_inclusive('\n'));
        text =
            lines.filter(|(number, _)| *number != omitted).map(|(_, line)| line).collect::<String>().into();
    }
    if !syntax.keep_trailing_newline && text.ends_with('\n') {
        text.to_mut().pop();
    }
    text
}

pub(super) fn tokenize<'a>(source: &'a str, syntax: &'a Syntax) -> Tokens<'a> {
    let mut lexer = Lexer { source, syntax, offset: 0, line: 1, tokens: Vec::new() };
    let failure = lexer.template().err();
    Tokens { tokens: lexer.tokens, failure }
}

struct Lexer<'a> {
    source: &'a str,
    syntax: &'a Syntax,
    offset: usize,
    line: u32,
    tokens: Vec<(Token<'a>, u32)>,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.offset..]
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let passed = &self.rest()[..length];
        self.line += passed.bytes().filter(|&byte| byte == b'\n').count() as u32;
        self.offset += length;
        passed
    }

    fn advance_to(&mut self, rest: &str) {
        self.advance(self.rest().len() - rest.len());
    }

    /// The line as the user counts it.
    fn line(&self) -> u32 {
        self.line + u32::from(self.syntax.omitted_line.is_some_and(|omitted| self.line >= omitted))
    }

    fn emit(&mut self, token: Token<'a>) {
        self.tokens.push((token, self.line()));
    }

    fn template(&mut self) -> Result<()> {
        if let Some(fault) = self.syntax.fault() {
            return Err(syntax_error(fault, 1));
        }
        while let Some(opening) = openings::next(self.source, self.offset, self.syntax) {
            self.text_before(&opening);
            let line = self.line();
            self.advance(opening.end - opening.start);
            match opening.tag {
                Tag::Comment => self.comment(line)?,
                Tag::LineComment => _ = self.advance(self.rest().find('\n').unwrap_or(self.rest().len())),
                Tag::Raw => self.raw(line)?,
                Tag::Variable | Tag::Block | Tag::LineStatement => self.tag(opening.tag)?,
            }
        }
        self.text(self.rest());
        Ok(())
    }

    fn text(&mut self, text: &'a str) {
        if !text.is_empty() {
            self.emit(Token::Text(self.with_newlines(text)));
        }
    }

    fn with_newlines(&self, text: &'a str) -> Cow<'a, str> {
        match self.syntax.newline_sequence {
            "\n" => text.into(),
            newline => text.replace('\n', newline).into(),
        }
    }

    fn text_before(&mut self, opening: &Opening) {
        let mut text = &self.source[self.offset..opening.start];
        if opening.sign == Some('-') {
            text = text.trim_end_matches(is_space);
        } else if opening.sign.is_none() && self.syntax.lstrip_blocks && opening.tag != Tag::Variable {
            let stripped = text.trim_end_matches(|c| c != '\n' && is_space(c));
            if openings::is_line_start(self.source, self.offset + stripped.len()) {
                text = stripped;
            }
        }
        self.text(text);
        self.advance(opening.start - self.offset);
    }

    fn comment(&mut self, line: u32) -> Result<()> {
        let (rest, end) = (self.rest(), &*self.syntax.comment_end_string);
        let after = rest.find(end).and_then(|found| {
            let signed = rest[..found].strip_suffix(['-', '+']).map_or(found, str::len);
            openings::after_end(&rest[signed..], end, self.syntax.trim_blocks)
        });
        let unclosed =
            || syntax_error("Missing end of comment tag", line).with_hint(format!("close it with '{end}'"));
        self.advance_to(after.ok_or_else(unclosed)?);
        Ok(())
    }

    fn raw(&mut self, line: u32) -> Result<()> {
        let unclosed =
            || syntax_error("Missing end of raw directive", line).with_hint("close it with 'endraw'");
        let closing = openings::end_of_raw(self.source, self.offset, self.syntax).ok_or_else(unclosed)?;
        self.text_before(&closing);
        self.advance(closing.end - closing.start);
        Ok(())
    }

    fn tag(&mut self, tag: Tag) -> Result<()> {
        let (begin, end) = match tag {
            Tag::Variable => (Token::VariableBegin, Token::VariableEnd),
            _ => (Token::BlockBegin, Token::BlockEnd),
        };
        self.emit(begin);
        let mut brackets = Vec::new();
        loop {
            if let Some(after) = brackets.is_empty().then(|| self.after_tag(tag)).flatten() {
                self.emit(end);
                self.advance_to(after);
                return Ok(());
            }
            match self.rest().chars().next() {
                None => return Ok(()),
                Some(first) if is_space(first) => self.advance_to(self.rest().trim_start_matches(is_space)),
                Some(first) => self.token(first, &mut brackets)?,
            }
        }
    }

    /// What follows the tag, if it ends here.
    fn after_tag(&self, tag: Tag) -> Option<&'a str> {
        let rest = self.rest();
        match tag {
            Tag::Variable if rest.starts_with('+') => None,
            Tag::Variable => openings::after_end(rest, &self.syntax.variable_end_string, false),
            Tag::LineStatement => match rest.find(|c| !is_space(c)) {
                Some(next) => rest[..next].rfind('\n').map(|newline| &rest[newline + 1..]),
                None => Some(""),
            },
            _ => openings::after_end(rest, &self.syntax.block_end_string, self.syntax.trim_blocks),
        }
    }

    fn token(&mut self, first: char, brackets: &mut Vec<(&'static str, u32)>) -> Result<()> {
        let (rest, line) = (self.rest(), self.line());
        let fail = |message| syntax_error(message, line);
        let (token, length) = if first.is_ascii_digit() {
            let follows_dot = self.source[..self.offset].ends_with('.');
            let (number, length) = literals::number(rest, !follows_dot).map_err(fail)?;
            (Token::Number(number), length)
        } else if first == '_' || first.is_alphabetic() {
            let length = rest.find(|c: char| c != '_' && !c.is_alphanumeric()).unwrap_or(rest.len());
            (Token::Name(&rest[..length]), length)
        } else if let Some(quoted) = literals::quoted(rest) {
            let text = literals::unescape(&self.with_newlines(quoted)).map_err(fail)?;
            (Token::String(text), quoted.len() + 2)
        } else if let Some(&operator) = OPERATORS.iter().find(|operator| rest.starts_with(**operator)) {
            balance(operator, line, brackets)?;
            (Token::Operator(operator), operator.len())
        } else {
            return Err(self.unexpected_character(first));
        };
        self.emit(token);
        self.advance(length);
        Ok(())
    }

    fn unexpected_character(&self, character: char) -> Error {
        let position = self.source[..self.offset].chars().count();
        let message = format!("unexpected char {} at {position}", str_repr(&character.to_string()));
        let error = syntax_error(message, self.line());
        match character {
            '\'' | '"' => error.with_hint("this quote is never closed"),
            '&' => error.with_hint("write 'and'"),
            '!' => error.with_hint("write 'not'"),
            '#' => error.with_hint("a tag cannot hold a comment; is the tag before it closed?"),
            _ => error,
        }
    }
}

/// Keeps the closing bracket that each open one awaits, with the line on which it was opened.
fn balance(operator: &str, line: u32, brackets: &mut Vec<(&'static str, u32)>) -> Result<()> {
    match operator {
        "(" => brackets.push((")", line)),
        "[" => brackets.push(("]", line)),
        "{" => brackets.push(("}", line)),
        ")" | "]" | "}" => match brackets.pop() {
            None => return Err(syntax_error(format!("unexpected '{operator}'"), line)),
            Some((awaited, opened)) if awaited != operator => {
                let error = syntax_error(format!("unexpected '{operator}', expected '{awaited}'"), line);
                return Err(error.with_hint(format!("a bracket opened on line {opened} is not closed")));
            }
            Some(_) => {}
        },
        _ => {}
    }
    Ok(())
}
