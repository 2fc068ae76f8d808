//! The built-in renderers.

mod extension;
mod gpg;
mod toml;

use brine_value::{Dict, Error, Result, Value, json};
pub(crate) use extension::Extension;
pub(crate) use gpg::Gpg;

pub(crate) use self::toml::Toml;
use crate::document::Lines;
use crate::{Document, Engine, Step};

pub(crate) struct Yaml;

impl Engine for Yaml {
    fn help(&self) -> &'static str {
        "Reads text as YAML 1.1, and gives its data."
    }

    fn render(&self, _: &Step, document: &mut Document) -> Result<()> {
        let text = document.text("yaml")?;
        warn_of_no_break_space(&text, document);
        let loaded = brine_yaml::load_marked(&text);
        let (data, marks) = loaded.map_err(|error| blame_expression(document.locate(error), document))?;
        document.value = if data.is_true() { data } else { Dict::new().into() };
        // Salt's renderer, unlike its `load_yaml`, makes ordered dicts, whose keys `| yaml` does not sort.
        marks.dicts().for_each(|dict| drop(dict.into_ordered_dict()));
        document.trail.marks = marks;
        Ok(())
    }
}

/// Text pasted from a web page has them. They look like spaces, but YAML makes them part of a key or value.
fn warn_of_no_break_space(text: &str, document: &Document) {
    const NO_BREAK_SPACE: char = '\u{a0}';
    let stands_for_space = |line: &str| {
        line.split_once(NO_BREAK_SPACE).is_some_and(|(before, _)| {
            let before = before.trim_start_matches([' ', '-']);
            before.is_empty() || before.strip_suffix(':').is_some_and(|key| !key.contains(' '))
        })
    };
    let found = text
        .contains(NO_BREAK_SPACE)
        .then(|| (1..).zip(text.lines()).find(|(_, line)| stands_for_space(line)));
    if let Some(place) = found.flatten().and_then(|(number, _)| document.trail.lines.place(number)) {
        log::warn!("{place}: YAML does not count a no-break space (U+00A0) as a space");
    }
}

/// A line that looks sound can print something that is not YAML.
fn blame_expression(error: Error, document: &Document) -> Error {
    let source = error.places().first().and_then(|place| place.source.as_deref());
    let prints =
        matches!(document.trail.lines, Lines::Templated(_)) && source.is_some_and(|line| line.contains("{{"));
    if !prints || error.message().contains("conflicting ID") {
        return error;
    }
    let advice = "what {{ }} prints is read as YAML, so pass text through `| json` to quote it";
    let hint = error.hint().map_or_else(|| advice.into(), |hint| format!("{hint}; {advice}"));
    error.with_hint(hint)
}

pub(crate) struct Json;

impl Engine for Json {
    fn help(&self) -> &'static str {
        "Reads text as JSON, and gives its data."
    }

    fn render(&self, _: &Step, document: &mut Document) -> Result<()> {
        let text = document.text("json")?;
        let has_shebang = text.starts_with("#!");
        let body = if has_shebang { text.split_once('\n').map_or("", |(_, body)| body) } else { &text };
        let loaded = if body.trim().is_empty() { Ok(Value::from(Dict::new())) } else { json::load(body) };
        document.value = loaded.map_err(|mut error| {
            error.places_mut().iter_mut().for_each(|place| place.line += u32::from(has_shebang));
            document.locate(error)
        })?;
        Ok(())
    }
}
