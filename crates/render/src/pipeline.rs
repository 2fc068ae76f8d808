//! The table of renderers, and the choice and running of a pipeline.

use brine_config::Config;
use brine_runtime::{Context, Rendered, Renderer, Template};
use brine_text::suggest;
use brine_value::{Dict, Error, ErrorKind, Place, Result, bail};

use crate::jinja::Jinja;
use crate::source::{self, BYTE_ORDER_MARK};
use crate::{Document, engines};

const SALT_ONLY: [&str; 4] = ["mako", "pydsl", "pyobjects", "stateconf"];

/// One renderer, such as `yaml`.
pub trait Engine: Send + Sync {
    fn render(&self, step: &Step, document: &mut Document) -> Result<()>;

    /// Whether it makes text of text, and so can be a file's `template`.
    fn is_template_language(&self) -> bool {
        false
    }

    /// Its page in `sys.renderer_doc`.
    fn help(&self) -> &'static str {
        ""
    }
}

/// One renderer's turn in a pipeline.
pub struct Step<'a> {
    pub context: &'a Context,
    pub template: &'a Template<'a>,
    pub name: &'a str,
    /// What follows the renderer's name in the pipeline.
    pub arguments: &'a str,
    /// Whether this is a state or pillar file, as opposed to a top file or a file's template.
    pub is_sls: bool,
    /// Whether it is part of a pipeline, as opposed to a file's template.
    pub makes_data: bool,
}

pub struct Renderers {
    engines: Vec<(String, Box<dyn Engine>)>,
}

impl Default for Renderers {
    fn default() -> Self {
        Self::new()
    }
}

impl Renderers {
    /// The built-in renderers.
    pub fn new() -> Self {
        Self { engines: Vec::new() }
            .with("jinja", Jinja::default())
            .with("yaml", engines::Yaml)
            .with("json", engines::Json)
            .with("toml", engines::Toml)
            .with("gpg", engines::Gpg::default())
    }

    /// Adds a renderer, in place of any that has this name.
    pub fn with(mut self, name: &str, engine: impl Engine + 'static) -> Self {
        self.engines.retain(|(known, _)| known != name);
        self.engines.push((name.into(), Box::new(engine)));
        self
    }

    fn find(&self, context: &Context, name: &str) -> Result<Option<&dyn Engine>> {
        let built_in = self.engines.iter().find(|(known, _)| known == name).map(|(_, engine)| &**engine);
        match engines::Extension::exists(context, name, built_in.is_some()) {
            Ok(true) => Ok(Some(&engines::Extension)),
            Err(error) if built_in.is_none() => Err(error.reword(ErrorKind::Render, str::to_owned)),
            _ => Ok(built_in),
        }
    }

    /// Each renderer with its name and arguments. All are looked up before any runs.
    fn resolve<'a>(
        &self,
        pipeline: &'a str,
        context: &Context,
    ) -> Result<Vec<(&dyn Engine, &'a str, &'a str)>> {
        let mut steps = Vec::new();
        for (name, arguments) in parse(pipeline) {
            if !is_allowed(name, context.config()) {
                log::warn!("The renderer \"{name}\" is disallowed by configuration and will be skipped.");
                continue;
            }
            steps.push((self.find(context, name)?.ok_or_else(|| self.unavailable(name))?, name, arguments));
        }
        Ok(steps)
    }

    fn unavailable(&self, name: &str) -> Error {
        let known: Vec<&str> = self.engines.iter().map(|(known, _)| known.as_str()).chain(["py"]).collect();
        let hint = match suggest::closest(name, &known) {
            _ if SALT_ONLY.contains(&name) => {
                "it runs from an installed Salt, with `salt_fallback: True`".into()
            }
            Some(closest) => format!("did you mean '{closest}'?"),
            None => format!("Brine renders with {}", known.join(", ")),
        };
        Error::new(ErrorKind::Render, format!("The renderer \"{name}\" is not available")).with_hint(hint)
    }
}

impl Renderer for Renderers {
    fn data(&self, context: &Context, template: &Template, pipeline: Option<&str>) -> Result<Rendered> {
        let text = source::read(template)?;
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text);
        let configured = context.config().text("renderer");
        let steps = match shebang(text) {
            Some(line) => self
                .resolve(line, context)
                .map_err(|error| error.at(Place::quoting(template.name, 1, text)))?,
            None => self.resolve(pipeline.or(configured.as_deref()).unwrap_or_default(), context)?,
        };
        let mut document = Document::new(template.name, text.into());
        if steps.is_empty() || text.trim().is_empty() {
            document.value = Dict::new().into();
            return Ok(document.finish());
        }
        let is_sls = template.sls.is_some_and(|sls| !sls.is_empty());
        for (engine, name, arguments) in steps {
            engine.render(
                &Step { context, template, name, arguments, is_sls, makes_data: true },
                &mut document,
            )?;
        }
        Ok(document.finish())
    }

    fn text(&self, context: &Context, template: &Template, name: &str) -> Result<String> {
        let Some(engine) = self.find(context, name)?.filter(|engine| engine.is_template_language()) else {
            bail!(Render, "Specified template format {name} is not supported")
        };
        // A byte order mark is part of the file that is being made, but not of the template's syntax.
        let text = source::read(template)?;
        let (mark, text) =
            text.strip_prefix(BYTE_ORDER_MARK).map_or(("", &*text), |rest| (BYTE_ORDER_MARK, rest));
        let mut document = Document::new(template.name, text.into());
        engine.render(
            &Step { context, template, name, arguments: "", is_sls: false, makes_data: false },
            &mut document,
        )?;
        Ok([mark, &document.text(name)?].concat())
    }

    fn pages(&self) -> Vec<(&str, &'static str)> {
        self.engines.iter().map(|(name, engine)| (name.as_str(), engine.help())).collect()
    }
}

/// The pipeline on the first line. `#!/` begins a script and not a pipeline.
pub fn shebang(text: &str) -> Option<&str> {
    text.lines().next()?.strip_prefix("#!").filter(|line| !line.starts_with('/'))
}

/// Each renderer's name and arguments. Old names, such as `yaml_jinja`, give the format first.
pub fn parse(pipeline: &str) -> Vec<(&str, &str)> {
    match pipeline.trim().split_once('_') {
        Some((format @ ("yaml" | "json" | "yamlex"), language @ ("jinja" | "mako" | "wempy"))) => {
            vec![(language, ""), (format, "")]
        }
        _ => pipeline
            .split('|')
            .map(str::trim)
            .map(|step| step.split_once(' ').map_or((step, ""), |(name, arguments)| (name, arguments.trim())))
            .collect(),
    }
}

fn is_allowed(name: &str, config: &Config) -> bool {
    let (allowed, refused) = (config.texts("renderer_whitelist"), config.texts("renderer_blacklist"));
    (allowed.is_empty() || allowed.contains(&name.into())) && !refused.contains(&name.into())
}
