//! The `mine` module on a masterless minion, which sees only what it has stored itself.

use std::path::PathBuf;

use brine_host::Access;
use brine_runtime::prelude::*;
use brine_value::Data;

pub static MODULE: Module = Module::new("mine", &[&GET, &UPDATE, &VALID]);

const STORE_KEY: &str = "mine_cache";
const TARGET_TYPES: [&str; 9] =
    ["glob", "pcre", "list", "grain", "grain_pcre", "ipcidr", "compound", "pillar", "pillar_pcre"];

/// Returns what `mine.update` stored for the function `fun`, by minion, if this minion matches `tgt`.
/// For several functions, in a list or with commas between, the answer is by function and then by minion.
///
///     salt-call --local mine.get 'web*' network.ip_addrs
#[function]
fn get(
    view: &View,
    tgt: Value,
    fun: Value,
    #[default("glob")] tgt_type: &str,
    #[default(false)] exclude_minion: bool,
) -> Result<Dict> {
    let stored = stored_mine(&read_store(view)?);
    if !TARGET_TYPES.contains(&tgt_type) {
        bail!(Invocation, "'{tgt_type}' is not a target type; choose from {}", TARGET_TYPES.join(", "));
    }
    if exclude_minion || !view.query(&format!("match.{tgt_type}"), args![tgt])?.is_true() {
        return Ok(Dict::new());
    }
    let by_minion = |function: &Value| {
        let entry = stored.get(function)?;
        // Salt wraps an entry that has an access list.
        let answer = entry.get("__saltmine_acl__").and_then(|_| entry.get("__data__")).unwrap_or(entry);
        Some(dict! { &view.node().id => answer })
    };
    let functions = match fun.as_str() {
        Some(names) if names.contains(',') => names.split(',').map(Value::from).collect(),
        Some(_) => return Ok(by_minion(&fun).unwrap_or_default()),
        None => fun.to_vec().unwrap_or_default(),
    };
    Ok(functions.iter().filter_map(|function| Some((function, by_minion(function)?))).collect())
}

/// Runs the configured `mine_functions`, or those given, and stores their answers. `clear` drops all others.
///
///     salt-call --local mine.update
#[function]
fn update(
    context: &Context,
    #[default(false)] clear: bool,
    mine_functions: Option<Value>,
) -> Result<Option<bool>> {
    let store = read_store(context)?;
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
    let mine = if clear { Dict::new() } else { stored_mine(&store) };
    for (alias, definition) in wanted.pairs() {
        let (function, args) = parse_definition(&definition);
        let function = function.unwrap_or_else(|| alias.to_str());
        match context.call(&function, args) {
            Ok(answer) => mine.insert(alias, answer),
            Err(error) => log::error!("Function {function} in mine.update failed to execute: {error}"),
        }
    }
    store.insert(STORE_KEY, mine);
    let packed = rmp_serde::to_vec(&Value::Dict(store).freeze()?);
    let packed = packed
        .map_err(|cause| Error::new(ErrorKind::Execution, format!("Cannot store the mine: {cause}")))?;
    context.writer().create_directory(context.config().path("cachedir"), Access::PRIVATE_DIRECTORY)?;
    context.writer().replace_file(store_path(context), packed, Access::PRIVATE_FILE)?;
    Ok(Some(true))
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
    // Only this minion reads its mine, so there is nobody for an access list to keep out.
    args.named.retain(|(name, _)| !matches!(&**name, "allow_tgt" | "allow_tgt_type"));
    (args.take("mine_function").map(|name| name.to_str()), args)
}

/// The file that Salt's `data` module keeps, so that a mine survives the move from Salt.
fn store_path(view: &View) -> PathBuf {
    view.config().path("cachedir").join("datastore")
}

fn read_store(view: &View) -> Result<Dict> {
    if view.config().text("file_client").as_deref() != Some("local") {
        bail!(Execution, "Brine's master keeps no mine; the mine functions work only on a masterless minion");
    }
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
