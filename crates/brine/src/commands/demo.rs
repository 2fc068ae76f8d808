//! `brine demo`: a master and three minions in this process, on loopback, in a temporary folder.

mod folder;

use std::path::PathBuf;
use std::pin::pin;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use brine_link::PkiDir;
use brine_master::{KeyStatus, KeyStore};
use brine_text::shell;
use brine_value::{Error, Result, bail};
use clap::Parser;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use self::folder::{Folder, MINIONS};
use super::{master, minion};
use crate::cli::{self, Invocation};
use crate::{daemon, logging};

const TIME_TO_CONNECT: Duration = Duration::from_secs(60);
const CONNECTION_CHECK: Duration = Duration::from_millis(10);

/// What the demo says, and the command that it then runs. `FOLDER` stands for the temporary one.
const TOUR: &[(&str, &[&str])] = &[
    ("The minions wait until their keys are accepted.", &["salt-key", "--accept-all", "--yes"]),
    ("Then they take jobs.", &["salt", "*", "test.ping"]),
    (
        "Each gets the states and the pillar that are meant for it.",
        &["salt", "*", "state.apply", "--state-output=terse"],
    ),
    (
        "This file was made from a template and that pillar.",
        &["salt", "web1", "cmd.run", "cat site.conf", "cwd=FOLDER/web1/etc/web"],
    ),
    ("A second run finds nothing to change.", &["salt", "*", "state.apply", "--state-verbose=False"]),
];

const TO_TRY: &str = "\
salt '*' grains.item os role
salt db1 pillar.items
salt -C 'G@role:web and not web2' cmd.run uptime
salt '*' state.apply test=True pillar='{\"motd\": \"Hello\"}'
salt-run jobs.list_jobs";

/// Starts a master and three minions in a temporary folder, and applies an example tree. It needs no root.
#[derive(Parser)]
struct Flags {
    /// Keep the fleet up afterwards, to try commands on it
    #[arg(long)]
    stay: bool,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let folder = Folder::create()?;
    logging::start(&brine_config::Config::default(), Some("error"), Some("quiet"), &PathBuf::new())?;
    daemon::block_on(brine_minion::fit_for_jobs(Builder::new_multi_thread()), async {
        let mut fleet = JoinSet::new();
        let shown = show(&folder, &mut fleet, flags.stay).await;
        fleet.shutdown().await;
        shown
    })?;
    folder.remove()?;
    cli::say("\nThe fleet is stopped, and its folder removed.");
    if !flags.stay {
        cli::say("With --stay, it stays up for you to try commands.");
    }
    Ok(ExitCode::SUCCESS)
}

/// Also ready when the terminal closes.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let stop = daemon::stop_signal()?;
    let mut hang_up = signal(SignalKind::hangup()).map_err(|cause| Error::io("catch signals", cause))?;
    Ok(async move {
        tokio::select! {
            () = stop => {}
            _ = hang_up.recv() => {}
        }
    })
}

async fn show(folder: &Folder, fleet: &mut JoinSet<()>, stay: bool) -> Result<()> {
    let mut stop = pin!(stop_signal()?);
    let config = folder.master_config()?;
    let (_, address, serving) = master::start(config.clone()).await?;
    fleet.spawn(async { match serving.await {} });
    for (id, role) in MINIONS {
        let minion = minion::prepare(folder.minion_config(id, role, address)?)?;
        fleet.spawn(async move { minion.run(std::future::pending()).await });
    }
    cli::say(format_args!(
        "A master on {address} and three minions are running in {}",
        folder.path().display()
    ));
    await_keys(&PkiDir::new(&config)).await?;

    for (remark, words) in TOUR {
        // A step is left to finish, so that no job writes to the folder while it is being removed.
        let mut step = pin!(run_step(folder, remark, words));
        tokio::select! {
            outcome = &mut step => outcome?,
            () = &mut stop => return step.await,
        }
    }
    if stay {
        invite(folder);
        stop.await;
    }
    Ok(())
}

async fn await_keys(keys: &PkiDir) -> Result<()> {
    let deadline = Instant::now() + TIME_TO_CONNECT;
    while keys.list(KeyStatus::Pending)?.len() < MINIONS.len() {
        if Instant::now() > deadline {
            bail!(Timeout, "The demo's minions could not reach their master on the loopback interface");
        }
        sleep(CONNECTION_CHECK).await;
    }
    Ok(())
}

async fn run_step(folder: &Folder, remark: &str, words: &[&str]) -> Result<()> {
    let words: Vec<_> =
        words.iter().map(|word| word.replace("FOLDER", &folder.path().to_string_lossy())).collect();
    let [name, args @ ..] = &words[..] else { return Ok(()) };
    let shown: Vec<_> = words.iter().map(|word| shell::quote(word)).collect();
    cli::say(format_args!("\n# {remark}\n$ {}", shown.join(" ")));
    let mut command = tokio::process::Command::new(folder.commands().join(name));
    // Neither the user's Saltfile nor a Ctrl-C is meant for this command.
    command.args(args).env("SALT_CONFIG_DIR", folder.master()).env("SALT_SALTFILE", folder.saltfile());
    command.process_group(0).stdin(Stdio::null());
    match command.status().await.map_err(|cause| Error::io(format_args!("run {name}"), cause))? {
        status if status.success() => Ok(()),
        status => bail!(Execution, "The demo's {name} failed ({status})"),
    }
}

fn invite(folder: &Folder) {
    let quoted = |path: PathBuf| shell::quote(&path.to_string_lossy()).to_string();
    let [commands, master, saltfile] = [folder.commands(), folder.master(), folder.saltfile()].map(quoted);
    cli::say(format_args!(
        "\nThe fleet stays up until Ctrl-C. Its states are in {}; edit them, or try these \
         in another terminal:\n\n\
         export PATH={commands}:$PATH SALT_CONFIG_DIR={master} SALT_SALTFILE={saltfile}\n{TO_TRY}",
        folder.path().join("salt").display()
    ));
}
