//! Python's `str` and `repr`.

use std::fmt::{self, Write};

use crate::limits::{MAX_DEPTH, MAX_TEXT};
use crate::{Dict, List, Value};

impl Value {
    /// Python's `repr`. It stops once past [`MAX_TEXT`], so a caller that keeps the text checks its length.
    pub fn repr(&self) -> String {
        let mut printer = Printer::default();
        printer.value(self);
        printer.out
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Str(text) | Self::Markup(text) => f.pad(text),
            Self::Int(int) => int.fmt(f),
            Self::Object(object) => f.pad(&object.text()),
            _ => f.pad(&self.repr()),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.repr())
    }
}

impl fmt::Debug for Dict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::Dict(self.clone()).fmt(f)
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::List(self.clone()).fmt(f)
    }
}

#[derive(Default)]
struct Printer {
    out: String,
    /// The containers being printed, to spot one that holds itself.
    open: Vec<usize>,
}

impl Printer {
    fn value(&mut self, value: &Value) {
        match value {
            Value::None => self.out += "None",
            Value::Bool(flag) => self.out += if *flag { "True" } else { "False" },
            Value::Int(int) => _ = write!(self.out, "{int}"),
            Value::BigInt(int) => _ = write!(self.out, "{int}"),
            Value::Float(float) => self.out += &float_repr(*float),
            Value::Str(text) => self.out += &str_repr(text),
            Value::Markup(text) => _ = write!(self.out, "Markup({})", str_repr(text)),
            Value::Bytes(bytes) => {
                self.out.push('b');
                self.out += &quote(bytes.iter().map(|&byte| char::from(byte)), |c| matches!(c, ' '..='~'));
            }
            Value::List(list) => self.container(list.id(), "[", "]", list.items().iter(), Self::value),
            Value::Tuple(items) => {
                let close = if items.len() == 1 { ",)" } else { ")" };
                self.container(items.id(), "(", close, items.iter(), Self::value);
            }
            Value::Dict(dict) if dict.is_ordered_dict() => {
                let (open, close) =
                    if dict.is_empty() { ("OrderedDict(", ")") } else { ("OrderedDict([", "])") };
                let pairs = dict.pairs().into_iter().map(|(key, value)| Value::tuple([key, value]));
                self.container(dict.id(), open, close, pairs, |printer, pair| printer.value(&pair));
            }
            Value::Dict(dict) => self.container(dict.id(), "{", "}", dict.entries().iter(), Self::entry),
            Value::Set(members) if members.is_empty() => self.out += "set()",
            Value::Set(members) => {
                self.container(members.id(), "{", "}", members.entries().keys(), Self::value)
            }
            Value::Object(object) => self.out += &object.repr(),
        }
    }

    fn entry(&mut self, (key, value): (&Value, &Value)) {
        self.value(key);
        self.out += ": ";
        self.value(value);
    }

    fn container<T>(
        &mut self,
        id: usize,
        open: &str,
        close: &str,
        items: impl Iterator<Item = T>,
        print: impl Fn(&mut Self, T),
    ) {
        self.out += open;
        if self.open.len() >= MAX_DEPTH || self.open.contains(&id) {
            self.out += "...";
        } else {
            self.open.push(id);
            for (index, item) in items.enumerate() {
                if self.out.len() > MAX_TEXT {
                    break;
                }
                self.out += if index > 0 { ", " } else { "" };
                print(self, item);
            }
            self.open.pop();
        }
        self.out += close;
    }
}

/// Python's `repr` of a float: `1.0`, `1e+16`, `1e-05`, `inf`.
pub fn float_repr(float: f64) -> String {
    if float.is_nan() {
        return "nan".into();
    }
    // Rust switches to an exponent at the same sizes as Python, but spells it more briefly.
    let text = format!("{float:?}");
    match text.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => format!("{digits}e-{exponent:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => text,
    }
}

/// Python's `repr` of a string.
pub fn str_repr(text: &str) -> String {
    quote(text.chars(), is_printable)
}

/// Python's `str.isprintable`, for one character.
pub fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // Rust escapes the same Unicode categories, and also a combining mark unless something precedes it.
    String::from_iter(['a', c]).escape_debug().count() == 2
}

fn quote(chars: impl Iterator<Item = char> + Clone, printable: fn(char) -> bool) -> String {
    let has = |wanted| chars.clone().any(|c| c == wanted);
    let mark = if has('\'') && !has('"') { '"' } else { '\'' };
    let mut out = String::from(mark);
    for c in chars {
        match c {
            '\n' => out += "\\n",
            '\r' => out += "\\r",
            '\t' => out += "\\t",
            _ if c == mark || c == '\\' => out.extend(['\\', c]),
            _ if printable(c) => out.push(c),
            '\0'..='\u{ff}' => _ = write!(out, "\\x{:02x}", u32::from(c)),
            '\u{100}'..='\u{ffff}' => _ = write!(out, "\\u{:04x}", u32::from(c)),
            _ => _ = write!(out, "\\U{:08x}", u32::from(c)),
        }
    }
    out.push(mark);
    out
}
