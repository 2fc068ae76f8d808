//! The `sys` module: what the registry knows about functions.

use brine_runtime::prelude::*;
use brine_runtime::{Function, Literal, Namespace, Param, ParamKind};
use brine_text::glob;

pub static MODULE: Module = Module::new(
    "sys",
    &[
        &DOC,
        &STATE_DOC,
        &ARGSPEC,
        &STATE_ARGSPEC,
        &LIST_FUNCTIONS,
        &LIST_STATE_FUNCTIONS,
        &LIST_MODULES,
        &LIST_STATE_MODULES,
        &RUNNER_DOC,
        &RUNNER_ARGSPEC,
        &LIST_RUNNER_FUNCTIONS,
        &LIST_RUNNERS,
        &LIST_RENDERERS,
        &RENDERER_DOC,
        &STATE_SCHEMA,
        &RELOAD_MODULES,
    ],
);

/// Returns the help pages of the named functions and modules, or of all. Names may be globs.
///
///     salt '*' sys.doc pkg.install 'file.*link'
#[function]
fn doc(view: &View, args: Rest) -> Result<Dict> {
    Ok(pages(view, &view.registry().functions, &args.0))
}

/// As `sys.doc`, for state functions.
///
///     salt '*' sys.state_doc file.managed
#[function]
fn state_doc(view: &View, args: Rest) -> Result<Dict> {
    Ok(pages(view, &view.registry().states, &args.0))
}

/// Returns the parameters and defaults of a function, of a module's functions, or of all.
///
///     salt '*' sys.argspec pkg.install
#[function]
fn argspec(view: &View, #[default("")] module: &str) -> Result<Dict> {
    Ok(signatures(view, &view.registry().functions, module))
}

/// As `sys.argspec`, for state functions.
///
///     salt '*' sys.state_argspec file.managed
#[function]
fn state_argspec(view: &View, #[default("")] module: &str) -> Result<Dict> {
    Ok(signatures(view, &view.registry().states, module))
}

/// Lists the functions of the named modules, or of all. Names may be globs.
///
///     salt '*' sys.list_functions pkg 'sys.list_*'
#[function]
fn list_functions(view: &View, args: Rest, _kwargs: Keywords) -> Result<List> {
    Ok(select(view, &view.registry().functions, &args.0).map(|(name, _)| name).collect())
}

/// As `sys.list_functions`, for state functions.
///
///     salt '*' sys.list_state_functions file
#[function]
fn list_state_functions(view: &View, args: Rest, _kwargs: Keywords) -> Result<List> {
    Ok(select(view, &view.registry().states, &args.0).map(|(name, _)| name).collect())
}

/// Lists the modules that work on the minion. Names or globs narrow the list.
///
///     salt '*' sys.list_modules 's*'
#[function]
fn list_modules(view: &View, args: Rest) -> Result<Vec<String>> {
    Ok(modules(view, &view.registry().functions, &args.0))
}

/// As `sys.list_modules`, for state modules.
///
///     salt '*' sys.list_state_modules
#[function]
fn list_state_modules(view: &View, args: Rest) -> Result<Vec<String>> {
    Ok(modules(view, &view.registry().states, &args.0))
}

/// As `sys.doc`, for runners.
///
///     salt '*' sys.runner_doc jobs.lookup_jid
#[function]
fn runner_doc(view: &View, args: Rest) -> Result<Dict> {
    Ok(pages(view, &view.registry().runners, &args.0))
}

/// As `sys.argspec`, for runners.
///
///     salt '*' sys.runner_argspec jobs.lookup_jid
#[function]
fn runner_argspec(view: &View, #[default("")] module: &str) -> Result<Dict> {
    Ok(signatures(view, &view.registry().runners, module))
}

/// As `sys.list_functions`, for runners.
///
///     salt '*' sys.list_runner_functions jobs
#[function]
fn list_runner_functions(view: &View, args: Rest, _kwargs: Keywords) -> Result<List> {
    Ok(select(view, &view.registry().runners, &args.0).map(|(name, _)| name).collect())
}

/// As `sys.list_modules`, for runners.
///
///     salt '*' sys.list_runners
#[function]
fn list_runners(view: &View, args: Rest) -> Result<Vec<String>> {
    Ok(modules(view, &view.registry().runners, &args.0))
}

/// Lists the built-in renderers. Names or globs narrow the list.
///
///     salt '*' sys.list_renderers 'j*'
#[function]
fn list_renderers(view: &View, args: Rest) -> Result<Vec<Value>> {
    Ok(renderer_doc(view, args)?.keys())
}

/// Returns the help pages of the named built-in renderers, or of all. Names may be globs.
///
///     salt '*' sys.renderer_doc jinja
#[function]
fn renderer_doc(view: &View, args: Rest) -> Result<Dict> {
    let mut pages = view.node().renderer.pages();
    pages.retain(|(name, _)| args.0.is_empty() || args.0.iter().any(|it| glob::matches(&it.to_str(), name)));
    pages.sort_unstable();
    Ok(pages.into_iter().collect())
}

/// Returns a JSON Schema for the arguments of a state function, of a module's functions, or of all.
///
///     salt '*' sys.state_schema pkg.installed
#[function]
fn state_schema(view: &View, #[default("")] module: &str) -> Result<List> {
    let patterns = [module.into()];
    Ok(select(view, &view.registry().states, &patterns)
        .map(|(name, function)| schema(&name, function))
        .collect())
}

/// Returns `True`. There is nothing to reload, as each call checks afresh whether its module works here.
///
///     salt '*' sys.reload_modules
#[function]
fn reload_modules() -> Result<bool> {
    Ok(true)
}

pub(crate) fn module_of(function: &str) -> &str {
    function.split_once('.').map_or(function, |(module, _)| module)
}

/// The functions that any of `patterns` names, in order. No pattern means all.
fn select(
    view: &View,
    namespace: &Namespace,
    patterns: &[Value],
) -> impl Iterator<Item = (String, &'static Function)> {
    let names = |pattern: &str, function: &str| {
        pattern.is_empty()
            || pattern.trim_end_matches('.') == module_of(function)
            || glob::matches(pattern, function)
    };
    let only = if let [pattern] = patterns { pattern.to_str() } else { "".into() };
    let literal_start = only.split(['*', '?', '[']).next().unwrap_or_default();
    namespace.starting_with(view, literal_start).into_iter().filter(move |(function, _)| {
        patterns.is_empty() || patterns.iter().any(|pattern| names(&pattern.to_str(), function))
    })
}

fn pages(view: &View, namespace: &Namespace, patterns: &[Value]) -> Dict {
    select(view, namespace, patterns).map(|(name, function)| (name, function.doc)).collect()
}

fn modules(view: &View, namespace: &Namespace, patterns: &[Value]) -> Vec<String> {
    let mut modules: Vec<_> =
        select(view, namespace, patterns).map(|(name, _)| module_of(&name).to_owned()).collect();
    modules.dedup();
    modules
}

fn signatures(view: &View, namespace: &Namespace, pattern: &str) -> Dict {
    select(view, namespace, &[pattern.into()]).map(|(name, function)| (name, signature(function))).collect()
}

fn signature(function: &'static Function) -> Dict {
    let params = function.params();
    let names: List = params.iter().filter(|param| param.is_named()).map(|param| param.name).collect();
    let defaults = Value::tuple(params.iter().filter_map(|param| match param.kind {
        ParamKind::Optional(default) => Some(default.to_value()),
        _ => None,
    }));
    let has = |kind| params.iter().any(|param| param.kind == kind).then_some(true);
    dict! {
        "args" => Some(names).filter(|names| !names.is_empty()),
        "defaults" => Some(defaults).filter(Value::is_true),
        "varargs" => has(ParamKind::Rest),
        "kwargs" => has(ParamKind::Keywords),
    }
}

fn schema(name: &str, function: &'static Function) -> Dict {
    let property = |param: &Param| {
        let choices = ["boolean", "integer", "number", "string"].map(|kind| {
            let choice = dict! { "type" => kind, "title" => param.name, "description" => param.name };
            match param.kind {
                ParamKind::Optional(Literal::None | Literal::Unset) => {}
                ParamKind::Optional(default) => choice.insert("default", default.to_value()),
                _ => {}
            }
            choice
        });
        (param.name, dict! { "oneOf" => Vec::from(choices) })
    };
    let properties: Dict = function.params().iter().filter(|param| param.is_named()).map(property).collect();
    dict! {
        "$schema" => "http://json-schema.org/draft-04/schema#",
        "title" => name,
        "description" => name,
        "type" => "object",
        "properties" => &properties,
        "x-ordering" => properties.keys(),
        "additionalProperties" => false,
    }
}
