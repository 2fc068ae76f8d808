//! Regular expressions.

use std::cell::RefCell;
use std::collections::HashMap;

use brine_jinja::{Runtime, bind, collect, truth};
use brine_text::glob;
use brine_text::regex::{self, Flags, Match, Regex};
use brine_value::{Args, Result, Str, Value};

use super::{context, flag, no_arguments, string};

const OPTIONS: [&str; 2] = ["ignorecase", "multiline"];

/// A loop can make any number of different patterns, so the cache starts afresh at this size.
const MAX_CACHED: usize = 256;

#[derive(Default)]
struct Compiled(RefCell<HashMap<(Str, Flags), Regex>>);

fn compile(
    runtime: &Runtime,
    pattern: &Value,
    [ignore_case, multiline]: [Option<Value>; 2],
) -> Result<Regex> {
    let key = (
        string(pattern)?,
        Flags::IGNORECASE.when(flag(ignore_case)?) | Flags::MULTILINE.when(flag(multiline)?),
    );
    let cache = context(runtime)?.cache::<Compiled>();
    let mut known = cache.0.borrow_mut();
    if let Some(regex) = known.get(&key) {
        return Ok(regex.clone());
    }
    if known.len() >= MAX_CACHED {
        known.clear();
    }
    let regex = Regex::new(&key.0, key.1)?;
    known.insert(key, regex.clone());
    Ok(regex)
}

/// The groups, or the whole match if the pattern has none.
fn groups(found: Option<Match>) -> Value {
    match found.map(|found| (found.as_str(), found.groups())) {
        None => Value::None,
        Some((whole, groups)) if groups.is_empty() => Value::tuple([whole.into()]),
        Some((_, groups)) => Value::Tuple(groups.into_iter().collect()),
    }
}

pub(super) fn regex_search(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([pattern], options) = bind("regex_search", args, ["rgx"], OPTIONS)?;
    compile(runtime, &pattern, options)?.search(&string(&value)?).map(groups)
}

pub(super) fn regex_match(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([pattern], options) = bind("regex_match", args, ["rgx"], OPTIONS)?;
    compile(runtime, &pattern, options)?.match_start(&string(&value)?).map(groups)
}

pub(super) fn is_match(runtime: &Runtime, value: Value, args: Args) -> Result<bool> {
    regex_match(runtime, value, args).map(|groups| !groups.is_none())
}

pub(super) fn regex_replace(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([pattern, replacement], options) = bind("regex_replace", args, ["rgx", "val"], OPTIONS)?;
    let (text, _) =
        compile(runtime, &pattern, options)?.replace(&string(&value)?, &string(&replacement)?, 0)?;
    Ok(text.into())
}

pub(super) fn regex_escape(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("regex_escape", args)?;
    Ok(regex::escape(&string(&value)?).into())
}

pub(super) fn check_lists(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [allowed, refused]) = bind("check_whitelist_blacklist", args, [], ["whitelist", "blacklist"])?;
    let text = string(&value)?;
    let is_allowed = is_listed(runtime, &text, &allowed.unwrap_or_default())?.unwrap_or(true);
    Ok((is_allowed && is_listed(runtime, &text, &refused.unwrap_or_default())? != Some(true)).into())
}

/// Each entry is tried as a glob and as a regular expression. `None` if there are no entries.
fn is_listed(runtime: &Runtime, text: &str, list: &Value) -> Result<Option<bool>> {
    if !truth(list)? {
        return Ok(None);
    }
    for entry in if list.as_str().is_some() { vec![list.clone()] } else { collect(list)? } {
        let pattern = string(&entry)?;
        let regex = compile(runtime, &format!(r"\A{pattern}\Z").into(), [None, None]);
        if glob::matches(&pattern, text) || regex.map_or(Ok(None), |regex| regex.match_start(text))?.is_some()
        {
            return Ok(Some(true));
        }
    }
    Ok(Some(false))
}
