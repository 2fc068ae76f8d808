//! `salt`: runs a function on minions, and prints their returns as they come.

mod flags;
mod report;

use std::collections::BTreeSet;
use std::process::ExitCode;

use brine_config::{Config, Role};
use brine_host::Host;
use brine_link::local::Client;
use brine_protocol::client::{Absence, Answer, Command};
use brine_protocol::{Call, Jid, MinionId, TargetSpec};
use brine_value::{Error, Result, Str, Value};
use tokio::runtime::Builder;

use self::flags::Flags;
use self::report::{Report, look_up_later};
use crate::cli::{self, Invocation, Printer};
use crate::daemon;

/// Salt's exit status when no minion gave an answer.
const NO_RETURN: u8 = 2;

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse_refusing(flags::LACKING)?;
    let function = flags.function.as_deref().unwrap_or_default();
    if function.contains(',') {
        invocation.refuse("Brine does not support compound commands; run one function at a time");
    }
    let config = flags.config.load(Role::Master)?;
    flags.log.start_quietly(&config);
    let printer = Printer::new(&flags.output, &config)?;
    if flags.preview_target {
        let ids: Vec<Str> = presence(&config, flags.target())?.iter().map(|(id, _)| id.to_str()).collect();
        printer.print(&Value::from(ids), None)?;
        return Ok(ExitCode::SUCCESS);
    }

    let configured = || config.seconds("timeout").unwrap_or_default().as_secs();
    let command = Command::Publish {
        target: flags.target(),
        call: Call::new(
            function,
            &brine_yaml::argument::parse_all_except(&flags.arguments, &flags.no_parse),
        )?,
        user: user_name(),
        patience: (!flags.in_background)
            .then(|| flags.timeout.filter(|&it| it > 0).unwrap_or_else(configured)),
    };
    let mut client = Client::send(&config, &command)?;
    let Some(Answer::Published { jid, .. }) = client.next_answer()? else {
        cli::say("No minions matched the target. No command was sent, no jid was assigned.");
        cli::complain("ERROR: No return received");
        return Ok(NO_RETURN.into());
    };
    if flags.in_background {
        cli::say(format_args!("Executed command with job ID: {jid}"));
        return Ok(ExitCode::SUCCESS);
    }
    explain_interruption(jid.clone());
    announce(&jid, &flags, &config);
    follow(client, &jid, &flags, &config, Report::new(&printer, flags.all_at_once))
}

/// Each minion that the target matches, and whether it is connected.
pub fn presence(config: &Config, target: TargetSpec) -> Result<Vec<(MinionId, bool)>> {
    let mut client = Client::send(config, &Command::Presence { target })?;
    let mut minions = Vec::new();
    while let Some(Answer::Presence { id, connected, .. }) = client.next_answer()? {
        minions.push((id, connected));
    }
    Ok(minions)
}

fn announce(jid: &Jid, flags: &Flags, config: &Config) {
    if flags.verbose {
        let heading = format!("Executing job with jid {jid}");
        cli::say(format_args!("{heading}\n{}\n", "-".repeat(heading.len())));
    } else if flags.show_jid || config.flag("show_jid") {
        cli::say(format_args!("jid: {jid}"));
    }
}

fn follow(
    mut client: Client,
    jid: &Jid,
    flags: &Flags,
    config: &Config,
    mut report: Report,
) -> Result<ExitCode> {
    let shows_absent = flags.verbose || (!flags.hide_timeout && config.flag("show_timeout"));
    let mut unknown: BTreeSet<&str> = flags.listed_ids().into_iter().collect();
    let cut_off =
        |error: Error| error.with_hint(format!("once it is back, run `salt-run jobs.lookup_jid {jid}`"));
    while let Some(answer) = client.next_answer().map_err(cut_off)? {
        match &answer {
            Answer::Return { id, result } => report.add_return(id.to_str(), result)?,
            Answer::Missing { id, absence, .. } if shows_absent => {
                report.add_absence(id.to_str(), *absence, jid)?
            }
            _ => {}
        }
        if let Answer::Return { id, .. } | Answer::Missing { id, .. } = &answer {
            unknown.remove(&**id);
        }
    }
    for id in unknown.into_iter().filter(|_| shows_absent) {
        report.add_absence(id.into(), Absence::NotConnected, jid)?;
    }
    report.finish()?;
    if (flags.cli_summary || config.flag("cli_summary")) && flags.output.output.is_none() {
        report.summarize(flags.verbose);
    }
    Ok(report.exit_status())
}

/// Ctrl-C ends the waiting, not the job. Where signals cannot be caught, it ends it without a word.
fn explain_interruption(jid: Jid) {
    let interrupted = async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            let advice = look_up_later(&jid);
            cli::complain(format_args!("\nThis job's jid is: {jid}\nExiting gracefully on Ctrl-c\n{advice}"));
            std::process::exit(1);
        }
        Ok(())
    };
    _ = std::thread::Builder::new().spawn(|| daemon::block_on(Builder::new_current_thread(), interrupted));
}

/// As Salt records it: `root`, or `sudo_alice`.
pub fn user_name() -> Str {
    if let Ok(name) = std::env::var("SUDO_USER") {
        return format!("sudo_{name}").into();
    }
    let user = Host::default().accounts().current_user();
    user.map_or_else(|| rustix::process::geteuid().as_raw().to_string(), |user| user.name.to_string()).into()
}
