//! Running code from a temporary file.

use std::path::{Path, PathBuf};

use brine_host::{Access, Links, read_regular, temporary_name};
use brine_runtime::Source;
use brine_runtime::prelude::*;
use brine_text::shell;

use super::execute::{Invocation, Line, Report, user_to_run_as};
use super::options::Options;
use crate::arguments::warn_of_unused;
use crate::fetching::fetch;

/// A script in the background outlives the job, so it is removed by the shell that waits for it.
const RUN_THEN_REMOVE: [&str; 3] = ["/bin/sh", "-c", r#""$0" "$@"; rm -f -- "$0""#];

/// All that describes a script but its source.
#[derive(Clone, Params)]
pub struct Script {
    pub args: Option<Line>,
    pub cwd: Option<String>,
    pub stdin: Option<Value>,
    #[group]
    pub options: Options,
    pub defaults: Option<Dict>,
    pub context: Option<Dict>,
}

impl Script {
    /// `None` if there is no such source. A template sees `variables`, `defaults` and `context`.
    pub fn run(self, context: &Context, source: &str, variables: Dict) -> Result<Option<Report>> {
        let Self { args, cwd, stdin, mut options, .. } = self;
        let Some(fetched) = fetch(context, source, options.saltenv.clone())? else { return Ok(None) };
        let code = match options.template.as_ref().filter(|engine| !engine.is_empty()) {
            Some(_) => {
                self.defaults.iter().chain(&self.context).for_each(|more| variables.update(more));
                let name = source.trim_start_matches("salt://");
                options.render(context, name, Source::File(fetched.as_ref()), variables)?.into_bytes()
            }
            None => read_regular(&fetched)?,
        };
        let arguments = match args {
            Some(Line::Text(text)) => shell::split(&text)?,
            Some(Line::Words(words)) => words,
            None => Vec::new(),
        };
        let extension = Path::new(&fetched).extension().map(|extension| format!(".{}", extension.display()));
        let path = write_code(context, &options, cwd.as_deref(), &extension.unwrap_or_default(), &code)?;
        let program = path.to_string_lossy().into_owned();
        // A script without `#!` is read by the shell that starts it.
        let through_shell = arguments.is_empty() && !options.bg;
        let line = match through_shell {
            true => Line::Text(shell::quote(&program)),
            false => {
                let wrapper = RUN_THEN_REMOVE.iter().filter(|_| options.bg).map(|word| word.to_string());
                Line::Words(wrapper.chain([program]).chain(arguments).collect())
            }
        };
        (options.python_shell, options.template) = (Some(through_shell), None);
        let removes_itself = options.bg;
        let report = Invocation { line, cwd, stdin, options }.run(context);
        if !removes_itself || report.is_err() {
            context.writer().remove(path)?;
        }
        report.map(Some)
    }
}

/// Saves code where only the user who runs it can read it.
fn write_code(
    context: &Context,
    options: &Options,
    directory: Option<&str>,
    extension: &str,
    mut code: &[u8],
) -> Result<PathBuf> {
    let directory = directory.filter(|it| it.starts_with('/')).map_or_else(std::env::temp_dir, PathBuf::from);
    let path = directory.join(temporary_name() + extension);
    let user = user_to_run_as(context.host(), options)?.map(|user| user.uid);
    let mut draft = context.writer().draft(&path, Access { user, ..Access::mode(0o500) }, Links::Keep)?;
    draft.fill(&mut code)?;
    draft.commit()?;
    Ok(path)
}

/// A report, or Salt's answer for a script that could not be fetched.
pub fn describe(report: Option<&Report>) -> Dict {
    report.map_or_else(
        || dict! { "pid" => 0, "retcode" => 1, "stdout" => "", "stderr" => "", "cache_error" => true },
        Report::to_dict,
    )
}

/// Fetches a script, runs it and returns what `cmd.run_all` would.
///
/// `args` is a list, or a string that is split as a shell would. With `template`, the script is rendered
/// first, and sees further keyword arguments as variables. See `cmd.run` for the other arguments.
///
///     salt '*' cmd.script salt://scripts/rotate.sh 'web 7'
#[function(
    order = "source args cwd stdin runas group shell python_shell env template umask output_encoding \
             output_loglevel log_callback hide_output timeout reset_system_locale saltenv use_vt bg \
             password success_retcodes success_stdout success_stderr"
)]
pub fn script(context: &Context, source: &str, #[group] script: Script, kwargs: Keywords) -> Result<Dict> {
    if script.options.template.is_none() {
        warn_of_unused(context, &kwargs);
    }
    Ok(describe(script.run(context, source, kwargs.0)?.as_ref()))
}

/// As `cmd.script`, but renders the script with Jinja by default, and returns only its exit status.
///
///     salt '*' cmd.script_retcode salt://scripts/healthy.sh
#[function(
    order = "source args cwd stdin runas group shell python_shell env template='jinja' umask timeout \
             reset_system_locale saltenv output_encoding output_loglevel log_callback use_vt password \
             success_retcodes success_stdout success_stderr"
)]
pub fn script_retcode(
    context: &Context,
    source: &str,
    #[group] script: Script,
    kwargs: Keywords,
) -> Result<Option<i32>> {
    Ok(script.run(context, source, kwargs.0)?.map_or(Some(1), |report| report.retcode))
}

#[derive(Params)]
pub struct Code {
    lang: String,
    code: String,
    cwd: Option<String>,
    args: Option<Vec<String>>,
    stdin: Option<Value>,
    #[group]
    options: Options,
    kwargs: Keywords,
}

impl Code {
    fn run(self, context: &Context) -> Result<Report> {
        let Self { lang, code, cwd, args, stdin, mut options, kwargs } = self;
        warn_of_unused(context, &kwargs);
        let path = write_code(context, &options, None, "", code.as_bytes())?;
        let words = [lang, path.to_string_lossy().into()].into_iter().chain(args.unwrap_or_default());
        options.python_shell = Some(false);
        let report = Invocation { line: Line::Words(words.collect()), cwd, stdin, options }.run(context);
        context.writer().remove(path)?;
        report
    }
}

/// Gives `code` to the interpreter `lang`, and returns its standard output.
///
///     salt '*' cmd.exec_code perl 'print 6 * 7'
#[function]
pub fn exec_code(context: &Context, #[group] code: Code) -> Result<String> {
    Ok(code.run(context)?.stdout)
}

/// As `cmd.exec_code`, but returns what `cmd.run_all` would.
///
///     salt '*' cmd.exec_code_all sh 'exit 3'
#[function]
pub fn exec_code_all(context: &Context, #[group] code: Code) -> Result<Dict> {
    Ok(code.run(context)?.to_dict())
}
