//! The `docker` functions that list what the engine has, or prune it.

use brine_runtime::prelude::*;
use brine_text::date;
use brine_toolkit::arguments::warn_of_unused;
use brine_value::FromValue;

use super::client::Description;
use super::{engine, take_flag};

pub static FUNCTIONS: Module =
    super::module("docker", &[&IMAGES, &INFO, &LIST_CONTAINERS, &NETWORKS, &PRUNE, &PS, &VERSION, &VOLUMES]);

/// The items of a listing by their ids, each with its time of creation in two forms.
fn by_id(view: &View, path: &str, is_wanted: impl Fn(&Description) -> bool) -> Result<Vec<(Value, Dict)>> {
    let mut items = Vec::new();
    for item in Vec::<Dict>::from_value(engine::get(view, path)?)? {
        if let Some(created) = item.remove("Created") {
            item.insert(
                "Time_Created_Local",
                date::read(&created)?.strftime("%Y-%m-%d %H:%M:%S %Z").to_string(),
            );
            item.insert("Time_Created_Epoch", created);
        }
        items.extend(
            item.remove("Id").filter(|_| is_wanted(&Description((&item).into()))).map(|id| (id, item)),
        );
    }
    Ok(items)
}

fn add_details(view: &View, kind: &str, items: &[(Value, Dict)]) -> Result<()> {
    items.iter().try_for_each(|(id, item)| {
        engine::get(view, &format!("/{kind}/{id}/json")).map(|info| item.insert("Info", info))
    })
}

fn containers(view: &View, filters: &Dict, all: bool) -> Result<Vec<(Value, Dict)>> {
    let path = format!("/containers/json?all=1&{}", engine::filter_query(filters)?);
    by_id(view, &path, |container| all || container.text("Status").starts_with("Up "))
}

fn human_size(bytes: i64) -> String {
    let units = [("PiB", 50), ("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)];
    match units.into_iter().find(|(_, bits)| bytes >= 1 << bits) {
        Some((unit, bits)) => format!("{:.1} {unit}", bytes as f64 / 2f64.powi(bits)),
        None => format!("{bytes} bytes"),
    }
}

/// Describes the running containers by id, or with `all` every one. `verbose` adds all that is known of each, and
/// `host` the interfaces of the machine.
///
///     salt '*' docker.ps all=True
#[function]
fn ps(view: &View, filters: Option<Dict>, kwargs: Keywords) -> Result<Dict> {
    let [all, verbose, host] = ["all", "verbose", "host"].map(|name| take_flag(&kwargs, name));
    warn_of_unused(view, &kwargs);
    let containers = containers(view, &filters.unwrap_or_default(), all)?;
    add_details(view, "containers", if verbose { &containers } else { &[] })?;
    let report = Dict::from_iter(containers);
    if host {
        report.insert("host", dict! { "interfaces" => view.query("network.interfaces", args![])? });
    }
    Ok(report)
}

/// Names the running containers, or with `all` every one.
///
///     salt '*' docker.list_containers all=True
#[function]
fn list_containers(view: &View, kwargs: Keywords) -> Result<Vec<String>> {
    let containers = containers(view, &Dict::new(), take_flag(&kwargs, "all"))?;
    warn_of_unused(view, &kwargs);
    let names = containers.iter().filter_map(|(_, container)| container.get("Names")?.to_vec()).flatten();
    let mut names: Vec<_> = names.map(|name| name.to_str().trim_start_matches('/').to_owned()).collect();
    names.sort();
    Ok(names)
}

/// Describes the tagged images by id, or with `all` every one. `verbose` adds all that is known of each.
///
///     salt '*' docker.images
#[function]
fn images(view: &View, #[default(false)] verbose: bool, kwargs: Keywords) -> Result<Dict> {
    let all = take_flag(&kwargs, "all");
    warn_of_unused(view, &kwargs);
    let is_tagged = |tags: Value| tags.is_true() && tags != Value::from(list!["<none>:<none>"]);
    let images =
        by_id(view, &format!("/images/json?all={all}"), |image| all || is_tagged(image.at("RepoTags")))?;
    for (_, image) in &images {
        for key in ["Size", "VirtualSize"] {
            image
                .get(key)
                .and_then(|size| size.as_int())
                .into_iter()
                .for_each(|size| image.insert(format!("{key}_Human"), human_size(size)));
        }
    }
    add_details(view, "images", if verbose { &images } else { &[] })?;
    Ok(Dict::from_iter(images))
}

/// Returns what the engine says about itself.
///
///     salt '*' docker.info
#[function]
fn info(view: &View) -> Result<Value> {
    engine::get(view, "/info")
}

/// Returns the versions of the engine and its API, as text and as numbers.
///
///     salt '*' docker.version
#[function]
fn version(view: &View) -> Result<Dict> {
    let report = Dict::from_value(engine::get(view, "/version")?)?;
    for key in ["Version", "ApiVersion"] {
        let Some(text) = report.get(key).map(|text| text.to_str()) else { continue };
        let dotted =
            text.split(|letter: char| !letter.is_ascii_digit() && letter != '.').next().unwrap_or_default();
        report.insert(
            format!("{key}Info"),
            Value::tuple(dotted.split('.').filter_map(|part| part.parse::<i64>().ok()).map(Value::from)),
        );
    }
    Ok(report)
}

/// Describes the networks, or those with certain `names` or `ids`.
///
///     salt '*' docker.networks names=backend
#[function]
fn networks(view: &View, names: Option<Value>, ids: Option<Value>) -> Result<Vec<Dict>> {
    let query = engine::filter_query(&dict! { "name" => names, "id" => ids })?;
    let networks = Vec::<Dict>::from_value(engine::get(view, &format!("/networks?{query}"))?)?;
    for network in &networks {
        let details = engine::get(view, &format!("/networks/{}", network.get("Id").unwrap_or_default()))?;
        details
            .get("Containers")
            .filter(Value::is_true)
            .into_iter()
            .for_each(|members| network.insert("Containers", members));
    }
    Ok(networks)
}

/// Describes the volumes.
///
///     salt '*' docker.volumes filters='{dangling: true}'
#[function]
fn volumes(view: &View, filters: Option<Dict>) -> Result<Value> {
    engine::get(view, &format!("/volumes?{}", engine::filter_query(&filters.unwrap_or_default())?))
}

#[derive(Params)]
struct Kinds {
    #[default(false)]
    containers: bool,
    #[default(false)]
    networks: bool,
    #[default(false)]
    images: bool,
    #[default(false)]
    build: bool,
    #[default(false)]
    volumes: bool,
}

/// Removes what is not in use: the kinds that are named, or else all but volumes. Other arguments are filters.
///
///     salt '*' docker.prune images=True until=24h
#[function]
fn prune(context: &Context, #[group] kinds: Kinds, system: Option<bool>, filters: Keywords) -> Result<Dict> {
    let Kinds { containers, networks, images, build, volumes } = kinds;
    let system = system.unwrap_or(!(containers || networks || images || build || volumes));
    let kinds = [("containers", containers), ("images", images), ("networks", networks), ("build", build)];
    let kinds = brine_toolkit::tool::flags(kinds.map(|(kind, named)| (kind, named || system)))
        .chain(volumes.then_some("volumes"));
    kinds.map(|kind| Ok((kind, engine::prune(context, kind, &filters.0)?))).collect()
}
