//! The `cmd` execution and state modules: commands and scripts that the user wrote.

mod environment;
mod execute;
mod functions;
mod lookup;
mod options;
mod script;
mod stateful;
mod states;
mod terminal;

use brine_runtime::Module;

pub use environment::given as parse_env;

pub static FUNCTIONS: Module = Module::new(
    "cmd",
    &[
        &functions::RUN,
        &functions::SHELL,
        &functions::RUN_ALL,
        &functions::RUN_STDOUT,
        &functions::RUN_STDERR,
        &functions::RETCODE,
        &functions::RUN_BG,
        &functions::RUN_CHROOT,
        &script::SCRIPT,
        &script::SCRIPT_RETCODE,
        &script::EXEC_CODE,
        &script::EXEC_CODE_ALL,
        &lookup::WHICH,
        &lookup::WHICH_BIN,
        &lookup::HAS_EXEC,
        &lookup::SHELLS,
        &lookup::SHELL_INFO,
        &terminal::TTY,
    ],
);

pub static STATES: Module = Module::new(
    "cmd",
    &[&states::RUN, &states::WAIT, &states::SCRIPT, &states::WAIT_SCRIPT, &states::MOD_WATCH],
)
.aliases(&[("watch", &states::WAIT)]);
