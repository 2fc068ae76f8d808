//! The `doc` runner: every help page.

use brine_runtime::Namespace;
use brine_runtime::prelude::*;

use crate::fleet;

pub static MODULE: Module = Module::new("doc", &[&EXECUTION, &RUNNER, &WHEEL]);

/// Returns the help page of every runner.
///
///     salt-run doc.runner
#[function]
fn runner(view: &View) -> Result<Dict> {
    Ok(pages(view, &view.registry().runners))
}

/// Returns the help page of every wheel function.
///
///     salt-run doc.wheel
#[function]
fn wheel(view: &View) -> Result<Dict> {
    Ok(pages(view, &view.registry().wheel))
}

/// Returns the help page of every execution function that some minion has.
///
///     salt-run doc.execution
#[function]
fn execution(context: &Context) -> Result<Dict> {
    let all = Dict::new();
    for result in fleet::run_everywhere(context, "sys.doc")?.into_values() {
        all.update(&result.value.thaw_dict());
    }
    Ok(all)
}

fn pages(view: &View, namespace: &Namespace) -> Dict {
    namespace.available(view).into_iter().map(|(name, function)| (name, function.doc)).collect()
}
