//! Values to text.

use std::fmt::Write;

use crate::limits::{MAX_DEPTH, MAX_ITEMS, MAX_TEXT};
use crate::{Dict, Result, Value, bail, float_repr};

/// The options of Python's `json.dumps`, with its defaults.
#[derive(Clone, Debug)]
pub struct Style {
    /// Spaces a level. With none, everything is on one line.
    pub indent: Option<usize>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    /// What follows an item, and what follows a key.
    pub separators: Option<(String, String)>,
}

impl Default for Style {
    fn default() -> Self {
        Self { indent: None, sort_keys: false, ensure_ascii: true, separators: None }
    }
}

/// Python's `json.dumps`.
pub fn dump(value: &Value, style: &Style) -> Result<String> {
    let (after_item, after_key) = match &style.separators {
        Some((after_item, after_key)) => (after_item.as_str(), after_key.as_str()),
        None if style.indent.is_some() => (",", ": "),
        None => (", ", ": "),
    };
    let mut writer = Writer { style, after_item, after_key, out: String::new(), open: Vec::new(), items: 0 };
    writer.value(value)?;
    Ok(writer.out)
}

struct Writer<'a> {
    style: &'a Style,
    after_item: &'a str,
    after_key: &'a str,
    out: String,
    /// The containers being written, to spot one that holds itself.
    open: Vec<usize>,
    items: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value) -> Result<()> {
        self.items += 1;
        if self.items > MAX_ITEMS {
            bail!(Limit, "The data has more than {MAX_ITEMS} items");
        }
        match value {
            Value::None => self.out += "null",
            Value::Bool(flag) => self.out += if *flag { "true" } else { "false" },
            Value::Int(_) | Value::BigInt(_) => _ = write!(self.out, "{value}"),
            Value::Float(float) if float.is_nan() => self.out += "NaN",
            Value::Float(f64::INFINITY) => self.out += "Infinity",
            Value::Float(f64::NEG_INFINITY) => self.out += "-Infinity",
            Value::Float(float) => self.out += &float_repr(*float),
            Value::Str(text) | Value::Markup(text) => self.string(text),
            Value::List(list) => self.container(list.id(), ['[', ']'], list.items().iter(), Self::value)?,
            Value::Tuple(items) => self.container(items.id(), ['[', ']'], items.iter(), Self::value)?,
            Value::Dict(dict) => self.object(dict)?,
            Value::Object(object) if let Some(plain) = object.to_plain() => self.value(&plain)?,
            _ => bail!(Type, "Object of type {} is not JSON serializable", value.type_name()),
        }
        Ok(())
    }

    fn object(&mut self, dict: &Dict) -> Result<()> {
        let entries = dict.entries();
        if self.style.sort_keys {
            let sorted = Value::sort_by_key(entries.iter().collect(), |(key, _)| key)?;
            return self.container(dict.id(), ['{', '}'], sorted.into_iter(), Self::entry);
        }
        self.container(dict.id(), ['{', '}'], entries.iter(), Self::entry)
    }

    fn entry(&mut self, (key, value): (&Value, &Value)) -> Result<()> {
        match key {
            Value::Str(text) | Value::Markup(text) => self.string(text),
            Value::None | Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_) => {
                self.out.push('"');
                self.value(key)?;
                self.out.push('"');
            }
            _ => bail!(Type, "keys must be str, int, float, bool or None, not {}", key.type_name()),
        }
        self.out += self.after_key;
        self.value(value)
    }

    fn container<T>(
        &mut self,
        id: usize,
        [open, close]: [char; 2],
        members: impl ExactSizeIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        if self.open.contains(&id) {
            bail!(Value, "Circular reference detected");
        }
        if self.open.len() > MAX_DEPTH {
            bail!(Limit, "The data is nested more than {MAX_DEPTH} levels deep");
        }
        self.out.push(open);
        if members.len() > 0 {
            self.open.push(id);
            for (index, member) in members.enumerate() {
                self.out += if index > 0 { self.after_item } else { "" };
                self.break_line()?;
                write(self, member)?;
            }
            self.open.pop();
            self.break_line()?;
        }
        self.out.push(close);
        Ok(())
    }

    fn break_line(&mut self) -> Result<()> {
        let spaces = self.style.indent.unwrap_or(0).saturating_mul(self.open.len());
        if self.out.len().saturating_add(spaces) > MAX_TEXT {
            bail!(Limit, "The JSON is longer than {MAX_TEXT} bytes");
        }
        if self.style.indent.is_some() {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n(' ', spaces));
        }
        Ok(())
    }

    fn string(&mut self, mut text: &str) {
        let last_plain = if self.style.ensure_ascii { b'~' } else { u8::MAX };
        let needs_escape = |byte| matches!(byte, b'"' | b'\\' | ..b' ') || byte > last_plain;
        self.out.push('"');
        // Most texts are plain, and a search with no early exit takes many bytes at a step.
        if !text.bytes().fold(false, |found, byte| found | needs_escape(byte)) {
            return self.out.extend([text, "\""]);
        }
        loop {
            let (plain, rest) = text.split_at(text.bytes().position(needs_escape).unwrap_or(text.len()));
            self.out += plain;
            let mut rest = rest.chars();
            let Some(special) = rest.next() else { break };
            self.escape(special);
            text = rest.as_str();
        }
        self.out.push('"');
    }

    fn escape(&mut self, special: char) {
        match special {
            '"' | '\\' => self.out.extend(['\\', special]),
            '\u{8}' => self.out += "\\b",
            '\u{c}' => self.out += "\\f",
            '\n' => self.out += "\\n",
            '\r' => self.out += "\\r",
            '\t' => self.out += "\\t",
            _ => {
                for unit in special.encode_utf16(&mut [0; 2]) {
                    _ = write!(self.out, "\\u{unit:04x}");
                }
            }
        }
    }
}
