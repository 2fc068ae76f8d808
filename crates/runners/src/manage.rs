//! The `manage` runner: which minions are there. The master knows, so none is asked.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use brine_config::SALT_VERSION;
use brine_protocol::TargetSpec;
use brine_protocol::client::{Answer, Command};
use brine_runtime::prelude::*;
use brine_text::version;
use brine_toolkit::arguments::CommaList;

use crate::absence::clock_time;
use crate::{ask, fleet};

pub static MODULE: Module =
    Module::new("manage", &[&DOWN, &LAST_SEEN, &LINKS, &NOT_PRESENT, &PRESENT, &STATUS, &UP, &VERSIONS])
        .aliases(&[
            ("alived", &PRESENT),
            ("allowed", &PRESENT),
            ("joined", &PRESENT),
            ("list_state", &PRESENT),
            ("reaped", &PRESENT),
            ("list_not_state", &NOT_PRESENT),
            ("not_alived", &NOT_PRESENT),
            ("not_allowed", &NOT_PRESENT),
            ("not_joined", &NOT_PRESENT),
            ("not_reaped", &NOT_PRESENT),
        ]);

const BETWEEN_ROLLS: Duration = Duration::from_secs(1);

/// The minions to look at. There is no ping to wait for, so the time limits count only before keys are removed.
#[derive(Params)]
struct Selection {
    #[default("*")]
    tgt: Value,
    #[default("glob")]
    tgt_type: Str,
    timeout: Option<Value>,
    gather_job_timeout: Option<Value>,
}

impl Selection {
    fn roll(&self, view: &View) -> Result<Roll> {
        Roll::call(view, fleet::target(&self.tgt, &self.tgt_type)?)
    }

    /// As long as Salt's ping would wait.
    fn patience(&self, view: &View) -> Result<Duration> {
        let limit = |name: &str, given: &Option<Value>| -> Result<Duration> {
            let Some(given) = given else { return Ok(view.config().seconds(name).unwrap_or_default()) };
            match given.as_float().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
                Some(length) => Ok(length),
                None => bail!(Invocation, "'{name}' must be a number of seconds, not {given}"),
            }
        };
        let to_gather = limit("gather_job_timeout", &self.gather_job_timeout)?;
        Ok(limit("timeout", &self.timeout)?.saturating_add(to_gather))
    }

    /// Those that are down and stay so. Just after the master starts, a whole healthy fleet is down, so the wait
    /// begins again whenever one comes back.
    fn gone(&self, view: &View) -> Result<Vec<Str>> {
        let (patience, mut gone) = (self.patience(view)?, self.roll(view)?.down);
        let mut last_return = Instant::now();
        while !gone.is_empty() && last_return.elapsed() < patience {
            view.job().cancel.sleep(BETWEEN_ROLLS)?;
            let down: HashSet<_> = self.roll(view)?.down.into_iter().collect();
            if gone.extract_if(.., |id| !down.contains(&*id)).count() > 0 {
                last_return = Instant::now();
            }
        }
        Ok(gone)
    }
}

#[derive(Default)]
struct Roll {
    up: Vec<Str>,
    down: Vec<Str>,
}

impl Roll {
    fn call(view: &View, target: TargetSpec) -> Result<Self> {
        let mut roll = Self::default();
        for answer in ask(view, Command::Presence { target })? {
            if let Answer::Presence { id, connected, .. } = answer? {
                if connected { &mut roll.up } else { &mut roll.down }.push(id.to_str());
            }
        }
        Ok(roll)
    }

    fn of(view: &View, subset: Option<CommaList>) -> Result<Self> {
        let target = match subset {
            Some(CommaList(ids)) => fleet::target(&ids.into(), "list"),
            None => fleet::everyone(),
        };
        Self::call(view, target?)
    }
}

/// Lists the minions that are connected under `up`, and the others under `down`.
///
///     salt-run manage.status tgt='web*'
#[function]
fn status(view: &View, #[default(true)] _output: Value, #[group] selection: Selection) -> Result<Dict> {
    let Roll { up, down } = selection.roll(view)?;
    Ok(dict! { "up" => up, "down" => down })
}

/// Lists the minions that are connected.
///
///     salt-run manage.up 'os:Debian' grain
#[function]
fn up(view: &View, #[group] selection: Selection) -> Result<Vec<Str>> {
    Ok(selection.roll(view)?.up)
}

/// Lists the accepted minions that are not connected. `removekeys` also deletes their keys, once none of them has
/// come back for `timeout` plus `gather_job_timeout` seconds.
///
///     salt-run manage.down
#[function]
fn down(
    context: &Context,
    #[default(false)] removekeys: bool,
    #[group] selection: Selection,
) -> Result<Vec<Str>> {
    let ids = if removekeys { selection.gone(context)? } else { selection.roll(context)?.down };
    if removekeys && !ids.is_empty() {
        context.call_in(
            &context.registry().wheel,
            "key.delete_dict",
            args![dict! { "minions" => ids.clone() }],
        )?;
    }
    Ok(ids)
}

/// Lists the minions that are connected, out of `subset` or of all.
///
///     salt-run manage.present
#[function]
fn present(view: &View, subset: Option<CommaList>, #[default(false)] show_ip: bool) -> Result<Vec<Str>> {
    if show_ip {
        bail!(Invocation, "Brine does not support the argument 'show_ip'");
    }
    Ok(Roll::of(view, subset)?.up)
}

/// Lists the accepted minions that are not connected, out of `subset` or of all. They have no address to show.
///
///     salt-run manage.not_present
#[function]
fn not_present(view: &View, subset: Option<CommaList>, #[default(false)] _show_ip: bool) -> Result<Vec<Str>> {
    Ok(Roll::of(view, subset)?.down)
}

/// Says when the master last heard from each minion, in UTC, or `None` if it never has.
///
///     salt-run manage.last_seen 'web*'
#[function]
fn last_seen(view: &View, #[default("*")] tgt: Value, #[default("glob")] tgt_type: &str) -> Result<Dict> {
    let times = Dict::new();
    for answer in ask(view, Command::Presence { target: fleet::target(&tgt, tgt_type)? })? {
        if let Answer::Presence { id, last_seen, .. } = answer? {
            times.insert(id.to_str(), last_seen.and_then(clock_time));
        }
    }
    Ok(times)
}

/// Lists the minions by how they are connected: `native` for Brine's own link, `salt` for Salt's protocol, or `down`.
///
///     salt-run manage.links
#[function]
fn links(view: &View, #[default("*")] tgt: Value, #[default("glob")] tgt_type: &str) -> Result<Dict> {
    let [mut native, mut salt, mut down] = [const { Vec::new() }; 3];
    for answer in ask(view, Command::Presence { target: fleet::target(&tgt, tgt_type)? })? {
        match answer? {
            Answer::Presence { id, connected: false, .. } => down.push(id.to_str()),
            Answer::Presence { id, is_foreign: true, .. } => salt.push(id.to_str()),
            Answer::Presence { id, .. } => native.push(id.to_str()),
            _ => {}
        }
    }
    Ok(dict! { "native" => native, "salt" => salt, "down" => down })
}

/// Asks each minion for its version, and groups them by how it compares with the master's.
///
///     salt-run manage.versions
#[function]
fn versions(context: &Context) -> Result<Dict> {
    let groups = Dict::new();
    for (id, result) in fleet::run_everywhere(context, "test.version")? {
        let version = (result.retcode == 0).then(|| result.value.to_string());
        let label = match version.as_ref().map(|version| version::compare(version, SALT_VERSION)) {
            None => "Minion offline",
            Some(Ordering::Less) => "Minion requires update",
            Some(Ordering::Equal) => "Up to date",
            Some(Ordering::Greater) => "Minion newer than master",
        };
        let group = groups.get(label).and_then(|group| group.as_dict().cloned()).unwrap_or_default();
        group.insert(id, version.map_or(false.into(), Value::from));
        groups.insert(label, group);
    }
    groups.insert("Master", SALT_VERSION);
    Ok(groups)
}
