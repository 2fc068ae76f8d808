//! Tokens, and Jinja's words for them.

use std::borrow::Cow;

use brine_value::Data;

#[derive(Clone, PartialEq)]
pub enum Token<'a> {
    Text(Cow<'a, str>),
    VariableBegin,
    VariableEnd,
    BlockBegin,
    BlockEnd,
    Name(&'a str),
    String(String),
    Number(Data),
    Operator(&'static str),
    End,
}

impl Token<'_> {
    pub fn describe(&self) -> &str {
        match self {
            Self::Text(_) => "template data / text",
            Self::VariableBegin => "begin of print statement",
            Self::VariableEnd => "end of print statement",
            Self::BlockBegin => "begin of statement block",
            Self::BlockEnd => "end of statement block",
            Self::Name(word) | Self::Operator(word) => word,
            Self::String(_) => "string",
            Self::Number(Data::Float(_)) => "float",
            Self::Number(_) => "integer",
            Self::End => "end of template",
        }
    }
}
