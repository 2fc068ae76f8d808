//! Passes a job's return to the returners that it or the minion's settings name.

use brine_config::Config;
use brine_protocol::{JobOrder, JobReturn};
use brine_runtime::{Context, Job, Node};
use brine_value::{Dict, Result, Str, Value, args, dict};

/// Each once. Any of `asked`, or of the `return` setting, may be several names with commas between.
pub fn wanted(config: &Config, asked: &[Str]) -> Vec<Str> {
    let configured = config.texts("return");
    let names = asked.iter().chain(&configured).flat_map(|names| names.split(',')).map(str::trim);
    let mut names: Vec<Str> = names.filter(|name| !name.is_empty()).map(Str::from).collect();
    names.sort();
    names.dedup();
    names
}

/// One that fails is logged, and holds up no other.
pub fn pass_on(context: &Context, names: &[Str], report: &Dict) {
    for name in names {
        let function = format!("{name}.returner");
        let pass = |report: Value| context.call_in(&context.registry().returners, &function, args![report]);
        if let Err(error) = hidden(context, report).map(Value::from).and_then(pass) {
            log::error!("The returner {name} failed for job {}: {error}", context.job().jid);
        }
    }
}

/// The returners' own options are left, as they may hold a password to log in with.
fn hidden(context: &Context, report: &Dict) -> Result<Dict> {
    let (copy, finder) = (report.deep_copy(), context.finder());
    for (name, value) in
        ["return", "fun_args", "metadata"].into_iter().filter_map(|it| Some((it, copy.get(it)?)))
    {
        copy.insert(name, finder.value(&value)?);
    }
    Ok(copy)
}

pub fn pass_on_return(node: Node, names: &[Str], order: &JobOrder, result: &JobReturn) {
    let (call, handling) = (&order.call, &order.handling);
    let report = dict! {
        "success" => result.retcode == 0,
        "return" => &result.value,
        "retcode" => result.retcode,
        "jid" => order.jid.to_str(),
        "fun" => &call.shown_function(),
        "fun_args" => &call.fun_args(),
        "user" => &order.user,
        "id" => &node.id,
    };
    let optional = dict! {
        "schedule" => handling.schedule.clone(),
        "metadata" => &handling.metadata,
        "ret_config" => handling.ret_config.clone(),
        "ret_kwargs" => &handling.ret_kwargs,
    };
    report.update(&optional.pairs().into_iter().filter(|(_, value)| value.is_true()).collect());
    let job = Job { jid: order.jid.to_str(), function: call.function.clone(), ..Job::default() };
    pass_on(&Context::new(node, job), names, &report);
}
