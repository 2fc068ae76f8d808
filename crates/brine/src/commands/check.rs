//! `brine check`: can this installation of Salt switch to Brine?

use std::path::PathBuf;
use std::process::ExitCode;

use brine_config::Config;
use brine_lint::check::{Abilities, Report};
use brine_value::Result;
use clap::{Parser, ValueEnum};

use super::lint::{TreeFlags, status};
use crate::cli::{self, Invocation};
use crate::wiring;

/// Lists what Salt's settings and trees use that Brine lacks or treats differently. It changes nothing.
#[derive(Parser)]
struct Flags {
    /// A folder of settings, or trees without any [default: /etc/salt]
    paths: Vec<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    tree: TreeFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    if flags.tree.config_dir.is_some() && !flags.paths.is_empty() {
        invocation.refuse("the settings say where the trees are; to read others, pass --file-root");
    }
    Ok(status(check(&flags)))
}

fn check(flags: &Flags) -> Result<bool> {
    let abilities = Abilities {
        engines: wiring::ENGINES.iter().map(|kind| kind.name).collect(),
        proxy_types: wiring::PROXY_TYPES.iter().map(|kind| kind.name).collect(),
        has_beacon: brine_beacons::is_built_in,
        check_login: brine_eauth::check_known,
        unserved: cli::unserved,
    };
    let (configs, paths): (Vec<Option<Config>>, &[PathBuf]) = match settings_folder(flags) {
        Some(folder) => (brine_lint::configs(&folder)?.into_iter().map(Some).collect(), &[]),
        None => (vec![None], &flags.paths),
    };
    let mut report = Report::default();
    for config in &configs {
        flags.tree.examine_with(config.clone(), paths, |site, subjects, job| {
            report.add(site, config.as_ref(), subjects, &abilities, job)
        })?;
    }
    cli::say(match flags.format {
        Format::Text => report.text(),
        Format::Json => report.json()?,
    });
    Ok(report.can_switch())
}

fn settings_folder(flags: &Flags) -> Option<PathBuf> {
    let holds_settings = |folder: &PathBuf| {
        ["master", "minion"].iter().any(|role| {
            folder.join(role).is_file()
                || (folder.join(format!("{role}.d")).is_dir() && !folder.join("salt").is_dir())
        })
    };
    flags.tree.config_dir.clone().or_else(|| match &flags.paths[..] {
        [] if flags.tree.file_root.is_empty() => Some(brine_config::default_directory()),
        [only] if holds_settings(only) => Some(only.clone()),
        _ => None,
    })
}
