//! The `docker` functions that start, stop, remove and read a container.

use brine_runtime::prelude::*;
use brine_toolkit::arguments::warn_of_unused;
use brine_toolkit::tool::{flags, option};
use brine_value::FromValue;

use super::client::{self, Description, old_and_new};
use super::{refuse_any, take_flag};
use crate::change::checked;

pub static FUNCTIONS: Module =
    super::module("docker", &[&KILL, &LOGS, &PAUSE, &RENAME, &RESTART, &RM, &START, &STOP, &UNPAUSE]);

fn state_of(view: &View, name: &str) -> Result<&'static str> {
    Ok(Description::require(view, "container", name)?.state())
}

fn refusal(state: &str, comment: String) -> Dict {
    dict! { "result" => false, "state" => old_and_new(state, state), "comment" => comment }
}

/// Takes a container to the state `wanted`, unless it is there, or in the state that bars the `verb`.
fn transition(
    context: &Context,
    name: &str,
    verb: &str,
    [barring, wanted]: [&str; 2],
    timeout: Option<u32>,
) -> Result<Dict> {
    let old = state_of(context, name)?;
    if old == barring {
        return Ok(refusal(old, format!("Container '{name}' is {old}, cannot {verb}")));
    } else if old == wanted && verb != "restart" {
        return Ok(refusal(old, format!("Container '{name}' already {old}")));
    }
    client::run(context, &client::command(context, [verb])?.args(option("-t", timeout)).args(["--", name]))?;
    let new = Description::find(context, "container", name)?.map(|container| container.state());
    Ok(dict! { "result" => new == Some(wanted), "state" => old_and_new(old, new) })
}

/// Returns the id, in a list.
pub fn remove(context: &Context, container: &Description, force: bool, volumes: bool) -> Result<List> {
    let id = container.text("Id");
    let remove = client::command(context, ["rm"])?.args(flags([("--force", force), ("--volumes", volumes)]));
    client::run(context, &remove.args(["--", &id])).map(|_| list![id])
}

pub fn read_logs(view: &View, name: &str, options: Vec<String>) -> Result<String> {
    let command = client::command(view, ["logs"])?.args(options).args(["--", name]).merge_stderr();
    Ok(String::from_utf8_lossy(&checked(view.host().probe(&command)?)?.stdout).into())
}

/// Starts a container.
///
///     salt '*' docker.start cache
#[function]
fn start(context: &Context, name: &str) -> Result<Dict> {
    transition(context, name, "start", ["paused", "running"], None)
}

/// Ends a container at once.
///
///     salt '*' docker.kill cache
#[function]
fn kill(context: &Context, name: &str) -> Result<Dict> {
    transition(context, name, "kill", ["", "stopped"], None)
}

/// Freezes the processes of a container.
///
///     salt '*' docker.pause cache
#[function]
fn pause(context: &Context, name: &str) -> Result<Dict> {
    transition(context, name, "pause", ["stopped", "paused"], None)
}

/// Lets a paused container go on.
///
///     salt '*' docker.unpause cache
#[function]
fn unpause(context: &Context, name: &str) -> Result<Dict> {
    transition(context, name, "unpause", ["stopped", "running"], None)
}

/// Restarts a container, which has `timeout` seconds to stop.
///
///     salt '*' docker.restart cache
#[function]
fn restart(context: &Context, name: &str, #[default(10)] timeout: Option<u32>) -> Result<Dict> {
    let report = transition(context, name, "restart", ["", "running"], timeout)?;
    report
        .get("result")
        .filter(Value::is_true)
        .into_iter()
        .for_each(|result| report.insert("restarted", result));
    Ok(report)
}

/// Stops a container, which has `timeout` seconds to do so. A paused one needs `unpause`.
///
///     salt '*' docker.stop cache
#[function]
fn stop(context: &Context, name: &str, timeout: Option<u32>, kwargs: Keywords) -> Result<Dict> {
    let unpauses = take_flag(&kwargs, "unpause");
    warn_of_unused(context, &kwargs);
    match state_of(context, name)? {
        "paused" if unpauses => super::container::stop(context, name, timeout),
        "paused" => Ok(refusal(
            "paused",
            format!("Container '{name}' is paused, run with unpause=True to unpause before stopping"),
        )),
        _ => transition(context, name, "stop", ["", "stopped"], timeout),
    }
}

/// Removes a container, and with `volumes` its unnamed volumes. One that runs needs `force`, or `stop` and perhaps
/// a `timeout`.
///
///     salt '*' docker.rm cache stop=True
#[function]
fn rm(
    context: &Context,
    name: &str,
    #[default(false)] force: bool,
    #[default(false)] volumes: bool,
    kwargs: Keywords,
) -> Result<List> {
    let (stops, timeout) =
        (take_flag(&kwargs, "stop"), Option::from_value(kwargs.0.remove("timeout").unwrap_or_default())?);
    refuse_any(&kwargs.0)?;
    let container = Description::require(context, "container", name)?;
    if container.state() == "running" && !force {
        if !stops {
            bail!(
                Execution,
                "Container '{name}' is running, use force=True to forcibly remove this container"
            );
        }
        super::container::stop(context, name, timeout)?;
        if container.at("HostConfig:AutoRemove").is_true() {
            return Ok(list![container.at("Id")]);
        }
    }
    remove(context, &container, force, volumes)
}

/// Gives a container another name.
///
///     salt '*' docker.rename cache old-cache
#[function]
fn rename(context: &Context, name: &str, new_name: &str) -> Result<bool> {
    client::tell(context, ["rename", "--", name, new_name]).map(|_| true)
}

/// Returns what a container has printed. It takes `tail`, `since`, `until` and `timestamps`.
///
///     salt '*' docker.logs cache tail=20
#[function]
fn logs(view: &View, name: &str, kwargs: Keywords) -> Result<String> {
    let given = ["tail", "since", "until", "timestamps"]
        .map(|key| Some(format!("--{key}={}", kwargs.0.remove(key).filter(|it| !it.is_none())?)));
    refuse_any(&kwargs.0)?;
    Description::require(view, "container", name)?;
    read_logs(view, name, given.into_iter().flatten().collect())
}
