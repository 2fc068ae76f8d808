//! The `file` execution functions.

mod backups;
pub mod change;
mod editing;
mod find;
mod inspect;
mod managing;
mod ownership;
mod reading;

use brine_host::Output;
use brine_runtime::prelude::*;

pub static MODULES: [&Module; 8] = [
    &backups::MODULE,
    &change::MODULE,
    &editing::MODULE,
    &find::MODULE,
    &inspect::MODULE,
    &managing::MODULE,
    &ownership::MODULE,
    &reading::MODULE,
];

const MUST_BE_ABSOLUTE: &str = "File path must be absolute.";

/// A command's result, as `cmd.run_all` gives it.
pub fn report(output: &Output) -> Dict {
    let (stdout, stderr) = (output.stdout_text(), output.stderr_text());
    dict! {
        "pid" => output.pid,
        "retcode" => output.code,
        "stdout" => stdout.trim_end(),
        "stderr" => stderr.trim_end(),
    }
}
