//! External pillars: the `ext_pillar` setting.

mod command;
mod file_tree;
mod git;
mod stack;

use brine_runtime::{Body, Context, Kind, Registry};
use brine_text::suggest;
use brine_value::{Args, Dict, Error, ErrorKind, Result, Value};

use crate::compiler::Policy;

/// Adds the sources that need no database.
pub fn register(registry: &mut Registry) {
    registry.pillars.add(&[&command::JSON, &command::YAML, &file_tree::MODULE, &git::MODULE, &stack::MODULE]);
}

/// Merges each source into `pillar` in turn. One that fails is left out and added to `errors`.
pub(crate) fn merge_all(context: &Context, policy: Policy, pillar: &Dict, errors: &mut Vec<Error>) {
    let sources = context.opts().get("ext_pillar").and_then(|sources| sources.to_vec()).unwrap_or_default();
    for source in sources {
        let Some(source) = source.as_dict() else {
            errors.push(Error::new(ErrorKind::Config, "The \"ext_pillar\" option is malformed"));
            continue;
        };
        for (name, settings) in source.pairs() {
            match load(context, &name.to_str(), settings, pillar) {
                Ok(Value::Dict(data)) => policy.merge(pillar, &data),
                Ok(other) if !other.is_true() => {}
                Ok(_) => errors.push(failure(&name, Error::new(ErrorKind::Type, "it did not give a dict"))),
                Err(error) => errors.push(failure(&name, error)),
            }
        }
    }
}

fn failure(name: &Value, error: Error) -> Error {
    error.reword(ErrorKind::Render, |cause| format!("Failed to load ext_pillar {name}: {cause}"))
}

fn load(context: &Context, name: &str, settings: Value, pillar: &Dict) -> Result<Value> {
    let (sources, full_name) = (&context.registry().pillars, format!("{name}.ext_pillar"));
    let built_in = sources.built_in(context, &full_name)?;
    let own = context.find_extension(Kind::PILLAR, &full_name, built_in.is_some())?;
    let Some(function) = own.or(built_in) else {
        let error = Error::new(ErrorKind::Unavailable, "Brine lacks it, and no _pillar module supplies it");
        return Err(match suggest::closest(name, sources.modules().iter().map(|module| module.name)) {
            Some(known) => error.with_hint(format!("did you mean '{known}'?")),
            None => error,
        });
    };
    let mut args = match settings {
        Value::Dict(named) => Args::from_dict(&named),
        other => Args { positional: other.one_or_many(), named: Vec::new() },
    };
    args.positional.splice(..0, [Value::from(&context.node().id), pillar.into()]);
    let context = context.with_pillar(pillar.clone());
    match function.body {
        Body::Extension => context.call_extension(Kind::PILLAR, &full_name, args),
        _ => context.call_with(function, &full_name, args),
    }
}
