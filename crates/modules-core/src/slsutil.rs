//! The `slsutil` module: tools for templates.

mod banner;
mod ini;
mod serializers;
mod tree;

use std::path::PathBuf;

use brine_runtime::prelude::*;
use brine_runtime::{Source, Template};
use brine_value::merge::{self as merging, Strategy};

use crate::defaults::mergeable;

pub static MODULE: Module = Module::new(
    "slsutil",
    &[
        &UPDATE,
        &MERGE,
        &MERGE_ALL,
        &RENDERER,
        &BOOLSTR,
        &banner::BANNER,
        &serializers::SERIALIZE,
        &serializers::DESERIALIZE,
        &tree::FILE_EXISTS,
        &tree::DIR_EXISTS,
        &tree::PATH_EXISTS,
        &tree::FINDUP,
    ],
);

/// Merges `upd` into `dest`, and returns `dest`. Without `recursive_update`, top-level keys are replaced whole.
///
///     {% do salt['slsutil.update'](settings, overrides) %}
#[function]
fn update(
    dest: Value,
    upd: Value,
    #[default(true)] recursive_update: bool,
    #[default(false)] merge_lists: bool,
) -> Result<Dict> {
    let (dest, upd) = (mergeable(&dest, false)?, mergeable(&upd, false)?);
    if recursive_update {
        merging::update(&dest, &upd, merge_lists);
    } else {
        dest.update(&upd);
    }
    Ok(dest)
}

#[derive(Params)]
struct Merging {
    #[default("smart")]
    strategy: Str,
    #[default("yaml")]
    renderer: Str,
    #[default(false)]
    merge_lists: bool,
}

impl Merging {
    fn strategy(&self) -> Strategy {
        if &*self.strategy == "smart"
            && (self.renderer.ends_with("yamlex") || self.renderer.starts_with("yamlex_"))
        {
            return Strategy::Aggregate;
        }
        Strategy::from_name(&self.strategy).unwrap_or_else(|| {
            log::warn!("Unknown merging strategy '{}', fallback to recurse", self.strategy);
            Strategy::default()
        })
    }
}

/// Returns `obj_b` merged over `obj_a`. The strategies are those of `pillar_source_merging_strategy`.
///
///     {% set settings = salt['slsutil.merge'](defaults, overrides, merge_lists=True) %}
#[function]
fn merge(obj_a: Value, obj_b: Value, #[group] how: Merging) -> Result<Dict> {
    Ok(merging::merge(
        &mergeable(&obj_a, false)?,
        &mergeable(&obj_b, false)?,
        how.strategy(),
        how.merge_lists,
    ))
}

/// Merges a list of dicts, each over those before it.
///
///     {% set settings = salt['slsutil.merge_all']([defaults, by_os, overrides]) %}
#[function]
fn merge_all(lst: List, #[group] how: Merging) -> Result<Dict> {
    let strategy = how.strategy();
    lst.to_vec().iter().try_fold(Dict::new(), |merged, next| {
        Ok(merging::merge(&merged, &mergeable(next, false)?, strategy, how.merge_lists))
    })
}

/// Renders a file or a string through the pipeline in its shebang, or else `default_renderer`.
/// `path` is a local path or a URL. Other keywords become variables, as do the entries of `context`.
///
///     salt '*' slsutil.renderer salt://nginx/defaults.yaml default_renderer=yaml
#[function]
fn renderer(
    context: &Context,
    path: Option<&str>,
    string: Option<&str>,
    #[default("jinja|yaml")] default_renderer: &str,
    kwargs: Keywords,
) -> Result<Value> {
    let variables = kwargs.0;
    let saltenv = variables.remove("saltenv").map_or_else(|| "base".into(), |name| name.to_str());
    let sls = variables.remove("sls").map(|name| name.to_str());
    if let Some(Value::Dict(more)) = variables.remove("context") {
        variables.update(&more);
    }
    let local_path;
    let (name, source) = match (path.filter(|path| !path.is_empty()), string.filter(|text| !text.is_empty()))
    {
        (None, None) => bail!(Invocation, "Must pass path or string."),
        (Some(_), Some(_)) => bail!(Invocation, "Must not pass both path and string."),
        (None, Some(text)) => ("", Source::Text(text)),
        (Some(path), None) => {
            local_path = fetch(context, path, &saltenv)?;
            (path.strip_prefix("salt://").unwrap_or(path), Source::File(&local_path))
        }
    };
    let template = Template { name, source, saltenv: &saltenv, sls: sls.as_deref(), variables };
    Ok(context.render_data(&template, Some(default_renderer))?.data)
}

fn fetch(context: &Context, path: &str, saltenv: &str) -> Result<PathBuf> {
    if !path.contains("://") {
        return Ok(path.into());
    }
    match context.call("cp.cache_file", args![path, saltenv])?.as_str() {
        Some(cached) if !cached.is_empty() => Ok(cached.into()),
        _ => bail!(Execution, "Cannot render {}: it was not found", brine_http::redact(path)),
    }
}

/// Returns the word `true` or `false`, or others in their place, for a config file.
///
///     {{ salt['slsutil.boolstr'](enabled, true='yes', false='no') }}
#[function]
fn boolstr(value: bool, #[default("true")] true_: Value, #[default("false")] false_: Value) -> Result<Value> {
    Ok(if value { true_ } else { false_ })
}
