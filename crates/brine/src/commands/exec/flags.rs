//! The command line of `salt`.

use brine_protocol::{Handling, TargetSpec};
use brine_value::{Data, Result, Str, bail};
use clap::Parser;

use super::delivery::Delivery;
use crate::cli::{ConfigFlags, GroupFlag, LogFlags, LoginFlags, OutputFlags, OverviewFlags, TargetFlags};

/// Salt's flags that Brine lacks.
pub const LACKING: &[&str] =
    &["--executor-opts", "--hosts -H", "--module-executors", "--range -R", "--start-event"];

/// Runs a function on the minions that a target matches.
#[derive(Parser)]
pub struct Flags {
    /// The minions: a glob on their ids, unless a flag says otherwise
    #[arg(required_unless_present_any = ["doc", "config_dump"])]
    target: Option<String>,
    /// The function, as module.function, or several with commas between
    #[arg(required_unless_present_any = ["preview_target", "doc", "config_dump"])]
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
    /// Run on only so many of the connected minions that match, chosen at random
    #[arg(long, value_name = "N")]
    pub subset: Option<usize>,
    /// Show a progress bar and a summary, in place of the returns
    #[arg(short, long)]
    pub progress: bool,
    /// Show the minions' help for a function, for a module, or for all
    #[arg(short, long, alias = "documentation")]
    pub doc: bool,
    /// Print the master's settings, and run nothing
    #[arg(long)]
    pub config_dump: bool,
    /// What separates the arguments of several functions
    #[arg(long, value_name = "TEXT", default_value = ",", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub args_separator: String,
    /// Named arguments to pass as text, and not as YAML
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub no_parse: Vec<String>,
    /// Read more flags and arguments from standard input, one a line
    #[arg(long)]
    args_stdin: bool,

    #[command(flatten)]
    kind: TargetFlags,
    #[command(flatten)]
    own_kind: OwnKind,
    #[command(flatten)]
    pub delivery: Delivery,
    #[command(flatten)]
    pub returns: Returns,
    #[command(flatten)]
    pub login: LoginFlags,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    overview: OverviewFlags,
    #[command(flatten)]
    pub grouping: GroupFlag,
    #[command(flatten)]
    pub log: LogFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What the target is")]
struct OwnKind {
    /// A pillar key and a glob: role:web*
    #[arg(short = 'I', long, group = "kind")]
    pillar: bool,
    /// A pillar key and a regular expression
    #[arg(short = 'J', long, group = "kind")]
    pillar_pcre: bool,
    /// An address or a subnet
    #[arg(short = 'S', long, group = "kind")]
    ipcidr: bool,
    /// Several of these: 'G@os:Debian and not web*'
    #[arg(short = 'C', long, group = "kind")]
    compound: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Returners")]
pub struct Returns {
    /// Have each minion pass its return to these returners too
    #[arg(long = "return", value_name = "NAME,...", value_delimiter = ',')]
    returners: Vec<String>,
    /// The prefix of the returners' alternative settings
    #[arg(long = "return_config", value_name = "PREFIX")]
    return_config: Option<String>,
    /// Options for the returners, as a dict
    #[arg(long = "return_kwargs", value_name = "YAML")]
    return_kwargs: Option<String>,
    /// A dict that each return carries, to returners and in its event
    #[arg(long, value_name = "YAML")]
    metadata: Option<String>,
}

impl Returns {
    pub fn handling(&self) -> Result<Handling> {
        let dict = |flag: &str, text: &Option<String>| match text.as_deref().map(brine_yaml::argument::parse)
        {
            None => Ok(Data::None),
            Some(value) if value.as_dict().is_some() => value.freeze(),
            Some(_) => bail!(Invocation, "{flag} must be a dictionary, such as '{{\"key\": \"value\"}}'"),
        };
        Ok(Handling {
            returners: self.returners.iter().map(|name| Str::from(&**name)).collect(),
            ret_config: self.return_config.as_deref().map(Into::into),
            ret_kwargs: dict("--return_kwargs", &self.return_kwargs)?,
            metadata: dict("--metadata", &self.metadata)?,
            ..Handling::default()
        })
    }
}

impl Flags {
    pub fn target(&self) -> TargetSpec {
        let OwnKind { pillar, pillar_pcre, ipcidr, compound } = self.own_kind;
        let own =
            [("pillar", pillar), ("pillar_pcre", pillar_pcre), ("ipcidr", ipcidr), ("compound", compound)];
        let expression =
            if self.kind.list { Data::list(self.listed_ids()) } else { self.expression().into() };
        self.kind.spec(expression, &own)
    }

    pub fn overview(&self) -> OverviewFlags {
        self.overview.without_progress_if(self.progress || self.in_background)
    }

    fn expression(&self) -> &str {
        self.target.as_deref().unwrap_or("*")
    }

    /// The ids that `--list` names.
    pub fn listed_ids(&self) -> Vec<&str> {
        let separator = if self.expression().contains(',') { ',' } else { ' ' };
        self.expression()
            .split(separator)
            .map(str::trim)
            .filter(|id| self.kind.list && !id.is_empty())
            .collect()
    }
}
