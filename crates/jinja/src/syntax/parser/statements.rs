//! The choice of tag, and the tags that branch, loop and print.

use std::sync::Arc;

use brine_value::Result;

use super::Parser;
use crate::Tag;
use crate::syntax::lexer::Token;
use crate::syntax::tree::{Applied, Arguments, Loop, Statement, StatementKind as Kind, Target, Variable};

pub(super) const TAGS: &[&str] = &[
    "autoescape",
    "block",
    "break",
    "call",
    "continue",
    "do",
    "extends",
    "filter",
    "for",
    "from",
    "if",
    "import",
    "include",
    "macro",
    "print",
    "set",
    "with",
];

impl Parser<'_> {
    /// The tag whose name is the next token, up to its last delimiter. `None` if there is no such tag.
    pub(super) fn statement(&mut self, name: &str) -> Result<Option<Kind>> {
        let parse: fn(&mut Self) -> Result<Kind> = match name {
            "autoescape" => {
                |parser| Ok(Kind::Autoescape(parser.expression()?, parser.body("endautoescape")?.into()))
            }
            "block" => Self::block,
            "break" => |_| Ok(Kind::Break),
            "call" => Self::call_block,
            "continue" => |_| Ok(Kind::Continue),
            "do" => |parser| parser.tuple().map(Kind::Do),
            "extends" => |parser| parser.expression().map(Kind::Extends),
            "filter" => Self::filter_block,
            "for" => Self::for_loop,
            "from" => Self::import_names,
            "if" => Self::condition,
            "import" => |parser| parser.import(None),
            "include" => Self::include,
            "macro" => Self::macro_definition,
            "print" => Self::print,
            "set" => Self::set,
            "with" => Self::with,
            _ => {
                let tag = self.libraries.tags().find(|(known, _)| *known == name);
                return tag.map(|(_, tag)| self.added_tag(tag)).transpose();
            }
        };
        self.next();
        parse(self).map(Some)
    }

    fn added_tag(&mut self, tag: Tag) -> Result<Kind> {
        let line = self.line();
        let applied = |filter: &str| Applied::new(filter, line, Arguments::default());
        self.next();
        match tag {
            Tag::Import { filter } => self.import(Some(applied(filter))),
            Tag::Capture { filter, end } => {
                self.expect("as")?;
                let target = Some(self.target(false)?);
                Ok(Kind::Capture { target, filters: vec![applied(filter)], scope: self.body(end)?.into() })
            }
            Tag::Timed { end } => {
                self.expect("as")?;
                Ok(Kind::Timed(self.expression()?, self.body(end)?))
            }
        }
    }

    fn condition(&mut self) -> Result<Kind> {
        let mut branches = Vec::new();
        loop {
            let test = self.tuple_of(Self::or)?;
            let (body, end) = self.body_until(&["elif", "else", "endif"])?;
            branches.push((test, body));
            match end {
                "elif" => {}
                "else" => return Ok(Kind::If { branches, otherwise: self.body("endif")? }),
                _ => return Ok(Kind::If { branches, otherwise: Vec::new() }),
            }
        }
    }

    fn for_loop(&mut self) -> Result<Kind> {
        let line = self.line();
        let target = self.target(false)?;
        self.expect("in")?;
        let items = self.tuple_of(Self::or)?;
        let filter = if self.skip("if") { Some((twin(&target), self.expression()?)) } else { None };
        let is_recursive = self.skip("recursive");
        let (body, end) = self.body_until(&["endfor", "else"])?;
        let otherwise = if end == "else" { self.body("endfor")? } else { Vec::new() };
        let (scope, otherwise) = (body.into(), otherwise.into());
        let definition =
            Loop { line, target, filter, scope, otherwise, is_recursive, loop_slot: None, frame_size: 0 };
        Ok(Kind::For { items, definition: Arc::new(definition) })
    }

    /// `print a, b` is `{{ a }}{{ b }}`, held together by an `if` that has only its `else`.
    fn print(&mut self) -> Result<Kind> {
        let mut prints = Vec::new();
        while *self.peek() != Token::BlockEnd {
            if !prints.is_empty() {
                self.expect(",")?;
            }
            prints.push(Statement { line: self.line(), kind: Kind::Print(self.expression()?) });
        }
        Ok(Kind::If { branches: Vec::new(), otherwise: prints })
    }
}

fn twin(target: &Target) -> Target {
    match target {
        Target::Variable(variable) | Target::Attribute(variable, _) => {
            Target::Variable(Variable::new(variable.name.clone()))
        }
        Target::Unpack(targets) => Target::Unpack(targets.iter().map(twin).collect()),
    }
}
