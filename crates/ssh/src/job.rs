//! A job, as it is ordered here and as it is run on the host.

use std::path::Path;

use brine_config::{Config, Role};
use brine_host::private;
use brine_master::JidClock;
use brine_protocol::worker::Visit;
use brine_protocol::{Call, JobOrder, JobReturn};
use brine_runtime::{Answer, Context};
use brine_value::{Args, Data, Error, ErrorKind, Result, args, bail, dict};

use crate::connection::Remains;

/// Salt's exit status for a function that does not exist.
const NO_SUCH_FUNCTION: i32 = 255;

/// A job with an id from the time.
pub fn order(function: &str, args: &Args) -> Result<JobOrder> {
    Ok(JobOrder::new(JidClock::default().next()?, Call::new(function, args)?, "salt-ssh".into()))
}

pub(crate) fn expect_success(result: JobReturn) -> Result<Data> {
    if result.retcode != 0 {
        bail!(Execution, "{}", result.value.get("stderr").unwrap_or(&result.value));
    }
    Ok(result.value)
}

/// The worker's settings. All that it keeps lies in `folder`, apart for each id.
pub fn config(visit: &Visit, folder: &Path) -> Result<Config> {
    let root = folder.join(&*visit.id);
    private::create_directory(folder)?;
    private::create_directory(&root)?;
    let mut config = Config::restore(Role::Minion, &visit.settings, Some(root.clone()))?;
    config.set("root_dir", root.display().to_string());
    config.set("__agentless", true);
    Ok(config)
}

/// Runs the job on the host. Salt runs `salt-call` there, so `explain` words a failure as that does.
pub fn run(context: &Context, visit: &Visit, explain: fn(&Context, Error) -> Error) -> Answer {
    let call = || {
        sync_python(context, visit).map_err(|error| (error, 1))?;
        check_custom_grains(context).map_err(|error| (error, 1))?;
        let found = context.registry().functions.find(context, &context.job().function);
        found.map_err(|missing| (missing, NO_SUCH_FUNCTION))?;
        let publication = dict! { "pid" => std::process::id(), "tgt" => "salt-call" };
        context.run_job(visit.order.call.args(), &publication).map_err(|error| (explain(context, error), 1))
    };
    call().unwrap_or_else(|(error, status)| {
        let failure = Remains { stderr: error.to_string(), status, ..Remains::default() }.into_return();
        Answer { value: failure.value.thaw(), retcode: status, outputter: Some("nested") }
    })
}

/// States would otherwise be applied with those grains missing. Other functions run, to install Python with.
fn check_custom_grains(context: &Context) -> Result<()> {
    let python = context.config().text("python_interpreter").unwrap_or_else(|| "python3".into());
    let files = std::fs::read_dir(context.config().path("extension_modules").join("grains"));
    let has_grains = files
        .into_iter()
        .flatten()
        .flatten()
        .any(|file| file.path().extension().is_some_and(|it| it == "py"));
    if has_grains && context.job().function.starts_with("state.") && context.host().which(&python).is_none() {
        let message =
            format!("The tree has custom grains in _grains, and this host has no '{python}' to run them");
        return Err(Error::new(ErrorKind::Unavailable, message)
            .with_hint("install it first, as with `pkg.install python3`"));
    }
    Ok(())
}

/// Where the tree has no Python and the host holds none from before, this costs no round trip.
fn sync_python(context: &Context, visit: &Visit) -> Result<()> {
    let mut environments = visit.python_environments.clone();
    if environments.is_empty() && !context.config().path("extension_modules").exists() {
        return Ok(());
    }
    if environments.is_empty() {
        environments.push("base".into());
    }
    // In a context of its own, so that the job's grains include those that have just arrived.
    let syncing = Context::within(context.node().clone(), context.job().clone(), 1);
    syncing.call("saltutil.sync_all", args![environments; "refresh" => false]).map(drop)
}
