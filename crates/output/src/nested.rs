//! The default outputter: any data as an indented tree.

use std::fmt::Write;

use brine_text::lines;
use brine_value::{Dict, Result, Value};

use crate::Options;
use crate::palette::Color;

pub(crate) fn format(data: &Value, options: &Options) -> Result<String> {
    let mut tree = Tree { options, has_failed: options.retcode != 0, out: String::new() };
    tree.value(data, options.nested_indent, "");
    Ok(tree.out)
}

/// The tree as a part of another outputter's text.
pub(crate) fn indented(data: &Value, indent: usize, options: &Options) -> String {
    let mut tree = Tree { options, has_failed: false, out: String::new() };
    tree.value(data, indent, "");
    tree.out.truncate(tree.out.trim_end().len());
    tree.out
}

/// The entries by key, or by the text of the key where keys do not compare.
pub(crate) fn sorted_pairs(dict: &Dict) -> Vec<(Value, Value)> {
    Value::sort_by_key(dict.pairs(), |(key, _)| key).unwrap_or_else(|_| {
        let mut pairs = dict.pairs();
        pairs.sort_by_cached_key(|(key, _)| key.to_str());
        pairs
    })
}

struct Tree<'a> {
    options: &'a Options,
    has_failed: bool,
    out: String,
}

impl Tree<'_> {
    fn value(&mut self, value: &Value, indent: usize, bullet: &str) {
        match value {
            Value::Str(text) | Value::Markup(text) => self.text(text, indent, bullet),
            Value::Bytes(bytes) if let Ok(text) = str::from_utf8(bytes) => self.text(text, indent, bullet),
            Value::Dict(dict) => self.dict(dict, indent),
            _ if let Some(items) = value.to_vec() => self.items(&items, indent),
            Value::Bytes(_) | Value::Object(_) => self.text(&value.to_str(), indent, bullet),
            _ => self.options.palette.line(
                &mut self.out,
                indent,
                Color::LightYellow,
                format_args!("{bullet}{value}"),
            ),
        }
    }

    fn text(&mut self, text: &str, indent: usize, bullet: &str) {
        let width = bullet.len();
        for (index, line) in lines::split(text, false).into_iter().enumerate() {
            let (bullet, line) = (if index == 0 { bullet } else { "" }, self.options.harmless(line));
            self.options.palette.line(
                &mut self.out,
                indent,
                Color::Green,
                format_args!("{bullet:width$}{line}"),
            );
        }
    }

    fn items(&mut self, items: &[Value], indent: usize) {
        let color = if self.has_failed { Color::Red } else { Color::Green };
        for item in items {
            if matches!(item, Value::List(_) | Value::Tuple(_) | Value::Set(_) | Value::Dict(_)) {
                self.options.palette.line(&mut self.out, indent, color, "|_");
                self.value(item, indent + 2, "");
            } else {
                self.value(item, indent, "- ");
            }
        }
    }

    fn dict(&mut self, dict: &Dict, indent: usize) {
        let (palette, color) =
            (&self.options.palette, if self.has_failed { Color::Red } else { Color::Cyan });
        if indent > 0 {
            palette.line(&mut self.out, indent, color, "----------");
        }
        for (key, value) in sorted_pairs(dict) {
            _ = writeln!(
                self.out,
                "{:indent$}{}:",
                "",
                palette.paint(color, self.options.harmless(&key.to_str()))
            );
            self.value(&value, indent + 4, "");
        }
    }
}
