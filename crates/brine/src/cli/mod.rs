//! What the command lines share: parsing, the Saltfile, common flags and printing.

mod flags;
mod groups;
pub mod live;
mod login;
mod overview;
mod partial;
mod printer;
pub mod secrets;
mod slowest;
mod target;

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::Sender;

use brine_config::SALT_VERSION;
use brine_value::{Dict, Error, Result, bail};
use clap::builder::TypedValueParser;
use clap::error::ErrorKind::UnknownArgument;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Parser};

pub use flags::{ConfigFlags, LogFlags};
pub use groups::{GroupFlag, Groups};
pub use login::{Caller, LoginFlags, is_guest};
pub use overview::{Overview, OverviewFlags};
pub use partial::unserved;
pub use printer::{OutputFlags, Printer};
pub use target::TargetFlags;

/// Salt's exit status for a command line that makes no sense.
pub const USAGE: u8 = 64;

/// Prints a line. A reader that has gone away, as with `| head`, is no error.
pub fn say(line: impl Display) {
    _ = live::aside(|| writeln!(io::stdout(), "{line}"));
}

/// Prints a line on standard error.
pub fn complain(line: impl Display) {
    _ = live::aside(|| writeln!(io::stderr(), "{line}"));
}

pub struct Invocation {
    /// As the user started it: `salt-call` or `brine call`.
    pub name: String,
    pub salt_name: Option<&'static str>,
    pub args: Vec<OsString>,
    /// Asks for the definition of the flags. Parsing then fails, so the command does nothing else.
    pub describe_to: Option<Sender<clap::Command>>,
}

impl Invocation {
    /// Parses the flags, exiting on `--help` or a mistake. A field's name is its key in a Saltfile.
    pub fn parse<Flags: Parser>(&self) -> Result<Flags> {
        self.parse_refusing(&[])
    }

    /// Also knows the flags of Salt's that Brine lacks, so that each is refused by name and none is taken
    /// for an abbreviation. Each entry is a flag's spellings: `--batch -b --batch-size`.
    pub fn parse_refusing<Flags: Parser>(&self, lacking: &[&'static str]) -> Result<Flags> {
        let command = Flags::command()
            .name(self.name.clone())
            .no_binary_name(true)
            .infer_long_args(true)
            .args_override_self(true)
            .version(format!("{SALT_VERSION} (Brine {})", env!("CARGO_PKG_VERSION")))
            .disable_version_flag(true)
            .arg(
                Arg::new("version")
                    .long("version")
                    .short('V')
                    .alias("versions-report")
                    .action(ArgAction::Version)
                    .help_heading(None)
                    .help("Print the version"),
            );
        if let Some(asker) = &self.describe_to {
            _ = asker.send(command);
            bail!(Execution, "{} was only asked for its flags", self.name);
        }
        let mut command = command.args(lacking.iter().copied().map(lacking_flag));
        let mut matches = matches(&mut command, &self.args);
        let mut more = self.saltfile_flags(&command, &matches)?;
        more.extend_from_slice(&self.args);
        if let Ok(Some(true)) = matches.try_get_one("args_stdin") {
            let lines =
                io::read_to_string(io::stdin()).map_err(|cause| Error::io("read standard input", cause))?;
            more.extend(lines.lines().map(OsString::from));
        }
        if more.len() > self.args.len() {
            matches = self::matches(&mut command, &more);
        }
        Ok(Flags::from_arg_matches(&matches).unwrap_or_else(|error| exit(&error)))
    }

    /// Ends the process as Salt does for a mistake that parsing alone cannot see.
    pub fn refuse(&self, reason: impl Display) -> ! {
        complain(format_args!("{0}: error: {reason}\nSee `{0} --help`.", self.name));
        std::process::exit(USAGE.into())
    }

    /// This command's section of the Saltfile, as the flags that the command line leaves open.
    fn saltfile_flags(&self, command: &clap::Command, matches: &ArgMatches) -> Result<Vec<OsString>> {
        let (Some(salt_name), Ok(named)) = (self.salt_name, matches.try_get_one::<PathBuf>("saltfile"))
        else {
            return Ok(Vec::new());
        };
        let section: Dict = brine_config::saltfile::load(salt_name, named.map(PathBuf::as_path))?;
        let mut flags = Vec::new();
        for (key, value) in section.pairs() {
            let key = key.to_str();
            let arg = command.get_arguments().find(|arg| arg.get_id() == &*key);
            let Some((arg, long)) = arg.and_then(|arg| Some((arg, arg.get_long()?))) else {
                complain(format_args!(
                    "{}: warning: the Saltfile sets '{key}', which is not a flag",
                    self.name
                ));
                continue;
            };
            if matches.value_source(&key) == Some(ValueSource::CommandLine) || value.is_none() {
                continue;
            }
            if arg.get_action().takes_values() {
                flags.extend(value.one_or_many().iter().map(|value| format!("--{long}={value}").into()));
            } else if value.is_true() {
                flags.push(format!("--{long}").into());
            }
        }
        Ok(flags)
    }
}

fn matches(command: &mut clap::Command, args: &[OsString]) -> ArgMatches {
    command.try_get_matches_from_mut(args).unwrap_or_else(|error| exit(&error))
}

/// Prints the help, the version or the mistake.
fn exit(reason: &clap::Error) -> ! {
    _ = reason.print();
    std::process::exit(if reason.use_stderr() { USAGE.into() } else { 0 })
}

fn lacking_flag(spellings: &'static str) -> Arg {
    // It fails as soon as it is read, ahead of any complaint about the words that it swallows.
    let name = spellings.split(' ').next().unwrap_or_default();
    let flag = Arg::new(spellings)
        .hide(true)
        .num_args(0..=1)
        .default_missing_value("")
        .value_parser(Unsupported(name));
    spellings.split(' ').fold(flag, |flag, spelling| match spelling.strip_prefix("--") {
        Some(long) if flag.get_long().is_none() => flag.long(long),
        Some(long) => flag.alias(long),
        None => flag.short(spelling.chars().last()),
    })
}

#[derive(Clone)]
struct Unsupported(&'static str);

impl TypedValueParser for Unsupported {
    type Value = String;

    fn parse_ref(&self, command: &clap::Command, _: Option<&Arg>, _: &OsStr) -> Result<String, clap::Error> {
        Err(command.clone().error(UnknownArgument, format_args!("Brine does not support {}", self.0)))
    }
}
