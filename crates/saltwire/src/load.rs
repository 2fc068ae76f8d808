//! A job as Salt words it, in a publication to minions and in a client's command to publish.

use brine_protocol::{Call, Handling, TargetSpec};
use brine_value::{Args, Data, Result, Str, bail};
use brine_yaml::argument;

const KEYWORD_MARKER: &str = "__kwarg__";

/// `fun` and `arg`. A list of functions has a list of arguments for each.
pub fn call(load: &Data) -> Result<Call> {
    let arguments = load.get("arg").and_then(Data::as_list).unwrap_or_default();
    let part = |(index, function): (usize, &Data)| {
        single_call(&function.to_string(), arguments.get(index).and_then(Data::as_list).unwrap_or_default())
    };
    match load.get("fun") {
        Some(Data::Str(function)) => single_call(function, arguments),
        Some(Data::List(functions)) if functions.len() == 1 => part((0, &functions[0])),
        Some(Data::List(functions)) => {
            Ok(Call::compound(&functions.iter().enumerate().map(part).collect::<Result<Vec<_>>>()?))
        }
        _ => bail!(Invocation, "The job names no function"),
    }
}

/// As for Salt's minion, a marked dict holds keywords, and so does text of the form `name=value`.
fn single_call(function: &str, arguments: &[Data]) -> Result<Call> {
    let mut args = Args::default();
    for item in arguments {
        let keywords = item.as_map().filter(|_| item.get(KEYWORD_MARKER) == Some(&Data::Bool(true)));
        match (keywords, item.as_str().and_then(argument::split_keyword)) {
            (Some(keywords), _) => (keywords.iter())
                .filter(|(name, _)| name.as_str() != Some(KEYWORD_MARKER))
                .for_each(|(name, value)| args.set(&name.to_string(), value.thaw())),
            (_, Some((name, text))) => args.set(name, argument::parse(text)),
            _ => args.positional.push(item.thaw()),
        }
    }
    Call::new(function, &args)
}

/// A client puts its `options` in a dict of their own, and a master puts them in the load.
pub fn target(load: &Data, options: &Data) -> Result<TargetSpec> {
    let Some(expression) = load.get("tgt").cloned() else { bail!(Invocation, "The job has no target") };
    let kind = load.get("tgt_type").and_then(Data::as_str).unwrap_or("glob").into();
    let delimiter = options.get("delimiter").and_then(Data::as_str).unwrap_or(":").into();
    Ok(TargetSpec { kind, expression, delimiter })
}

pub fn handling(load: &Data, options: &Data) -> Handling {
    let returners = load.get("ret").and_then(Data::as_str).unwrap_or_default().split(',');
    let given = |name| options.get(name).filter(|value| value.is_true());
    Handling {
        returners: returners.filter(|name| !name.is_empty()).map(Str::from).collect(),
        ret_config: given("ret_config").and_then(Data::as_str).map(Str::from),
        ret_kwargs: given("ret_kwargs").cloned().unwrap_or_default(),
        metadata: given("metadata").cloned().unwrap_or_default(),
        ..Handling::default()
    }
}

/// The options that are asked for and that Brine cannot honour.
pub fn unsupported(options: &Data) -> impl Iterator<Item = &'static str> {
    let names = ["module_executors", "executor_opts", "start_event"].into_iter();
    names.filter(|name| options.get(name).is_some_and(Data::is_true))
}
