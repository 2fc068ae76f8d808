//! From source text to a tree in which every name is bound to a slot and every filter to its function.

mod lexer;
mod options;
mod parser;
mod resolver;
mod symbols;
pub(crate) mod tree;

use brine_text::lines::Quotable;
use brine_value::{Error, ErrorKind, Place, Result, Str};
pub use lexer::Token;
pub use options::Syntax;
use tree::{Block, Routine};

use crate::library::Libraries;

/// A compiled template. It holds no name and no values, so renders on any thread can share it.
pub struct Template {
    pub(crate) source: Quotable,
    pub(crate) root: Routine,
    pub(crate) blocks: Vec<Block>,
    /// Every name that it assigns, for hints.
    pub(crate) names: Vec<Str>,
}

impl Template {
    /// An error carries a place with no file.
    pub fn compile(source: Str, syntax: &Syntax, libraries: Libraries) -> Result<Self> {
        let compile = || {
            let text = lexer::normalize(&source, syntax);
            let (mut root, mut blocks) = parser::parse(lexer::tokenize(&text, syntax), libraries)?;
            let names = resolver::resolve(&mut root, &mut blocks, libraries)?;
            Ok(Self { source: Quotable::new(source.clone()), root, blocks, names })
        };
        compile().map_err(|mut error: Error| {
            for place in error.places_mut() {
                *place = Place::quoting("", place.line, &source);
            }
            error
        })
    }
}

/// The tokens of a template whose lines end in `\n`, each with its line, up to its first mistake.
pub fn tokens<'a>(source: &'a str, syntax: &'a Syntax) -> Vec<(Token<'a>, u32)> {
    lexer::tokenize(source, syntax).tokens
}

fn syntax_error(message: impl Into<String>, line: u32) -> Error {
    Error::new(ErrorKind::Syntax, message).at(Place::new("", line))
}
