//! The `mine` runner: what minions publish for each other.

use brine_protocol::Call;
use brine_runtime::prelude::*;

use crate::fleet;

pub static MODULE: Module = Module::new("mine", &[&UPDATE]);

/// Has minions renew their mine, as their own `mine.update` does.
///
///     salt-run mine.update 'web*'
#[function]
fn update(
    context: &Context,
    tgt: Value,
    #[default("glob")] tgt_type: &str,
    #[default(false)] clear: bool,
    mine_functions: Option<Value>,
) -> Result<Dict> {
    let args = Args::from_dict(&dict! { "clear" => clear, "mine_functions" => mine_functions });
    fleet::run(context, fleet::target(&tgt, tgt_type)?, Call::new("mine.update", &args)?, None)
        .map(fleet::values)
}
