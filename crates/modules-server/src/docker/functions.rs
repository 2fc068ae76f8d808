//! The `docker` execution module.

use brine_runtime::prelude::*;

use super::client::{self, Description};
use super::image;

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
