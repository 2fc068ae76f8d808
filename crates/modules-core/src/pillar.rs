//! The `pillar` module.

use brine_config::Role;
use brine_pillar::mask::{map_scalars, masked};
use brine_runtime::prelude::*;
use brine_runtime::{Node, PillarRequest};
use brine_value::{merge, traverse};

use crate::lookup_table::{self, Layers};

pub static MODULE: Module = Module::new(
    "pillar",
    &[&GET, &ITEMS, &ITEM, &RAW, &KEYS, &LS, &OBFUSCATE, &FILE_EXISTS, &FILTER_BY, &EXT],
)
.aliases(&[("fetch", &GET), ("data", &ITEMS)]);

/// Which pillar to read, and whether to show its values.
#[derive(Params)]
pub struct Reading {
    pillarenv: Option<Str>,
    saltenv: Option<Str>,
    unmask: Option<bool>,
}

/// Data to merge over a fresh pillar.
#[derive(Params)]
pub struct Overrides {
    pillar: Option<Dict>,
    pillar_enc: Option<Str>,
}

impl Reading {
    /// The job's pillar, or a fresh one if an environment is named.
    fn pillar(&self, view: &View) -> Result<Value> {
        match (&self.pillarenv, &self.saltenv) {
            (None, None) => view.pillar().map(Value::from),
            _ => self.compile(view, None),
        }
    }

    /// A `saltenv` matters only through `pillarenv_from_saltenv`.
    fn compile(&self, view: &View, overrides: Option<Dict>) -> Result<Value> {
        let of_this_run = |name| view.opts().get(name).filter(Value::is_true).map(|name| name.to_str());
        let pillarenv =
            self.pillarenv.clone().or_else(|| match view.config().flag("pillarenv_from_saltenv") {
                true => self.saltenv.clone().or_else(|| of_this_run("saltenv")),
                false => of_this_run("pillarenv"),
            });
        view.compile_pillar(&PillarRequest { saltenv: None, pillarenv, overrides }).map(Value::from)
    }
}

/// `value` as its reader may see it. Only an answer that goes straight to the operator is masked unasked.
fn shown(view: &View, value: Value, unmask: Option<bool>) -> Result<Value> {
    if unmask.unwrap_or_else(|| !view.answers_operator() || !view.config().flag("pillar_mask_output")) {
        return Ok(value);
    }
    let hidden = masked(&value)?;
    if let (Some(pillar), Some(errors)) = (hidden.as_dict(), value.get("_errors")) {
        pillar.insert("_errors", errors);
    }
    Ok(hidden)
}

/// Returns the pillar value at a path such as `nginx:port`, or `default` if there is none.
///
/// With `merge`, a dict or list is merged over a `default` of the same type. Naming a `pillarenv` renders
/// that environment afresh. Values are masked on the command line unless `unmask=True`; templates and
/// states get the real ones.
///
///     salt '*' pillar.get nginx:port unmask=True
#[function]
fn get(
    view: &View,
    key: Value,
    #[default(Unset)] default: Given,
    #[default(false)] merge: bool,
    merge_nested_lists: Option<bool>,
    #[default(":")] delimiter: &str,
    #[group] reading: Reading,
) -> Result<Value> {
    let value = match (traverse::get_by(&reading.pillar(view)?, &key, delimiter), default.0) {
        (Some(found), Some(default)) if merge => {
            let merge_lists = merge_nested_lists.unwrap_or_else(|| view.config().flag("pillar_merge_lists"));
            merged_over(&default, found, merge_lists)
        }
        (None, Some(default)) if merge => default.deep_copy(),
        (Some(value), _) | (None, Some(value)) => value,
        (None, None) if view.config().flag("pillar_raise_on_missing") => return Err(not_found(&key)),
        (None, None) => "".into(),
    };
    shown(view, value, reading.unmask)
}

fn merged_over(default: &Value, found: Value, merge_lists: bool) -> Value {
    match (default.deep_copy(), &found) {
        (Value::Dict(merged), Value::Dict(found)) => {
            merge::update(&merged, found, merge_lists);
            merged.into()
        }
        (Value::List(items), Value::List(found)) => merge::extended(items.to_vec(), found.to_vec()).into(),
        _ => {
            let (default, pillar) = (default.type_name(), found.type_name());
            log::error!(
                "pillar.get: Cannot merge a '{pillar}' over a default of type '{default}'. Merge will be skipped."
            );
            found
        }
    }
}

fn not_found(key: &Value) -> Error {
    Error::new(ErrorKind::Key, format!("'Pillar key not found: {key}'"))
}

/// Renders the pillar afresh and returns all of it, or with arguments acts as `pillar.item`.
///
/// `pillar` is merged over the result, after the renderer named by `pillar_enc` has decrypted it.
/// Values are masked on the command line unless `unmask=True`.
///
///     salt '*' pillar.items pillarenv=staging unmask=True
#[function]
fn items(view: &View, args: Rest, #[group] overrides: Overrides, #[group] reading: Reading) -> Result<Value> {
    if !args.0.is_empty() {
        return item(view, args, None, None, reading);
    }
    let overrides = match (overrides.pillar, overrides.pillar_enc) {
        (Some(secret), Some(renderer)) => brine_pillar::decrypt(view, &secret.into(), &renderer, true)
            .map_err(|error| {
                error.reword(ErrorKind::Execution, |cause| {
                    format!("Failed to decrypt pillar override: {cause}")
                })
            })?
            .as_dict()
            .cloned(),
        (plain, _) => plain,
    };
    shown(view, reading.compile(view, overrides)?, reading.unmask)
}

/// Returns a dict of the pillar values at the given paths, with `default` for those that are missing.
///
///     salt '*' pillar.item role nginx:port unmask=True
#[function]
fn item(
    view: &View,
    args: Rest,
    default: Option<Value>,
    delimiter: Option<&str>,
    #[group] reading: Reading,
) -> Result<Value> {
    let (pillar, default) = (reading.pillar(view)?, default.unwrap_or_else(|| "".into()));
    let value_at =
        |key| traverse::get_by(&pillar, key, delimiter.unwrap_or(":")).unwrap_or_else(|| default.clone());
    let found: Dict = args.0.iter().map(|key| (key, value_at(key))).collect();
    shown(view, found.into(), reading.unmask)
}

/// Returns the pillar that the minion holds, or one top-level key of it, without rendering it again.
/// Values are not masked unless `unmask=False`.
///
///     salt '*' pillar.raw key=role
#[function]
fn raw(view: &View, key: Option<Value>, unmask: Option<bool>) -> Result<Value> {
    let value = match key.filter(Value::is_true) {
        Some(key) => view.pillar()?.get(&key).unwrap_or_else(|| Dict::new().into()),
        None => view.pillar()?.copy().into(),
    };
    shown(view, value, unmask.or(Some(true)))
}

/// Lists the keys of the dict at a path in the pillar. Keys are never masked.
///
///     salt '*' pillar.keys nginx:sites
#[function]
fn keys(
    view: &View,
    key: Value,
    #[default(":")] delimiter: &str,
    _unmask: Option<bool>,
) -> Result<Vec<Value>> {
    match traverse::get_by(&view.pillar()?.into(), &key, delimiter) {
        Some(Value::Dict(found)) => Ok(found.keys()),
        Some(_) => bail!(Value, "Pillar value in key {key} is not a dict"),
        None => Err(not_found(&key)),
    }
}

/// Lists the top-level keys of what `pillar.items` returns.
///
///     salt '*' pillar.ls
#[function]
fn ls(
    view: &View,
    args: Rest,
    #[group] overrides: Overrides,
    #[group] reading: Reading,
) -> Result<Vec<Value>> {
    Ok(items(view, args, overrides, reading)?.as_dict().map(Dict::keys).unwrap_or_default())
}

/// Returns what `pillar.items` does, with the type of each value in its place.
///
///     salt '*' pillar.obfuscate unmask=True
#[function]
fn obfuscate(
    view: &View,
    args: Rest,
    #[group] overrides: Overrides,
    #[group] reading: Reading,
) -> Result<Value> {
    let pillar = items(view, args, overrides, reading)?.freeze()?;
    Ok(map_scalars(&pillar, &|scalar| format!("<{}>", scalar.type_name()).into()))
}

/// Tells whether a file exists under `pillar_roots`, in `saltenv` or in any environment.
/// It is meant for pillar files, which render where those roots are.
///
///     salt '*' pillar.file_exists hosts/web1.sls
#[function]
fn file_exists(view: &View, path: &str, saltenv: Option<&str>) -> Result<bool> {
    let environments = view.config().pillar_roots();
    if environments.is_empty() {
        bail!(Execution, "No pillar_roots found. Are you running this on the master?");
    }
    let searched =
        environments.iter().filter(|(name, _)| saltenv.is_none_or(|it| it.is_empty() || it == &**name));
    Ok(searched.flat_map(|(_, roots)| roots).any(|root| root.join(path).is_file()))
}

/// Picks an entry of `lookup_dict` by the pillar value at the path `pillar`, as `grains.filter_by` does by a grain.
///
///     salt '*' pillar.filter_by '{web: 80, default: 22}' role
#[function]
fn filter_by(view: &View, lookup_dict: Dict, pillar: Value, #[group] layers: Layers) -> Result<Value> {
    lookup_table::choose(&lookup_dict, view.pillar()?, &pillar, &layers)
}

/// Renders the pillar with one more external source, which `on_demand_ext_pillar` must list. It works only
/// without a master.
///
///     salt-call --local pillar.ext '{cmd_yaml: cat /etc/site.yaml}'
#[function]
fn ext(context: &Context, external: Value, pillar: Option<Dict>, unmask: Option<bool>) -> Result<Value> {
    let mut config = context.config().clone();
    if config.role() == Role::Minion && config.text("file_client").as_deref() != Some("local") {
        bail!(Execution, "Brine's master renders no on-demand pillar; list the source in its ext_pillar");
    }
    let external = external.as_str().map_or_else(|| Ok(external.clone()), brine_yaml::load)?;
    let Some(names) = external.as_dict().map(Dict::keys) else {
        bail!(Invocation, "On-demand pillar {external} is not formatted as a dictionary");
    };
    let allowed = config.texts("on_demand_ext_pillar");
    if let Some(name) = names.iter().find(|name| !allowed.contains(&name.to_str())) {
        let message =
            format!("The following ext_pillar modules are not allowed for on-demand pillar data: {name}");
        return Err(Error::new(ErrorKind::Execution, message).with_hint("list it in on_demand_ext_pillar"));
    }
    let mut sources = config.get("ext_pillar").unwrap_or_default().thaw().to_vec().unwrap_or_default();
    sources.push(external);
    config.set("ext_pillar", Value::from(sources).freeze()?);
    let with_source = context.on(Node { config: config.into(), ..context.node().clone() });
    let request = PillarRequest { overrides: pillar, ..PillarRequest::default() };
    shown(context, with_source.compile_pillar(&request)?.into(), unmask)
}
