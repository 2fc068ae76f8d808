//! `brine explain`: where a pillar value or a state comes from.

use std::path::PathBuf;
use std::process::ExitCode;

use brine_lint::explain::{Notation, Question, explain};
use brine_value::{Result, bail};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::lint::{TreeFlags, status};
use crate::cli::{self, Invocation};

/// Explains a tree for one minion. It needs no master, changes nothing and runs no command of a template's.
#[derive(Parser)]
struct Flags {
    #[command(subcommand)]
    topic: Topic,
}

#[derive(Subcommand)]
enum Topic {
    /// Say which file and line set a pillar value, and what it overrode
    Pillar {
        /// With ':' between its levels, such as nginx:port
        key: String,
        #[command(flatten)]
        place: Where,
    },
    /// Say why a state applies: its top entry, includes and extends
    State {
        /// An ID, a name or an SLS
        state: String,
        /// Look in these SLS files, and not in the highstate
        #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
        sls: Vec<String>,
        #[command(flatten)]
        place: Where,
    },
    /// Print an SLS as it is after Jinja
    Render {
        /// As state.apply takes it
        sls: String,
        /// It is a file of the pillar
        #[arg(long)]
        in_pillar: bool,
        #[command(flatten)]
        place: Where,
    },
    /// Draw the requisites
    Graph {
        /// SLS names [default: the highstate]
        #[arg(value_delimiter = ',')]
        sls: Vec<String>,
        /// The language to draw in
        #[arg(long, value_enum, default_value_t = Format::Mermaid)]
        format: Format,
        #[command(flatten)]
        place: Where,
    },
}

#[derive(Args)]
struct Where {
    /// The tree, or a formula's repository [default: the current folder]
    #[arg(long, value_name = "DIR", conflicts_with = "config_dir")]
    tree: Option<PathBuf>,
    /// Show secrets
    #[arg(long)]
    unmask: bool,
    #[command(flatten)]
    flags: TreeFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Mermaid,
    Dot,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let Flags { topic } = invocation.parse()?;
    let (question, place) = match topic {
        Topic::Pillar { key, place } => (Question::Pillar(key), place),
        Topic::State { state, sls, place } => (Question::State(state, sls), place),
        Topic::Render { sls, in_pillar, place } => (Question::Render { sls, is_pillar: in_pillar }, place),
        Topic::Graph { sls, format: Format::Mermaid, place } => {
            (Question::Graph(sls, Notation::Mermaid), place)
        }
        Topic::Graph { sls, format: Format::Dot, place } => (Question::Graph(sls, Notation::Dot), place),
    };
    Ok(status(answer(&question, &place)))
}

fn answer(question: &Question, place: &Where) -> Result<bool> {
    let answer = place.flags.examine(place.tree.as_slice(), |site, subjects, job| match subjects {
        [subject] => explain(site, subject, question, place.unmask, job),
        _ => bail!(Invocation, "{} minions match; name one, as in --minions=web1", subjects.len()),
    })?;
    answer.doubts.iter().for_each(|doubt| cli::complain(format_args!("warning: {doubt}")));
    cli::say(&answer.text);
    Ok(answer.is_found && answer.doubts.is_empty())
}
