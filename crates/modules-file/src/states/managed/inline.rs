//! Contents given in the state itself, in pillar or in a grain.

use brine_runtime::prelude::*;
use brine_text::lines;
use brine_value::traverse;

use super::Arguments;
use crate::content::Content;
use crate::encoding::{Output, codec};
use crate::source::template;

#[derive(Params)]
pub struct InlineOptions {
    contents_pillar: Option<Value>,
    contents_grains: Option<Value>,
    #[default(true)]
    contents_newline: bool,
    #[default(":")]
    contents_delimiter: Str,
    #[group]
    output: Output,
    #[default(true)]
    allow_empty: bool,
}

impl InlineOptions {
    pub fn lookup_count(&self) -> usize {
        self.contents_pillar.iter().chain(&self.contents_grains).count()
    }

    /// The value at one key, or those at several, a line apart.
    fn look_up(&self, kind: &str, data: &Dict, keys: &Value) -> Result<Value> {
        let get = |key: &Value| match traverse::get_by(&data.into(), key, &self.contents_delimiter) {
            Some(value) => Ok(value),
            None => bail!(Execution, "{kind} {key} does not exist"),
        };
        let Some(keys) = keys.to_vec() else { return get(keys) };
        let texts = keys.iter().map(|key| Ok(get(key)?.to_string())).collect::<Result<Vec<_>>>()?;
        Ok(texts.join("\n").into())
    }

    /// `None` for bytes that are not text.
    fn text(&self, value: &Value) -> Result<Option<String>> {
        let parts = match (value, codec(&self.output.encoding)?) {
            (Value::Bytes(bytes), Some(codec)) => {
                codec.decode(bytes, "strict").ok().map(|text| vec![text.into()])
            }
            (Value::Bytes(bytes), None) => str::from_utf8(bytes).ok().map(|text| vec![text.into()]),
            _ => Some(value.one_or_many()),
        };
        let Some(parts) = parts else { return Ok(None) };
        if parts.is_empty() {
            bail!(
                Invocation,
                "Contents specified by contents/contents_pillar/contents_grains is not a string or list of \
                 strings, and is not binary data. SLS is likely malformed."
            );
        }
        let mut text = String::new();
        for part in parts {
            text.extend(lines::split(&part.to_str(), false).into_iter().flat_map(|line| [line, "\n"]));
        }
        if !self.contents_newline {
            text.truncate(text.trim_end_matches('\n').len());
        }
        Ok(Some(text))
    }
}

pub fn content(view: &View, arguments: &Arguments, variables: &Dict) -> Result<Option<Content>> {
    let options = &arguments.inline;
    let (value, argument) = match (&options.contents_pillar, &options.contents_grains, &arguments.contents) {
        (Some(keys), ..) => {
            (options.look_up("Pillar", view.pillar()?, keys)?, format!("contents_pillar {keys}"))
        }
        (_, Some(keys), _) => {
            (options.look_up("Grain", view.grains(), keys)?, format!("contents_grains {keys}"))
        }
        (.., contents) => (contents.clone().unwrap_or_default(), "'contents'".into()),
    };
    if value.is_none() {
        return Ok(None);
    }
    if !options.allow_empty && !value.is_true() {
        bail!(
            Invocation,
            "{argument} value would result in empty contents. Set allow_empty to True to allow the managed \
             file to be empty."
        );
    }
    let bytes = match (options.text(&value)?, arguments.engine()) {
        (Some(text), None) => options.output.encode(text)?,
        (Some(text), Some(engine)) => {
            options.output.encode(template::render_text(view, &engine, &text, variables.clone())?)?
        }
        (None, None) => value.as_bytes().unwrap_or_default().to_vec(),
        (None, Some(_)) => bail!(
            Invocation,
            "Contents specified by contents/contents_pillar/contents_grains appears to be binary data, and \
             as will not be able to be treated as a Jinja template."
        ),
    };
    Ok(Some(Content::Bytes(bytes)))
}
