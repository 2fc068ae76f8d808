//! `salt`: runs a function on minions, and prints their returns as they come.

mod call;
mod delivery;
mod flags;
mod report;
mod tally;

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Duration;

use brine_config::Config;
use brine_host::Host;
use brine_link::local::Client;
use brine_protocol::client::{Absence, Answer, Command, Submission};
use brine_protocol::{Call, Jid, MASTER_TOO_OLD, MinionId, TargetSpec};
use brine_runners::look_up_later;
use brine_value::{Data, Dict, Result, Str, Value};
use tokio::runtime::Builder;

use self::flags::Flags;
use self::report::{Layout, Report};
use crate::cli::{self, Caller, Invocation, Printer};
use crate::daemon;

/// Salt's exit status when no minion gave an answer.
const NO_RETURN: u8 = 2;
/// Salt's exit status for a compound command whose arguments do not fit its functions.
const BAD_COMPOUND: u8 = 42;

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse_refusing(flags::LACKING)?;
    let config = flags.config.load_as_client()?;
    flags.log.start_quietly(&config);
    let printer = Printer::new(&flags.output, &config)?;
    if flags.config_dump {
        printer.print(
            &config.all().iter().map(|(name, value)| (name, value)).collect::<Dict>().into(),
            Some("yaml"),
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let caller = flags.login.log_in(&config)?;
    if flags.preview_target {
        let ids: Vec<Str> = presence(&caller, flags.target())?.iter().map(|(id, _)| id.to_str()).collect();
        printer.print(&Value::from(ids), None)?;
        return Ok(ExitCode::SUCCESS);
    }
    match call::parse(&flags) {
        Ok(call) => submit(&caller, submission(&caller, &flags, &config, call)?, &flags, &config, &printer),
        Err(mistake) => {
            cli::complain(mistake);
            Ok(BAD_COMPOUND.into())
        }
    }
}

fn submission(caller: &Caller, flags: &Flags, config: &Config, call: Call) -> Result<Submission> {
    let target = match flags.subset.filter(|&count| count > 0) {
        Some(count) => subset(caller, flags.target(), count)?,
        None => flags.target(),
    };
    let configured = || config.seconds("timeout").unwrap_or_default().as_secs();
    Ok(Submission {
        handling: flags.overview().asking(call.runs_states(), flags.returns.handling()?),
        batch: flags.delivery.batch(config, || Ok(presence(caller, target.clone())?.len()))?,
        queue_seconds: flags.delivery.queue_for,
        patience: (!flags.in_background)
            .then(|| flags.timeout.filter(|&it| it > 0).unwrap_or_else(configured)),
        user: user_name(),
        target,
        call,
    })
}

fn submit(
    caller: &Caller,
    job: Submission,
    flags: &Flags,
    config: &Config,
    printer: &Printer,
) -> Result<ExitCode> {
    let layout = Layout::choose(flags, &job);
    let is_batch = job.batch.is_some();
    let kind = if is_batch { "batch command" } else { "command" };
    let mut client = send(caller, job)?;
    let Some(Answer::Published { jid, targets }) = client.next_answer()? else {
        cli::say("No minions matched the target. No command was sent, no jid was assigned.");
        if layout == Layout::Batches {
            cli::say("No minions matched the target.");
        }
        cli::complain("ERROR: No return received");
        return Ok(NO_RETURN.into());
    };
    if flags.in_background {
        cli::say(format_args!("Executed {kind} with job ID: {jid}"));
        return Ok(ExitCode::SUCCESS);
    }
    explain_interruption(jid.clone(), is_batch);
    announce(&jid, flags, config);
    follow(client, flags, config, Report::new(printer, layout, jid, targets, flags))
}

/// Nobody asked for progress, so it is no reason for an older master to refuse the job.
fn send(caller: &Caller, mut job: Submission) -> Result<Client> {
    match caller.send(command(job.clone())) {
        Err(error) if error.message() == MASTER_TOO_OLD && job.handling.progress.take().is_some() => {
            caller.send(command(job))
        }
        sent => sent,
    }
}

/// A plain job goes by the older command, which a master that is still to be restarted knows too.
fn command(job: Submission) -> Command {
    match job {
        Submission { target, call, user, patience, queue_seconds: None, batch: None, handling }
            if handling.is_plain() =>
        {
            Command::Publish { target, call, user, patience }
        }
        job => Command::Submit { job },
    }
}

/// Each minion that the target matches, and whether it is connected.
fn presence(caller: &Caller, target: TargetSpec) -> Result<Vec<(MinionId, bool)>> {
    let mut client = caller.send(Command::Presence { target })?;
    let mut minions = Vec::new();
    while let Some(Answer::Presence { id, connected, .. }) = client.next_answer()? {
        minions.push((id, connected));
    }
    Ok(minions)
}

/// So many of the connected minions that match, chosen at random.
fn subset(caller: &Caller, target: TargetSpec, count: usize) -> Result<TargetSpec> {
    let mut client = caller.send(Command::Presence { target: target.clone() })?;
    brine_runners::subset(target, count, std::iter::from_fn(|| client.next_answer().transpose()))
}

fn announce(jid: &Jid, flags: &Flags, config: &Config) {
    if flags.verbose {
        let heading = format!("Executing job with jid {jid}");
        cli::say(format_args!("{heading}\n{}\n", "-".repeat(heading.len())));
    } else if flags.show_jid || config.flag("show_jid") {
        cli::say(format_args!("jid: {jid}"));
    }
}

fn follow(mut client: Client, flags: &Flags, config: &Config, mut report: Report) -> Result<ExitCode> {
    let shows_absent = flags.verbose || (!flags.hide_timeout && config.flag("show_timeout"));
    let mut unknown: BTreeSet<&str> =
        flags.listed_ids().into_iter().filter(|_| flags.subset.is_none()).collect();
    let advice = format!("once it is back, run `salt-run jobs.lookup_jid {}`", report.jid);
    loop {
        if !client.has_answer_within(Duration::ZERO)? {
            report.catch_up()?;
        }
        let Some(answer) = client.next_answer().map_err(|error| error.with_hint(&advice))? else { break };
        match &answer {
            Answer::Activity { id, activity } => report.overview.note(id, activity.clone()),
            Answer::Started { ids } => report.add_start(ids)?,
            Answer::Return { id, result } => report.add_return(id.to_str(), result)?,
            Answer::Missing { id, absence, last_seen, syndic } if shows_absent => {
                report.add_absence(id.to_str(), *absence, *last_seen, syndic.as_deref())?
            }
            Answer::Missing { id, .. } => report.overview.note_end(id, &Data::None, true),
            _ => {}
        }
        if let Answer::Return { id, .. } | Answer::Missing { id, .. } = &answer {
            unknown.remove(&**id);
        }
    }
    for id in unknown.into_iter().filter(|_| shows_absent) {
        report.add_absence(id.into(), Absence::NotConnected, None, None)?;
    }
    let wants_summary = (flags.cli_summary || config.flag("cli_summary")) && flags.output.output.is_none();
    report.finish(wants_summary || flags.progress, flags.verbose)
}

/// Ctrl-C ends the waiting, not the job. Where signals cannot be caught, it ends it without a word.
fn explain_interruption(jid: Jid, is_batch: bool) {
    let interrupted = async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            cli::live::clear();
            let advice = look_up_later(&jid);
            cli::complain(format_args!("\nThis job's jid is: {jid}\nExiting gracefully on Ctrl-c\n{advice}"));
            if is_batch {
                cli::complain(format_args!(
                    "\nThe batch carries on, on the master. To start no more minions, run:\n\nsalt-run jobs.stop {jid}"
                ));
            }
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
