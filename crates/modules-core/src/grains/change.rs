//! The `grains` module: the functions that write the grains file.

use std::fs::File;

use brine_host::Access;
use brine_runtime::prelude::*;
use brine_value::limits::MAX_DEPTH;
use brine_value::traverse;
use brine_yaml::Style;

/// Writes grains to the grains file and returns them. With `destructive`, a value of `None` removes its key.
///
///     salt '*' grains.setvals '{role: web, rack: 4}'
#[function]
pub fn setvals(
    context: &Context,
    grains: Value,
    #[default(false)] destructive: bool,
    #[default(true)] refresh_pillar: bool,
) -> Result<Value> {
    let Value::Dict(changes) = &grains else { bail!(Execution, "setvals grains must be a dictionary.") };
    let apply_to = |target: &Dict| {
        for (key, value) in changes.pairs() {
            match value {
                Value::None if destructive => _ = target.remove(&key),
                value => target.insert(key, value),
            }
        }
    };
    rewrite_file(context, apply_to)?;
    apply_to(context.grains());
    context.node().grains.refresh();
    if refresh_pillar && context.registry().functions.get(context, "saltutil.refresh_pillar").is_some() {
        context.call("saltutil.refresh_pillar", Args::default())?;
    }
    Ok(grains)
}

fn rewrite_file(context: &Context, change: impl Fn(&Dict)) -> Result<()> {
    let file = brine_grains::grains_file(context.config());
    let Some((directory, file)) = file.as_deref().and_then(|file| Some((file.parent()?, file))) else {
        bail!(Execution, "This minion has no configuration directory to keep its grains in");
    };
    if !directory.is_dir() {
        context.writer().create_directory(directory, Access::KEEP)?;
    }
    // Jobs that set different grains at once must not undo each other.
    let _lock = File::open(directory)
        .and_then(|lock| lock.lock().map(|()| lock))
        .map_err(|cause| Error::io(format_args!("lock {}", directory.display()), cause))?;
    let written = if file.exists() { brine_config::read_mapping(file) } else { Ok(Dict::new()) };
    let written = written.map_err(|error| {
        error.reword(ErrorKind::Execution, |cause| format!("Unable to read existing grains file: {cause}"))
    })?;
    change(&written);
    let text = brine_yaml::dump(&written.into(), &Style { flow: Some(false), ..Style::default() })?;
    context.writer().replace_file(file, text, Access::KEEP)
}

/// Writes one top-level grain to the grains file. With `destructive`, a value of `None` removes the key.
///
///     salt '*' grains.setval role web
#[function]
pub fn setval(
    context: &Context,
    key: Str,
    val: Value,
    #[default(false)] destructive: bool,
    #[default(true)] refresh_pillar: bool,
) -> Result<Value> {
    setvals(context, dict! { key => val }.into(), destructive, refresh_pillar)
}

/// Sets the grain at a path. Replacing a list or a dict, or replacing anything with one, takes `force`.
///
///     salt '*' grains.set apps:shop:port 8080
#[function]
pub fn set(
    context: &Context,
    key: &str,
    #[default("")] val: Value,
    #[default(false)] force: bool,
    #[default(false)] destructive: bool,
    #[default(":")] delimiter: &str,
) -> Result<Dict> {
    let report = |result: bool, comment: &str, changes: Value| {
        dict! { "comment" => comment, "changes" => changes, "result" => result }
    };
    let refused =
        |cause: &str| report(false, &format!("{cause}. Use 'force=True' to overwrite."), Dict::new().into());
    let is_container = |value: &Value| matches!(value, Value::Dict(_) | Value::List(_));
    let removes = destructive && val.is_none();
    match traverse::get(&context.grains().into(), key, delimiter) {
        Some(old) if old == val && !removes => {
            return Ok(report(true, "Grain is already set", Dict::new().into()));
        }
        Some(old) if !force && is_container(&old) => {
            return Ok(refused(&format!("The key '{key}' exists but is a dict or a list")));
        }
        Some(old) if !force && !old.is_none() && is_container(&val) => {
            return Ok(refused(&format!("The key '{key}' exists and the given value is a dict or a list")));
        }
        _ => {}
    }
    Ok(match (Placement { delimiter, force, destructive }).top_level(context, key, val)? {
        Ok((name, value)) => report(true, "", setval(context, name.into(), value, destructive, true)?),
        Err(cause) => refused(&cause),
    })
}

/// How a value goes into the grains that enclose it.
struct Placement<'a> {
    delimiter: &'a str,
    force: bool,
    destructive: bool,
}

impl Placement<'_> {
    /// The top-level grain that results from putting `value` at `path`, or what stands in the way.
    fn top_level<'p>(
        &self,
        view: &View,
        mut path: &'p str,
        mut value: Value,
    ) -> Result<Result<(&'p str, Value), String>> {
        if self.delimiter.is_empty() || path.matches(self.delimiter).count() > MAX_DEPTH {
            bail!(
                Invocation,
                "The key must have at most {MAX_DEPTH} parts, and the delimiter cannot be empty"
            );
        }
        while let Some((parent_path, key)) = path.rsplit_once(self.delimiter) {
            let parent = traverse::get(&view.grains().into(), parent_path, self.delimiter);
            let parent = parent.map_or_else(|| Dict::new().into(), |parent| parent.deep_copy());
            value = match parent {
                Value::Dict(entries) if self.destructive && value.is_none() => {
                    entries.remove(key);
                    entries.into()
                }
                Value::Dict(entries) => {
                    entries.insert(key, value);
                    entries.into()
                }
                Value::List(items) => placed_in_list(items.to_vec(), key, &value).into(),
                scalar if self.force || scalar == key => dict! { key => value }.into(),
                scalar => {
                    let difference = format!("which is different from the provided key '{key}'");
                    return Ok(Err(format!("The key '{parent_path}' value is '{scalar}', {difference}")));
                }
            };
            path = parent_path;
        }
        Ok(Ok((path, value)))
    }
}

fn placed_in_list(mut items: Vec<Value>, key: &str, value: &Value) -> Vec<Value> {
    let holds_key = |item: &Value| *item == key || item.get(key).is_some();
    if !items.iter().any(holds_key) {
        items.push(key.into());
    }
    for item in items.iter_mut().filter(|item| holds_key(item)) {
        let entries = item.as_dict().cloned().unwrap_or_default();
        entries.insert(key, value);
        *item = entries.into();
    }
    items
}

/// Adds a value, or each of a list, to the list at a path. `convert` makes a list of a grain that is not one.
///
///     salt '*' grains.append roles web
#[function]
pub fn append(
    context: &Context,
    key: &str,
    val: Value,
    #[default(false)] convert: bool,
    #[default(":")] delimiter: &str,
) -> Result<Value> {
    let mut items = match traverse::get(&context.grains().into(), key, delimiter) {
        Some(Value::List(items)) => items.to_vec(),
        None => Vec::new(),
        Some(Value::None) if convert => Vec::new(),
        Some(single) if convert => vec![single],
        Some(_) => return Ok(format!("The key {key} is not a valid list").into()),
    };
    if items.contains(&val) {
        return Ok(format!("The val {val} was already in the list {key}").into());
    }
    items.extend(val.as_list().map_or_else(|| vec![val.clone()], List::to_vec));
    store_list(context, key, items, delimiter)
}

/// Removes a value from the list at a path.
///
///     salt '*' grains.remove roles web
#[function]
pub fn remove(context: &Context, key: &str, val: Value, #[default(":")] delimiter: &str) -> Result<Value> {
    let mut items = match traverse::get(&context.grains().into(), key, delimiter) {
        Some(Value::List(items)) => items.to_vec(),
        None => Vec::new(),
        Some(_) => return Ok(format!("The key {key} is not a valid list").into()),
    };
    let Some(position) = items.iter().position(|item| *item == val) else {
        return Ok(format!("The val {val} was not in the list {key}").into());
    };
    items.remove(position);
    store_list(context, key, items, delimiter)
}

fn store_list(context: &Context, key: &str, items: Vec<Value>, delimiter: &str) -> Result<Value> {
    match (Placement { delimiter, force: false, destructive: false }).top_level(context, key, items.into())? {
        Ok((name, value)) => setval(context, name.into(), value, false, true),
        Err(cause) => bail!(Execution, "{cause}"),
    }
}

/// Sets the grain at a path to `None`, or with `destructive` removes it. A list or a dict takes `force`.
///
///     salt '*' grains.delval role
#[function]
pub fn delval(
    context: &Context,
    key: &str,
    #[default(false)] destructive: bool,
    #[default(false)] force: bool,
) -> Result<Dict> {
    set(context, key, Value::None, force, destructive, ":")
}

/// Removes the grain at a path from the grains file. A list or a dict takes `force`.
///
///     salt '*' grains.delkey role
#[function]
pub fn delkey(context: &Context, key: &str, #[default(false)] force: bool) -> Result<Dict> {
    delval(context, key, true, force)
}
