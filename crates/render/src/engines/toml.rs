//! The `toml` renderer.

use brine_value::{Error, ErrorKind, Place, Result, Value};

use crate::{Document, Engine, Step};

pub(crate) struct Toml;

impl Engine for Toml {
    fn help(&self) -> &'static str {
        "Reads text as TOML, and gives its data."
    }

    fn render(&self, _: &Step, document: &mut Document) -> Result<()> {
        let text = document.text("toml")?.replace("\r\n", "\n");
        let table = toml::from_str(&text).map_err(|cause| {
            let offset = cause.span().unwrap_or_default().start;
            let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
            let error = Error::new(ErrorKind::Syntax, format!("Invalid TOML: {}", cause.message()));
            document.locate(error.at(Place::new("", line as u32)))
        })?;
        document.value = convert(toml::Value::Table(table));
        Ok(())
    }
}

/// Dates stay text, as they do in YAML.
fn convert(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(int) => int.into(),
        toml::Value::Float(float) => float.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => Value::List(items.into_iter().map(convert).collect()),
        toml::Value::Table(table) => {
            Value::Dict(table.into_iter().map(|(key, value)| (key, convert(value))).collect())
        }
    }
}
