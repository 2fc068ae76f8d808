//! The flags for the kinds of target that `salt`, `salt-cp` and `salt-ssh` all take.

use brine_protocol::TargetSpec;
use brine_value::Data;

#[derive(clap::Args)]
#[command(next_help_heading = "What the target is")]
pub struct TargetFlags {
    /// A regular expression on ids
    #[arg(short = 'E', long, group = "kind")]
    pcre: bool,
    /// Ids, separated by commas or spaces
    #[arg(short = 'L', long, group = "kind")]
    pub list: bool,
    /// A grain and a glob: os:Deb*
    #[arg(short = 'G', long, group = "kind")]
    grain: bool,
    /// A grain and a regular expression
    #[arg(short = 'P', long, group = "kind")]
    grain_pcre: bool,
    /// A name from the master's nodegroups
    #[arg(short = 'N', long, group = "kind")]
    nodegroup: bool,
    /// What separates the levels of a key in the target
    #[arg(long, default_value = ":")]
    delimiter: String,
}

impl TargetFlags {
    /// `own_kinds` are those that only this command has, each with whether its flag was given.
    pub fn spec(&self, expression: Data, own_kinds: &[(&str, bool)]) -> TargetSpec {
        let kinds = [
            ("pcre", self.pcre),
            ("list", self.list),
            ("grain", self.grain),
            ("grain_pcre", self.grain_pcre),
            ("nodegroup", self.nodegroup),
        ];
        let kind = kinds.iter().chain(own_kinds).find(|(_, given)| *given).map_or("glob", |(kind, _)| *kind);
        TargetSpec { kind: kind.into(), expression, delimiter: self.delimiter.as_str().into() }
    }
}
