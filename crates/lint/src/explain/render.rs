//! An SLS as it is after Jinja.

use std::path::Path;
use std::sync::Arc;

use brine_pillar::sls;
use brine_render::Renderers;
use brine_runtime::{Context, Node, Rendered, Renderer, Source, Template};
use brine_value::{Dict, Error, ErrorKind, Result, json};

use crate::bench::Bench;
use crate::recorder::{Recorder, Tree, Unchanged};
use crate::report::printable;
use crate::site::TreeFile;

/// The file's own pipeline runs, up to the renderer that would parse the text.
pub fn render(bench: &Bench, name: &str, tree: Tree) -> Result<String> {
    let parsers = ["yaml", "json", "toml", "gpg"];
    let renderers = parsers.iter().fold(Renderers::new(), |renderers, name| renderers.with(name, Unchanged));
    let outer = bench.context_of(tree);
    let renderer = Arc::new(Outermost {
        own: Recorder::new(Arc::new(renderers), tree),
        inner: outer.node().renderer.clone(),
        sls: name.into(),
    });
    let context = outer.on(Node { renderer, ..outer.node().clone() });
    let saltenv = bench.saltenv().filter(|_| tree == Tree::States).unwrap_or_else(|| "base".into());
    let Some((path, file)) = sls::locate(context.files(), &saltenv, name)? else {
        let error =
            Error::new(ErrorKind::NotFound, format!("There is no SLS '{}' in '{saltenv}'", printable(name)));
        let is_path = |file: &&TreeFile| name.contains('/') && Path::new(name).ends_with(&file.name);
        if let Some(file) =
            bench.site.files_of(tree)?.iter().filter(is_path).max_by_key(|file| file.name.len())
        {
            return Err(error.with_hint(format!("did you mean '{}'?", printable(&file.sls()))));
        }
        let advice =
            sls::advice_on_missing(context.files(), &saltenv, name, &sls::list(context.files(), &saltenv)?);
        return Err(advice.into_iter().fold(error, Error::with_hint));
    };
    let template = Template {
        name: &path,
        source: Source::File(&file.local_path),
        saltenv: &saltenv,
        sls: Some(name),
        variables: Dict::new(),
    };
    if tree == Tree::Pillar && outer.node().secrets().has_patterns() {
        // Its data shows what is secret in its text, though it be another minion's.
        _ = outer.render_data(
            &Template { variables: Dict::new(), source: Source::File(&file.local_path), ..template },
            None,
        );
    }
    let data = context.render_data(&template, None)?.data;
    // Python gives data, and no text.
    let text = data.as_str().map(|text| text.strip_suffix('\n').unwrap_or(text).to_owned());
    text.map_or_else(|| json::dump(&data, &json::Style { indent: Some(2), ..json::Style::default() }), Ok)
}

/// Renders one SLS with its own renderers, and what that renders in turn with the usual ones.
struct Outermost {
    sls: String,
    own: Arc<Recorder>,
    inner: Arc<dyn Renderer>,
}

impl Renderer for Outermost {
    fn data(&self, context: &Context, template: &Template, pipeline: Option<&str>) -> Result<Rendered> {
        match template.sls == Some(&*self.sls) && pipeline.is_none() {
            true => self.own.data(context, template, pipeline),
            false => self.inner.data(context, template, pipeline),
        }
    }

    fn text(&self, context: &Context, template: &Template, engine: &str) -> Result<String> {
        self.inner.text(context, template, engine)
    }
}
