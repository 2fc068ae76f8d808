//! `file.patch`, by the system's `patch`.

use std::path::Path;

use brine_host::Command;
use brine_runtime::prelude::*;
use brine_text::{path, shell};
use brine_toolkit::tool::report;

use super::await_file;
use crate::paths;
use crate::source::checksum::Names;
use crate::source::web::Policy;
use crate::source::{SourceArguments, environment, template};

/// The state decides the direction, and where the output goes.
const RESERVED_OPTIONS: [&str; 6] = ["-N", "--forward", "-r", "--reject-file", "-o", "--output"];

#[derive(Params)]
pub struct Patch {
    name: String,
    #[group]
    source: SourceArguments,
    #[default(false)]
    skip_verify: bool,
    template: Option<Str>,
    #[default(None)]
    context: Value,
    #[default(None)]
    defaults: Value,
    #[default("")]
    options: Value,
    reject_file: Option<String>,
    strip: Option<u32>,
    saltenv: Option<Str>,
    _kwargs: Keywords,
}

/// Applies a patch to a file or a folder, unless it is applied already. A patch that would not apply
/// cleanly changes nothing.
///
/// `strip` is the number of leading parts to drop from the patch's paths, and `options` goes to `patch`.
/// `reject_file` receives the hunks that fail.
///
///     /opt/app:
///       file.patch:
///         - source: salt://app/fix-timeout.patch
///         - strip: 1
#[state(order = "name source source_hash=None")]
pub fn patch(view: &View, #[group] mut patch: Patch) -> Result<Plan> {
    if view.host().which("patch").is_none() {
        bail!(Execution, "patch executable not found on minion");
    }
    patch.name = paths::absolute(view, &patch.name, &format!("{} is not an absolute path", patch.name))?;
    if !Path::new(&patch.name).exists() {
        return Ok(await_file(view, &patch.name, format!("{} does not exist", patch.name)));
    }
    patch.check_reject_file()?;
    let command = patch.command(view)?;
    let forward = command.clone().arg("--forward");
    let trial = view.host().probe(&forward.clone().args(["--dry-run", "--reject-file=-"]))?;
    if trial.succeeded() {
        let preview = Outcome::pending("The patch would be applied").with_changes(report(&trial));
        return Ok(Plan::change(preview, move |context| {
            let output = context.writer().run(&forward.arg("--reject-file=-"))?;
            let comment =
                if output.succeeded() { "Patch successfully applied" } else { "Failed to apply patch" };
            Ok(Outcome::new(Some(output.succeeded()), comment).with_changes(report(&output)))
        }));
    }
    if trial.code != 1 {
        bail!(Execution, "{}", trial.stderr_text().trim_end());
    }
    if view.host().probe(&command.args(["--dry-run", "--reject-file=-", "--reverse", "--force"]))?.succeeded()
    {
        return Ok(Plan::satisfied("Patch was already applied"));
    }
    Ok(refuse(forward, patch.reject_file, &trial.stdout_text()))
}

fn refuse(forward: Command, reject_file: Option<String>, details: &str) -> Plan {
    let lead = "Patch would not apply cleanly, no changes made. Results of dry-run are below.";
    let Some(reject_file) = reject_file else {
        let advice = "Run state again using the reject_file option to save rejects to a persistent file.";
        return Plan::failed(format!("{lead} {advice}\n\n{}", details.trim_end()));
    };
    let failure = Outcome::failed(format!("{lead}\n\n{}", details.trim_end()));
    Plan::change(failure.clone(), move |context| {
        context.writer().run(&forward.args(["--output=-", "--reject-file", &reject_file])).map(|_| failure)
    })
}

impl Patch {
    fn check_reject_file(&self) -> Result<()> {
        match &self.reject_file {
            Some(file) if !path::is_absolute(file) => bail!(Invocation, "'{file}' is not an absolute path"),
            Some(file) if !paths::parent(file).is_dir() => {
                bail!(
                    Invocation,
                    "Parent directory for reject_file '{file}' either does not exist, or is not a directory"
                )
            }
            _ => Ok(()),
        }
    }

    fn command(&self, view: &View) -> Result<Command> {
        let options = match self.options.to_vec() {
            Some(words) => words.iter().map(Value::to_string).collect(),
            None => shell::split(self.options.as_str().unwrap_or_default())?,
        };
        let is_reserved =
            |option: &&str| RESERVED_OPTIONS.iter().any(|reserved| option.starts_with(reserved));
        let reserved: Vec<_> = options.iter().map(String::as_str).filter(is_reserved).collect();
        if !reserved.is_empty() {
            bail!(Invocation, "The following CLI options are not allowed: {}", reserved.join(", "));
        }
        // A later `-p` among the options overrides this one.
        let command =
            Command::new("patch").arg("--batch").arg(format!("--strip={}", self.strip.unwrap_or(0)));
        let command = command.args(options).stdin(self.text(view)?);
        Ok(if Path::new(&self.name).is_dir() {
            command.args(["--directory", &self.name])
        } else {
            command.arg(&self.name)
        })
    }

    fn text(&self, view: &View) -> Result<Vec<u8>> {
        let saltenv = environment(view, self.saltenv.as_deref());
        let (source, hash) = self.source.choose(view, &saltenv, Policy::default())?;
        if source.is_web() && !self.skip_verify && !hash.is_true() {
            return Err(source.unverifiable());
        }
        let names = Names {
            source_hash_name: self.source.source_hash_name.as_deref(),
            target: "",
            source: &source.url,
        };
        let mut content =
            source.verified(view, &if self.skip_verify { Value::None } else { hash }, &names)?;
        if let Some(engine) = &self.template {
            let variables = template::variables(&self.defaults, &self.context)?;
            content = template::rendered(view, engine, &source, content, variables)?;
        }
        Ok(content.bytes()?.into())
    }
}
