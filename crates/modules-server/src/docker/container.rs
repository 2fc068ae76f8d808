//! The `docker_container` states.

use std::time::{Duration, Instant};

use brine_runtime::prelude::*;
use brine_toolkit::tool::option;

use super::attachment::{Attachments, name_new_addresses};
use super::client::{self, Description, old_and_new};
use super::options::Options;
use super::{Translation, image};
use crate::change::{Change, field};

pub static STATES: Module = super::module("docker_container", &[&RUNNING, &STOPPED, &ABSENT, &MOD_WATCH]);

/// Stops a container, and describes that as Salt does.
pub fn stop(context: &Context, name: &str, timeout: Option<u32>) -> Result<Dict> {
    let old = Description::require(context, "container", name)?.state();
    if old == "paused" {
        client::tell(context, ["unpause", "--", name])?;
    }
    client::run(
        context,
        &client::command(context, ["stop"])?.args(option("-t", timeout)).args(["--", name]),
    )?;
    Ok(dict! { "result" => true, "state" => old_and_new(old, "stopped") })
}

fn sentences(comments: &[String]) -> String {
    comments.join(". ") + if comments.len() > 1 { "." } else { "" }
}

struct Wanted {
    name: String,
    image: String,
    options: Options,
    networks: Option<Attachments>,
    start: bool,
    shutdown_timeout: Option<u32>,
}

/// What has been done so far, which is reported even if a later step fails.
#[derive(Default)]
struct Progress {
    comments: Vec<String>,
    changes: Dict,
    /// What goes under `container` in the changes.
    settings: Dict,
}

impl Progress {
    /// Puts the engine's own values in place of those that were foreseen.
    fn note_replacement(
        &self,
        old: Option<&Description>,
        new: &Description,
        networks: Option<&Attachments>,
    ) -> Result<()> {
        for section in ["Config", "HostConfig"] {
            let Some(old) = old.filter(|_| self.settings.contains(section)) else { continue };
            let differences = old.differences(new, section);
            if !differences.is_empty() {
                self.settings.insert(section, differences);
            }
        }
        let networks = networks.map(|networks| networks.differences(old.unwrap_or(new))).transpose()?;
        networks.filter(|it| !it.is_empty()).into_iter().for_each(|it| self.settings.insert("Networks", it));
        Ok(())
    }
}

impl Wanted {
    /// Makes the container under another name, so that a mistake leaves the old one running.
    fn replace(&self, context: &Context, old: Option<&Description>, progress: &mut Progress) -> Result<()> {
        let name = &self.name;
        let draft = if old.is_some() { format!("{name}-new-{}", std::process::id()) } else { name.clone() };
        let create =
            self.options.add_to(client::command(context, ["create", "--name", &draft])?, &self.image)?;
        let ids = dict! { "added" => client::run(context, &create)? };
        let prepare = || {
            let new = Description::require(context, "container", &draft)?;
            progress.note_replacement(old, &new, self.networks.as_ref())?;
            self.networks.as_ref().map(|networks| networks.apply(context, &draft)).transpose()?;
            old.filter(|old| old.state() != "stopped")
                .map(|_| stop(context, name, self.shutdown_timeout))
                .transpose()
        };
        if let Err(error) = prepare() {
            client::tell(context, ["rm", "--", &draft])?;
            return Err(error);
        }
        progress.changes.insert("container_id", &ids);
        let Some(old) = old else {
            progress.comments.push(format!("Created container '{name}'"));
            return Ok(());
        };
        // One that removes itself may be gone, or going.
        if old.at("HostConfig:AutoRemove").is_true() && old.state() != "stopped" {
            wait_until_gone(context, name)?;
        } else {
            client::tell(context, ["rm", "--", name])?;
        }
        ids.insert("removed", list![old.text("Id")]);
        client::tell(context, ["rename", "--", &draft, name])?;
        progress.comments.push(format!("Replaced container '{name}'"));
        Ok(())
    }

    fn converge(
        &self,
        context: &Context,
        old: Option<&Description>,
        replaces: bool,
        progress: &mut Progress,
    ) -> Result<()> {
        let name = &self.name;
        let image = match Description::find(context, "image", &self.image)? {
            Some(image) => image,
            None => {
                let failed = |cause: &str| format!("Failed to pull {}: {cause}", self.image);
                let pulled = image::pull(context, &self.image)
                    .map_err(|it| it.reword(ErrorKind::Execution, failed))?;
                progress.changes.insert("image", pulled);
                Description::require(context, "image", &self.image)?
            }
        };
        if replaces {
            self.replace(context, old, progress)?;
        } else {
            progress.comments.push(format!("Container '{name}' is already configured as specified"));
            progress.comments.extend(
                self.networks.as_ref().map(|it| it.apply(context, name)).transpose()?.unwrap_or_default(),
            );
        }
        let state = || Description::require(context, "container", name).map(|container| container.state());
        if let (true, now @ ("stopped" | "paused")) = (self.start, state()?) {
            let failed = |cause: &str| format!("Failed to start container '{name}': '{cause}'");
            let verb = if now == "paused" { "unpause" } else { "start" };
            client::tell(context, [verb, "--", name])
                .map_err(|error| error.reword(ErrorKind::Execution, failed))?;
        }
        let container = Description::require(context, "container", name)?;
        if let Some(Value::Dict(networks)) = progress.settings.get("Networks") {
            name_new_addresses(&networks, &container);
        }
        let (before, after) = (old.map(Description::state), container.state());
        if before != Some(after) {
            progress.changes.insert("state", old_and_new(before, after));
            progress
                .comments
                .extend(before.map(|before| format!("State changed from '{before}' to '{after}'")));
        }
        if let Some(old) = old.filter(|old| old.text("Image") != image.text("Id")) {
            progress.comments.push("Container has a new image".into());
            progress.changes.insert("image", old_and_new(old.text("Image"), image.text("Id")));
        }
        if self.start && after != "running" {
            bail!(Execution, "Container is not running");
        }
        Ok(())
    }

    fn plan(self, view: &View, force: bool) -> Result<Plan> {
        let (name, old) = (&self.name, Description::named(view, "container", &self.name)?);
        let image = Description::find(view, "image", &self.image)?;
        let (mut preview, settings) = (Progress::default(), Dict::new());
        let replaces =
            match old.as_ref().zip(image.as_ref()).filter(|(old, it)| old.text("Image") == it.text("Id")) {
                _ if force => {
                    preview.changes.insert("forced_update", true);
                    true
                }
                None => {
                    let new = image.map_or(false.into(), |image| image.at("Id"));
                    preview
                        .changes
                        .insert("image", old_and_new(old.as_ref().map(|old| old.text("Image")), new));
                    true
                }
                Some((old, image)) => {
                    settings.update(&self.options.differences(old, image)?);
                    let replaces = !settings.is_empty();
                    let networks =
                        self.networks.as_ref().map(|networks| networks.differences(old)).transpose()?;
                    networks
                        .into_iter()
                        .filter(|it| !it.is_empty())
                        .for_each(|it| settings.insert("Networks", it));
                    replaces
                }
            };
        preview.comments.push(match (replaces, &old) {
            (true, None) => format!("Container '{name}' would be created"),
            (true, Some(_)) => format!("Container '{name}' would be replaced"),
            (false, _) => format!("Container '{name}' is already configured as specified"),
        });
        preview
            .comments
            .extend(settings.contains("Networks").then(|| "Network configuration would be updated".into()));
        let starts = !replaces && self.start && old.as_ref().is_some_and(|old| old.state() != "running");
        preview.comments.extend(starts.then(|| "Container would be started".into()));
        if !replaces && !starts && settings.is_empty() {
            return Ok(Plan::satisfied(sentences(&preview.comments)));
        }
        let mut progress = Progress { settings: settings.deep_copy(), ..Progress::default() };
        if !settings.is_empty() {
            preview.changes.insert("container", settings);
        }
        Ok(Plan::change(
            Outcome::pending(sentences(&preview.comments)).with_changes(preview.changes),
            move |context| {
                let failure = self.converge(context, old.as_ref(), replaces, &mut progress).err();
                if !progress.settings.is_empty()
                    && (failure.is_none() || progress.changes.contains("container_id"))
                {
                    progress.changes.insert("container", &progress.settings);
                }
                progress.comments.extend(failure.as_ref().map(Error::to_string));
                Ok(Outcome::new(Some(failure.is_none()), sentences(&progress.comments))
                    .with_changes(progress.changes))
            },
        ))
    }
}

fn wait_until_gone(context: &Context, name: &str) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(60);
    while Instant::now() < deadline {
        if Description::named(context, "container", name)?.is_none() {
            return Ok(());
        }
        context.job().cancel.sleep(Duration::from_millis(200))?;
    }
    bail!(Timeout, "Container '{name}' did not remove itself within a minute")
}

/// Makes sure that a container runs `image` with the given settings, and replaces it if it does not.
///
/// The settings are Salt's, such as `command`, `environment`, `binds`, `port_bindings` and `restart_policy`;
/// one that Brine lacks fails the state by name. `networks` lists all its networks, each perhaps with
/// `aliases` or an `ipv4_address`. When a watched state changes, the container is replaced, or sent the
/// signal that `watch_action` names.
///
///     cache:
///       docker_container.running:
///         - image: redis:7
///         - port_bindings: ['127.0.0.1:6379:6379']
#[state]
fn running(
    view: &View,
    name: String,
    image: Option<String>,
    #[group] translation: Translation,
    #[default(false)] force: bool,
    #[default("force")] _watch_action: &str,
    #[default(true)] start: bool,
    shutdown_timeout: Option<u32>,
    #[default(60)] _client_timeout: Value,
    networks: Option<Attachments>,
    kwargs: Keywords,
) -> Result<Plan> {
    let Some(image) = image else { return Ok(Plan::failed("The 'image' argument is required")) };
    let options = Options::read(&translation, &kwargs.0)?;
    Wanted { name, image, options, networks, start, shutdown_timeout }.plan(view, force)
}

/// Makes sure that a container, or each of `containers`, is not running. A paused one needs `unpause`.
///
///     cache:
///       docker_container.stopped:
///         - error_on_absent: False
#[state]
fn stopped(
    view: &View,
    name: Option<String>,
    containers: Option<Vec<String>>,
    shutdown_timeout: Option<u32>,
    #[default(false)] unpause: bool,
    #[default(true)] error_on_absent: bool,
    _kwargs: Keywords,
) -> Result<Plan> {
    let names = containers.unwrap_or_else(|| name.into_iter().collect());
    let state_of =
        |name: &String| Ok(Description::named(view, "container", name)?.map_or("absent", |it| it.state()));
    let states = names.iter().map(state_of).collect::<Result<Vec<_>>>()?;
    let those = |state: &str| -> Vec<String> {
        names.iter().zip(&states).filter(|(_, its)| **its == state).map(|(name, _)| name.clone()).collect()
    };
    let refusals = [("absent", error_on_absent), ("paused", !unpause)].into_iter();
    let refusals: Vec<_> = (refusals.filter(|(state, refused)| *refused && states.contains(state)))
        .map(|(state, _)| format!("The following container(s) are {state}: {}", those(state).join(", ")))
        .collect();
    if !refusals.is_empty() {
        return Ok(Plan::failed(refusals.join(". ")));
    }
    let active = [those("running"), those("paused")].concat();
    if active.is_empty() {
        let subject = if let [name] = &*names {
            format!("Container '{name}' is")
        } else {
            "All specified containers are".into()
        };
        let absent = if states.contains(&"absent") { "absent or " } else { "" };
        return Ok(Plan::satisfied(format!("{subject} {absent}not running")));
    }
    let list = active.join(", ");
    Ok(Plan::change(
        Outcome::pending(format!("The following container(s) will be stopped: {list}")),
        move |context| {
            let changes = Dict::new();
            let outcome = match active
                .iter()
                .try_for_each(|it| stop(context, it, shutdown_timeout).map(|done| changes.insert(it, done)))
            {
                Ok(()) => Outcome::succeeded(format!("The following container(s) were stopped: {list}")),
                Err(error) => Outcome::failed(error.to_string()),
            };
            Ok(outcome.with_changes(changes))
        },
    ))
}

/// Makes sure that a container does not exist. One that is running needs `force`.
///
///     cache:
///       docker_container.absent:
///         - force: True
#[state]
fn absent(view: &View, name: String, #[default(false)] force: bool) -> Result<Plan> {
    let Some(container) = Description::named(view, "container", &name)? else {
        return Ok(Plan::satisfied(format!("Container '{name}' does not exist")));
    };
    let is_stopped = container.state() == "stopped";
    if !is_stopped && !force {
        return Ok(Plan::failed("Container is running, set force to True to forcibly remove it"));
    }
    let change = Change {
        pending: format!("Container '{name}' will be removed"),
        done: format!("{} removed container '{name}'", if is_stopped { "Successfully" } else { "Forcibly" }),
        failed: format!("Failed to remove container '{name}'"),
        changes: dict! { "removed" => list![container.text("Id")] },
    };
    Ok(change
        .by(move |context| client::tell(context, ["rm", &format!("--force={force}"), "--", &name]).map(drop)))
}

/// Replaces or signals a container when a watched state changes; see `docker_container.running`.
///
///     cache:
///       docker_container.running:
///         - image: redis:7
///         - watch: [file: /etc/redis.conf]
#[state]
fn mod_watch(view: &View, name: String, sfun: Option<&str>, kwargs: Keywords) -> Result<Plan> {
    let mut args = Args::from_dict(&kwargs.0);
    args.set("name", &name);
    let signal = field(&kwargs.0, "watch_action");
    match sfun.unwrap_or_default() {
        "running" if signal.is_empty() || signal == "force" => {
            args.set("force", true);
            view.plan("docker_container.running", args)
        }
        "running" => {
            let change = Change {
                pending: format!("Signal {signal} would be sent to container"),
                done: format!("Sent signal {signal} to container"),
                failed: "Failed to signal container".into(),
                changes: dict! { "signal" => &signal },
            };
            Ok(change.by(move |context| {
                client::tell(context, ["kill", "--signal", &signal, "--", &name]).map(drop)
            }))
        }
        "stopped" => view.plan("docker_container.stopped", args),
        other => Ok(Plan::failed(format!("watch requisite is not implemented for {other}"))),
    }
}
