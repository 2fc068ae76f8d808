//! The `mine` module. The master keeps the mine; a masterless minion sees only what it has stored itself.

pub(crate) mod over_ssh;

use std::path::PathBuf;

use brine_host::Access;
use brine_runtime::prelude::*;
use brine_value::Data;

pub static MODULE: Module = Module::new("mine", &[&DELETE, &FLUSH, &GET, &SEND, &UPDATE, &VALID]);

const ACCESS_MARK: &str = "__saltmine_acl__";
const STORE_KEY: &str = "mine_cache";
const TARGET_TYPES: [&str; 9] =
    ["glob", "pcre", "list", "grain", "grain_pcre", "ipcidr", "compound", "pillar", "pillar_pcre"];

/// Returns what the minions that match `tgt` have published under the name `fun`, by minion.
/// For several names, in a list or with commas between, the answer is by name and then by minion.
///
///     salt '*' mine.get 'web*' network.ip_addrs
#[function]
fn get(
    view: &View,
    tgt: Value,
    fun: Value,
    #[default("glob")] tgt_type: &str,
    #[default(false)] exclude_minion: bool,
) -> Result<Dict> {
    if !TARGET_TYPES.contains(&tgt_type) {
        bail!(Invocation, "'{tgt_type}' is not a target type; choose from {}", TARGET_TYPES.join(", "));
    }
    let names: Vec<Str> = match fun.as_str() {
        Some(names) => names.split(',').map(Str::from).collect(),
        None => fun.to_vec().unwrap_or_default().iter().map(Value::to_str).collect(),
    };
    let by_name = match &view.node().mine {
        Some(mine) => {
            let (entries, secrets) = mine.read(tgt.freeze()?, tgt_type, names)?;
            view.node().secrets().mark(&secrets);
            entries.thaw_dict()
        }
        None if view.query(&format!("match.{tgt_type}"), args![tgt])?.is_true() => own_entries(view, &names)?,
        None => Dict::new(),
    };
    by_name.entries_mut().retain(|_, by_minion| {
        by_minion.as_dict().filter(|_| exclude_minion).map(|all| all.remove(&view.node().id));
        by_minion.is_true()
    });
    Ok(match fun.as_str().filter(|name| !name.contains(',')) {
        Some(name) => by_name.get(name).and_then(|it| it.as_dict().cloned()).unwrap_or_default(),
        None => by_name,
    })
}

fn own_entries(view: &View, names: &[Str]) -> Result<Dict> {
    let stored = stored_mine(&read_store(view)?);
    let unwrapped =
        |entry: Value| entry.get(ACCESS_MARK).and_then(|_| entry.get("__data__")).unwrap_or(entry);
    let by_minion = |name| Some((name, dict! { &view.node().id => unwrapped(stored.get(name)?) }));
    Ok(names.iter().filter_map(by_minion).collect())
}

/// Runs a function, or `mine_function`, and publishes its answer under `name`.
/// `allow_tgt` and `allow_tgt_type` limit which minions may read it.
///
///     salt '*' mine.send addresses mine_function=network.ip_addrs
#[function]
fn send(context: &Context, name: &str, args: Rest, kwargs: Keywords) -> Result<bool> {
    let mut args = Args { positional: args.0, ..Args::from_dict(&kwargs.0) };
    let function = args.take("mine_function").map_or_else(|| name.into(), |function| function.to_str());
    change(context, dict! { name => entry(context, &function, args)? }, None, false)
}

/// Withdraws one of this minion's entries.
///
///     salt '*' mine.delete network.ip_addrs
#[function]
fn delete(context: &Context, fun: Str) -> Result<bool> {
    change(context, Dict::new(), Some(fun), false)
}

/// Withdraws all of this minion's entries.
///
///     salt '*' mine.flush
#[function]
fn flush(context: &Context) -> Result<bool> {
    change(context, Dict::new(), None, true)
}

/// A function's answer, in Salt's wrapping if only some may read it.
fn entry(context: &Context, function: &str, mut args: Args) -> Result<Value> {
    let (readers, target_type) = (args.take("allow_tgt"), args.take("allow_tgt_type"));
    let answer = context.call(function, args)?;
    let Some(readers) = readers.filter(|readers| !readers.is_none()) else { return Ok(answer) };
    let wrapped = dict! { "__data__" => answer, ACCESS_MARK => 1, "allow_tgt" => readers };
    // Salt's master takes a missing type for a glob, and fails on a null one.
    target_type.filter(Value::is_true).into_iter().for_each(|kind| wrapped.insert("allow_tgt_type", kind));
    Ok(wrapped.into())
}

fn change(context: &Context, set: Dict, remove: Option<Str>, clear: bool) -> Result<bool> {
    if let Some(mine) = &context.node().mine {
        return mine.change(Value::from(set).freeze()?, Vec::from_iter(remove), clear).map(|()| true);
    }
    let store = read_store(context)?;
    let mine = if clear { Dict::new() } else { stored_mine(&store) };
    mine.update(&set);
    remove.and_then(|name| mine.remove(&name));
    store.insert(STORE_KEY, mine);
    let packed = rmp_serde::to_vec(&Value::Dict(store).freeze()?)
        .map_err(|cause| Error::new(ErrorKind::Execution, format!("Cannot store the mine: {cause}")))?;
    context.writer().create_directory(context.config().path("cachedir"), Access::PRIVATE_DIRECTORY)?;
    context.writer().replace_file(store_path(context), packed, Access::PRIVATE_FILE).map(|()| true)
}

/// Runs the configured `mine_functions`, or those given, and publishes their answers. `clear` drops all others.
///
///     salt '*' mine.update
#[function]
fn update(
    context: &Context,
    #[default(false)] clear: bool,
    mine_functions: Option<Value>,
) -> Result<Option<bool>> {
    let wanted = match mine_functions.filter(Value::is_true) {
        Some(Value::Dict(functions)) => functions,
        Some(Value::List(names)) => {
            names.to_vec().into_iter().map(|name| (name.to_str(), Dict::new())).collect()
        }
        Some(_) => bail!(Invocation, "'mine_functions' must be a dict or a list"),
        None => configured(context)?,
    };
    if wanted.is_empty() {
        return Ok(None);
    }
    let mine = Dict::new();
    for (alias, definition) in wanted.pairs() {
        let (function, args) = parse_definition(&definition);
        let function = function.unwrap_or_else(|| alias.to_str());
        match entry(context, &function, args) {
            Ok(answer) => mine.insert(alias, answer),
            Err(error) => log::error!("Function {function} in mine.update failed to execute: {error}"),
        }
    }
    change(context, mine, None, clear).map(Some)
}

/// Returns the configured `mine_functions` that exist on this minion.
///
///     salt '*' mine.valid
#[function]
fn valid(view: &View) -> Result<Option<Dict>> {
    let (configured, valid) = (configured(view)?, Dict::new());
    for (alias, definition) in configured.pairs() {
        let (function, args) = parse_definition(&definition);
        let name = function.clone().unwrap_or_else(|| alias.to_str());
        if view.registry().functions.get(view, &name).is_none() {
            log::error!("Function {name} in mine_functions not available");
        } else if function.is_some() {
            let named = args.named.into_iter().map(|(name, value)| Value::from(dict! { name => value }));
            valid.insert(alias, dict! { name => args.positional.into_iter().chain(named).collect::<List>() });
        } else {
            valid.insert(alias, definition);
        }
    }
    Ok((!configured.is_empty()).then_some(valid))
}

fn configured(view: &View) -> Result<Dict> {
    Ok(view
        .query("config.merge", args!["mine_functions", Dict::new()])?
        .as_dict()
        .cloned()
        .unwrap_or_default())
}

/// The function that an alias stands for, if the entry is one, and its arguments.
fn parse_definition(definition: &Value) -> (Option<Str>, Args) {
    let mut args = Args::default();
    for item in definition.to_vec().unwrap_or_else(|| Vec::from_iter(definition.as_dict().map(Value::from))) {
        match item {
            Value::Dict(named) => {
                named.pairs().into_iter().for_each(|(name, value)| args.set(&name.to_str(), value))
            }
            _ => args.positional.push(item),
        }
    }
    (args.take("mine_function").map(|name| name.to_str()), args)
}

/// The file that Salt's `data` module keeps, so that a mine survives the move from Salt.
fn store_path(view: &View) -> PathBuf {
    view.config().path("cachedir").join("datastore")
}

fn read_store(view: &View) -> Result<Dict> {
    let path = store_path(view);
    if !path.exists() {
        return Ok(Dict::new());
    }
    match rmp_serde::from_slice::<Data>(&brine_host::read_regular(&path)?) {
        Ok(store) => Ok(store.thaw_dict()),
        Err(cause) => bail!(Execution, "Cannot read {}: {cause}", path.display()),
    }
}

fn stored_mine(store: &Dict) -> Dict {
    store.get(STORE_KEY).and_then(|mine| mine.as_dict().cloned()).unwrap_or_default()
}
