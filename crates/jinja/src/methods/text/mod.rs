//! The methods of strings, Markup and bytes.
//!
//! Bytes are worked on as Latin-1 text in which only ASCII has case or is white space.

mod case;
mod convert;
mod edit;
mod search;
mod split;

use brine_text::{html, latin1, lines};
use brine_value::{Args, Result, Str, Value, bail};

use self::edit::Side;
use super::{Method, no_arguments};
use crate::builtins::html::{unescape, without_tags};
use crate::require;

pub(super) fn lookup_str(name: &str) -> Option<Method> {
    Some(match name {
        "format" => convert::format,
        "format_map" => convert::format_map,
        "encode" => convert::encode,
        "translate" => convert::translate,
        "maketrans" => convert::make_translation,
        "casefold" => |this, args| transform("casefold", this, args, case::fold),
        "isdecimal" => |this, args| test("isdecimal", this, args, |this| this.all(case::is_decimal)),
        "isnumeric" => |this, args| test("isnumeric", this, args, |this| this.all(char::is_numeric)),
        "isidentifier" => |this, args| test("isidentifier", this, args, case::is_identifier),
        "isprintable" => |this, args| {
            test("isprintable", this, args, |this| this.text.chars().all(brine_value::is_printable))
        },
        _ => return lookup_shared(name),
    })
}

pub(super) fn lookup_markup(name: &str) -> Option<Method> {
    Some(match name {
        "striptags" => {
            |this, args| no_arguments("striptags", args).map(|()| without_tags(&this.to_str()).into())
        }
        "unescape" => |this, args| no_arguments("unescape", args).map(|()| unescape(&this.to_str()).into()),
        _ => return lookup_str(name),
    })
}

pub(super) fn lookup_bytes(name: &str) -> Option<Method> {
    Some(match name {
        "decode" => convert::decode,
        "hex" => convert::hexadecimal,
        "fromhex" => convert::from_hexadecimal,
        _ => return lookup_shared(name),
    })
}

fn lookup_shared(name: &str) -> Option<Method> {
    Some(match name {
        "split" => |this, args| split::split("split", this, args, Side::Left),
        "rsplit" => |this, args| split::split("rsplit", this, args, Side::Right),
        "partition" => |this, args| split::partition("partition", this, args, Side::Left),
        "rpartition" => |this, args| split::partition("rpartition", this, args, Side::Right),
        "splitlines" => split::split_lines,
        "join" => split::join,
        "strip" => |this, args| edit::strip("strip", this, args, Side::Both),
        "lstrip" => |this, args| edit::strip("lstrip", this, args, Side::Left),
        "rstrip" => |this, args| edit::strip("rstrip", this, args, Side::Right),
        "ljust" => |this, args| edit::pad("ljust", this, args, Side::Right),
        "rjust" => |this, args| edit::pad("rjust", this, args, Side::Left),
        "center" => |this, args| edit::pad("center", this, args, Side::Both),
        "removeprefix" => |this, args| edit::remove_affix("removeprefix", this, args, Side::Left),
        "removesuffix" => |this, args| edit::remove_affix("removesuffix", this, args, Side::Right),
        "zfill" => edit::zero_fill,
        "replace" => edit::replace,
        "expandtabs" => edit::expand_tabs,
        "startswith" => |this, args| search::has_affix("startswith", this, args, Side::Left),
        "endswith" => |this, args| search::has_affix("endswith", this, args, Side::Right),
        "find" => |this, args| search::find("find", this, args, Side::Left),
        "rfind" => |this, args| search::find("rfind", this, args, Side::Right),
        "index" => |this, args| search::index("index", this, args, Side::Left),
        "rindex" => |this, args| search::index("rindex", this, args, Side::Right),
        "count" => search::count,
        "lower" => |this, args| transform("lower", this, args, case::lower),
        "upper" => |this, args| transform("upper", this, args, case::upper),
        "title" => |this, args| transform("title", this, args, case::title),
        "capitalize" => |this, args| transform("capitalize", this, args, case::capitalize),
        "swapcase" => |this, args| transform("swapcase", this, args, case::swap),
        "islower" => |this, args| test("islower", this, args, |this| this.all_cased(char::is_lowercase)),
        "isupper" => |this, args| test("isupper", this, args, |this| this.all_cased(char::is_uppercase)),
        "istitle" => |this, args| test("istitle", this, args, case::is_title),
        "isalpha" => |this, args| {
            test("isalpha", this, args, |this| this.all(|c| c.is_alphabetic() && !c.is_numeric()))
        },
        "isalnum" => |this, args| test("isalnum", this, args, |this| this.all(char::is_alphanumeric)),
        "isdigit" => |this, args| test("isdigit", this, args, |this| this.all(case::is_digit)),
        "isspace" => |this, args| test("isspace", this, args, |this| this.all(|c| this.is_space(c))),
        "isascii" => |this, args| test("isascii", this, args, |this| this.text.is_ascii()),
        _ => return None,
    })
}

fn transform(method: &str, this: &Value, args: Args, change: fn(&Text) -> String) -> Result<Value> {
    no_arguments(method, args)?;
    let this = Text::of(this);
    Ok(this.wrap(&change(&this)))
}

fn test(method: &str, this: &Value, args: Args, holds: fn(&Text) -> bool) -> Result<Value> {
    no_arguments(method, args).map(|()| holds(&Text::of(this)).into())
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Str,
    Markup,
    Bytes,
}

/// The receiver of a method.
struct Text {
    text: Str,
    kind: Kind,
}

impl Text {
    fn of(this: &Value) -> Self {
        match this {
            Value::Bytes(bytes) => Self { text: latin1::decode(bytes).into(), kind: Kind::Bytes },
            Value::Markup(text) => Self { text: text.clone(), kind: Kind::Markup },
            _ => Self { text: this.to_str(), kind: Kind::Str },
        }
    }

    /// A value of the receiver's type.
    fn wrap(&self, text: &str) -> Value {
        match self.kind {
            Kind::Str => text.into(),
            Kind::Markup => Value::Markup(text.into()),
            Kind::Bytes => Value::bytes(latin1::encode(text).unwrap_or_default()),
        }
    }

    /// An argument that must be of the receiver's type.
    fn operand(&self, value: &Value) -> Result<Str> {
        match (require(value)?, self.kind) {
            (Value::Bytes(_), Kind::Bytes) | (Value::Str(_) | Value::Markup(_), Kind::Str | Kind::Markup) => {
                Ok(Self::of(value).text)
            }
            (_, Kind::Bytes) => bail!(Type, "a bytes-like object is required, not '{}'", value.type_name()),
            _ => bail!(Type, "must be str, not {}", value.type_name()),
        }
    }

    /// An argument that becomes part of the result, and so is escaped for Markup.
    fn insertion(&self, value: &Value) -> Result<Str> {
        match (require(value)?, self.kind) {
            (Value::Markup(_), _) | (_, Kind::Str | Kind::Bytes) => self.operand(value),
            _ => Ok(html::escape(&value.to_str()).into()),
        }
    }

    /// Whether a character has its Unicode meaning here.
    fn knows(&self, c: char) -> bool {
        c.is_ascii() || self.kind != Kind::Bytes
    }

    fn is_space(&self, c: char) -> bool {
        if self.kind == Kind::Bytes { matches!(c, ' ' | '\t'..='\r') } else { lines::is_space(c) }
    }

    fn has_case(&self, c: char) -> bool {
        self.knows(c) && (c.is_lowercase() || c.is_uppercase())
    }

    /// Whether there are characters, and all pass.
    fn all(&self, passes: impl Fn(char) -> bool) -> bool {
        !self.text.is_empty() && self.text.chars().all(|c| self.knows(c) && passes(c))
    }

    /// Whether there are letters with case, and all pass.
    fn all_cased(&self, passes: fn(char) -> bool) -> bool {
        let mut cased = self.text.chars().filter(|&c| self.has_case(c)).peekable();
        cased.peek().is_some() && cased.all(passes)
    }
}
