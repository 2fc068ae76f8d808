//! Filters on lists and dicts, and on values of any type.

use std::cmp::Ordering;

use brine_jinja::{Dynamic, Runtime, bind, collect, iterate, methods, require, truth};
use brine_value::{Args, Dict, Result, Value, bail, dict, list};

use super::{count, mapping, no_arguments, string};

pub(super) fn to_bool(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("to_bool", args)?;
    Ok(Value::Bool(match &value {
        Value::Str(text) | Value::Markup(text) => {
            matches!(text.to_lowercase().as_str(), "yes" | "1" | "true")
        }
        Value::Bool(_) | Value::Int(_) | Value::BigInt(_) => value.as_float() > Some(0.0),
        _ => !super::sets::is_hashable_type(&value) && value.is_true(),
    }))
}

pub(super) fn sequence(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("sequence", args)?;
    let is_container = matches!(value, Value::List(_) | Value::Tuple(_) | Value::Set(_) | Value::Dict(_));
    Ok(if is_container { value } else { list![value].into() })
}

pub(super) fn is_iterable_but_not_text(value: &Value) -> Result<bool> {
    Ok(require(value)?.as_str().is_none() && iterate(value).is_ok())
}

pub(super) fn is_iter(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [ignore]) = bind("is_iter", args, [], ["ignore"])?;
    let counts_text = ignore.is_some_and(|types| !types.is_true());
    Ok((is_iterable_but_not_text(&value)? || (counts_text && value.as_str().is_some())).into())
}

/// Python's `min` and `max`, which in Salt hide Jinja's.
pub(super) fn extreme(name: &str, value: Value, args: Args) -> Result<Value> {
    no_arguments(name, args)?;
    let (operator, better) = if name == "min" { ("<", Ordering::Less) } else { (">", Ordering::Greater) };
    let mut items = collect(&value)?.into_iter();
    let Some(first) = items.next() else { bail!(Value, "{name}() arg is an empty sequence") };
    items.try_fold(first, |best, item| {
        Ok(if require(&item)?.compare(require(&best)?, operator)? == Some(better) { item } else { best })
    })
}

pub(super) fn average(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("avg", args)?;
    if let Some(single) = value.as_float().or_else(|| brine_text::number::parse_float(value.as_str()?)) {
        return Ok(single.into());
    }
    let items = collect(&value)?;
    if items.is_empty() {
        bail!(ZeroDivision, "division by zero");
    }
    let number = |item: &Value| match require(item)?.as_float() {
        Some(number) => Ok(number),
        None => bail!(Type, "unsupported operand type(s) for +: 'int' and '{}'", item.type_name()),
    };
    Ok((items.iter().map(number).sum::<Result<f64>>()? / items.len() as f64).into())
}

fn count_true(value: &Value) -> Result<usize> {
    iterate(value)?.map(|item| truth(&item?).map(usize::from)).sum()
}

pub(super) fn exactly_n_true(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [amount]) = bind("exactly_n_true", args, [], ["amount"])?;
    Ok((count_true(&value)? == amount.as_ref().map_or(Ok(1), count)?).into())
}

pub(super) fn exactly_one_true(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("exactly_one_true", args)?;
    Ok((count_true(&value)? == 1).into())
}

pub(super) fn sorted_ignorecase(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("sorted_ignorecase", args)?;
    let with_key = |item: Value| Ok((methods::call(&item, "lower", Args::default())?, item));
    let keyed = collect(&value)?.into_iter().map(with_key).collect::<Result<_>>()?;
    Ok(Value::List(Value::sort_by_key(keyed, |(key, _)| key)?.into_iter().map(|(_, item)| item).collect()))
}

pub(super) fn substring_in_list(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([list], []) = bind("substring_in_list", args, ["list_to_search"], [])?;
    for item in collect(&list)? {
        let is_within = match item.as_str() {
            Some(text) => text.contains(&*string(&value)?),
            None => collect(&item)?.contains(&value),
        };
        if is_within {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

pub(super) fn to_entries(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("to_entries", args)?;
    let pairs = match require(&value)? {
        Value::Dict(dict) => dict.pairs(),
        Value::List(list) => (0_i64..).map(Value::from).zip(list.to_vec()).collect(),
        _ => bail!(Value, "Input data must be a dict or list"),
    };
    Ok(Value::List(pairs.into_iter().map(|(key, value)| dict! { "key" => key, "value" => value }).collect()))
}

pub(super) fn from_entries(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("from_entries", args)?;
    let dict = Dict::new();
    for entry in collect(&value)? {
        let fields = mapping(&entry)?.pairs();
        let field = |wanted| {
            fields.iter().rfind(|(name, _)| name.to_str().eq_ignore_ascii_case(wanted)).map(|field| &field.1)
        };
        if let Some(key) = ["key", "name"].into_iter().filter_map(field).find(|key| key.is_true()) {
            dict.insert(methods::hashable(key.clone())?, field("value"));
        }
    }
    Ok(dict.into())
}

/// As in Salt, a method that does not exist gives `None`.
pub(super) fn method_call(runtime: &Runtime, value: Value, mut args: Args) -> Result<Value> {
    let name = if args.positional.is_empty() { args.take("f_name") } else { Some(args.positional.remove(0)) };
    let Some(name) = name else {
        bail!(Type, "method_call() missing 1 required positional argument: 'f_name'")
    };
    let name = string(&name)?;
    if let Some(method) = methods::lookup(require(&value)?, &name) {
        return method(&value, args);
    }
    let attribute =
        <dyn Dynamic>::of(&value).map(|object| object.attribute(runtime, &name)).transpose()?.flatten();
    attribute
        .as_ref()
        .and_then(<dyn Dynamic>::of)
        .map_or(Ok(Value::None), |method| method.call(runtime, args))
}
