//! `brine link`: the links through which Brine answers to Salt's command names.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use brine_value::{Error, ErrorKind, Result};
use clap::Parser;

use super::COMMANDS;
use crate::cli::Invocation;

/// Makes links named salt, salt-call and so on, which all lead to this binary.
#[derive(Parser)]
struct Flags {
    /// Where to put the links, such as /usr/local/bin
    folder: PathBuf,
    /// Replace files that already have those names
    #[arg(short, long)]
    force: bool,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    make_links(&flags.folder, flags.force)?;
    Ok(ExitCode::SUCCESS)
}

pub fn make_links(folder: &Path, force: bool) -> Result<()> {
    let binary = std::env::current_exe().map_err(|cause| Error::io("find this binary", cause))?;
    let links = COMMANDS.iter().filter_map(|command| Some(folder.join(command.salt_name?)));
    let links: Vec<_> = links.filter(|link| fs::read_link(link).ok().as_ref() != Some(&binary)).collect();
    // Looked at first, so that a refusal leaves no mix of Salt's commands and Brine's.
    if !force && let Some(taken) = links.iter().find(|link| link.symlink_metadata().is_ok()) {
        let error = Error::new(ErrorKind::Os, format!("{} already exists", taken.display()));
        return Err(error.with_hint("pass --force to replace it, or choose a folder earlier on PATH"));
    }
    fs::create_dir_all(folder)
        .map_err(|cause| Error::io(format_args!("create {}", folder.display()), cause))?;
    for link in links {
        let draft = link.with_extension(format!("{}.new", std::process::id()));
        std::os::unix::fs::symlink(&binary, &draft)
            .and_then(|()| fs::rename(&draft, &link).inspect_err(|_| _ = fs::remove_file(&draft)))
            .map_err(|cause| Error::io(format_args!("create {}", link.display()), cause))?;
    }
    Ok(())
}
