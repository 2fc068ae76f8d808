//! Filters that read or rewrite text.

use brine_jinja::{Runtime, bind, collect, methods, require, text, truth};
use brine_text::codec::Codec;
use brine_text::number::{parse_float, parse_int, parse_or_keep, truncate};
use brine_text::{date, lines, path, shell};
use brine_value::{Args, BigInt, Dict, Error, ErrorKind, Result, Value, bail};

use super::{flag, no_arguments, octets, string, string_or};

pub(super) fn quote(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("quote", args)?;
    Ok(shell::quote(&if truth(&value)? { string(&value)? } else { "".into() }).into())
}

/// Unlike in `os.path.join`, an absolute part does not start afresh.
pub(super) fn path_join(_: &Runtime, value: Value, mut args: Args) -> Result<Value> {
    let parts = std::mem::take(&mut args.positional);
    bind("path_join", args, [], ["use_posixpath"])?;
    let normal = |part: &Value| Ok(path::normalize(&Codec::Utf8.decode(octets(part)?, "strict")?));
    let join =
        |head: String, part| normal(part).map(|tail: String| path::join(&head, tail.trim_start_matches('/')));
    let joined: Result<String> = parts.iter().try_fold(normal(&value)?, join);
    Ok(path::normalize(&joined?).into())
}

pub(super) fn strftime(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [format]) = bind("strftime", args, [], ["format"])?;
    Ok(date::strftime(&date::read(require(&value)?)?, &string_or(format, "%Y-%m-%d")?).into())
}

pub(super) fn to_bytes(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [encoding, errors]) = bind("to_bytes", args, [], ["encoding", "errors"])?;
    let Some(text) = value.as_str() else { return octets(&value).map(Value::bytes) };
    Codec::from_name(&string_or(encoding, "utf-8")?)?
        .encode(text, &string_or(errors, "strict")?)
        .map(Value::bytes)
}

pub(super) fn to_num(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("to_num", args)?;
    match require(&value)? {
        Value::Str(text) | Value::Markup(text) => Ok(parse_or_keep(text)),
        Value::Float(float) => truncate(*float).map(Value::from),
        Value::Bool(_) | Value::Int(_) => Ok(value.as_int().into()),
        Value::BigInt(_) => Ok(value),
        _ => bail!(
            Type,
            "int() argument must be a string, a bytes-like object or a real number, not '{}'",
            value.type_name()
        ),
    }
}

pub(super) fn is_hex(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("is_hex", args)?;
    Ok(value.as_str().and_then(|text| parse_int(text, 16)).is_some().into())
}

pub(super) fn contains_whitespace(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("contains_whitespace", args)?;
    Ok(string(&value)?.contains(lines::is_space).into())
}

/// As in Salt, what cannot be read is 0.
pub(super) fn human_to_bytes(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [default_unit, metric]) = bind("human_to_bytes", args, [], ["default_unit", "handle_metric"])?;
    let size = text(&value)?;
    let size = size.trim();
    let (amount, unit) = size.split_at(size.find(|c| !matches!(c, '0'..='9' | '.')).unwrap_or(size.len()));
    let unit = if unit.is_empty() {
        string_or(default_unit, "B")?.to_lowercase()
    } else {
        unit.trim().to_lowercase()
    };
    let (letter, suffix) = unit.split_at_checked(1).unwrap_or(("?", ""));
    let (power, base) = match ("bkmgtpezy".find(letter), suffix) {
        (Some(power @ 1..), "b") if flag(metric)? => (power, 1000),
        (Some(power @ 1..), "b" | "ib") | (Some(power), "") => (power, 1024),
        _ => return Ok(0.into()),
    };
    match (amount.parse::<u128>(), parse_float(amount)) {
        (Ok(whole), _) => Ok((BigInt::from(base).pow(power as u32) * whole).into()),
        (_, Some(float)) => truncate(float * f64::from(base).powi(power as i32)).map(Value::from),
        _ => Ok(0.into()),
    }
}

pub(super) fn to_snake_case(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("to_snake_case", args)?;
    let letters: Vec<char> = string(&value)?.chars().collect();
    let is_lower = |index: usize| letters.get(index).is_some_and(|c| c.is_lowercase());
    let mut out = String::new();
    for (index, letter) in letters.iter().enumerate() {
        if index > 0 && letter.is_uppercase() && (is_lower(index - 1) || is_lower(index + 1)) {
            out.push('_');
        }
        out.extend(letter.to_lowercase());
    }
    Ok(out.into())
}

pub(super) fn to_camelcase(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [upper_camel]) = bind("to_camelcase", args, [], ["uppercamel"])?;
    let first_capital = usize::from(!flag(upper_camel)?);
    let mut out = String::new();
    for (index, word) in string(&value)?.split('_').map(Value::from).enumerate() {
        let word =
            if index < first_capital { word } else { methods::call(&word, "capitalize", Args::default())? };
        out += &word.to_str();
    }
    Ok(out.into())
}

/// The rows of a table as the `mysql` client draws it, by the column `key`.
pub(super) fn mysql_to_dict(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([key], []) = bind("mysql_to_dict", args, ["key"], [])?;
    let lines = collect(&value)?.iter().map(string).collect::<Result<Vec<_>>>()?;
    let mut table = lines.iter().filter(|line| line.contains('|') && !line.starts_with('+')).map(|line| {
        let within_borders = line.rsplit_once('|').map_or("", |(cells, _)| cells);
        within_borders.split('|').skip(1).map(str::trim)
    });
    let headers: Vec<&str> = table.next().into_iter().flatten().collect();
    let rows = Dict::new();
    for cells in table {
        let row: Dict = headers.iter().copied().zip(cells.map(parse_or_keep)).collect();
        rows.insert(row.get(&key).ok_or_else(|| Error::new(ErrorKind::Key, key.repr()))?, row);
    }
    Ok(rows.into())
}
