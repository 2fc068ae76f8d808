//! The `docker` functions that run a command in a container.

use brine_runtime::prelude::*;
use brine_text::shell;
use brine_toolkit::tool::{flags, option};

use super::client::Description;
use crate::change::setting;

pub static FUNCTIONS: Module = super::module("docker", &[&RETCODE, &RUN, &RUN_ALL, &RUN_STDERR, &RUN_STDOUT]);

const SEARCH_PATH: &str = "PATH=/bin:/usr/bin:/sbin:/usr/sbin:/opt/bin:/usr/local/bin:/usr/local/sbin";

#[derive(Params)]
struct Execution {
    name: String,
    cmd: String,
    exec_driver: Option<String>,
    stdin: Option<Value>,
    #[default(true)]
    python_shell: bool,
    #[default("debug")]
    output_loglevel: Value,
    #[default(false)]
    use_vt: bool,
    #[default(false)]
    ignore_retcode: bool,
    #[default(None)]
    keep_env: Value,
}

impl Execution {
    /// Hands the line to a function of `cmd`, since `cmd` is the user's own shell text.
    fn through(self, context: &Context, function: &str) -> Result<Value> {
        if let Some(driver) = self.exec_driver.filter(|driver| driver != "docker-exec") {
            bail!(Invocation, "Brine does not support the exec_driver '{driver}'");
        } else if self.keep_env.is_true() && self.keep_env.as_bool().is_none() {
            bail!(Invocation, "Brine takes only True or False for 'keep_env'");
        } else if Description::require(context, "container", &self.name)?.state() != "running" {
            bail!(Execution, "Container '{}' is not running", self.name);
        }
        let mut words: Vec<String> = std::iter::once("docker".into())
            .chain(option("--host", setting(context, "docker.url")?))
            .collect();
        words.extend(flags([("exec", true), ("-i", self.stdin.is_some()), ("--", true)]).map(String::from));
        words.push(self.name);
        if !self.keep_env.is_true() {
            words.extend(["env", "-i", SEARCH_PATH].map(String::from));
        }
        let arguments = args![
            format!("{} {}", shell::join(words), self.cmd);
            "stdin" => self.stdin,
            "python_shell" => self.python_shell,
            "output_loglevel" => self.output_loglevel,
            "use_vt" => self.use_vt,
            "ignore_retcode" => self.ignore_retcode,
        ];
        context.call(function, arguments)
    }
}

/// Runs a command in a container, and returns all that it prints.
///
/// Pipes and redirections act on the host. The container's variables are cleared unless `keep_env` is true.
///
///     salt '*' docker.run cache 'redis-cli ping'
#[function]
fn run(context: &Context, #[group] execution: Execution) -> Result<Value> {
    execution.through(context, "cmd.run")
}

/// As `docker.run`, and returns the exit code and both outputs apart.
///
///     salt '*' docker.run_all cache 'redis-cli ping'
#[function]
fn run_all(context: &Context, #[group] execution: Execution) -> Result<Value> {
    execution.through(context, "cmd.run_all")
}

/// As `docker.run`, and returns only the standard output.
///
///     salt '*' docker.run_stdout cache 'redis-cli ping'
#[function]
fn run_stdout(context: &Context, #[group] execution: Execution) -> Result<Value> {
    execution.through(context, "cmd.run_stdout")
}

/// As `docker.run`, and returns only the standard error.
///
///     salt '*' docker.run_stderr cache 'redis-cli ping'
#[function]
fn run_stderr(context: &Context, #[group] execution: Execution) -> Result<Value> {
    execution.through(context, "cmd.run_stderr")
}

/// As `docker.run`, and returns the exit code.
///
///     salt '*' docker.retcode cache 'redis-cli ping'
#[function]
fn retcode(context: &Context, #[group] execution: Execution) -> Result<Value> {
    execution.through(context, "cmd.retcode")
}
