//! The `state` runners that orchestrate.

use brine_runners::states_succeeded;
use brine_runtime::Job;
use brine_runtime::prelude::*;

use crate::progress::{Progress, announce};

pub static MODULE: Module = Module::new(
    "state",
    &[
        &ORCHESTRATE,
        &ORCHESTRATE_HIGH,
        &ORCHESTRATE_SHOW_SLS,
        &ORCHESTRATE_SINGLE,
        &PAUSE,
        &RESUME,
        &SOFT_KILL,
    ],
)
.aliases(&[
    ("orch", &ORCHESTRATE),
    ("sls", &ORCHESTRATE),
    ("orch_show_sls", &ORCHESTRATE_SHOW_SLS),
    ("set_pause", &PAUSE),
    ("rm_pause", &RESUME),
]);

/// The files of an orchestration, and what they are rendered with.
#[derive(Params)]
pub struct Score {
    mods: Value,
    #[default("base")]
    saltenv: Option<Str>,
    test: Option<Value>,
    pillar: Option<Value>,
    pillarenv: Option<Str>,
}

impl Score {
    pub fn arguments(self) -> Result<Args> {
        let pillar = checked(self.pillar)?;
        Ok(
            args![self.mods; "saltenv" => self.saltenv, "test" => self.test, "pillar" => pillar, "pillarenv" => self.pillarenv],
        )
    }
}

fn checked(pillar: Option<Value>) -> Result<Option<Value>> {
    if pillar.as_ref().is_some_and(|pillar| pillar.as_dict().is_none()) {
        bail!(Invocation, "Pillar data must be formatted as a dictionary");
    }
    Ok(pillar)
}

/// What a `state.*` function returns, under the id of the machine that ran it.
fn run(context: &Context, function: &str, args: Args) -> Result<Dict> {
    Ok(dict! { &context.node().id => Progress::begin(context).call(function, args)? })
}

/// Runs `state.sls`, and wraps its reports so that they print as a state run's and set the exit status.
pub fn perform(context: &Context, args: Args) -> Result<Dict> {
    let data = run(context, "state.sls", args)?;
    let retcode = i64::from(!data.values().iter().all(states_succeeded));
    Ok(dict! { "data" => data, "outputter" => "highstate", "retcode" => retcode })
}

/// Runs SLS files on the master, where `salt.state`, `salt.function` and their kin command the minions.
/// It takes the options of `state.sls`. Any number of orchestrations may run at once.
///
///     salt-run state.orchestrate deploy pillar='{"version": 4}'
#[function(order = "mods saltenv test exclude pillar pillarenv pillar_enc orchestration_jid")]
fn orchestrate(
    context: &Context,
    #[group] score: Score,
    exclude: Option<Value>,
    pillar_enc: Option<Str>,
    orchestration_jid: Option<Value>,
) -> Result<Dict> {
    let context = match orchestration_jid {
        Some(jid) => {
            let job = Job { jid: jid.to_str(), ..context.job().clone() };
            Context::within(context.node().clone(), job, context.call_depth())
        }
        None => context.clone(),
    };
    let mut args = score.arguments()?;
    args.set("exclude", exclude);
    args.set("pillar_enc", pillar_enc);
    args.set("orchestration_jid", &context.job().jid);
    args.set("concurrent", true);
    perform(&context, args)
}

/// Shows an orchestration as it is declared, and runs nothing.
///
///     salt-run state.orchestrate_show_sls deploy
#[function(order = "mods saltenv test queue pillar pillarenv pillar_enc")]
fn orchestrate_show_sls(
    context: &Context,
    #[group] score: Score,
    #[default(false)] _queue: Value,
    pillar_enc: Option<Str>,
) -> Result<Dict> {
    let mut args = score.arguments()?;
    args.set("pillar_enc", pillar_enc);
    run(context, "state.show_sls", args)
}

/// The options of the runners that take states without a file.
#[derive(Params)]
struct Direct {
    test: Option<Value>,
    #[default(false)]
    queue: Value,
    pillar: Option<Value>,
}

impl Direct {
    fn run(self, context: &Context, function: &str, positional: Vec<Value>, more: Keywords) -> Result<Dict> {
        let mut args = Args { positional, ..Args::from_dict(&more.0) };
        args.set("test", self.test);
        args.set("pillar", checked(self.pillar)?);
        args.set("concurrent", !self.queue.is_true());
        args.set("queue", self.queue);
        let reports = run(context, function, args)?;
        announce(context, "progress", dict! { "data" => &reports, "outputter" => "highstate" });
        Ok(reports)
    }
}

/// Runs one state on the master. Further keywords are its arguments.
///
///     salt-run state.orchestrate_single salt.wheel key.list_all
#[function]
fn orchestrate_single(
    context: &Context,
    fun: Value,
    name: Value,
    #[group] options: Direct,
    kwargs: Keywords,
) -> Result<Dict> {
    options.run(context, "state.single", vec![fun, name], kwargs)
}

/// Runs high data on the master, as `state.orchestrate_show_sls` prints it.
///
///     salt-run state.orchestrate_high '{"web": {"salt.state": [{"tgt": "web*"}, {"sls": "nginx"}]}}'
#[function]
fn orchestrate_high(
    context: &Context,
    data: Value,
    #[group] options: Direct,
    kwargs: Keywords,
) -> Result<Dict> {
    options.run(context, "state.high", vec![data], kwargs)
}

/// Holds an orchestration before a step, or before its next one, for `duration` seconds or until it is resumed.
///
///     salt-run state.pause 20301225120000000000 'switch traffic'
#[function]
fn pause(context: &Context, jid: Value, state_id: Option<Value>, duration: Option<Value>) -> Result<()> {
    context.call("state.pause", args![jid, state_id, duration]).map(drop)
}

/// Lets a paused orchestration go on.
///
///     salt-run state.resume 20301225120000000000
#[function]
fn resume(context: &Context, jid: Value, state_id: Option<Value>) -> Result<()> {
    context.call("state.resume", args![jid, state_id]).map(drop)
}

/// Ends an orchestration before a step, or before its next one.
///
///     salt-run state.soft_kill 20301225120000000000
#[function]
fn soft_kill(context: &Context, jid: Value, state_id: Option<Value>) -> Result<()> {
    context.call("state.soft_kill", args![jid, state_id]).map(drop)
}
