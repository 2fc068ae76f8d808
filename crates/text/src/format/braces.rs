//! Python's `str.format`.

use brine_value::{Args, Error, ErrorKind, Result, Value, bail};

use super::{ascii, format_value};
use crate::size;

/// How the fields of a template reach and print their values. The defaults are Python's.
pub trait Fields {
    /// `{0.name}`.
    fn attribute(&self, value: &Value, name: &str) -> Result<Value> {
        bail!(Attribute, "'{}' object has no attribute '{name}'", value.type_name())
    }

    /// `{0[key]}`.
    fn item(&self, value: &Value, key: &Value) -> Result<Value> {
        let type_name = value.type_name();
        let characters = || Some(value.as_str()?.chars().map(|c| c.to_string().into()).collect());
        match (value, value.to_vec().or_else(characters), key.as_int()) {
            (Value::Dict(dict), ..) => dict.get(key).ok_or_else(|| Error::new(ErrorKind::Key, key.repr())),
            (_, Some(items), Some(index)) => match items.into_iter().nth(index as usize) {
                Some(item) => Ok(item),
                None => bail!(Index, "{type_name} index out of range"),
            },
            (_, Some(_), None) => bail!(Type, "{type_name} indices must be integers or slices, not str"),
            _ => bail!(Type, "'{type_name}' object is not subscriptable"),
        }
    }

    /// `{!s}`, `{!r}` and `{!a}`.
    fn convert(&self, value: &Value, conversion: char) -> Result<Value> {
        Ok(match conversion {
            's' => value.to_string().into(),
            'r' => value.repr().into(),
            'a' => ascii(value).into(),
            _ => bail!(Value, "Unknown conversion specifier {conversion}"),
        })
    }

    fn print(&self, value: &Value, spec: &str) -> Result<String> {
        format_value(value, spec)
    }
}

/// Python's own way with fields.
impl Fields for () {}

pub fn format(template: &str, args: &Args) -> Result<String> {
    format_with(template, args, &())
}

pub fn format_with(template: &str, args: &Args, fields: &dyn Fields) -> Result<String> {
    Formatter { args, fields, automatic_count: 0, has_manual_number: false }.expand(template, 0)
}

struct Formatter<'a> {
    args: &'a Args,
    fields: &'a dyn Fields,
    automatic_count: usize,
    has_manual_number: bool,
}

impl Formatter<'_> {
    fn expand(&mut self, mut template: &str, depth: usize) -> Result<String> {
        if depth > 1 && template.contains('{') {
            bail!(Value, "Max string recursion exceeded");
        }
        let mut out = String::new();
        while let Some(index) = template.find(['{', '}']) {
            let (brace, rest) = template[index..].split_at(1);
            out += &template[..index];
            if let Some(rest) = rest.strip_prefix(brace) {
                out += brace;
                template = rest;
            } else if brace == "}" || rest.is_empty() {
                bail!(Value, "Single '{brace}' encountered in format string");
            } else {
                let (field, rest) = Field::parse(rest)?;
                out += &self.field(&field, depth)?;
                size::check(out.len())?;
                template = rest;
            }
        }
        Ok(out + template)
    }

    fn field(&mut self, field: &Field, depth: usize) -> Result<String> {
        let (first, mut path) = split_name(field.name);
        let mut value = self.argument(first)?;
        while !path.is_empty() {
            let is_attribute = path.starts_with('.');
            let step =
                path.strip_prefix('.').map(split_name).or_else(|| path.strip_prefix('[')?.split_once(']'));
            let Some((name, rest)) = step else {
                bail!(Value, "Only '.' or '[' may follow ']' in format field specifier")
            };
            value = match as_index(name).and_then(|index| i64::try_from(index).ok()) {
                _ if name.is_empty() => bail!(Value, "Empty attribute in format string"),
                _ if is_attribute => self.fields.attribute(&value, name)?,
                Some(index) => self.fields.item(&value, &index.into())?,
                None => self.fields.item(&value, &name.into())?,
            };
            path = rest;
        }
        if let Some(conversion) = field.conversion {
            value = self.fields.convert(&value, conversion)?;
        }
        self.fields.print(&value, &self.expand(field.spec, depth + 1)?)
    }

    fn argument(&mut self, name: &str) -> Result<Value> {
        let index = match as_index(name) {
            Some(_) if self.automatic_count > 0 => {
                bail!(Value, "cannot switch from automatic field numbering to manual field specification")
            }
            Some(index) => {
                self.has_manual_number = true;
                index
            }
            None if !name.is_empty() => {
                return self
                    .args
                    .get(name)
                    .cloned()
                    .ok_or_else(|| Error::new(ErrorKind::Key, Value::from(name).repr()));
            }
            None if self.has_manual_number => {
                bail!(Value, "cannot switch from manual field specification to automatic field numbering")
            }
            None => {
                self.automatic_count += 1;
                self.automatic_count - 1
            }
        };
        match self.args.positional.get(index) {
            Some(value) => Ok(value.clone()),
            None => bail!(Index, "Replacement index {index} out of range for positional args tuple"),
        }
    }
}

fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.find(['.', '[']).unwrap_or(path.len()))
}

fn as_index(name: &str) -> Option<usize> {
    name.parse().ok().filter(|_| !name.starts_with('+'))
}

struct Field<'a> {
    name: &'a str,
    conversion: Option<char>,
    spec: &'a str,
}

impl<'a> Field<'a> {
    /// The field that `text` begins with, after its opening brace, and what follows its closing one.
    fn parse(text: &'a str) -> Result<(Self, &'a str)> {
        let mut in_brackets = false;
        let ends_name = |c| {
            in_brackets = c == '[' || (in_brackets && c != ']');
            !in_brackets && matches!(c, '{' | '}' | ':' | '!')
        };
        let Some(end) = text.find(ends_name) else { bail!(Value, "expected '}}' before end of string") };
        let mut field = Self { name: &text[..end], conversion: None, spec: "" };
        let mut chars = text[end..].chars();
        let mut mark = chars.next();
        if mark == Some('!') {
            field.conversion = chars.next();
            mark = chars.next();
        }
        let rest = chars.as_str();
        let mut depth = 1;
        let closes = |c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        };
        match (mark, field.conversion) {
            (Some('}'), _) => Ok((field, rest)),
            (None, None) => bail!(Value, "end of string while looking for conversion specifier"),
            (Some(':') | None, _) => match rest.split_once(closes) {
                Some((spec, rest)) => Ok((Self { spec, ..field }, rest)),
                None => bail!(Value, "unmatched '{{' in format spec"),
            },
            (_, None) => bail!(Value, "unexpected '{{' in field name"),
            _ => bail!(Value, "expected ':' after conversion specifier"),
        }
    }
}
