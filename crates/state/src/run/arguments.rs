//! Which of a state's low data its function receives.

use brine_runtime::Body;
use brine_text::suggest;
use brine_value::{Args, Error, ErrorKind, Result, Str, Value};

use super::task::Call;
use crate::keywords;

/// Containers are copied, so a function that changes its arguments affects no other state.
pub fn for_call(call: &Call) -> Result<Args> {
    let takes_any = call.function.takes_any();
    let hears_runner = takes_any && matches!(call.function.body, Body::Extension);
    let (mut args, mut unknown) = (Args::default(), Vec::new());
    args.named.reserve(call.low.len());
    for (key, value) in call.low.entries().iter() {
        let key = key.to_str();
        let is_runners = || keywords::is_global(&key) || (&*key == "test" && call.leaves_test_to_runner());
        let is_taken = call.takes(&key) || (hears_runner && matches!(&*key, "__agg__" | "__reqs__"));
        if &*key == "umask" || (!is_taken && is_runners()) {
            continue;
        }
        if is_taken || takes_any {
            let is_container = matches!(value, Value::Dict(_) | Value::List(_));
            args.named.push((key, if is_container { value.deep_copy() } else { value.clone() }));
        } else if call.function.name != "mod_watch" {
            unknown.push(key);
        }
    }
    match unknown.split_last() {
        None => Ok(args),
        Some((last, others)) => Err(refuse(call, others, last)),
    }
}

fn refuse(call: &Call, others: &[Str], last: &str) -> Error {
    let sentence = match others {
        [] => format!("'{last}' is an invalid keyword argument for '{}'", call.name),
        _ => format!(
            "'{}' and '{last}' are invalid keyword arguments for '{}'",
            others.join("', '"),
            call.name
        ),
    };
    let error = Error::new(ErrorKind::Invocation, sentence);
    let known = call.function.params().iter().map(|param| param.name).chain(keywords::suggestions());
    match suggest::closest(last, known) {
        Some(known) => error.with_hint(format!("did you mean '{known}'?")),
        None => error,
    }
}
