//! Making an environment, with `virtualenv` or Python's own `venv`.

use std::path::{Path, PathBuf};

use brine_host::{Command, Links, Output, metadata};
use brine_runtime::prelude::*;
use brine_text::path::basename;
use brine_toolkit::arguments::{CommaList, warn_of_unused};
use brine_toolkit::tool::{command, flags, operand, option, printed, report, run};

use crate::pip::install::items;
use crate::tool::{as_user, given};

#[derive(Clone, Params)]
pub struct Creation {
    venv_bin: Option<String>,
    #[default(false)]
    system_site_packages: bool,
    #[default(false)]
    _distribute: bool,
    #[default(false)]
    pub clear: bool,
    python: Option<String>,
    extra_search_dir: Option<CommaList>,
    never_download: Option<bool>,
    prompt: Option<String>,
    #[default(false)]
    pip: bool,
    symlinks: Option<bool>,
    upgrade: Option<bool>,
    pub user: Option<String>,
    #[default(false)]
    _use_vt: bool,
}

pub fn python_of(environment: &str) -> PathBuf {
    Path::new(environment).join("bin/python")
}

fn is_python(program: &str) -> bool {
    let name =
        basename(program).trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    matches!(name, "python" | "pypy")
}

fn requested_python(view: &View, name: &str) -> Result<PathBuf> {
    let Some(python) = view.host().which(name) else {
        bail!(Execution, "Cannot find requested python ({name}).")
    };
    Ok(python)
}

fn refuse<const N: usize>(tool: &str, unsupported: [(&'static str, bool); N]) -> Result<()> {
    let Some(name) = flags(unsupported).next() else { return Ok(()) };
    bail!(Execution, "The `{name}`(`--{}`) option is not supported by '{tool}'", name.replace('_', "-"))
}

impl Creation {
    fn tool(&self, view: &View) -> Result<String> {
        if let Some(tool) = given(&self.venv_bin) {
            return Ok(tool.into());
        }
        let configured = view.pillar()?.get("venv_bin").or_else(|| view.opts().get("venv_bin"));
        let installed =
            || ["virtualenv", "virtualenv3"].into_iter().find(|name| view.host().which(name).is_some());
        Ok(configured
            .filter(Value::is_true)
            .map_or_else(|| installed().unwrap_or("venv").into(), |tool| tool.to_string()))
    }

    fn venv_command(&self, view: &View, tool: &str) -> Result<Command> {
        let module_of =
            |python| Ok::<_, Error>(Command::new(requested_python(view, python)?).args(["-m", "venv"]));
        let program = match given(&self.python) {
            python if tool == "venv" => module_of(python.unwrap_or("python3"))?,
            None if is_python(tool) => module_of(tool)?,
            Some(_) if is_python(tool) => {
                bail!(Execution, "Pass the target interpreter either as `venv_bin` or as `python`, not both.")
            }
            python => refuse(tool, [("python", python.is_some())]).and_then(|()| command(view, tool))?,
        };
        let searches = !items(&self.extra_search_dir).is_empty();
        refuse(tool, [("extra_search_dir", searches), ("never_download", self.never_download.is_some())])?;
        let switches =
            flags([("--upgrade", self.upgrade == Some(true)), ("--symlinks", self.symlinks == Some(true))]);
        Ok(program.args(switches).args(option("--prompt", given(&self.prompt))))
    }

    fn virtualenv_command(&self, view: &View, tool: &str) -> Result<Command> {
        refuse(tool, [("upgrade", self.upgrade.is_some()), ("symlinks", self.symlinks.is_some())])?;
        let mut program = command(view, tool)?;
        if let Some(python) = given(&self.python) {
            requested_python(view, python)?;
            program = program.arg(format!("--python={python}"));
        }
        Ok(program
            .args(items(&self.extra_search_dir).iter().map(|folder| format!("--extra-search-dir={folder}")))
            .args(self.never_download.map(|never| if never { "--never-download" } else { "--download" }))
            .args(given(&self.prompt).map(|prompt| format!("--prompt={prompt}"))))
    }

    pub fn command(&self, view: &View, path: &str) -> Result<Command> {
        if !Path::new(operand(path)?).is_absolute() {
            bail!(Invocation, "The path of a virtualenv must be absolute, and '{path}' is not");
        }
        let tool = self.tool(view)?;
        let program = match is_python(&tool) || basename(&tool).contains("venv") {
            true => self.venv_command(view, &tool)?,
            false => self.virtualenv_command(view, &tool)?,
        };
        let switches =
            flags([("--clear", self.clear), ("--system-site-packages", self.system_site_packages)]);
        Ok(as_user(view, program.args(switches).arg(path), given(&self.user), None))
    }

    /// Leaves no half-made environment, which the next run would take for a whole one.
    pub fn create(&self, context: &Context, path: &str) -> Result<Output> {
        let existed = metadata(path, Links::Keep)?.is_some();
        let output = run(context, &self.command(context, path)?)?;
        if !output.succeeded() && !existed {
            context.writer().remove(path)?;
        }
        if output.succeeded() && self.pip && !Path::new(path).join("bin/pip").exists() {
            let bootstrap = Command::new(python_of(path)).args(["-m", "ensurepip", "--default-pip"]);
            return run(context, &as_user(context, bootstrap, given(&self.user), None));
        }
        Ok(output)
    }
}

/// Makes a virtual environment, and returns the tool's output and exit status.
///
/// `venv_bin` is `virtualenv`, `venv`, or a Python whose `venv` module is to be used. It defaults to the
/// pillar or setting of that name, then to `virtualenv` if that is installed, then to `venv`.
///
///     salt '*' virtualenv.create /srv/app/venv
#[function]
pub fn create(
    context: &Context,
    path: &str,
    #[group] creation: Creation,
    #[default("base")] _saltenv: &str,
    kwargs: Keywords,
) -> Result<Dict> {
    warn_of_unused(context, &kwargs);
    let output = creation.create(context, path)?;
    context.set_retcode(output.code);
    Ok(report(&output))
}

/// Gives the folder in which a virtual environment keeps its packages.
///
///     salt '*' virtualenv.get_site_packages /srv/app/venv
#[function]
pub fn get_site_packages(view: &View, venv: &str) -> Result<String> {
    let python = python_of(venv);
    if !python.exists() {
        bail!(
            Execution,
            "Path '{venv}' does not appear to be a virtualenv: '{}' not found.",
            python.display()
        );
    }
    let script = "import sysconfig; print(sysconfig.get_path('purelib'))";
    printed(&view.host().probe(&Command::new(python).args(["-I", "-B", "-c", script]))?)
}
