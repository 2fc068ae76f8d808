//! Slots: arguments such as `__slot__:salt:test.echo(hi)`, worked out just before their state runs.

use brine_runtime::Context;
use brine_value::{Args, Dict, Result, Value, traverse};

const PREFIX: &str = "__slot__:";

/// Fills slots that are arguments, items of a list, or values of a dict or of a list's dict.
pub fn fill(context: &Context, args: &mut Args) -> Result<()> {
    for argument in args.positional.iter_mut().chain(args.named.iter_mut().map(|(_, value)| value)) {
        let Value::List(list) = argument else {
            fill_item(context, argument)?;
            continue;
        };
        let mut items = list.to_vec();
        items.iter_mut().try_for_each(|item| fill_item(context, item))?;
        *list.items_mut() = items;
    }
    Ok(())
}

fn fill_item(context: &Context, item: &mut Value) -> Result<()> {
    match (slot_in(item), item.as_dict()) {
        (Some(slot), _) => *item = evaluate(context, slot)?,
        (_, Some(dict)) => fill_values(context, dict)?,
        _ => {}
    }
    Ok(())
}

fn fill_values(context: &Context, dict: &Dict) -> Result<()> {
    for (key, value) in dict.pairs() {
        if let Some(slot) = slot_in(&value) {
            dict.insert(key, evaluate(context, slot)?);
        }
    }
    Ok(())
}

fn slot_in(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| text.starts_with(PREFIX))
}

/// As in Salt, a malformed slot stays as it is.
fn evaluate(context: &Context, text: &str) -> Result<Value> {
    let slot = text.strip_prefix(PREFIX).and_then(|rest| rest.strip_prefix("salt:")).and_then(Slot::parse);
    let Some(slot) = slot.filter(|slot| context.registry().functions.get(context, &slot.function).is_some())
    else {
        log::warn!("Malformed slot: {text}. Write '{PREFIX}salt:module.function(arguments)'");
        return Ok(text.into());
    };
    let mut answer = context.call(&slot.function, slot.args)?;
    if let Some(path) = slot.path {
        answer = traverse::get(&answer, path, ".").unwrap_or_default();
    }
    match (slot.suffix, answer.as_str()) {
        (Some(suffix), Some(start)) => answer = [start, suffix].concat().into(),
        (Some(_), None) => log::error!("Ignoring slot append, slot result is not a string"),
        (None, _) => {}
    }
    Ok(answer)
}

/// `function(arguments).path ~ suffix`. Every argument is text.
#[derive(Debug)]
struct Slot<'a> {
    function: String,
    args: Args,
    path: Option<&'a str>,
    suffix: Option<&'a str>,
}

impl<'a> Slot<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (function, rest) = text.split_once('(')?;
        let (args, rest) = parse_arguments(rest)?;
        let (path, suffix) =
            rest.split_once('~').map_or((rest, None), |(path, suffix)| (path, Some(suffix.trim())));
        let unquote = |text: &'a str| {
            ['"', '\'']
                .into_iter()
                .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
                .unwrap_or(text)
        };
        let path = path.split_once('.').map(|(_, path)| path.trim());
        Some(Self { function: function.trim().into(), args, path, suffix: suffix.map(unquote) })
    }
}

/// Reads up to the closing parenthesis, and returns what follows. Spaces count only within quotes.
fn parse_arguments(text: &str) -> Option<(Args, &str)> {
    let (mut args, mut characters) = (Args::default(), text.chars());
    let (mut key, mut word, mut closers) = (None::<String>, None::<String>, Vec::new());
    loop {
        match characters.next()? {
            quote @ ('"' | '\'') => read_quoted(&mut characters, quote, word.get_or_insert_default())?,
            '\\' => word.get_or_insert_default().push(characters.next()?),
            '=' if closers.is_empty() => key = word.take(),
            end @ (',' | ')') if closers.is_empty() => {
                match (key.take(), word.take()) {
                    (Some(key), value) => args.set(&key, value.unwrap_or_default()),
                    (None, value) => args.positional.extend(value.map(Value::from)),
                }
                if end == ')' {
                    return Some((args, characters.as_str()));
                }
            }
            space if space.is_whitespace() => {}
            other => {
                match other {
                    '(' => closers.push(')'),
                    '[' => closers.push(']'),
                    '{' => closers.push('}'),
                    ')' | ']' | '}' if closers.pop() != Some(other) => return None,
                    _ => {}
                }
                word.get_or_insert_default().push(other);
            }
        }
    }
}

fn read_quoted(characters: &mut std::str::Chars, quote: char, word: &mut String) -> Option<()> {
    loop {
        match characters.next()? {
            end if end == quote => return Some(()),
            '\\' => match characters.next()? {
                escaped if escaped == quote || escaped == '\\' => word.push(escaped),
                other => word.extend(['\\', other]),
            },
            other => word.push(other),
        }
    }
}
