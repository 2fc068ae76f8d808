//! The one error type: a Python exception class, Salt's sentence, and where and how to fix it.

use std::fmt::{self, Write};
use std::io;

use crate::Str;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The exception that Salt would raise. Exit codes and the wording around a message depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Type,
    Value,
    Key,
    Index,
    Attribute,
    ZeroDivision,
    Overflow,
    Os,
    /// A template used a name that has no value.
    Undefined,
    /// A template does not parse.
    Syntax,
    /// A template or `salt://` file does not exist.
    NotFound,
    /// A renderer failed.
    Render,
    /// A function ran and failed.
    Execution,
    /// A function refused the values that it was given.
    Invocation,
    /// The arguments do not fit the function's signature.
    Signature,
    /// The operator gave keyword arguments that the job's function does not take.
    UnknownKeyword,
    /// No such function, or not on this machine.
    Unavailable,
    Config,
    /// Input passed one of the stated limits.
    Limit,
    Timeout,
    Cancelled,
}

impl ErrorKind {
    pub fn python_class(self) -> &'static str {
        match self {
            Self::Type | Self::Signature => "TypeError",
            Self::Value => "ValueError",
            Self::Key | Self::Unavailable => "KeyError",
            Self::Index => "IndexError",
            Self::Attribute => "AttributeError",
            Self::ZeroDivision => "ZeroDivisionError",
            Self::Overflow | Self::Limit => "OverflowError",
            Self::Os => "OSError",
            Self::Undefined => "UndefinedError",
            Self::Syntax => "TemplateSyntaxError",
            Self::NotFound => "TemplateNotFound",
            Self::Render => "SaltRenderError",
            Self::Execution | Self::Cancelled => "CommandExecutionError",
            Self::Invocation | Self::UnknownKeyword => "SaltInvocationError",
            Self::Config => "SaltConfigurationError",
            Self::Timeout => "TimeoutError",
        }
    }
}

/// A line in a file that the user wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// As the user names it: `app/map.jinja`, never a cache path. Empty while only the line is known.
    pub file: Str,
    /// Counted from 1.
    pub line: u32,
    /// The text of that line, where it is at hand.
    pub source: Option<Str>,
}

impl Place {
    pub fn new(file: impl Into<Str>, line: u32) -> Self {
        Self { file: file.into(), line, source: None }
    }

    /// A place that quotes its line from `text`, the whole file.
    pub fn quoting(file: impl Into<Str>, line: u32, text: &str) -> Self {
        let source = text.lines().nth((line as usize).saturating_sub(1)).map(Str::from);
        Self { file: file.into(), line, source }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.file {
            "" => write!(f, "line {}", self.line),
            file => write!(f, "{file}:{}", self.line),
        }
    }
}

/// Boxed, so that a `Result` is no wider than its value.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    places: Vec<Place>,
    hint: Option<String>,
    os_number: Option<i32>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            places: Vec::new(),
            hint: None,
            os_number: None,
        }))
    }

    /// A failed system call, as `Cannot read /etc/x: Permission denied`.
    pub fn io(action: impl fmt::Display, cause: impl Into<io::Error>) -> Self {
        let cause = cause.into();
        let described = cause.to_string();
        let described = described.split(" (os error").next().unwrap_or_default();
        let mut error = Self::new(ErrorKind::Os, format!("Cannot {action}: {described}"));
        error.0.os_number = cause.raw_os_error();
        error
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The `errno` of the system call that failed, if one did.
    pub fn os_number(&self) -> Option<i32> {
        self.0.os_number
    }

    /// The sentence alone. `Display` adds the places and the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it happened, then each import, include or call that led there.
    pub fn places(&self) -> &[Place] {
        &self.0.places
    }

    pub fn places_mut(&mut self) -> &mut Vec<Place> {
        &mut self.0.places
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// Adds the next place outwards.
    pub fn at(mut self, place: Place) -> Self {
        self.0.places.push(place);
        self
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Changes the kind and the sentence, keeping the places and the hint.
    pub fn reword(mut self, kind: ErrorKind, message: impl FnOnce(&str) -> String) -> Self {
        self.0.kind = kind;
        self.0.message = message(&self.0.message);
        self
    }
}

/// Runaway recursion leaves hundreds of places, and the first few tell the story.
const PLACES_SHOWN: usize = 12;
const SOURCE_CHARS_SHOWN: usize = 200;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        for (index, place) in self.places().iter().take(PLACES_SHOWN).enumerate() {
            write!(f, "\n  {} {place}", if index == 0 { "at" } else { "from" })?;
            if let Some(source) = &place.source {
                f.write_str("\n    | ")?;
                source.trim_end().chars().take(SOURCE_CHARS_SHOWN).try_for_each(|c| f.write_char(c))?;
            }
        }
        if self.places().len() > PLACES_SHOWN {
            write!(f, "\n  and {} more", self.places().len() - PLACES_SHOWN)?;
        }
        self.hint().map_or(Ok(()), |hint| write!(f, "\n  hint: {hint}"))
    }
}

impl std::error::Error for Error {}
