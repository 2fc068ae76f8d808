//! The `stack` external pillar: layers of YAML templates, each of which sees the merge of those before it.

mod layers;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_jinja::{bind, callable};
use brine_roots::Roots;
use brine_runtime::prelude::*;
use brine_runtime::{Node, Source, Template};
use brine_text::glob;
use brine_value::{Data, FromValue, traverse};

pub(super) static MODULE: Module = Module::new("stack", &[&EXT_PILLAR]);

/// Merges the files that each configuration lists. A keyword such as `grains:role` chooses configurations
/// by that value.
#[function]
fn ext_pillar(
    context: &Context,
    minion_id: &str,
    pillar: Dict,
    args: Rest,
    kwargs: Keywords,
) -> Result<Dict> {
    let mut configurations = Vec::<PathBuf>::from_value(args.0.into())?;
    for (selector, choices) in kwargs.0.pairs() {
        configurations.extend(chosen(context, &pillar, &selector.to_str(), &Dict::from_value(choices)?)?);
    }
    let stack = Dict::new();
    for path in configurations {
        match path.is_file() {
            true => Configuration::new(context, &path, minion_id, &stack)?.merge_into(&stack)?,
            false => log::info!("Ignoring pillar stack cfg \"{}\": file does not exist", path.display()),
        }
    }
    Ok(stack)
}

fn chosen(view: &View, pillar: &Dict, selector: &str, choices: &Dict) -> Result<Vec<PathBuf>> {
    let setting = |name| view.opts().get(name).filter(Value::is_true);
    let environment = setting("pillarenv").or_else(|| setting("saltenv")).unwrap_or_else(|| "base".into());
    let (source, path) = match selector.split_once(':') {
        Some(("pillar", path)) => (pillar, path),
        Some(("grains", path)) => (view.grains(), path),
        Some(("opts", path)) => (view.opts(), path),
        _ => bail!(Config, "Unknown traverse option \"{selector}\", should be one of pillar, grains, opts"),
    };
    let found = traverse::get(&source.into(), path, ":").unwrap_or_default();
    let choice = choices.get(&found).or_else(|| choices.get("__env__").filter(|_| found == environment));
    let paths = Option::<Vec<String>>::from_value(choice.unwrap_or_default())?.unwrap_or_default();
    Ok(paths.iter().map(|path| path.replace("__env__", &environment.to_str()).into()).collect())
}

/// One file that lists layers. Templates are named, and import each other, from its folder.
struct Configuration<'a> {
    path: &'a Path,
    folder: &'a Path,
    context: Context,
    variables: Dict,
}

impl<'a> Configuration<'a> {
    fn new(context: &Context, path: &'a Path, minion_id: &str, stack: &Dict) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        let mut config = context.config().clone();
        config.set("pillar_roots", Value::from(dict! { "base" => list![folder] }).freeze()?);
        config.set("allow_undefined", true);
        config.set("jinja_env", Data::None);
        let files = Arc::new(Roots::pillar(&config));
        let traverse = callable("traverse", |_, args| {
            let ([data, key], [default, delimiter]) =
                bind("traverse", args, ["data", "key"], ["default", "delimiter"])?;
            let delimiter = delimiter.map_or_else(|| ":".into(), |delimiter| delimiter.to_str());
            Ok(traverse::get_by(&data, &key, &delimiter).or(default).unwrap_or_default())
        });
        let variables = dict! {
            "__opts__" => context.opts(),
            "__salt__" => brine_render::salt_functions(context),
            "__grains__" => context.grains(),
            "__stack__" => dict! { "traverse" => traverse, "cfg_path" => path },
            "minion_id" => minion_id,
            "pillar" => context.pillar()?,
            "pillarenv" => context.opts().get("pillarenv"),
            "stack" => stack,
        };
        let context = context.on(Node { config: Arc::new(config), files, ..context.node().clone() });
        Ok(Self { path, folder, context, variables })
    }

    fn merge_into(&self, stack: &Dict) -> Result<()> {
        for pattern in listed(&self.render(self.path)?) {
            let mut paths = glob::expand(self.folder.join(pattern));
            paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
            for path in paths {
                self.variables.insert("ymlpath", &*path);
                let layer = brine_yaml::load(&self.render(&path)?).map_err(failure("yaml parsing", &path))?;
                if let Value::Dict(layer) = layer {
                    layers::merge(stack, &layer)?;
                }
            }
        }
        Ok(())
    }

    fn render(&self, path: &Path) -> Result<String> {
        // A pattern is often made from a grain, which is the minion's own word.
        let relative = path.strip_prefix(self.folder).unwrap_or(path).to_string_lossy();
        let name = brine_text::path::normalize(&relative);
        if name.starts_with('/') || name.split('/').next() == Some("..") {
            bail!(Render, "the stack template {relative} is outside {}", self.folder.display());
        }
        let (path, variables) = (self.folder.join(&name), self.variables.clone());
        let template =
            Template { name: &name, source: Source::File(&path), saltenv: "base", sls: None, variables };
        let text = self.context.render_text(&template, "jinja").map_err(failure("template render", &path))?;
        Ok(text.trim_start_matches('\u{feff}').into())
    }
}

/// The cause may quote the file, so it goes in the hint, which a master keeps to its log.
fn failure(stage: &str, path: &Path) -> impl FnOnce(Error) -> Error {
    let sentence = format!("Stack pillar {stage} error in {}", path.display());
    move |error| {
        let cause = error.message().to_owned();
        error.reword(ErrorKind::Render, |_| sentence).with_hint(cause)
    }
}

/// A YAML list, or one pattern a line.
fn listed(text: &str) -> Vec<String> {
    let patterns: Vec<String> = match brine_yaml::load(text) {
        Ok(Value::List(items)) => items.to_vec().iter().map(Value::to_string).collect(),
        _ => text.lines().map(str::to_owned).collect(),
    };
    patterns.into_iter().filter(|pattern| !pattern.trim().is_empty()).collect()
}
