//! Salt, rebuilt as one binary. Started as `salt-call`, `salt-master` and so on, it is that command.

mod cli;
mod commands;
mod daemon;
mod foreground;
mod handshakes;
mod logging;
mod privileges;
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
mod static_glibc;
mod wiring;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use cli::Invocation;
use commands::COMMANDS;

fn main() -> ExitCode {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    static_glibc::load_no_nss_modules();
    if let Some(status) = brine_ssh::answer_if_asked() {
        return status;
    }
    let mut args = std::env::args_os();
    let program = args.next().unwrap_or_default();
    let program = Path::new(&program).file_name().unwrap_or_default();
    let linked = COMMANDS.iter().find(|command| command.salt_name.is_some_and(|name| name == program));
    let (command, name) = match linked {
        Some(command) => (command, program.to_string_lossy().into_owned()),
        None => {
            let word = args.next();
            match COMMANDS.iter().find(|command| word.as_ref().is_some_and(|word| word == command.name)) {
                Some(command) => (command, format!("brine {}", command.name)),
                None => return without_command(word),
            }
        }
    };
    let invocation =
        Invocation { name, salt_name: command.salt_name, args: args.collect(), describe_to: None };
    (command.run)(invocation).unwrap_or_else(|error| {
        cli::complain(&error);
        ExitCode::FAILURE
    })
}

fn without_command(word: Option<OsString>) -> ExitCode {
    match word.as_ref().map(|word| word.to_string_lossy()).as_deref() {
        Some("-V" | "--version") => cli::say(format_args!("brine {}", env!("CARGO_PKG_VERSION"))),
        Some("-h" | "--help" | "help") => cli::say(commands::overview()),
        other => {
            if let Some(word) = other {
                cli::complain(format_args!("brine: there is no command '{word}'\n"));
            }
            cli::complain(commands::overview());
            return ExitCode::from(cli::USAGE);
        }
    }
    ExitCode::SUCCESS
}
