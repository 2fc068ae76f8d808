//! Filters on sequences and mappings, and on any value.

use brine_value::{Args, List, Result, Value, args, bail};

use super::attributes::Path;
use super::{flag, given, no_arguments};
use crate::access::text_like;
use crate::iteration::check_count;
use crate::objects::Generator;
use crate::operators::Arithmetic;
use crate::undefined::refuse_undefined;
use crate::{
    Library, Runtime, bind, collect, generator, is_undefined, iterate, markup, methods, require, text, truth,
};

pub static LIBRARY: Library = Library {
    filters: &[
        ("default", default),
        ("d", default),
        ("length", length),
        ("count", length),
        ("attr", attribute),
        ("batch", batch),
        ("first", first),
        ("items", items),
        ("join", join),
        ("last", last),
        ("list", |_, value, args| {
            no_arguments("list", args).and(collect(&value)).map(|items| List::from(items).into())
        }),
        ("random", random),
        ("reverse", reverse),
        ("slice", slice),
        ("sum", sum),
    ],
    ..Library::EMPTY
};

fn default(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [default, boolean]) = bind("default", args, [], ["default_value", "boolean"])?;
    let is_missing = is_undefined(&value) || (flag(boolean)? && !truth(&value)?);
    Ok(if is_missing { default.unwrap_or_else(|| "".into()) } else { value })
}

fn length(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("length", args)?;
    crate::length(&value).map(Value::from)
}

fn attribute(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([name], []) = bind("attr", args, ["name"], [])?;
    let found = runtime.python_attribute(refuse_undefined(&value)?, &text(&name)?)?;
    Ok(found.unwrap_or_else(|| runtime.absent(&value, &name)))
}

fn items(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("items", args)?;
    let entries = match &value {
        Value::Dict(_) => collect(&methods::call(&value, "items", args![])?)?,
        _ if is_undefined(&value) => Vec::new(),
        _ => bail!(Type, "Can only get item pairs from a mapping."),
    };
    Ok(generator("generator", entries.into_iter().map(Ok)))
}

fn first(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("first", args)?;
    iterate(&value)?.next().unwrap_or_else(|| Ok(runtime.undefined("No first item, sequence was empty.")))
}

fn is_reversible(value: &Value) -> bool {
    !matches!(value, Value::Set(_)) && value.as_object::<Generator>().is_none() && iterate(value).is_ok()
}

fn last(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("last", args)?;
    let item = match require(&value)? {
        Value::List(list) => list.items().last().cloned(),
        _ if is_reversible(&value) => collect(&value)?.pop(),
        _ => bail!(Type, "'{}' object is not reversible", value.type_name()),
    };
    Ok(item.unwrap_or_else(|| runtime.undefined("No last item, sequence was empty.")))
}

fn reverse(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("reverse", args)?;
    if let Some(text) = require(&value)?.as_str() {
        return Ok(text_like(&value, text.chars().rev().collect::<String>()));
    }
    if iterate(&value).is_err() {
        bail!(Syntax, "argument must be iterable");
    }
    let reversed = collect(&value)?.into_iter().rev();
    Ok(match &value {
        Value::List(_) => generator("list_reverseiterator", reversed.map(Ok)),
        _ if is_reversible(&value) => generator("reversed", reversed.map(Ok)),
        _ => Value::List(reversed.collect()),
    })
}

fn random(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("random", args)?;
    crate::length(&value)?;
    Ok(fastrand::choice(collect(&value)?)
        .unwrap_or_else(|| runtime.undefined("No random item, sequence was empty.")))
}

fn followed(runtime: &Runtime, items: &Value, attribute: Option<Value>) -> Result<Vec<Value>> {
    let path = Path::new(attribute, None);
    iterate(items)?.map(|item| path.follow(runtime, &item?)).collect()
}

fn join(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [separator, attribute]) = bind("join", args, [], ["d", "attribute"])?;
    let separator = separator.unwrap_or_else(|| "".into());
    markup::join(&followed(runtime, &value, attribute)?, &separator, runtime.autoescape.get())
}

fn sum(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [attribute, start]) = bind("sum", args, [], ["attribute", "start"])?;
    let start = start.unwrap_or(Value::Int(0));
    if start.as_str().is_some() {
        bail!(Type, "sum() can't sum strings [use ''.join(seq) instead]");
    }
    followed(runtime, &value, attribute)?.iter().try_fold(start, |total, item| {
        runtime.step()?;
        Arithmetic::Add.apply(&total, item)
    })
}

fn batch(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([size], [filler]) = bind("batch", args, ["linecount"], ["fill_with"])?;
    let (size, filler) = (methods::integer(&size)?, given(filler));
    let mut items = collect(&value)?;
    // Jinja ends a batch when it is full, which one of no items is only at the start.
    let empty = (size == 0 && !items.is_empty()).then_some(&[][..]);
    let size = usize::try_from(size).unwrap_or(0);
    if let Some(filler) = filler.filter(|_| size > 0) {
        check_count(size)?;
        items.resize(items.len().next_multiple_of(size), filler);
    }
    let size = if size == 0 { usize::MAX } else { size };
    Ok(generator(
        "generator",
        empty.into_iter().chain(items.chunks(size)).map(|batch| Ok(batch.to_vec().into())),
    ))
}

fn slice(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([count], [filler]) = bind("slice", args, ["slices"], ["fill_with"])?;
    let (count, filler) = (methods::integer(&count)?, given(filler));
    if count == 0 {
        bail!(ZeroDivision, "integer division or modulo by zero");
    }
    let count = usize::try_from(count).unwrap_or(0);
    check_count(count)?;
    let mut items = collect(&value)?.into_iter();
    let total = items.len();
    let slices = (0..count).map(|index| {
        let is_longer = index < total % count;
        let own = items.by_ref().take(total / count + usize::from(is_longer));
        Ok(Value::List(own.chain(filler.clone().filter(|_| !is_longer)).collect()))
    });
    Ok(generator("generator", slices))
}
