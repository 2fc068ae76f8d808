//! `brine manuals`: man pages, from the definitions that parse the command lines, and shell completions.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;

use brine_value::{Error, Result};
use clap::Parser;
use clap_mangen::Man;

use super::{COMMANDS, Command};
use crate::cli::Invocation;

/// Writes a man page for each command, and completions for bash, fish and zsh.
#[derive(Parser)]
struct Flags {
    /// The folder that holds man/ and the shells' folders, such as /usr/local/share
    folder: PathBuf,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let Flags { folder } = invocation.parse()?;
    let mut brine = clap::Command::new("brine")
        .about("Salt, rebuilt as one binary")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .disable_help_subcommand(true);
    for command in COMMANDS.iter().filter(|command| !command.summary.is_empty()) {
        let flags = definition(command);
        if let Some(link) = command.salt_name {
            write_page(&folder, flags.clone().name(link))?;
            write_completions(&folder, link)?;
        }
        let name = command.name;
        write_page(&folder, flags.clone().name(format!("brine-{name}")).bin_name(format!("brine {name}")))?;
        brine = brine.subcommand(flags.about(command.summary));
    }
    write_page(&folder, brine)?;
    write_completions(&folder, "brine")?;
    Ok(ExitCode::SUCCESS)
}

pub fn definition(command: &Command) -> clap::Command {
    let (sender, receiver) = mpsc::channel();
    let (name, salt_name) = (command.name.into(), command.salt_name);
    _ = (command.run)(Invocation { name, salt_name, args: Vec::new(), describe_to: Some(sender) });
    receiver.try_recv().expect("a command begins by parsing its flags").no_binary_name(false)
}

fn write_page(folder: &Path, command: clap::Command) -> Result<()> {
    let path = folder.join(format!("man/man1/{}.1", command.get_name()));
    let mut page = Vec::new();
    let rendered = Man::new(command).source(concat!("Brine ", env!("CARGO_PKG_VERSION"))).render(&mut page);
    rendered.map_err(|cause| Error::io("render a man page", cause))?;
    write(&path, &page)
}

/// Each only asks `brine complete`.
fn write_completions(folder: &Path, name: &str) -> Result<()> {
    for (script, path) in [
        (include_str!("complete/script.bash"), format!("bash-completion/completions/{name}")),
        (include_str!("complete/script.fish"), format!("fish/vendor_completions.d/{name}.fish")),
        (include_str!("complete/script.zsh"), format!("zsh/site-functions/_{name}")),
    ] {
        write(&folder.join(path), script.replace("COMMAND", name).as_bytes())?;
    }
    Ok(())
}

fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, contents));
    written.map_err(|cause| Error::io(format_args!("write {}", path.display()), cause))
}
