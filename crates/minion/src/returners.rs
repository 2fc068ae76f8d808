//! Passes a job's return to the returners that it or the minion's settings name.

use brine_config::Config;
use brine_protocol::{JobOrder, JobReturn};
use brine_runtime::{Context, Job, Node};
use brine_value::{Dict, Str, args, dict};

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
        if let Err(error) =
            context.call_in(&context.registry().returners, &function, args![report.deep_copy()])
        {
            log::error!("The returner {name} failed for job {}: {error}", context.job().jid);
        }
    }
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
