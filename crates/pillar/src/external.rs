//! External pillars: the `ext_pillar` setting.

mod git;

use brine_runtime::{Context, Kind};
use brine_text::{shell, suggest};
use brine_value::{Args, Dict, Error, ErrorKind, Result, Value, args, bail, json};

use crate::compiler::Policy;

type Parser = fn(&str) -> Result<Value>;

/// Each runs a command, and reads what it prints.
const COMMANDS: [(&str, Parser); 2] = [("cmd_json", json::load), ("cmd_yaml", brine_yaml::load)];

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
    let built_in = COMMANDS.iter().find(|(known, _)| *known == name);
    let function = format!("{name}.ext_pillar");
    if context.find_extension(Kind::PILLAR, &function, built_in.is_some())?.is_some() {
        let mut args = match settings {
            Value::Dict(named) => Args::from_dict(&named),
            other => Args { positional: other.to_vec().unwrap_or_else(|| vec![other]), named: Vec::new() },
        };
        args.positional.splice(..0, [Value::from(&context.node().id), pillar.into()]);
        return context.with_pillar(pillar.clone()).call_extension(Kind::PILLAR, &function, args);
    }
    if name == git::MODULE.name {
        let mut args = args![&context.node().id, pillar];
        args.positional.extend(settings.to_vec().unwrap_or_else(|| vec![settings]));
        return context.call_with(&git::EXT_PILLAR, &function, args);
    }
    let Some((_, parse)) = built_in else {
        let error = Error::new(ErrorKind::Unavailable, "Brine lacks it, and no _pillar module supplies it");
        return Err(match suggest::closest(name, COMMANDS.map(|(known, _)| known)) {
            Some(known) => error.with_hint(format!("did you mean '{known}'?")),
            None => error,
        });
    };
    parse(&output_of(context, &settings.to_str())?)
}

fn output_of(context: &Context, command: &str) -> Result<String> {
    let id = &context.node().id;
    // The command may put quotes of its own around `%s`, so no quoting of the id would be safe.
    if command.contains("%s") && (shell::quote(id) != **id || id.starts_with('-')) {
        bail!(Invocation, "the minion id '{id}' cannot be passed to a shell as it is");
    }
    let ran = context.call("cmd.run_all", args![command.replace("%s", id); "python_shell" => true])?;
    let field = |name| ran.get(name).unwrap_or_default();
    if field("retcode").is_true() {
        bail!(Execution, "the command exited with status {}", field("retcode"));
    }
    Ok(field("stdout").to_string())
}
