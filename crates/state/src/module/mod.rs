//! The `state` execution module.

mod apply;
mod cache;
mod control;
mod graph;
mod lock;
mod package;
mod request;
mod session;
mod show;

use brine_runtime::Module;
pub use graph::draw as draw_as_dot;

pub static MODULE: Module = Module::new(
    "state",
    &[
        &apply::APPLY,
        &apply::HIGH,
        &apply::HIGHSTATE,
        &apply::LOW,
        &apply::SINGLE,
        &apply::SLS,
        &apply::SLS_ID,
        &apply::TEMPLATE,
        &apply::TEMPLATE_STR,
        &apply::TEST,
        &apply::TOP,
        &cache::CLEAR_CACHE,
        &control::DISABLE,
        &control::ENABLE,
        &control::GET_PAUSES,
        &control::LIST_DISABLED,
        &control::PAUSE,
        &control::RESUME,
        &control::RUNNING,
        &control::SOFT_KILL,
        &graph::GRAPH,
        &graph::GRAPH_HIGHSTATE,
        &package::PKG,
        &request::CHECK_REQUEST,
        &request::CLEAR_REQUEST,
        &request::REQUEST,
        &request::RUN_REQUEST,
        &show::ID_EXISTS,
        &show::SHOW_HIGHSTATE,
        &show::SHOW_LOW_SLS,
        &show::SHOW_LOWSTATE,
        &show::SHOW_SLS,
        &show::SHOW_STATE_USAGE,
        &show::SHOW_STATES,
        &show::SHOW_TOP,
        &show::SLS_EXISTS,
    ],
);
