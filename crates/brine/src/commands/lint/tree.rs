//! The flags that say which tree to examine, and for which minion.

use std::path::PathBuf;

use brine_config::{Config, Role};
use brine_host::Cancel;
use brine_lint::{Inputs, Site, Subject};
use brine_runtime::Job;
use brine_value::{Error, ErrorKind, Result, args, bail};
use clap::Args;

use crate::{foreground, wiring};

#[derive(Args)]
#[command(next_help_heading = "The tree and the minion")]
pub struct TreeFlags {
    /// Take the roots and other settings from this folder of a master's or a minion's
    #[arg(short, long, value_name = "DIR")]
    pub config_dir: Option<PathBuf>,
    /// A folder of states; repeat it for several
    #[arg(long, value_name = "DIR")]
    pub file_root: Vec<PathBuf>,
    /// A folder of pillar files; repeat it for several
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,
    /// Use only this environment
    #[arg(long, value_name = "NAME")]
    saltenv: Option<String>,
    /// The minion's id [default: this host's name]
    #[arg(long)]
    id: Option<String>,
    /// Grains to lay over this host's: a YAML file, or YAML itself
    #[arg(long, value_name = "FILE|YAML")]
    grains: Vec<String>,
    /// Pillar to lay over that of the roots: an SLS file, or YAML itself
    #[arg(long, value_name = "FILE|YAML")]
    pillar: Vec<String>,
    /// Use the ids and grains of the master's minions, all or those that match; run it on the master
    #[arg(long, value_name = "GLOB", num_args = 0..=1, require_equals = true, default_missing_value = "*")]
    #[arg(conflicts_with_all = ["id", "grains"])]
    minions: Option<String>,
    /// Let templates run commands, Python and network requests on this machine
    #[arg(long)]
    run_commands: bool,
}

impl TreeFlags {
    /// Gives `work` the site and its minions, on a thread with the stack that templates need.
    pub fn examine<T: Send>(
        &self,
        paths: &[PathBuf],
        work: impl FnOnce(&Site, &[Subject], &Job) -> Result<T> + Send,
    ) -> Result<T> {
        self.examine_with(self.config()?, paths, work)
    }

    pub fn examine_with<T: Send>(
        &self,
        config: Option<Config>,
        paths: &[PathBuf],
        work: impl FnOnce(&Site, &[Subject], &Job) -> Result<T> + Send,
    ) -> Result<T> {
        let scratch = self.run_commands.then(tempfile::tempdir).transpose();
        let scratch = scratch.map_err(|cause| Error::io("make a temporary folder", cause))?;

        let subjects = match (&self.minions, &config) {
            (Some(_), None) => bail!(Invocation, "--minions needs the settings of a master"),
            (Some(target), Some(config)) if config.role() == Role::Master => known_minions(config, target)?,
            _ => vec![Subject::described(self.id.as_deref(), &self.grains)?],
        };
        let inputs = Inputs {
            paths: paths.to_vec(),
            config,
            file_roots: self.file_root.clone(),
            pillar_roots: self.pillar_root.clone(),
            pillar: self.pillar.clone(),
            saltenv: self.saltenv.clone(),
            scratch: scratch.as_ref().map(|folder| folder.path().to_owned()),
        };
        let site = Site::new(wiring::registry(), inputs)?;
        let job = Job { cancel: Cancel::on_interrupt(), ..Job::default() };
        foreground::on_job_thread(|| work(&site, &subjects, &job))
    }

    fn config(&self) -> Result<Option<Config>> {
        if self.minions.is_some() {
            let directory = self.config_dir.clone().unwrap_or_else(brine_config::default_directory);
            return Config::load(Role::Master, &directory).map(Some);
        }
        self.config_dir
            .as_deref()
            .map(|directory| Ok(brine_lint::configs(directory)?.swap_remove(0)))
            .transpose()
    }
}

/// From the grains that the running master has kept.
fn known_minions(config: &Config, target: &str) -> Result<Vec<Subject>> {
    let mut config = config.clone();
    // Any id will do, and to work one out could take DNS.
    config.set("id", "lint");
    let context = brine_runtime::Context::new(wiring::runner_node(config.into())?, Job::default());
    let runners = &context.registry().runners;
    let Some(function) = runners.built_in(&context, "cache.grains")? else {
        bail!(Unavailable, "'cache.grains' is not available.")
    };
    let cached = context.call_with(function, "cache.grains", args![target])?.freeze()?;
    let cached = cached.as_map().unwrap_or_default().iter().filter(|(_, grains)| grains.is_true());
    let subjects: Vec<_> =
        cached.map(|(id, grains)| Subject::reported(id.to_string().into(), grains.clone())).collect();
    if subjects.is_empty() {
        let error = Error::new(
            ErrorKind::NotFound,
            format!("The master has the grains of no minion that matches '{target}'"),
        );
        return Err(
            error.with_hint("a minion reports them when it connects; see `salt-run cache.grains '*'`")
        );
    }
    Ok(subjects)
}
