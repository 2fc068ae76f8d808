//! Rendering a source or inline text as a template.

use brine_runtime::prelude::*;
use brine_runtime::{Source as Text, Template};

use super::{Location, Source};
use crate::content::Content;

/// `defaults`, with `context` laid over them.
pub fn variables(defaults: &Value, context: &Value) -> Result<Dict> {
    let variables = Dict::new();
    for (layer, name) in [(defaults, "Defaults"), (context, "Context")] {
        match layer.as_dict() {
            Some(layer) => variables.update(layer),
            None if layer.is_true() => bail!(Invocation, "{name} must be formed as a dict"),
            None => {}
        }
    }
    Ok(variables)
}

pub fn render_text(view: &View, engine: &str, text: &str, variables: Dict) -> Result<String> {
    let template =
        Template { name: "", source: Text::Text(text), saltenv: &view.saltenv(), sls: None, variables };
    view.render_text(&template, engine)
}

/// A binary file is passed through, so that a whole folder can be deployed with one `template`.
pub fn render(
    view: &View,
    engine: &str,
    source: &Source,
    content: &Content,
    variables: Dict,
) -> Result<Option<String>> {
    let (name, saltenv) = match &source.location {
        Location::Served { saltenv, path } => (path.clone(), saltenv.clone()),
        _ => (source.redacted(), view.saltenv()),
    };
    let render = |source| {
        view.render_text(&Template { name: &name, source, saltenv: &saltenv, sls: None, variables }, engine)
    };
    let rendered = match content {
        Content::File(path) => render(Text::File(path)),
        _ => match str::from_utf8(&content.bytes()?) {
            Ok(text) => render(Text::Text(text)),
            Err(error) => Err(Error::new(ErrorKind::Render, format!("{name} is not UTF-8 text: {error}"))),
        },
    };
    match rendered {
        Err(_) if content.is_binary()? => Ok(None),
        rendered => rendered.map(Some),
    }
}

/// As [`render`], giving the contents to write.
pub fn rendered(
    view: &View,
    engine: &str,
    source: &Source,
    content: Content,
    variables: Dict,
) -> Result<Content> {
    Ok(render(view, engine, source, &content, variables)?.map_or(content, |text| Content::Bytes(text.into())))
}
