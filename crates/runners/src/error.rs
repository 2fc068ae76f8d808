//! The `error` runner: a failure on demand.

use brine_runtime::prelude::*;

pub static MODULE: Module = Module::new("error", &[&ERROR]);

/// Fails as if with the exception `name`, to try out whatever calls runners. Without a name it succeeds.
///
///     salt-run error.error name=ValueError message='Just a drill'
#[function]
fn error(name: Option<&str>, #[default("")] message: &str) -> Result<Dict> {
    match name {
        Some(name) => bail!(Execution, "{name}: {message}"),
        None => Ok(Dict::new()),
    }
}
