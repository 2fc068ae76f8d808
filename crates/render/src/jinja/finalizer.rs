//! How `{{ }}` prints containers: as Python does, but so that YAML reads a dict's strings back unchanged.

use brine_text::size;
use brine_value::limits::MAX_DEPTH;
use brine_value::{Dict, Result, Value, bail};
use brine_yaml::Style;

pub(super) fn print(value: &Value) -> Result<String> {
    if let Value::Int(int) = value {
        return Ok(int.to_string());
    }
    let mut printer = Printer::default();
    printer.value(value, Form::Text)?;
    Ok(printer.out)
}

/// Python's `str` and `repr`. Within a list, everything is the latter.
#[derive(Clone, Copy)]
enum Form {
    Text,
    Repr,
}

#[derive(Default)]
struct Printer {
    out: String,
    depth: usize,
}

impl Printer {
    fn value(&mut self, value: &Value, form: Form) -> Result<()> {
        if self.depth > MAX_DEPTH {
            bail!(Limit, "The data holds itself, or is nested more than {MAX_DEPTH} levels deep");
        }
        self.depth += 1;
        match (value, form) {
            (Value::Dict(dict), _) => self.dict(dict, form)?,
            (Value::List(list), _) => self.items("[", &list.to_vec(), "]")?,
            (Value::Tuple(items), _) => self.items("(", items, if items.len() == 1 { ",)" } else { ")" })?,
            (_, Form::Text) => self.out += &brine_jinja::require(value)?.to_string(),
            (_, Form::Repr) => self.out += &value.repr(),
        }
        self.depth -= 1;
        size::check(self.out.len())
    }

    fn items(&mut self, open: &str, items: &[Value], close: &str) -> Result<()> {
        self.out += open;
        for (index, item) in items.iter().enumerate() {
            self.out += if index > 0 { ", " } else { "" };
            self.value(item, Form::Repr)?;
        }
        self.out += close;
        Ok(())
    }

    fn dict(&mut self, dict: &Dict, form: Form) -> Result<()> {
        self.out.push('{');
        for (index, (key, value)) in dict.pairs().iter().enumerate() {
            self.out.extend([if index > 0 { ", " } else { "" }, &key.repr(), ": "]);
            match value.as_str() {
                Some(text) if text.contains(['\n', '\r', '\t']) => {
                    self.out += double_quoted(text)?.trim_end()
                }
                Some(_) => self.value(value, Form::Repr)?,
                None => self.value(value, form)?,
            }
        }
        self.out.push('}');
        Ok(())
    }
}

fn double_quoted(text: &str) -> Result<String> {
    let style = Style { default_style: Some('"'), width: Some(i32::MAX as usize), ..Style::default() };
    brine_yaml::dump(&text.into(), &style)
}
