//! `brine demo`: a master and three minions in this process, on loopback, in a temporary folder.

mod console;
mod folder;

use std::path::PathBuf;
use std::pin::pin;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use brine_api::Api;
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

/// Run unseen before the console is offered, to leave a fleet that has drifted. Some are meant to fail.
const DRIFT: &[&[&str]] = &[
    &["salt", "*", "cmd.run", "uname -s"],
    &["salt", "web2", "file.append", "FOLDER/web2/etc/web/site.conf", "location /debug;"],
    &["salt", "db1", "file.remove", "FOLDER/db1/etc/db/password"],
    &["salt", "db1", "file.mkdir", "FOLDER/db1/etc/db/password"],
    &["salt", "*", "state.apply", "test=True"],
    &["salt", "*", "state.apply"],
    &["salt", "db1", "file.rmdir", "FOLDER/db1/etc/db/password"],
];
/// It joins last, and its key is left for the console.
const NEWCOMER: (&str, &str) = ("web3", "web");

const TO_TRY: &str = "\
salt '*' grains.item os role
salt db1 pillar.items
salt -C 'G@role:web and not web2' cmd.run uptime
salt '*' state.apply test=True pillar='{\"motd\": \"Hello\"}'
salt-run jobs.list_jobs";

/// Starts a master and three minions in a temporary folder, and applies an example tree. It needs no root.
#[derive(Parser)]
struct Flags {
    /// Keep the fleet up afterwards, to try commands and the web console on it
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
        cli::say("With --stay, it stays up for you to try commands and the web console.");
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
    let (master, address, serving) = master::start(config.clone()).await?;
    fleet.spawn(async { match serving.await {} });
    let add_minion = |fleet: &mut JoinSet<()>, (id, role): (&str, &str)| -> Result<()> {
        let minion = minion::prepare(folder.minion_config(id, role, address)?)?;
        fleet.spawn(async move { minion.run(std::future::pending()).await });
        Ok(())
    };
    MINIONS.into_iter().try_for_each(|minion| add_minion(fleet, minion))?;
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
        for words in DRIFT {
            let mut step = command(folder, &expanded(folder, words));
            let ran = step.stdout(Stdio::null()).stderr(Stdio::null()).status().await;
            ran.map_err(|cause| Error::io("run salt", cause))?;
        }
        add_minion(fleet, NEWCOMER)?;
        let api = Api::within(master)?;
        let invitation = console::invitation(&api, &config)?;
        fleet.spawn(async { match api.serve().await {} });
        cli::say(format_args!(
            "\nSince then web2 and db1 have drifted, and web3 asks to join. See it in the web console, at an address \
             that logs you in once:\n\n{invitation}"
        ));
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

fn expanded(folder: &Folder, words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.replace("FOLDER", &folder.path().to_string_lossy())).collect()
}

fn command(folder: &Folder, words: &[String]) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(folder.commands().join(&words[0]));
    // Neither the user's Saltfile nor a Ctrl-C is meant for this command.
    command.args(&words[1..]).env("SALT_CONFIG_DIR", folder.master()).env("SALT_SALTFILE", folder.saltfile());
    command.process_group(0).stdin(Stdio::null());
    command
}

async fn run_step(folder: &Folder, remark: &str, words: &[&str]) -> Result<()> {
    let (name, words) = (words[0], expanded(folder, words));
    cli::say(format_args!("\n# {remark}\n$ {}", shell::join(&words)));
    match command(folder, &words)
        .status()
        .await
        .map_err(|cause| Error::io(format_args!("run {name}"), cause))?
    {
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
