//! Reaching into nested data, and rebuilding it.

use brine_jinja::{Runtime, bind, collect, methods, require};
use brine_text::codec::Codec;
use brine_value::limits::{MAX_DEPTH, MAX_ITEMS};
use brine_value::{Args, Data, Dict, List, Result, Value, args, bail, traverse};

use super::collections::is_iterable_but_not_text;
use super::{count, flag, given, mapping, string, string_or};

pub(super) fn traverse(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([key], [default, delimiter]) = bind("traverse", args, ["key"], ["default", "delimiter"])?;
    let found = traverse::get_by(require(&value)?, require(&key)?, &string_or(delimiter, ":")?);
    Ok(found.or(default).unwrap_or_default())
}

/// For a `*_dict_key_value` filter: the dict that holds the last key, that key, and the new value.
fn locate(action: &str, root: &Value, args: Args) -> Result<(Dict, Value, Value)> {
    let name = format!("{action}_dict_key_value");
    let ([keys, value], [delimiter, ordered_dict]) =
        bind(&name, args, ["keys", "value"], ["delimiter", "ordered_dict"])?;
    let keys = string(&keys)?;
    let new_dict = if flag(ordered_dict)? { || Dict::new().into_ordered_dict() } else { Dict::new };
    let (parent, key) = traverse::parent_of(mapping(root)?, &keys, &string_or(delimiter, ":")?, new_dict)?;
    Ok((parent, key.into(), value))
}

pub(super) fn set(_: &Runtime, root: Value, args: Args) -> Result<Value> {
    let (parent, key, value) = locate("set", &root, args)?;
    parent.insert(key, value);
    Ok(root)
}

/// Calls `method` on the nested list or dict, which is made if there is none.
pub(super) fn grow(method: &str, root: Value, args: Args) -> Result<Value> {
    let (parent, key, value) = locate(method, &root, args)?;
    let empty = || if method == "update" { Dict::new().into() } else { List::new().into() };
    let target = given(parent.get(&key)).unwrap_or_else(empty);
    parent.insert(key, &target);
    let class = target.type_name();
    let Some(call) = methods::lookup(&target, method) else {
        bail!(Invocation, "The last key contains a <class '{class}'>, which cannot {method}.")
    };
    if call(&target, args![&value]).is_err() {
        bail!(
            Invocation,
            "Cannot {method} <class '{class}'> with a <class '{}'>.",
            require(&value)?.type_name()
        );
    }
    Ok(root)
}

pub(super) fn flatten(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [levels, keep_nulls]) = bind("flatten", args, [], ["levels", "preserve_nulls"])?;
    let levels = given(levels).as_ref().map_or(Ok(usize::MAX), count)?;
    let keep_nulls = flag(keep_nulls)?;
    let (mut flat, mut visited) = (Vec::new(), 0);
    let mut open = vec![collect(&value)?.into_iter()];
    while let Some(items) = open.last_mut() {
        visited += 1;
        match items.next() {
            None => _ = open.pop(),
            Some(_) if open.len() > MAX_DEPTH => bail!(Limit, "Reference cycle detected. Check input list."),
            Some(_) if visited > MAX_ITEMS => bail!(Limit, "The data has more than {MAX_ITEMS} items"),
            Some(item) if !keep_nulls && (item.is_none() || item == "None" || item == "null") => {}
            Some(item) if open.len() <= levels && is_iterable_but_not_text(&item)? => {
                open.push(collect(&item)?.into_iter())
            }
            Some(item) => flat.push(item),
        }
    }
    Ok(flat.into())
}

pub(super) fn encode_dict(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    mapping(&value)?;
    encode_all("json_encode_dict", &value, args)
}

pub(super) fn encode_list(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    encode_all("json_encode_list", &collect(&value)?.into(), args)
}

/// A copy with every string as bytes.
fn encode_all(filter: &str, value: &Value, args: Args) -> Result<Value> {
    let ([], [encoding, errors, keep]) = bind(filter, args, [], ["encoding", "errors", "keep"])?;
    let (codec, errors, keep) =
        (Codec::from_name(&string_or(encoding, "utf-8")?)?, string_or(errors, "strict")?, flag(keep)?);
    let encode = |text: &str| match codec.encode(text, &errors) {
        Err(_) if keep => Ok(text.into()),
        encoded => encoded.map(|bytes| Data::Bytes(bytes.into())),
    };
    Ok(map_strings(&value.freeze()?, &encode)?.thaw())
}

fn map_strings(data: &Data, change: &dyn Fn(&str) -> Result<Data>) -> Result<Data> {
    let inner = |item| map_strings(item, change);
    Ok(match data {
        Data::Str(text) => change(text)?,
        Data::List(items) => Data::List(items.iter().map(inner).collect::<Result<_>>()?),
        Data::Map(entries) => Data::Map(
            entries.iter().map(|(key, item)| Ok((inner(key)?, inner(item)?))).collect::<Result<_>>()?,
        ),
        other => other.clone(),
    })
}
