//! Runs one job on the calling thread, and words its failures as a Salt minion does.

use brine_host::Cancel;
use brine_protocol::{JobOrder, JobReturn, frame};
use brine_runtime::{Answer, Context, Job, Node};
use brine_secrets::Secrets;
use brine_value::{Dict, Error, ErrorKind, Result, Value, args, bail, dict};

use crate::progress::Reporter;
use crate::saltutil::history;

/// The built-in functions that are told which minion published the job, as users' functions are.
const ASKING_FOR_THE_PUBLISHER: [&str; 2] = ["test.arg", "x509.sign_remote_certificate"];

/// The return still holds its secrets.
pub(crate) fn run(node: Node, order: &JobOrder, cancel: Cancel) -> JobReturn {
    let reporter = Reporter::to_master(&node, order);
    let node = Reporter::attach(&reporter, node);
    let keeper = node.config.flag("cache_jobs").then(|| Context::new(node.clone(), Job::default()));
    let result = match order.call.is_compound() {
        true => run_compound(&node, order, &cancel)
            .unwrap_or_else(|error| JobReturn::failure(format!("ERROR: {error}"))),
        false => run_function(node, order, cancel),
    };
    if let Some(Err(error)) = keeper.map(|context| history::keep(&context, order, &result)) {
        log::warn!("The return of job {} was not cached: {error}", order.jid);
    }
    drop(reporter.map(Reporter::finish));
    result
}

pub(crate) fn hidden(result: &JobReturn, secrets: &Secrets) -> JobReturn {
    let finder = secrets.finder();
    if finder.is_empty() {
        return result.clone();
    }
    // A mask may be longer than its secret.
    sendable(result.hidden(&finder)).unwrap_or_else(|error| JobReturn::failure(format!("ERROR: {error}")))
}

/// Runs each function in turn, whether or not the last one failed. The answers go by function, or under
/// `multifunc_ordered` in a list.
fn run_compound(node: &Node, order: &JobOrder, cancel: &Cancel) -> Result<JobReturn> {
    let (mut answers, mut retcode) = (Vec::new(), 0);
    for call in order.call.parts() {
        let part = JobOrder { call, ..order.clone() };
        let result = run_function(node.clone(), &part, cancel.clone());
        retcode = std::cmp::max_by_key(retcode, result.retcode, |code: &i32| code.unsigned_abs());
        answers.push((part.call.function, result.value.thaw()));
    }
    let value: Value = match node.config.flag("multifunc_ordered") {
        true => answers.into_iter().map(|(_, answer)| answer).collect::<Vec<_>>().into(),
        false => answers.into_iter().collect::<Dict>().into(),
    };
    sendable(JobReturn { value: value.freeze()?, retcode, outputter: None, ..JobReturn::default() })
}

fn run_function(node: Node, order: &JobOrder, cancel: Cancel) -> JobReturn {
    let context =
        Context::new(node, Job { jid: order.jid.to_str(), function: order.call.function.clone(), cancel });
    if let Err(missing) = context.registry().functions.find(&context, &order.call.function) {
        return report_missing(&context, &missing);
    }
    call(&context, order).unwrap_or_else(|error| {
        let message = explain(&context, &error);
        log::error!("Job {} failed: {}", order.jid, message.lines().next().unwrap_or_default());
        JobReturn::failure(message)
    })
}

fn call(context: &Context, order: &JobOrder) -> Result<JobReturn> {
    check_blackout(context, context.grains())?;
    if let Ok(pillar) = context.pillar() {
        check_blackout(context, pillar)?;
    }
    let mut args = order.call.args();
    let publication = dict! { "arg" => args.positional.clone(), "user" => &order.user };
    if let Some(publisher) = order.publisher() {
        publication.insert("id", publisher);
        if ASKING_FOR_THE_PUBLISHER.contains(&&*order.call.function) {
            args.set("__pub_id", publisher);
        }
    }
    let answer = context.run_job(args, &publication)?;
    sendable(job_return(&answer)?)
}

pub(crate) fn sendable(result: JobReturn) -> Result<JobReturn> {
    frame::check_size(&result).map_err(|error| {
        error.reword(ErrorKind::Limit, |cause| format!("The job ran, but its return cannot be sent. {cause}"))
    })?;
    Ok(result)
}

pub(crate) fn job_return(answer: &Answer) -> Result<JobReturn> {
    Ok(JobReturn {
        value: answer.value.freeze()?,
        retcode: answer.retcode,
        outputter: answer.outputter.map(Into::into),
        ..JobReturn::default()
    })
}

fn check_blackout(context: &Context, source: &Dict) -> Result<()> {
    let function = &*context.job().function;
    let allowed =
        || source.get("minion_blackout_whitelist").and_then(|names| names.to_vec()).unwrap_or_default();
    if source.get("minion_blackout").is_some_and(|blackout| blackout.is_true())
        && function != "saltutil.refresh_pillar"
        && !allowed().iter().any(|name| name.as_str() == Some(function))
    {
        bail!(
            Invocation,
            "Minion in blackout mode. Set 'minion_blackout' to False in pillar or grains to resume \
             operations. Only saltutil.refresh_pillar allowed in blackout mode."
        );
    }
    Ok(())
}

/// With the help of the functions whose names start the same way, if there are any.
fn report_missing(context: &Context, missing: &Error) -> JobReturn {
    let function = &context.job().function;
    let similar = context.call("sys.doc", args![format!("{function}*")]).unwrap_or(Value::None);
    let Some(help) = similar.as_dict().filter(|help| !help.is_empty()) else {
        return JobReturn::failure(missing.to_string());
    };
    help.insert(function, missing.message());
    JobReturn::failure(similar.freeze().unwrap_or_default())
}

fn explain(context: &Context, error: &Error) -> String {
    let name = &context.job().function;
    match error.kind() {
        ErrorKind::Invocation | ErrorKind::UnknownKeyword => format!("ERROR executing '{name}': {error}"),
        ErrorKind::Signature => {
            let doc = context.registry().functions.get(context, name).map_or("", |function| function.doc);
            format!("Passed invalid arguments to {name}: {error}\n{doc}")
        }
        _ => format!("ERROR: {error}"),
    }
}
