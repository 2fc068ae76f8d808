//! Node's packages, through npm.

mod functions;
mod states;

use brine_host::Command;
use brine_runtime::prelude::*;
use brine_toolkit::tool::{command, flags, needs, operand, printed, run};
use brine_value::json;

use crate::tool::{as_user, given, operands, with_variables};

pub static FUNCTIONS: Module = Module::new(
    "npm",
    &[
        &functions::CACHE_CLEAN,
        &functions::CACHE_LIST,
        &functions::CACHE_PATH,
        &functions::INSTALL,
        &functions::LIST,
        &functions::UNINSTALL,
    ],
)
.when(|view| {
    needs(view, "npm", "npm execution module could not be loaded because the npm binary could not be located")
});

pub static STATES: Module =
    Module::new("npm", &[&states::BOOTSTRAP, &states::CACHE_CLEANED, &states::INSTALLED, &states::REMOVED])
        .when(|view| needs(view, "npm", "'npm' binary not found on system"));

/// Whose packages npm works on: those of the project in `dir`, or else the global ones.
#[derive(Params)]
pub struct Npm {
    dir: Option<String>,
    runas: Option<String>,
    env: Option<Value>,
}

impl Npm {
    fn command(&self, view: &View, words: &[&str]) -> Result<Command> {
        let npm = command(view, "npm")?.args(words).env("npm_config_update_notifier", "false");
        with_variables(as_user(view, npm, given(&self.runas), given(&self.dir)), "env", self.env.as_ref())
    }

    fn scope(&self) -> Option<&'static str> {
        given(&self.dir).is_none().then_some("--global")
    }

    fn list(&self, view: &View, package: Option<&str>, depth: Option<u32>) -> Result<Dict> {
        let list = self.command(view, &["list", "--json", "--silent"])?.env("npm_config_logs_max", "0");
        let list = list.args(self.scope()).args(depth.map(|depth| format!("--depth={depth}")));
        let output = view.host().probe(&list.args(package.map(operand).transpose()?))?;
        // npm also fails over a missing or extraneous package, and still prints the tree.
        let tree = json::load(&output.stdout_text()).or_else(|error| printed(&output).and(Err(error)))?;
        Ok(tree.get("dependencies").and_then(|found| found.as_dict().cloned()).unwrap_or_default())
    }

    /// What npm reports: its JSON, or else its text.
    fn install(&self, context: &Context, packages: &[String], options: &Install) -> Result<Value> {
        let mut install =
            self.command(context, &["install", "--json"])?.args(flags([("--silent", options.silent)]));
        // In the environment, a password stays out of the process list.
        if let Some(registry) = given(&options.registry) {
            install = install.env("npm_config_registry", registry);
        }
        let install = install.args(self.scope()).args(flags([("--dry-run", options.dry_run)]));
        let said = printed(&run(context, &install.args(operands(packages)?))?)?;
        Ok(json::load(&said).unwrap_or_else(|_| said.into()))
    }

    fn uninstall(&self, context: &Context, package: &str) -> Result<brine_host::Output> {
        run(context, &self.command(context, &["uninstall", operand(package)?])?.args(self.scope()))
    }
}

struct Install {
    registry: Option<String>,
    dry_run: bool,
    silent: bool,
}
