//! The state compiler and runner.
//!
//! [`compile`] turns SLS files into a [`compile::Program`] and changes nothing. `run` walks a program,
//! and alone decides between a preview and a change. `module` is `state.*`, which joins the two.

pub mod compile;
pub mod dialect;
mod keywords;
mod module;
mod run;
mod states;
mod store;

use brine_runtime::Registry;
pub use module::draw_as_dot;
pub use run::inspect;

/// Adds the `state` execution module, and the `test` and `module` state modules.
pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&module::MODULE]);
    registry.states.add(&[&states::test::MODULE, &states::module::MODULE]);
}
