//! `salt.runner` and `salt.wheel`.

use brine_config::Role;
use brine_protocol::client::Command;
use brine_protocol::{Call, Jid, JobOrder, JobReturn};
use brine_runners::{Family, account, events};
use brine_runtime::prelude::*;
use brine_value::FromValue;

use crate::progress::announce;

/// Runs a runner on the master. Further keywords are its arguments. It fails if the runner raises an error,
/// sets a return code, returns failed states, or returns a dict that has the key `Error`.
///
///     refresh files:
///       salt.runner:
///         - name: fileserver.update
#[state]
pub fn runner(_view: &View, name: Str, kwargs: Keywords) -> Result<Plan> {
    Ok(plan("Runner", name, move |context, name| call_runner(context, name, &kwargs.0)))
}

/// Runs a wheel function on the master. Further keywords are its arguments.
///
///     retire:
///       salt.wheel:
///         - name: key.delete
///         - match: web7
#[state]
pub fn wheel(_view: &View, name: Str, kwargs: Keywords) -> Result<Plan> {
    Ok(plan("Wheel", name, move |context, name| {
        announce(context, "args", dict! { "type" => "wheel", "name" => name, "args" => &kwargs.0 });
        let args = Args::from_dict(&kwargs.0);
        as_a_job(context, Family::Wheel, Call::new(name, &args)?, || {
            context.call("saltutil.wheel", Args { positional: vec![name.into()], ..args })
        })
    }))
}

/// Salt's account of the call, with its `return`, `success` and `jid`.
pub fn call_runner(context: &Context, name: &str, keywords: &Dict) -> Result<Value> {
    let named = keywords.copy();
    let arg = named.remove("arg").map(Vec::<Value>::from_value).transpose()?.unwrap_or_default();
    named.remove("kwarg").iter().filter_map(Value::as_dict).for_each(|more| named.update(more));
    announce(
        context,
        "args",
        dict! { "type" => "runner", "name" => name, "args" => arg.clone(), "kwargs" => &named },
    );
    let call = Call::new(name, &Args { positional: arg.clone(), ..Args::from_dict(&named) })?;
    as_a_job(context, Family::Runner, call, || {
        context.call(
            "saltutil.runner",
            args![name, arg, named; "full_return" => true, "saltenv" => context.saltenv()],
        )
    })
}

/// Has a master that is running note the call, with its `new` and `ret` events and its return.
fn as_a_job(
    context: &Context,
    family: Family,
    call: Call,
    work: impl FnOnce() -> Result<Value>,
) -> Result<Value> {
    let jid = Jid::new(&jiff::Timestamp::now().strftime("%Y%m%d%H%M%S%6f").to_string())?;
    let user = context.config().text("user").unwrap_or_default();
    let order = family.named(JobOrder::new(jid.clone(), call, user));
    let is_noted =
        context.config().role() == Role::Master && events::fire(context, account::begun(&order)).is_ok();
    let outcome = work();
    if is_noted {
        let result = match &outcome {
            Ok(told) => {
                let value = told.get("return").unwrap_or_default().freeze()?;
                JobReturn {
                    value,
                    retcode: i32::from(!has_succeeded(told)),
                    outputter: None,
                    ..JobReturn::default()
                }
            }
            Err(error) => JobReturn::failure(error.to_string()),
        };
        let (order, result) = (order.hidden(&context.finder()), result.hidden(&context.finder()));
        let kept = brine_runners::carry_out(context, Command::KeepRun { order, result });
        kept.unwrap_or_else(|error| log::warn!("The return of job {jid} was not stored: {error}"));
    }
    outcome.inspect(|told| told.as_dict().iter().for_each(|told| told.insert("jid", jid.to_str())))
}

pub fn has_succeeded(account: &Value) -> bool {
    let has_complained = account.get("return").is_some_and(|value| value.get("Error").is_some());
    !has_complained && account.get("success").is_some_and(|success| success.is_true())
}

fn plan(kind: &'static str, name: Str, call: impl FnOnce(&Context, &str) -> Result<Value> + 'static) -> Plan {
    Plan::change(Outcome::pending(format!("{kind} function '{name}' would be executed.")), move |context| {
        let account = call(context, &name)?;
        let (result, verb) = if has_succeeded(&account) { (true, "executed") } else { (false, "failed") };
        Ok(Outcome {
            changes: dict! { "return" => account.get("return") },
            extra: Vec::from_iter(account.get("jid").map(|jid| ("__jid__", jid))),
            ..Outcome::new(Some(result), format!("{kind} function '{name}' {verb}."))
        })
    })
}
