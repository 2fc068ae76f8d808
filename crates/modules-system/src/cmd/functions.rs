//! The functions that run a command line. They differ in defaults and in what they return.

use brine_runtime::prelude::*;

use super::execute::{Invocation, Line};
use super::options::Options;
use crate::arguments::warn_of_unused;

const ONE_STREAM: &str = "cmd cwd stdin runas group shell python_shell env clean_env template rstrip umask output_encoding \
    output_loglevel log_callback hide_output timeout reset_system_locale ignore_retcode saltenv use_vt \
    password prepend_path success_retcodes success_stdout success_stderr";

#[derive(Params)]
pub struct Request {
    cmd: Line,
    cwd: Option<String>,
    stdin: Option<Value>,
    #[group]
    options: Options,
    kwargs: Keywords,
}

impl Request {
    fn invocation(self, view: &View) -> Invocation {
        warn_of_unused(view, &self.kwargs);
        Invocation { line: self.cmd, cwd: self.cwd, stdin: self.stdin, options: self.options }
    }
}

/// Runs a command and returns its output and errors as one text.
///
/// A shell reads the line when you call this directly. From a template or a state, it is split
/// into words and run without one, unless `python_shell=True`.
///
/// - `cwd`: where to run it; by default the user's home
/// - `runas`, `group`: who runs it; `runas` brings that user's login environment
/// - `env`, `clean_env`, `prepend_path`: variables to add, whether to drop all others, and folders to search first
/// - `stdin`: its input, in which `\n` is a line break unless `stdin_raw_newlines=True`
/// - `template`: an engine that renders the command and `cwd` first
/// - `timeout`: seconds after which it and all that it started are ended
/// - `success_retcodes`, `success_stdout`, `success_stderr`: statuses and texts that also mean success
/// - `hide_output`, `output_loglevel`: keep the output from the answer, or with `quiet` from the log
/// - `raise_err`: make a failure an error
/// - `bg`: do not wait for it
///
/// For example:
///
///     salt '*' cmd.run 'df -h | tail -n +2' timeout=10
#[function(order = "cmd cwd stdin runas group shell python_shell env clean_env template rstrip umask \
             output_encoding output_loglevel log_callback hide_output timeout reset_system_locale \
             ignore_retcode saltenv use_vt redirect_stderr=True")]
pub fn run(context: &Context, #[group] request: Request) -> Result<String> {
    Ok(request.invocation(context).merging_stderr().run(context)?.stdout)
}

/// As `cmd.run`, but a shell reads the line wherever the call comes from.
///
///     salt '*' cmd.shell 'ls /etc | wc -l'
#[function(order = "cmd cwd stdin runas group shell env clean_env template rstrip umask output_encoding \
             output_loglevel log_callback hide_output timeout reset_system_locale ignore_retcode saltenv \
             use_vt bg password prepend_path success_retcodes success_stdout success_stderr")]
pub fn shell(context: &Context, #[group] request: Request) -> Result<String> {
    Ok(request.invocation(context).merging_stderr().through_shell().run(context)?.stdout)
}

/// Runs a command and returns its `pid`, `retcode`, `stdout` and `stderr`. See `cmd.run` for the arguments.
///
///     salt '*' cmd.run_all 'nginx -t'
#[function(order = "cmd cwd stdin runas group shell python_shell env clean_env template rstrip umask \
             output_encoding output_loglevel log_callback hide_output timeout reset_system_locale \
             ignore_retcode saltenv use_vt redirect_stderr=False password encoded_cmd prepend_path \
             success_retcodes success_stdout success_stderr")]
pub fn run_all(context: &Context, #[group] request: Request) -> Result<Dict> {
    Ok(request.invocation(context).run(context)?.to_dict())
}

/// Runs a command and returns its standard output alone. See `cmd.run` for the arguments.
///
///     salt '*' cmd.run_stdout 'uname -r'
#[function(order = ONE_STREAM)]
pub fn run_stdout(context: &Context, #[group] request: Request) -> Result<String> {
    Ok(request.invocation(context).run(context)?.stdout)
}

/// Runs a command and returns its standard error alone. See `cmd.run` for the arguments.
///
///     salt '*' cmd.run_stderr 'nginx -v'
#[function(order = ONE_STREAM)]
pub fn run_stderr(context: &Context, #[group] request: Request) -> Result<String> {
    Ok(request.invocation(context).run(context)?.stderr)
}

/// Runs a command and returns its exit status. See `cmd.run` for the arguments.
///
///     salt '*' cmd.retcode 'test -d /srv/www'
#[function(
    order = "cmd cwd stdin runas group shell python_shell env clean_env template umask output_encoding \
             output_loglevel log_callback timeout reset_system_locale ignore_retcode saltenv use_vt \
             password success_retcodes success_stdout success_stderr"
)]
pub fn retcode(context: &Context, #[group] request: Request) -> Result<Option<i32>> {
    Ok(request.invocation(context).merging_stderr().run(context)?.retcode)
}

/// Starts a command and returns its `pid` at once. Its output is discarded.
///
///     salt '*' cmd.run_bg 'updatedb'
#[function(
    order = "cmd cwd runas group shell python_shell env clean_env template umask timeout output_encoding \
             output_loglevel log_callback reset_system_locale ignore_retcode saltenv password \
             prepend_path success_retcodes success_stdout success_stderr"
)]
pub fn run_bg(
    context: &Context,
    cmd: Line,
    cwd: Option<String>,
    #[group] mut options: Options,
    kwargs: Keywords,
) -> Result<Dict> {
    options.bg = true;
    let report = Request { cmd, cwd, stdin: None, options, kwargs }.invocation(context).run(context)?;
    Ok(dict! { "pid" => report.pid })
}

/// As `cmd.run_all`, with `root` as the root directory. `/dev`, `/proc`, `/sys` and the folders in `binds`
/// are mounted there for this command alone, and nothing that it starts outlives it.
///
///     salt '*' cmd.run_chroot /srv/image 'dpkg -l'
#[function(
    order = "root cmd cwd stdin runas group shell python_shell=True binds env clean_env template rstrip \
             umask output_encoding output_loglevel='quiet' log_callback hide_output timeout \
             reset_system_locale ignore_retcode saltenv use_vt bg success_retcodes success_stdout \
             success_stderr"
)]
pub fn run_chroot(
    context: &Context,
    root: &str,
    #[group] request: Request,
    binds: Option<Vec<String>>,
) -> Result<Dict> {
    let invocation = request.invocation(context).in_chroot(context, root, &binds.unwrap_or_default())?;
    Ok(invocation.run(context)?.to_dict())
}
