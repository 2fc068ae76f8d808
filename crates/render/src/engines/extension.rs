//! Renderers written in Python: `py`, and a tree's own `_renderers`.

use brine_runtime::{Context, Kind, Source};
use brine_value::{ErrorKind, Result, args};

use crate::document::Lines;
use crate::{Document, Engine, Step};

pub(crate) struct Extension;

impl Extension {
    pub fn exists(context: &Context, name: &str, is_built_in: bool) -> Result<bool> {
        Ok(context.find_extension(Kind::RENDERERS, &format!("{name}.render"), is_built_in)?.is_some())
    }
}

impl Engine for Extension {
    fn render(&self, step: &Step, document: &mut Document) -> Result<()> {
        let template = step.template;
        let path = if let Source::File(path) = template.source { Some(path) } else { None };
        let mut args = args![
            &document.value, template.saltenv, template.sls.unwrap_or_default();
            "tmplpath" => path, "template_name" => template.name, "context" => &template.variables,
        ];
        if !step.arguments.is_empty() {
            args.set("argline", step.arguments);
        }
        let context = step.context.with_saltenv(template.saltenv.into());
        let rendered = context.call_extension(Kind::RENDERERS, &format!("{}.render", step.name), args);
        document.value = rendered.map_err(|error| error.reword(ErrorKind::Render, str::to_owned))?;
        document.trail.lines = Lines::Lost;
        Ok(())
    }

    fn is_template_language(&self) -> bool {
        true
    }
}
