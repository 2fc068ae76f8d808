//! The condition of `loop.until`. Salt hands it to Python; Jinja reads the same comparisons, subscripts and
//! methods, and reaches nothing on the machine.

use brine_jinja::{bind, callable, collect, length};
use brine_runtime::prelude::*;
use brine_runtime::{Source, Template};
use brine_text::regex::{Flags, Regex};
use brine_value::FromValue;

/// A quoted string, which is left alone, or `is None` and its like, which Jinja spells in lower case.
const IDENTITY: &str = r#"'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(\bis\s+(?:not\s+)?(?:None|True|False)\b)"#;

type Builtin = fn(Value) -> Result<Value>;

const BUILTINS: [(&str, Builtin); 7] = [
    ("all", |items| Ok(collect(&items)?.iter().all(Value::is_true).into())),
    ("any", |items| Ok(collect(&items)?.iter().any(Value::is_true).into())),
    ("bool", |value| Ok(value.is_true().into())),
    ("float", |value| f64::from_value(value).map(Value::from)),
    ("int", |value| Ok((f64::from_value(value)? as i64).into())),
    ("len", |value| length(&value).map(Value::from)),
    ("str", |value| Ok(value.to_str().into())),
];

pub struct Condition(String);

impl Condition {
    /// A condition that does not parse fails here, before the first call and in a dry run too.
    pub fn parse(view: &View, written: &str) -> Result<Self> {
        let mut expression = written.to_owned();
        for found in Regex::new(IDENTITY, Flags::default())?.find_all(written)? {
            if let Some(span) = found.span(1) {
                expression[span].make_ascii_lowercase();
            }
        }
        render(view, &format!("{{% if false and ({expression}) %}}{{% endif %}}"), Dict::new()).map_err(
            |error| error.with_hint("a condition is read as Jinja, which has no comprehensions or lambdas"),
        )?;
        Ok(Self(format!("{{% if ({expression}) %}}met{{% endif %}}")))
    }

    pub fn holds(&self, view: &View, answer: Value) -> Result<bool> {
        let variables = dict! { "m_ret" => answer };
        for (name, builtin) in BUILTINS {
            let call =
                callable(name, move |_, args| bind(name, args, ["x"], []).and_then(|([x], [])| builtin(x)));
            variables.insert(name, call);
        }
        Ok(render(view, &self.0, variables)? == "met")
    }
}

fn render(view: &View, text: &str, variables: Dict) -> Result<String> {
    let saltenv = view.saltenv();
    let template = Template { name: "", source: Source::Text(text), saltenv: &saltenv, sls: None, variables };
    view.render_text(&template, "jinja")
}
