//! What Python may ask of Brine while it runs.

use brine_runtime::{Body, Context, Function, Kind, Namespace, Source, Template};
use brine_text::version;
use brine_value::{Args, Dict, FromValue, List, Result, Value, bail, dict, list};

use crate::session::{Session, announce};
use crate::states;

pub fn serve(session: &Session, context: &Context, verb: &str, args: &[Value]) -> Result<Value> {
    match (verb, args) {
        ("resolve", [kind, name]) => resolve(session, context, kind_named(kind)?, &name.to_str()),
        ("names", [kind]) => Ok(names(session, context, kind_named(kind)?).into()),
        ("function", [name, positional, named]) => context.call_with(
            built_in(context, &context.registry().functions, name)?,
            &name.to_str(),
            arguments(positional, named)?,
        ),
        ("runner", [name, positional, named]) => {
            context.call_in(&context.registry().runners, &name.to_str(), arguments(positional, named)?)
        }
        ("state", [name, positional, named, is_dry]) => {
            let args = arguments(positional, named)?;
            let function = built_in(context, &context.registry().states, name)?;
            states::call_built_in(context, function, &name.to_str(), args, is_dry.is_true()).map(Value::from)
        }
        ("render", [name, text, variables]) => {
            with_template(context, &text.to_str(), variables, |template| {
                Ok(context.render_data(template, Some(&name.to_str()))?.data)
            })
        }
        ("template", [engine, text, variables]) => {
            with_template(context, &text.to_str(), variables, |template| {
                context.render_text(template, &engine.to_str()).map(Value::from)
            })
        }
        ("filter", [name, positional, named]) => filter(context, &name.to_str(), positional, named),
        ("entry", [mapping, key]) if *mapping == "opts" && *key == "pillar" => {
            Ok(list![context.pillar()?].into())
        }
        ("entry", [mapping, key]) => {
            Ok(live(context, mapping)?.get(key).into_iter().collect::<List>().into())
        }
        ("environment", [changes]) => share_environment(context, &Dict::from_value(changes.clone())?),
        ("is_module", [kind, name]) => {
            let modules = built_ins(context, kind_named(kind)?).map(Namespace::modules).unwrap_or_default();
            Ok(modules.iter().any(|module| *name == module.name).into())
        }
        ("entries", [mapping]) => live(context, mapping).map(Value::from),
        ("set", [mapping, key, value]) => {
            live(context, mapping).map(|dict| dict.insert(key, value)).map(Value::from)
        }
        ("retcode", [retcode]) => {
            i32::from_value(retcode.clone()).map(|code| context.set_retcode(code)).map(Value::from)
        }
        ("yaml.load", [text, by_salts_rules]) if by_salts_rules.is_true() => brine_yaml::load(&text.to_str()),
        ("yaml.load", [text, _]) => brine_yaml::load_standard(&text.to_str()),
        ("yaml.argument", [text]) => Ok(brine_yaml::argument::parse(&text.to_str())),
        ("version.compare", [a, b]) => Ok((version::compare(&a.to_str(), &b.to_str()) as i32).into()),
        _ => bail!(Value, "Python asked for '{verb}', which Brine does not know"),
    }
}

fn kind_named(folder: &Value) -> Result<Kind> {
    let Some(kind) = Kind::ALL.into_iter().find(|kind| *folder == kind.folder) else {
        bail!(Value, "There are no modules of the kind '{folder}'");
    };
    Ok(kind)
}

fn built_ins(context: &Context, kind: Kind) -> Option<&Namespace> {
    let registry = context.registry();
    [
        (Kind::MODULES, &registry.functions),
        (Kind::STATES, &registry.states),
        (Kind::RUNNERS, &registry.runners),
    ]
    .into_iter()
    .find_map(|(held, namespace)| (held == kind).then_some(namespace))
}

fn built_in(context: &Context, namespace: &Namespace, name: &Value) -> Result<&'static Function> {
    let Some(function) = namespace.built_in(context, &name.to_str())? else {
        bail!(Unavailable, "'{name}' is not built into Brine");
    };
    Ok(function)
}

/// `None` for a built-in. Otherwise where the function is, so that Python calls it directly, and its
/// exceptions and objects pass untouched.
fn resolve(session: &Session, context: &Context, kind: Kind, name: &str) -> Result<Value> {
    if let Some(namespace) = built_ins(context, kind)
        && !matches!(namespace.find(context, name)?.body, Body::Extension)
    {
        return Ok(Value::None);
    }
    match session.find(context, kind, name, false)? {
        Some(found) => {
            announce(&found.file, name);
            Ok(list![session.address(context, kind, &found.file), found.function.name].into())
        }
        None => bail!(Unavailable, "'{name}' is not available."),
    }
}

fn names(session: &Session, context: &Context, kind: Kind) -> Vec<String> {
    let all =
        built_ins(context, kind).map_or_else(|| session.list(context, kind, ""), |it| it.available(context));
    all.into_iter().map(|(name, _)| name).collect()
}

fn arguments(positional: &Value, named: &Value) -> Result<Args> {
    let named = Args::from_dict(&Dict::from_value(named.clone())?);
    Ok(Args { positional: Vec::from_value(positional.clone())?, ..named })
}

/// Takes in Python's changes, and answers with every variable.
fn share_environment(context: &Context, changes: &Dict) -> Result<Value> {
    for (name, value) in changes.pairs() {
        context.writer().set_child_variable(&name.to_str(), value.as_str());
    }
    Ok(context.host().child_variables().into_iter().collect::<Dict>().into())
}

fn with_template(
    context: &Context,
    text: &str,
    variables: &Value,
    render: impl FnOnce(&Template) -> Result<Value>,
) -> Result<Value> {
    let variables = Dict::from_value(variables.clone())?;
    let (saltenv, sls) = (context.saltenv(), variables.get("sls").map(|sls| sls.to_str()));
    render(&Template {
        name: "",
        source: Source::Text(text),
        saltenv: &saltenv,
        sls: sls.as_deref(),
        variables,
    })
}

/// One of Salt's Jinja filters, many of which are also functions in `salt.utils`.
fn filter(context: &Context, name: &str, positional: &Value, named: &Value) -> Result<Value> {
    let answer = Dict::new();
    let variables = dict! { "answer" => &answer, "positional" => positional, "named" => named };
    let text = format!("{{% do answer.update(value=positional[0] | {name}(*positional[1:], **named)) %}}");
    with_template(context, &text, &variables.into(), |template| {
        context.render_text(template, "jinja")?;
        Ok(answer.get("value").unwrap_or_default())
    })
}

/// The dict behind a dunder name.
fn live(context: &Context, name: &Value) -> Result<Dict> {
    let state = context.running_state();
    Ok(match name.as_str().unwrap_or_default() {
        "grains" => context.grains().clone(),
        "pillar" => context.pillar()?.clone(),
        "opts" => context.opts().clone(),
        "low" => state.map(|state| state.low.clone()).unwrap_or_default(),
        "running" => state.map(|state| state.results.clone()).unwrap_or_default(),
        "run" => dict! { "lowstate" => state.map_or_else(Vec::new, |state| state.all.to_vec()) },
        "job" => dict! { "saltenv" => context.saltenv(), "jid" => &context.job().jid },
        _ => bail!(Value, "Python asked for __{name}__, which Brine does not know"),
    })
}
