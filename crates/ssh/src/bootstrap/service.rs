//! The minion as a service of whatever manages those on this machine.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_host::{Access, Command, read_regular};
use brine_runtime::Context;
use brine_toolkit::tool;
use brine_value::{Result, bail};
use rustix::process::{Pid, Signal, kill_process};

use super::obstacles::refuse;
use super::setup::MINION;

const NAME: &str = "salt-minion";
const UNIT: &str = include_str!("../../../../examples/install-minion/salt/minion/salt-minion.service");
const UNIT_FILE: &str = "/etc/systemd/system/salt-minion.service";
const RUNTIME_UNIT_FILE: &str = "/run/systemd/system/salt-minion.service";
const INIT_SCRIPT: &str = "/etc/init.d/salt-minion";
const STOPPING_TIME: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub(super) enum Manager {
    Systemd,
    OpenRc,
    /// The minion goes into the background by itself, and nothing starts it after a reboot.
    None,
}

impl Manager {
    pub fn of_this_machine() -> Self {
        match () {
            () if tool::systemd_is_running() => Self::Systemd,
            () if Path::new("/run/openrc").is_dir() => Self::OpenRc,
            () => Self::None,
        }
    }

    /// Refuses a service that would not start the minion that bootstrap installs.
    pub fn check(self) -> Result<()> {
        let file = match self {
            Self::Systemd => UNIT_FILE,
            Self::OpenRc => INIT_SCRIPT,
            Self::None => return Ok(()),
        };
        let is_masked = |unit: &&str| fs::read_link(unit).is_ok_and(|target| target == *"/dev/null");
        if matches!(self, Self::Systemd) && [UNIT_FILE, RUNTIME_UNIT_FILE].iter().any(is_masked) {
            return refuse(
                "The salt-minion service is masked",
                "run `systemctl unmask salt-minion` on the host",
            );
        }
        if Path::new(file).exists() && !String::from_utf8_lossy(&read_regular(file)?).contains(MINION) {
            return refuse(format!("{file} does not start {MINION}"), "correct that file, or remove it");
        }
        Ok(())
    }

    /// Has the minion start at each boot. A file that is there may have been edited, and stays.
    pub fn register(self, context: &Context) -> Result<()> {
        let write = |path: &str, text: &str, mode| match Path::new(path).exists() {
            true => Ok(()),
            false => context.writer().replace_file(path, text, Access::mode(mode)),
        };
        match self {
            Self::Systemd => {
                write(UNIT_FILE, UNIT, 0o644)?;
                run(context, "systemctl", &["daemon-reload"])?;
                run(context, "systemctl", &["enable", NAME])
            }
            Self::OpenRc => {
                write(INIT_SCRIPT, include_str!("salt-minion.openrc"), 0o755)?;
                run(context, "rc-update", &["add", NAME, "default"])
            }
            Self::None => {
                log::warn!(
                    "Neither systemd nor OpenRC is running, so nothing will start the minion after a reboot"
                );
                Ok(())
            }
        }
    }

    pub fn restart(self, context: &Context, config: &Config) -> Result<()> {
        match self {
            Self::Systemd => {
                // A minion that kept crashing has used up its starts. This fails for a unit that is not loaded.
                _ = run(context, "systemctl", &["reset-failed", NAME]);
                run(context, "systemctl", &["restart", NAME])
            }
            Self::OpenRc => run(context, "rc-service", &[NAME, "restart"]),
            Self::None => {
                stop(context, config)?;
                succeed(context, &Command::new(MINION).arg("--daemon").cwd("/"))
            }
        }
    }

    /// A minion keeps its pid file locked, so one left by a crash names no process.
    pub fn running_minion(config: &Config) -> Option<Pid> {
        let path = config.path("pidfile");
        File::open(&path).ok()?.try_lock_shared().err()?;
        Pid::from_raw(fs::read_to_string(path).ok()?.trim().parse().ok().filter(|&pid| pid > 1)?)
    }
}

fn stop(context: &Context, config: &Config) -> Result<()> {
    let Some(minion) = Manager::running_minion(config) else { return Ok(()) };
    // It fails only if the minion has just stopped by itself.
    _ = kill_process(minion, Signal::TERM);
    let start = Instant::now();
    while Manager::running_minion(config).is_some() {
        if start.elapsed() > STOPPING_TIME {
            bail!(Timeout, "The running minion did not stop within {} seconds", STOPPING_TIME.as_secs());
        }
        context.job().cancel.sleep(Duration::from_millis(50))?;
    }
    Ok(())
}

fn run(context: &Context, program: &str, arguments: &[&str]) -> Result<()> {
    succeed(context, &tool::command(context, program)?.args(arguments))
}

pub(super) fn succeed(context: &Context, command: &Command) -> Result<()> {
    let output = context.writer().run(command)?;
    if !output.succeeded() {
        bail!(
            Execution,
            "{} exited with {}: {}",
            command.program().display(),
            output.code,
            tool::complaint(&output)
        );
    }
    Ok(())
}
