//! Salt's outputters: the ways of printing what a function returned.

mod highstate;
mod key;
mod nested;
mod options;
mod palette;
mod plain;
mod serialized;
mod table;

use brine_text::suggest;
use brine_value::limits::{MAX_DEPTH, MAX_ITEMS};
use brine_value::{Error, ErrorKind, Result, Value, bail};

pub use options::Options;

type Outputter = fn(&Value, &Options) -> Result<String>;

const OUTPUTTERS: [(&str, Outputter); 12] = [
    ("highstate", highstate::format),
    ("json", serialized::json),
    ("key", key::format),
    ("nested", nested::format),
    ("newline_values_only", plain::values_only),
    ("no_return", plain::no_return),
    ("pprint", plain::pprint),
    ("quiet", |_, _| Ok(String::new())),
    ("raw", |data, _| Ok(data.to_string())),
    ("table", table::format),
    ("txt", plain::txt),
    ("yaml", serialized::yaml),
];

/// The text that Salt prints for `data`, which is usually a dict from minion id to answer.
/// It ends with a newline unless it is empty.
pub fn format(outputter: &str, data: &Value, options: &Options) -> Result<String> {
    let outputter = find(outputter)?;
    check_size(data, 0, &mut 0)?;
    let mut text = outputter(data, options)?;
    text.truncate(text.trim_end().len());
    if !text.is_empty() {
        text.push('\n');
    }
    Ok(text)
}

pub fn names() -> [&'static str; OUTPUTTERS.len()] {
    OUTPUTTERS.map(|(name, _)| name)
}

fn find(name: &str) -> Result<Outputter> {
    let name = match name {
        "text" => "txt",
        "" | "grains" => "nested",
        _ => name,
    };
    if let Some((_, outputter)) = OUTPUTTERS.iter().find(|(known, _)| *known == name) {
        return Ok(*outputter);
    }
    let names = names();
    let message = format!("Invalid outputter {name} specified; choose from {}", names.join(", "));
    let error = Error::new(ErrorKind::Invocation, message);
    Err(match suggest::closest(name, names) {
        Some(known) => error.with_hint(format!("did you mean '{known}'?")),
        None => error,
    })
}

/// Lets each outputter recurse without counting.
fn check_size(value: &Value, depth: usize, items: &mut usize) -> Result<()> {
    *items += 1;
    if depth > MAX_DEPTH {
        bail!(Limit, "The answer holds itself, or is nested more than {MAX_DEPTH} levels deep");
    }
    if *items > MAX_ITEMS {
        bail!(Limit, "The answer has more than {MAX_ITEMS} items");
    }
    let check = |item: &Value| check_size(item, depth + 1, items);
    match value {
        Value::Dict(dict) => dict.entries().values().try_for_each(check),
        Value::List(list) => list.items().iter().try_for_each(check),
        Value::Tuple(tuple) => tuple.iter().try_for_each(check),
        _ => Ok(()),
    }
}
