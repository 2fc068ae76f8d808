//! The command line of `salt-call`.

use std::path::PathBuf;

use brine_config::Config;
use brine_value::{Data, Error, Result};
use clap::Parser;

use crate::cli::{self, ConfigFlags, LogFlags, OutputFlags, OverviewFlags};

/// Salt's flags that Brine lacks.
pub const LACKING: &[&str] =
    &["--enable-profiling", "--executor-opts", "--module-executors", "--resources -r"];

/// Runs a function on this machine, such as `test.ping` or `state.apply`.
#[derive(Parser)]
pub struct Flags {
    /// The function, as module.function
    pub function: Option<String>,
    /// Its arguments: YAML values, or name=value
    pub arguments: Vec<String>,

    #[command(flatten)]
    pub config: ConfigFlags,
    /// Use this machine's own file and pillar roots, with no master
    #[arg(long)]
    local: bool,
    /// With --local, a folder of states; repeat it for several
    #[arg(long, value_name = "DIR")]
    file_root: Vec<PathBuf>,
    /// With --local, a folder of pillar files; repeat it for several
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,
    /// More folders of Python modules
    #[arg(short, long, value_name = "DIR,...", value_delimiter = ',')]
    module_dirs: Vec<PathBuf>,
    /// Another folder of Python state modules; repeat it for several
    #[arg(long, value_name = "DIR")]
    states_dir: Vec<PathBuf>,
    /// The master to use
    #[arg(long, value_name = "HOST")]
    master: Option<String>,
    /// This minion's id
    #[arg(long)]
    id: Option<String>,
    /// Act as this proxy minion, with a connection of its own to the device
    #[arg(long, value_name = "ID", conflicts_with = "id")]
    pub proxyid: Option<String>,
    /// The cache folder
    #[arg(long, value_name = "DIR")]
    cachedir: Option<PathBuf>,
    /// Seconds to wait for the master
    #[arg(short = 't', long = "timeout", value_name = "SECONDS")]
    auth_timeout: Option<i64>,
    /// Run as this account
    #[arg(long = "priv", value_name = "USER")]
    user: Option<String>,
    /// Print the grains
    #[arg(short, long = "grains")]
    pub grains_run: bool,
    /// Print the help of every function whose name starts with FUNCTION
    #[arg(short, long, alias = "documentation")]
    pub doc: bool,
    /// Exit with the function's own status, and not just 0 or 1
    #[arg(long)]
    pub retcode_passthrough: bool,
    /// Print the job's id, status and arguments along with its answer
    #[arg(long = "metadata")]
    pub print_metadata: bool,
    /// Attach a YAML value to the job
    #[arg(long = "set-metadata", value_name = "YAML")]
    pub metadata: Option<String>,
    /// Named arguments to pass as text, and not as YAML
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub no_parse: Vec<String>,
    /// Read more flags and arguments from standard input, one a line
    #[arg(long)]
    args_stdin: bool,
    /// Run with no grains
    #[arg(long)]
    pub skip_grains: bool,
    /// Do not report the result to the master
    #[arg(long)]
    pub no_return_event: bool,
    /// Pass the answer to these returners too
    #[arg(long = "return", value_name = "NAME,...")]
    pub returners: Option<String>,
    /// Grains are never cached on disk, so they are always fresh.
    #[arg(long, hide = true)]
    refresh_grains_cache: bool,

    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub overview: OverviewFlags,
    #[command(flatten)]
    pub log: LogFlags,
}

impl Flags {
    pub fn mistake(&self) -> Option<String> {
        let mistake = match &self.function {
            None if !self.grains_run && !self.doc => "Requires function, --grains or --doc",
            Some(_) if self.grains_run => "-g/--grains does not accept any arguments",
            _ if self.doc && !self.arguments.is_empty() => {
                "You can only get documentation for one method at one time"
            }
            _ => return None,
        };
        Some(mistake.into())
    }

    pub fn override_settings(&self, config: &mut Config) -> Result<()> {
        let given = [
            ("__cli", Some("salt-call".into())),
            ("skip_grains", self.skip_grains.then_some(true.into())),
            ("file_client", self.local.then(|| "local".into())),
            ("master", self.master.clone().map(Data::from)),
            ("id", self.id.clone().map(Data::from)),
            ("user", self.user.clone().map(Data::from)),
            ("auth_timeout", self.auth_timeout.map(Data::from)),
            ("cachedir", self.cachedir.as_ref().map(absolute).transpose()?),
            ("file_roots", folders(&self.file_root)?.map(|roots| Data::map([("base", roots)]))),
            ("pillar_roots", folders(&self.pillar_root)?.map(|roots| Data::map([("base", roots)]))),
            ("module_dirs", folders(&self.module_dirs)?),
            ("states_dirs", folders(&self.states_dir)?),
        ];
        for (name, value) in given {
            if let Some(value) = value {
                config.set(name, value);
            }
        }
        let has_master = crate::wiring::uses_master(config);
        for (flag, roots) in [("--file-root", &self.file_root), ("--pillar-root", &self.pillar_root)] {
            if has_master && !roots.is_empty() {
                cli::complain(format_args!("Warning: {flag} is ignored because --local was not specified"));
            }
        }
        Ok(())
    }
}

fn absolute(path: &PathBuf) -> Result<Data> {
    let absolute = std::path::absolute(path)
        .map_err(|cause| Error::io(format_args!("find {}", path.display()), cause))?;
    Ok(absolute.to_string_lossy().into_owned().into())
}

fn folders(paths: &[PathBuf]) -> Result<Option<Data>> {
    let folders = paths.iter().map(absolute).collect::<Result<Vec<_>>>()?;
    Ok((!folders.is_empty()).then(|| Data::list(folders)))
}
