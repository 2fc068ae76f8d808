//! The `publish` module: jobs and runners that a minion starts, where the master's `peer` rules let it.

use std::time::{Duration, Instant};

use brine_protocol::publication::Publication;
use brine_protocol::{Call, JobReturn, MinionId, Reply, Request, TargetSpec};
use brine_runtime::prelude::*;
use brine_yaml::argument;

use crate::{Upstream, upstream};

pub static MODULE: Module = Module::new("publish", &[&FULL_DATA, &PUBLISH, &RUNNER]);

const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

type Returns = Vec<(MinionId, JobReturn)>;

#[derive(Params)]
struct Order {
    tgt: Value,
    fun: Str,
    arg: Option<Value>,
    #[default("glob")]
    tgt_type: Str,
    #[default("")]
    returner: Value,
    #[default(5)]
    timeout: Value,
}

/// Runs `fun` on the minions that match `tgt`, and returns what they answer within `timeout` seconds, by
/// minion. The master's `peer` setting must allow it, or the answer is empty. `arg` is one argument or a
/// list of them, in which `name=value` is a keyword. A pillar target must match exactly.
///
///     salt-call publish.publish 'web*' network.ip_addrs arg='interface=eth0'
#[function]
fn publish(context: &Context, #[group] order: Order, via_master: Option<&str>) -> Result<Dict> {
    let masters = context.config().texts("master");
    if let Some(named) = via_master.filter(|named| !matches!(&masters[..], [only] if **only == **named)) {
        bail!(Invocation, "via_master must name the minion's only master, which '{named}' is not");
    }
    Ok(run_job(context, &order)?.into_iter().map(|(id, result)| (id.to_str(), result.value.thaw())).collect())
}

/// As `publish.publish`, with each answer under `ret`, and the outputter that suits it under `out`.
///
///     salt-call publish.full_data 'web*' test.ping
#[function]
fn full_data(context: &Context, #[group] order: Order) -> Result<Dict> {
    let describe = |(id, result): (MinionId, JobReturn)| {
        let entry = dict! { "ret" => result.value.thaw() };
        result.outputter.into_iter().for_each(|name| entry.insert("out", name));
        (id.to_str(), entry)
    };
    Ok(run_job(context, &order)?.into_iter().map(describe).collect())
}

/// Runs a runner on the master and returns its answer. The master's `peer_run` setting must allow it, or the
/// answer is empty. It waits for `timeout` seconds, and for at least a minute.
///
///     salt-call publish.runner manage.up
#[function]
fn runner(context: &Context, fun: &str, arg: Option<Value>, #[default(5)] timeout: Value) -> Result<Value> {
    let Ok(master) = upstream(context) else {
        return Ok("No access to master. If using salt-call with --local, please remove.".into());
    };
    let patience = patience(&timeout)?.max(Duration::from_secs(60));
    let request =
        Publication::Runner { call: Call::new(fun, &arguments(arg))?, seconds: patience.as_secs() + 1 };
    Ok(match gather(context, master, request, patience)?.as_deref() {
        None => Dict::new().into(),
        Some([(_, result), ..]) => result.value.thaw(),
        Some([]) => format!("'{fun}' runner publish timed out").into(),
    })
}

fn run_job(context: &Context, order: &Order) -> Result<Returns> {
    if order.returner.is_true() {
        bail!(Invocation, "The argument 'returner' is not supported");
    }
    let Ok(master) = upstream(context) else {
        log::error!("Cannot run publish commands without a connection to a salt master. No command sent.");
        return Ok(Returns::new());
    };
    let target =
        TargetSpec { kind: order.tgt_type.clone(), expression: order.tgt.freeze()?, delimiter: ":".into() };
    let (call, patience) = (Call::new(&order.fun, &arguments(order.arg.clone()))?, patience(&order.timeout)?);
    let request = Publication::Job { target, call, seconds: patience.as_secs() + 1 };
    Ok(gather(context, master, request, patience)?.unwrap_or_default())
}

fn patience(timeout: &Value) -> Result<Duration> {
    let seconds = timeout.as_float().or_else(|| timeout.as_str()?.trim().parse().ok());
    match seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
        Some(patience) if patience.as_secs() <= u64::from(u32::MAX) => Ok(patience),
        _ => bail!(Invocation, "The timeout must be a number of seconds, not {}", timeout.repr()),
    }
}

/// Text is read as on the command line, and a dict marked `__kwarg__` holds keywords.
fn arguments(arg: Option<Value>) -> Args {
    let is_list = |parsed: &Value| parsed.as_list().is_some() || parsed.is_none();
    let arg = arg
        .map(|arg| arg.as_str().map(argument::parse).filter(is_list).unwrap_or(arg))
        .filter(|arg| !arg.is_none());
    let mut args = Args::default();
    for item in arg
        .map(|arg| arg.as_list().and(arg.to_vec()).unwrap_or_else(|| vec![arg.clone()]))
        .unwrap_or_default()
    {
        let keywords = item.as_dict().filter(|_| item.get("__kwarg__").is_some_and(|mark| mark.is_true()));
        let more = match (item.as_str(), keywords) {
            (Some(word), _) => argument::parse_all(&[word.into()]),
            (_, Some(keywords)) => Args::from_dict(keywords),
            _ => args![item.clone()],
        };
        args.positional.extend(more.positional);
        more.named
            .into_iter()
            .filter(|(name, _)| &**name != "__kwarg__")
            .for_each(|(name, value)| args.set(&name, value));
    }
    args
}

/// The returns that arrive in time, or `None` if the master does not allow the publication.
fn gather(
    view: &View,
    master: &dyn Upstream,
    request: Publication,
    patience: Duration,
) -> Result<Option<Returns>> {
    let ticket = match master.ask(Request::Publish(request))? {
        Reply::Ticket { ticket } => ticket,
        Reply::NotPermitted { message } => {
            log::warn!("{message}");
            return Ok(None);
        }
        other => return other.unexpected(),
    };
    let returns = collect(view, master, ticket, patience);
    // An open ticket expires by itself.
    drop(master.ask(Request::Publish(Publication::Close { ticket })));
    returns.map(Some)
}

fn collect(view: &View, master: &dyn Upstream, ticket: u64, patience: Duration) -> Result<Returns> {
    let (start, mut pause, mut all) = (Instant::now(), SHORTEST_PAUSE, Returns::new());
    loop {
        let (returns, is_complete) =
            match master.ask(Request::Publish(Publication::Collect { ticket, received: all.len() }))? {
                Reply::Returns { returns, is_complete } => (returns, is_complete),
                other => return other.unexpected(),
            };
        pause = if returns.is_empty() { LONGEST_PAUSE.min(pause * 2) } else { SHORTEST_PAUSE };
        returns.iter().for_each(|(_, result)| view.node().secrets().mark(&result.secrets));
        all.extend(returns);
        if is_complete || start.elapsed() >= patience {
            return Ok(all);
        }
        view.job().cancel.sleep(pause)?;
    }
}
