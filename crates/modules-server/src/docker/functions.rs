//! The `docker` execution module.

use brine_runtime::prelude::*;
use brine_toolkit::tool;

use super::client::{self, Description};
use super::{image, refuse_any, take_flag};

pub static FUNCTIONS: Module = super::module(
    "docker",
    &[
        &EXISTS,
        &STATE,
        &INSPECT_CONTAINER,
        &INSPECT_IMAGE,
        &INSPECT_NETWORK,
        &RESOLVE_IMAGE_ID,
        &LIST_TAGS,
        &PULL,
        &SIGNAL,
        &LOGIN,
        &REMOVE_NETWORK,
        &RMI,
        &TAG,
    ],
);

/// Says whether a container exists.
///
///     salt '*' docker.exists cache
#[function]
fn exists(view: &View, name: &str) -> Result<bool> {
    Ok(Description::find(view, "container", name)?.is_some())
}

/// Says whether a container is `running`, `paused` or `stopped`.
///
///     salt '*' docker.state cache
#[function]
fn state(view: &View, name: &str) -> Result<&'static str> {
    Ok(Description::require(view, "container", name)?.state())
}

/// Returns all that the engine says about a container.
///
///     salt '*' docker.inspect_container cache
#[function]
fn inspect_container(view: &View, name: &str) -> Result<Value> {
    Ok(Description::require(view, "container", name)?.0)
}

/// Returns all that the engine says about an image.
///
///     salt '*' docker.inspect_image redis:7
#[function]
fn inspect_image(view: &View, name: &str) -> Result<Value> {
    Ok(Description::require(view, "image", name)?.0)
}

/// Returns all that the engine says about a network.
///
///     salt '*' docker.inspect_network backend
#[function]
fn inspect_network(view: &View, network_id: &str) -> Result<Value> {
    Ok(Description::require(view, "network", network_id)?.0)
}

/// Returns an image's full id, or `False` if there is no such image.
///
///     salt '*' docker.resolve_image_id redis:7
#[function]
fn resolve_image_id(view: &View, name: &str) -> Result<Value> {
    Ok(Description::find(view, "image", name)?.map_or(false.into(), |image| image.at("Id")))
}

/// Names the tagged images.
///
///     salt '*' docker.list_tags
#[function]
fn list_tags(view: &View) -> Result<List> {
    let listing = client::ask(view, ["images", "--format", "{{.Repository}}:{{.Tag}}"])?;
    let tags: std::collections::BTreeSet<_> = listing.lines().filter(|tag| !tag.contains("<none>")).collect();
    Ok(tags.into_iter().collect())
}

/// Pulls an image.
///
///     salt '*' docker.pull redis:7
#[function]
fn pull(context: &Context, image: &str) -> Result<Dict> {
    image::pull(context, image)
}

/// Sends a signal to a container.
///
///     salt '*' docker.signal cache SIGHUP
#[function]
fn signal(context: &Context, name: &str, signal: &str) -> Result<bool> {
    client::tell(context, ["kill", "--signal", signal, "--", name]).map(|_| true)
}

/// Gives an image a further name.
///
///     salt '*' docker.tag redis:7 registry.example.com/redis stable
#[function]
fn tag(
    context: &Context,
    name: &str,
    repository: &str,
    #[default("latest")] tag: &str,
    #[default(false)] _force: bool,
) -> Result<bool> {
    let id = Description::require(context, "image", name)?.text("Id");
    client::tell(context, ["tag", "--", &id, &format!("{repository}:{tag}")]).map(|_| true)
}

/// Removes images. One that is in use or has several names needs `force`, and `prune=False` keeps untagged parents.
///
///     salt '*' docker.rmi redis:6 redis:7
#[function]
fn rmi(context: &Context, names: Rest, kwargs: Keywords) -> Result<Dict> {
    let keeps_parents = kwargs.0.remove("prune").is_some_and(|flag| !flag.is_true());
    let flags = tool::flags([("--force", take_flag(&kwargs, "force")), ("--no-prune", keeps_parents)]);
    refuse_any(&kwargs.0)?;
    let ids =
        names.0.iter().map(|name| Ok(Description::require(context, "image", &name.to_str())?.text("Id")));
    let (report, output) = image::remove(context, flags, ids.collect::<Result<_>>()?)?;
    if !output.succeeded() {
        report.insert("Errors", output.stderr_text().lines().collect::<List>());
    }
    Ok(report)
}

/// Removes a network.
///
///     salt '*' docker.remove_network backend
#[function]
fn remove_network(context: &Context, network_id: &str) -> Result<bool> {
    client::tell(context, ["network", "rm", "--", network_id]).map(|_| true)
}

/// Signs in to the named registries, or to all, with the `username` and `password` under `docker-registries` or
/// `*-docker-registries` in the pillar or the settings. `hub` stands for Docker Hub.
///
///     salt '*' docker.login registry.example.com
#[function]
fn login(context: &Context, registries: Rest) -> Result<Dict> {
    let (known, results, errors) = (Dict::new(), Dict::new(), List::default());
    let more = context.query("config.option", args!["*-docker-registries"; "wildcard" => true])?;
    let first = context.query("config.get", args!["docker-registries", Dict::new()])?;
    for accounts in std::iter::once(first).chain(more.as_dict().map(Dict::values).unwrap_or_default()) {
        match accounts.as_dict() {
            Some(accounts) => known.update(accounts),
            None => errors.push("'docker-registries' Pillar value must be a dictionary"),
        }
    }
    for registry in if registries.0.is_empty() { known.keys() } else { registries.0 } {
        let [user, password] =
            match known.get(&registry).map(|account| ["username", "password"].map(|key| account.get(key))) {
                Some([Some(user), Some(password)]) => [user.to_string(), password.to_string()],
                Some([user, _]) => {
                    errors.push(format!(
                        "Missing '{}' for registry '{registry}'",
                        if user.is_none() { "username" } else { "password" }
                    ));
                    continue;
                }
                None => {
                    errors.push(format!("No match found for registry '{registry}'"));
                    continue;
                }
            };
        let server = Some(registry.to_string()).filter(|name| !name.eq_ignore_ascii_case("hub"));
        let command = client::command(context, ["login", "--username", &user, "--password-stdin", "--"])?;
        let output = context.writer().run(&command.args(server).stdin(password))?;
        results.insert(registry, output.succeeded());
        if !output.succeeded() {
            errors.push(tool::complaint(&output));
        }
    }
    Ok(dict! { "retcode" => i32::from(!errors.is_empty()), "Errors" => errors, "Results" => results })
}
