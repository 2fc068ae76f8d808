//! The `saltutil` execution functions that command a master on the same machine.

use std::sync::Arc;

use brine_config::{Config, Role};
use brine_protocol::client::Absence;
use brine_runtime::prelude::*;
use brine_runtime::{Namespace, Node};

use crate::dispatch::Dispatch;
use crate::fleet::{Order, Replies};

pub static MODULE: Module = Module::new("saltutil", &[&CMD, &CMD_ITER, &RUNNER, &WHEEL]);

/// Makes a master's own node from its settings. Attach it to every node.
pub struct MasterNode(pub fn(Arc<Config>) -> Result<Node>);

/// A context on the master whose settings lie beside this node's.
pub fn on_master(context: &Context) -> Result<Context> {
    let Some(MasterNode(make)) = context.node().attachments.get::<MasterNode>() else {
        bail!(Execution, "This command can only be executed on a minion that is located on the master.");
    };
    let config = match (context.config().role(), context.config().directory()) {
        (Role::Master, _) => context.node().config.clone(),
        (_, Some(directory)) => Arc::new(Config::load(Role::Master, directory)?),
        (_, None) => Arc::new(Config::load(Role::Master, &brine_config::default_directory())?),
    };
    let mut node = make(config)?;
    if crate::channel::is_attached(context) {
        node.attachments = context.node().attachments.clone();
    }
    node.attachments = node.attachments.with(context.node().secrets());
    Ok(Context::within(node, context.job().clone(), context.call_depth()))
}

/// Whether these are the reports of states, or dicts of such, and none has failed.
pub fn states_succeeded(reports: &Value) -> bool {
    fn holds_no_failure(report: &Value) -> bool {
        match (report.get("result"), report.as_dict()) {
            (Some(result), _) => !matches!(result, Value::Bool(false)),
            (None, Some(inner)) => !inner.is_empty() && inner.values().iter().all(holds_no_failure),
            (None, None) => true,
        }
    }
    reports.as_dict().is_some() && holds_no_failure(reports)
}

/// Calls a runner or a wheel function, and gives Salt's account of the call.
fn call_in_full(
    master: &Context,
    (kind, namespace): (&str, &Namespace),
    name: &str,
    args: Args,
) -> Result<Dict> {
    namespace.find(master, name)?;
    let named = (!args.named.is_empty()).then(|| args.named.iter().cloned().collect::<Dict>().into());
    let given: List = args.positional.iter().cloned().chain(named).collect();
    let outcome = master.call_in(namespace, name, args);
    let says_failed = |value: &Value| {
        value.get("outputter").is_some() && value.get("retcode").is_some_and(|code| code.is_true())
    };
    let success = master.retcode() == 0 && outcome.as_ref().is_ok_and(|value| !says_failed(value));
    Ok(dict! {
        "fun" => format!("{kind}.{name}"),
        "jid" => &master.job().jid,
        "user" => "UNKNOWN",
        "fun_args" => given,
        "return" => outcome.unwrap_or_else(|error| format!("Exception occurred in {kind} {name}: {error}").into()),
        "success" => success,
    })
}

/// Runs a runner, on a minion that shares its machine with a master, or in a pillar file.
/// `full_return` wraps the answer in an account of the call.
///
///     salt master1 saltutil.runner manage.up
#[function]
fn runner(
    context: &Context,
    name: &str,
    arg: Option<Vec<Value>>,
    kwarg: Option<Dict>,
    #[default(false)] full_return: bool,
    #[default("base")] saltenv: &str,
    _jid: Option<Value>,
    kwargs: Keywords,
) -> Result<Value> {
    let master = on_master(context)?;
    let (runners, named) = (&master.registry().runners, kwarg.unwrap_or_default().copy());
    named.update(&kwargs.0);
    let mut args = crate::fleet::arguments(arg.unwrap_or_default(), Some(named));
    let params = runners.find(&master, name)?.params();
    let mut open = params.iter().skip(args.positional.len());
    if open.any(|param| param.name == "saltenv") && args.get("saltenv").is_none() {
        args.set("saltenv", saltenv);
    }
    match full_return {
        true => call_in_full(&master, ("runner", runners), name, args).map(Value::from),
        false => master.call_in(runners, name, args),
    }
}

/// Runs a wheel function, on a minion that shares its machine with a master. The answer is under `return`.
///
///     salt master1 saltutil.wheel key.list_all
#[function]
fn wheel(context: &Context, name: &str, args: Rest, kwargs: Keywords) -> Result<Dict> {
    let master = on_master(context)?;
    let args = Args { positional: args.0, ..Args::from_dict(&kwargs.0) };
    call_in_full(&master, ("wheel", &master.registry().wheel), name, args)
}

/// Runs a function on minions, from one that shares its machine with their master. Each return is under
/// `ret`, and a minion that gave none has `failed`. `batch` takes a count or a percentage, with `batch_wait` and
/// `failhard`. `subset`, `ret_config`, `ret_kwargs` and `metadata` are as the flags of `salt`, and
/// `asynchronous=True` gives only the `jid`. With `ssh=True` the targets are hosts of the `roster`.
/// With `show_skipped=True`, a minion that a batch never reached has `skipped`.
///
///     salt master1 saltutil.cmd 'web*' test.echo arg='[hello]'
#[function]
fn cmd(
    context: &Context,
    #[group] order: Order,
    #[default(false)] ssh: bool,
    kwargs: Keywords,
) -> Result<Dict> {
    let roster = kwargs.0.remove("roster").filter(Value::is_true).map(|kind| kind.to_str());
    let dispatch = Dispatch::read(&kwargs)?;
    let master = on_master(context)?;
    let replies = match (ssh, roster) {
        (true, roster) => crate::over_ssh::run(&master, order, &dispatch, roster)?,
        (false, None) => order.run(&master, &dispatch)?,
        (false, Some(_)) => bail!(Invocation, "The argument 'roster' needs ssh=True"),
    };
    let Replies { jid: Some(jid), returns, absences } = replies else { return Ok(Dict::new()) };
    if dispatch.is_asynchronous {
        return Ok(dict! { "jid" => jid.to_str() });
    }
    let all = Dict::new();
    for (id, result) in returns {
        let report = dict! { "ret" => &result.value, "retcode" => result.retcode, "jid" => jid.to_str() };
        match absences.get(&id) {
            Some(Absence::Skipped) if dispatch.shows_skipped => report.insert("skipped", true),
            Some(Absence::Skipped) => continue,
            Some(_) => report.insert("failed", true),
            None => {}
        }
        if let Some(outputter) = result.outputter {
            report.insert("out", outputter);
        }
        all.insert(id, report);
    }
    Ok(all)
}

/// As `saltutil.cmd`, as a list with one minion in each item.
///
///     salt master1 saltutil.cmd_iter 'web*' test.ping
#[function]
fn cmd_iter(
    context: &Context,
    #[group] order: Order,
    #[default(false)] ssh: bool,
    kwargs: Keywords,
) -> Result<List> {
    Ok(cmd(context, order, ssh, kwargs)?
        .pairs()
        .into_iter()
        .map(|(id, report)| dict! { id => report })
        .collect())
}
