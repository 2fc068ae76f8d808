//! One declaration of a reactor file, in either of Salt's styles of argument.

use brine_protocol::client::Submission;
use brine_protocol::{Call, Handling, TargetSpec};
use brine_runners::{Family, arguments};
use brine_runtime::prelude::*;
use brine_value::Data;

/// Salt's name for whoever starts a reaction. No reaction answers an event of this user.
pub(crate) const USER: &str = "Reactor";

#[derive(Clone, Debug)]
pub(crate) struct Reaction {
    pub id: Str,
    pub action: Action,
    /// A list of those in its [`Self::content`].
    pub secrets: Data,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    /// Salt's `local`.
    Job(Box<Submission>),
    Here(Family, Call),
}

impl Reaction {
    /// `declaration` is such as `local.state.apply`, and `options` holds what is listed under it.
    pub fn read(view: &View, id: Str, declaration: &str, options: &Dict) -> Result<Self> {
        let (kind, function) = declaration.split_once('.').unwrap_or((declaration, ""));
        let family = match kind {
            _ if function.is_empty() => bail!(Invocation, "'{declaration}' names no function"),
            "local" | "cmd" => {
                return Ok(Self {
                    action: Action::Job(Box::new(job(view, &id, function, options)?)),
                    id,
                    secrets: Data::None,
                });
            }
            "runner" => Family::Runner,
            "wheel" => Family::Wheel,
            "caller" => Family::Caller,
            _ => bail!(
                Invocation,
                "'{declaration}' is not a reaction: it must begin with local, runner, wheel or caller"
            ),
        };
        let params = family.functions(view.registry()).find(view, function)?.params();
        let is_loose = options.get("args").is_none() && family != Family::Caller;
        let mut args = given_arguments(&id, options)?;
        if is_loose {
            if params.iter().any(|param| param.name == "name")
                && args.positional.is_empty()
                && args.get("name").is_none()
            {
                args.set("name", &id);
            }
            options.pairs().into_iter().for_each(|(name, value)| args.set(&name.to_str(), value));
        } else {
            warn_of_rest(&id, options);
        }
        Ok(Self { action: Action::Here(family, Call::new(function, &args)?), id, secrets: Data::None })
    }

    /// All of it that an event may have supplied.
    pub fn content(&self) -> Data {
        match &self.action {
            Action::Job(job) => Data::list([
                job.call.flat_arguments(),
                job.target.expression.clone(),
                job.handling.metadata.clone(),
            ]),
            Action::Here(_, call) => call.flat_arguments(),
        }
    }

    /// As it would be run.
    pub fn describe(&self) -> Dict {
        let (kind, call) = match &self.action {
            Action::Job(job) => ("local", &job.call),
            Action::Here(family, call) => (family.name(), call),
        };
        let description = dict! { "id" => &self.id, "kind" => kind, "fun" => &call.function };
        if let Action::Job(job) = &self.action {
            description.update(&dict! { "tgt" => &job.target.expression, "tgt_type" => &job.target.kind });
        }
        description.insert("arg", &Data::list(call.positional.clone()));
        description.insert("kwarg", &Data::map(call.named.clone()));
        description
    }
}

fn job(view: &View, id: &str, function: &str, options: &Dict) -> Result<Submission> {
    let text = |name| options.remove(name).filter(Value::is_true).map(|value| value.to_str());
    let data = |name| options.remove(name).unwrap_or(Value::None).freeze();
    let Some(expression) = options.remove("tgt").filter(|target| !matches!(target, Value::None)) else {
        return Err(Error::new(ErrorKind::Invocation, "A local reaction needs a 'tgt'")
            .with_hint("such as: - tgt: {{ data['id'] }}"));
    };
    // YAML takes an id such as 101 for a number.
    let expression =
        if expression.as_list().is_some() { expression.freeze()? } else { expression.to_str().into() };
    let kind = text("tgt_type").or_else(|| text("expr_form")).unwrap_or_else(|| "glob".into());
    let target = TargetSpec { kind, expression, delimiter: text("delimiter").unwrap_or_else(|| ":".into()) };
    let handling = Handling {
        returners: text("ret").iter().flat_map(|names| names.split(',')).map(Into::into).collect(),
        ret_config: text("ret_config"),
        ret_kwargs: data("ret_kwargs")?,
        metadata: data("metadata")?,
        ..Handling::default()
    };
    let call = Call::new(function, &given_arguments(id, options)?)?;
    // Nobody waits for a reaction's returns.
    options.remove("timeout");
    warn_of_rest(id, options);
    let user = view.config().text("user").unwrap_or_default();
    Ok(Submission { handling, ..Submission::new(target, call, user, Some(0)) })
}

/// Takes `args`, or else `arg` and `kwarg`, out of the options.
fn given_arguments(id: &str, options: &Dict) -> Result<Args> {
    let [new, positional, named] =
        ["args", "arg", "kwarg"].map(|name| options.remove(name).filter(Value::is_true));
    let Some(new) = new else {
        let Some(named) = named.as_ref().map_or_else(|| Some(Dict::new()), merged) else {
            bail!(Invocation, "Its 'kwarg' is not a dict");
        };
        return Ok(arguments(positional.map(|it| it.one_or_many()).unwrap_or_default(), Some(named)));
    };
    if positional.or(named).is_some() {
        log::warn!("Reactor '{id}' is ignoring 'arg' and 'kwarg' due to presence of 'args' param");
    }
    match (merged(&new), new.as_list()) {
        (Some(named), _) => Ok(Args::from_dict(&named)),
        (None, Some(positional)) => Ok(Args { positional: positional.to_vec(), named: Vec::new() }),
        (None, None) => {
            bail!(Invocation, "Incorrect argument format: 'args' must be a list of '- name: value'")
        }
    }
}

/// A dict, or a list of dicts as one.
pub(crate) fn merged(value: &Value) -> Option<Dict> {
    let all = Dict::new();
    for part in value.as_list().map_or_else(|| vec![value.clone()], List::to_vec) {
        all.update(part.as_dict()?);
    }
    Some(all)
}

fn warn_of_rest(id: &str, options: &Dict) {
    for name in options.keys() {
        log::warn!("Reactor '{id}' has the option '{name}', which has no effect; arguments go under 'args'");
    }
}
