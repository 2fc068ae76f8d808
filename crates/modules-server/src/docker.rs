//! Docker's images, networks, volumes and containers, through its command-line client.

mod attachment;
mod client;
mod container;
mod engine;
mod execution;
mod functions;
mod image;
mod lifecycle;
mod listing;
mod network;
mod one_off;
mod options;
mod spelling;
mod volume;

use brine_runtime::prelude::*;
use brine_runtime::{Function, Registry};
use brine_toolkit::tool::needs;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &execution::FUNCTIONS,
        &functions::FUNCTIONS,
        &lifecycle::FUNCTIONS,
        &listing::FUNCTIONS,
        &one_off::FUNCTIONS,
        &volume::FUNCTIONS,
    ]);
    registry.states.add(&[
        &container::STATES,
        &image::STATES,
        &network::STATES,
        &one_off::STATES,
        &volume::STATES,
    ]);
}

const fn module(name: &'static str, functions: &'static [&'static Function]) -> Module {
    Module::new(name, functions)
        .when(|view| needs(view, "docker", "the docker command was not found"))
        .failing_plainly()
}

/// Arguments that steer Salt's Python client. Brine has none, and the engine checks what it is given.
#[derive(Params)]
struct Translation {
    skip_translate: Option<Value>,
    #[default(false)]
    ignore_collisions: bool,
    #[default(true)]
    _validate_ip_addrs: bool,
}

impl Translation {
    /// Removes an argument that has several names.
    fn take(&self, arguments: &Dict, names: &[&str]) -> Result<Option<Value>> {
        let mut values =
            names.iter().filter_map(|name| arguments.remove(name)).collect::<Vec<_>>().into_iter();
        let first = values.next().filter(|value| !value.is_none());
        if values.next().is_some() && !self.ignore_collisions {
            bail!(Invocation, "Only one of '{}' may be given", names.join("' and '"));
        }
        Ok(first)
    }

    fn refuse_the_rest(&self, arguments: &Dict) -> Result<()> {
        if self.skip_translate.as_ref().is_some_and(Value::is_true) {
            bail!(Invocation, "Brine does not support the argument 'skip_translate'");
        }
        refuse_any(arguments)
    }
}

fn refuse_any(arguments: &Dict) -> Result<()> {
    match arguments.keys().iter().find(|name| !name.to_str().starts_with("__")) {
        Some(name) => bail!(Invocation, "Brine does not support the argument '{name}'"),
        None => Ok(()),
    }
}

fn take_flag(Keywords(arguments): &Keywords, name: &str) -> bool {
    arguments.remove(name).is_some_and(|flag| flag.is_true())
}
