//! The command line of `salt`.

use brine_protocol::TargetSpec;
use brine_value::Data;
use clap::Parser;

use crate::cli::{ConfigFlags, LogFlags, OutputFlags};

/// Salt's flags that Brine lacks.
pub const LACKING: &[&str] = &[
    "--args-separator",
    "--auth -a --eauth --external-auth",
    "--batch -b --batch-size",
    "--batch-safe-limit",
    "--batch-safe-size",
    "--batch-wait",
    "--config-dump",
    "--executor-opts",
    "--failhard",
    "--hosts -H",
    "--make-token -T",
    "--metadata",
    "--module-executors",
    "--password",
    "--progress -p",
    "--range -R",
    "--return",
    "--return_config",
    "--return_kwargs",
    "--start-event",
    "--subset",
    "--username",
    "--doc -d --documentation",
];

/// Runs a function on the minions that a target matches.
#[derive(Parser)]
pub struct Flags {
    /// The minions: a glob on their ids, unless a flag says otherwise
    target: String,
    /// The function, as module.function
    #[arg(required_unless_present = "preview_target")]
    pub function: Option<String>,
    /// Its arguments: YAML values, or name=value
    pub arguments: Vec<String>,

    #[command(flatten)]
    pub config: ConfigFlags,
    /// Seconds to wait for a minion that disconnects; one that is running the job is waited for [default: 5]
    #[arg(short, long, value_name = "SECONDS")]
    pub timeout: Option<u64>,
    /// Print all the returns together, at the end
    #[arg(short = 's', long = "static", id = "static")]
    pub all_at_once: bool,
    /// Print the job's id, and wait for nothing
    #[arg(long = "async", id = "async")]
    pub in_background: bool,
    /// Print the job's id under a heading
    #[arg(short, long)]
    pub verbose: bool,
    /// Print the job's id
    #[arg(long)]
    pub show_jid: bool,
    /// Leave out the minions that did not return
    #[arg(long)]
    pub hide_timeout: bool,
    /// End with a count of the minions that returned, did not, or failed
    #[arg(long = "summary")]
    pub cli_summary: bool,
    /// List the minions that the target matches, and run nothing
    #[arg(long)]
    pub preview_target: bool,
    /// Named arguments to pass as text, and not as YAML
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub no_parse: Vec<String>,
    /// Read more flags and arguments from standard input, one a line
    #[arg(long)]
    args_stdin: bool,
    /// What separates the levels of a grain or pillar target
    #[arg(long, default_value = ":")]
    delimiter: String,

    #[command(flatten)]
    kind: TargetKind,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub log: LogFlags,
}

#[derive(clap::Args)]
#[group(multiple = false)]
#[command(next_help_heading = "What the target is")]
struct TargetKind {
    /// A regular expression on ids
    #[arg(short = 'E', long)]
    pcre: bool,
    /// Ids, separated by commas or spaces
    #[arg(short = 'L', long)]
    list: bool,
    /// A grain and a glob: os:Deb*
    #[arg(short = 'G', long)]
    grain: bool,
    /// A grain and a regular expression
    #[arg(short = 'P', long)]
    grain_pcre: bool,
    /// A pillar key and a glob: role:web*
    #[arg(short = 'I', long)]
    pillar: bool,
    /// A pillar key and a regular expression
    #[arg(short = 'J', long)]
    pillar_pcre: bool,
    /// An address or a subnet
    #[arg(short = 'S', long)]
    ipcidr: bool,
    /// A name from the master's nodegroups
    #[arg(short = 'N', long)]
    nodegroup: bool,
    /// Several of these: 'G@os:Debian and not web*'
    #[arg(short = 'C', long)]
    compound: bool,
}

impl Flags {
    pub fn target(&self) -> TargetSpec {
        let given = &self.kind;
        let kinds = [
            ("pcre", given.pcre),
            ("list", given.list),
            ("grain", given.grain),
            ("grain_pcre", given.grain_pcre),
            ("pillar", given.pillar),
            ("pillar_pcre", given.pillar_pcre),
            ("ipcidr", given.ipcidr),
            ("nodegroup", given.nodegroup),
            ("compound", given.compound),
        ];
        let kind = kinds.into_iter().find(|(_, given)| *given).map_or("glob", |(kind, _)| kind);
        let expression = if given.list { Data::list(self.listed_ids()) } else { self.target.as_str().into() };
        TargetSpec { kind: kind.into(), expression, delimiter: self.delimiter.as_str().into() }
    }

    /// The ids that `--list` names.
    pub fn listed_ids(&self) -> Vec<&str> {
        let separator = if self.target.contains(',') { ',' } else { ' ' };
        self.target.split(separator).map(str::trim).filter(|id| self.kind.list && !id.is_empty()).collect()
    }
}
