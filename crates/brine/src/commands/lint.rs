//! `brine lint`: finds the mistakes in a state tree.

mod tree;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use brine_lint::{Scope, Severity, report, rules};
use brine_value::Result;
use clap::builder::PossibleValuesParser;
use clap::{Parser, ValueEnum};

pub use self::tree::TreeFlags;
use crate::cli::{self, Invocation};

/// The exit status when the tree could not be examined at all.
const TROUBLE: u8 = 2;

/// Finds the mistakes in a state tree. It needs no master, changes nothing and runs no command of a template's.
#[derive(Parser)]
struct Flags {
    /// A tree, a formula's repository, or files and folders in one [default: the current folder]
    paths: Vec<PathBuf>,
    /// Only these SLS files, together, as state.apply takes them
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    sls: Vec<String>,
    /// Only what the top file gives the minion
    #[arg(long, conflicts_with = "sls")]
    highstate: bool,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Rules to leave out
    #[arg(long, value_name = "RULE,...", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(rules::ALL.iter().map(|rule| rule.name)))]
    ignore: Vec<String>,
    /// Exit with 1 for warnings too
    #[arg(long)]
    strict: bool,
    /// List the rules
    #[arg(long)]
    rules: bool,
    #[command(flatten)]
    tree: TreeFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    if flags.rules {
        rules::ALL
            .iter()
            .for_each(|it| cli::say(format_args!("{:20}{:9}{}", it.name, it.severity.name(), it.summary)));
        return Ok(ExitCode::SUCCESS);
    }
    Ok(status(lint(&flags)))
}

/// 0 for a pass, 1 for a failure, and another for no verdict, so that a script can tell these apart.
pub fn status(has_passed: Result<bool>) -> ExitCode {
    has_passed
        .inspect_err(|error| cli::complain(error))
        .map_or(TROUBLE, |has_passed| u8::from(!has_passed))
        .into()
}

fn lint(flags: &Flags) -> Result<bool> {
    let scope = match flags.sls.is_empty() {
        false => Scope::Sls(flags.sls.clone()),
        true if flags.highstate => Scope::Highstate,
        true => Scope::Tree,
    };
    let mut findings = flags
        .tree
        .examine(&flags.paths, |site, subjects, job| brine_lint::lint(site, subjects, &scope, job))?;
    findings.retain(|finding| !flags.ignore.iter().any(|name| name == finding.rule.name));
    let has_colour =
        io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    cli::say(match flags.format {
        Format::Text => report::text(&findings, has_colour),
        Format::Json => report::json(&findings)?,
        Format::Sarif => report::sarif(&findings)?,
    });
    let failing = if flags.strict { Severity::Warning } else { Severity::Error };
    Ok(findings.iter().all(|finding| finding.severity < failing))
}
