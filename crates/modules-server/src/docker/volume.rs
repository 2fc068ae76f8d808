//! Docker's volumes: the functions and the `docker_volume` states.

use brine_runtime::prelude::*;
use brine_toolkit::tool::option;

use super::client::{self, Description};
use super::spelling::assignments;

pub static FUNCTIONS: Module = super::module("docker", &[&CREATE_VOLUME, &INSPECT_VOLUME, &REMOVE_VOLUME]);
pub static STATES: Module = super::module("docker_volume", &[&ABSENT, &PRESENT]);

/// Makes a volume, and describes it.
///
///     salt '*' docker.create_volume data
#[function]
fn create_volume(
    context: &Context,
    name: &str,
    driver: Option<&str>,
    #[default(None)] driver_opts: Value,
) -> Result<Value> {
    let options = assignments(&driver_opts)?.into_iter().map(|word| format!("--opt={word}"));
    let create =
        client::command(context, ["volume", "create"])?.args(option("--driver", driver)).args(options);
    client::run(context, &create.args(["--", name]))?;
    inspect_volume(context, name)
}

/// Returns all that the engine says about a volume.
///
///     salt '*' docker.inspect_volume data
#[function]
fn inspect_volume(view: &View, name: &str) -> Result<Value> {
    Ok(Description::require(view, "volume", name)?.0)
}

/// Removes a volume, with its data.
///
///     salt '*' docker.remove_volume data
#[function]
fn remove_volume(context: &Context, name: &str) -> Result<bool> {
    client::tell(context, ["volume", "rm", "--", name]).map(|_| true)
}

fn failure(verb: &str, name: &str, cause: &Error) -> Outcome {
    Outcome::failed(format!("Failed to {verb} volume '{name}': {cause}"))
}

/// Makes sure that a volume exists. One with another `driver` is replaced only with `force`, which loses its data.
///
///     data: docker_volume.present
#[state]
fn present(
    view: &View,
    name: String,
    driver: Option<String>,
    #[default(None)] driver_opts: Value,
    #[default(false)] force: bool,
) -> Result<Plan> {
    let current = Description::find(view, "volume", &name)?.map(|volume| volume.text("Driver"));
    let pending = match (&current, &driver) {
        (None, _) => format!("The volume '{name}' will be created"),
        (Some(old), Some(new)) if old != new && force => {
            format!("The volume '{name}' will be replaced with a new one using the driver '{new}'")
        }
        (Some(old), Some(new)) if old != new => {
            return Ok(Plan::failed(format!(
                "Driver for existing volume '{name}' ('{old}') does not match specified driver ('{new}') and force is False"
            )));
        }
        _ => return Ok(Plan::satisfied(format!("Volume '{name}' already exists."))),
    };
    Ok(Plan::change(Outcome::pending(pending), move |context| {
        let changes = match current.map(|_| remove_volume(context, &name)).transpose() {
            Ok(removed) => Dict::from_iter(removed.map(|removed| ("removed", removed))),
            Err(cause) => return Ok(failure("remove", &name, &cause)),
        };
        let outcome = match create_volume(context, &name, driver.as_deref(), driver_opts) {
            Ok(volume) => {
                changes.insert("created", volume);
                Outcome::succeeded("")
            }
            Err(cause) => failure("create", &name, &cause),
        };
        Ok(outcome.with_changes(changes))
    }))
}

/// Removes a volume, with its data, whatever its `driver`.
///
///     data: docker_volume.absent
#[state]
fn absent(view: &View, name: String, _driver: Option<&str>) -> Result<Plan> {
    if Description::find(view, "volume", &name)?.is_none() {
        return Ok(Plan::satisfied(format!("Volume '{name}' already absent")));
    }
    Ok(Plan::change(Outcome::pending(format!("The volume '{name}' will be removed")), move |context| {
        Ok(match remove_volume(context, &name) {
            Ok(removed) => Outcome::succeeded("").with_changes(dict! { "removed" => removed }),
            Err(cause) => failure("remove", &name, &cause),
        })
    }))
}
