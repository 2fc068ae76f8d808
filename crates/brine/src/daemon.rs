//! What the daemons share: flags, the pid file, the background, and signals.

use std::convert::Infallible;
use std::ffi::CString;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;

use brine_config::{Config, Role};
use brine_host::{Access, Host, Links, Writer, private};
use brine_value::{Error, ErrorKind, Result, bail};
use rustix::process::{Resource, Rlimit};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::{ConfigFlags, LogFlags};
use crate::{logging, privileges};

/// Always this very binary, even once an upgrade has replaced its file.
pub const OWN_BINARY: &str = "/proc/self/exe";

#[derive(clap::Args)]
pub struct DaemonFlags {
    #[command(flatten)]
    config: ConfigFlags,
    /// Run as this account
    #[arg(short, long)]
    user: Option<String>,
    /// Go into the background, once started
    #[arg(short, long)]
    daemon: bool,
    /// Where to write the process id
    #[arg(long = "pid-file", value_name = "FILE")]
    pidfile: Option<PathBuf>,
    /// There is no supervising process to disable.
    #[arg(long, hide = true)]
    disable_keepalive: bool,
    /// Marks the process that `--daemon` starts.
    #[arg(long, hide = true)]
    detached: bool,
    #[command(flatten)]
    log: LogFlags,
}

pub struct Daemon {
    pub config: Arc<Config>,
    detached: bool,
    _pid_file: Option<PidFile>,
}

impl DaemonFlags {
    /// Runs `serve` here, or with `--daemon` in the background.
    pub fn run(&self, role: Role, serve: impl FnOnce(&Daemon) -> Result<()>) -> Result<ExitCode> {
        self.run_as(role.name(), |flags| flags.load(role), serve)
    }

    /// As [`Self::run`], for `salt-NAME`.
    pub fn run_as(
        &self,
        name: &str,
        load: impl FnOnce(&ConfigFlags) -> Result<Config>,
        serve: impl FnOnce(&Daemon) -> Result<()>,
    ) -> Result<ExitCode> {
        if self.daemon && !self.detached {
            return start_in_background();
        }
        let config = load(&self.config)?;
        let pid_path = self.pidfile.clone().unwrap_or_else(|| config.path("pidfile"));
        if let Some(user) = self.user.as_deref().or(config.given("user").and_then(|user| user.as_str())) {
            prepare_places(&config, user, &pid_path, &self.log.place(&config, "log_file"))?;
            privileges::become_user(user)?;
        }
        config.check_security()?;
        self.log.start(&config);
        warn_of_weak_settings(&config);
        name_process(&format!("salt-{name}"));
        let pid_file = match PidFile::take(pid_path) {
            // The usual place is root's alone, and Salt too does without it under another account.
            Err(error) if error.kind() == ErrorKind::Os && self.pidfile.is_none() => {
                log::warn!("{error}");
                None
            }
            taken => Some(taken?),
        };
        serve(&Daemon { config: Arc::new(config), detached: self.detached, _pid_file: pid_file })?;
        log::info!("The Salt {name} is shut down");
        Ok(ExitCode::SUCCESS)
    }
}

impl Daemon {
    /// Ends the start-up, and serves until `stop`, which comes from [`stop_signal`].
    pub async fn serve_until(
        &self,
        stop: impl Future<Output = ()>,
        serving: impl Future<Output = Infallible>,
    ) -> Result<()> {
        self.started()?;
        tokio::select! {
            () = stop => Ok(()),
            never = serving => match never {},
        }
    }

    /// Says that start-up has succeeded. In the background, this lets go of the terminal.
    pub fn started(&self) -> Result<()> {
        let detach = || {
            rustix::process::setsid()?;
            io::stdout().write_all(b"\n")?;
            let null = File::options().write(true).open("/dev/null")?;
            io::Result::Ok(rustix::stdio::dup2_stdout(&null).and(rustix::stdio::dup2_stderr(&null))?)
        };
        if self.detached {
            detach().map_err(|cause| Error::io("go into the background", cause))
        } else {
            Ok(())
        }
    }
}

/// On the terminal too, so that no log level hides them.
fn warn_of_weak_settings(config: &Config) {
    let open_mode = match config.role() {
        Role::Master => "anyone who can reach this master can sign in as any minion, and read its pillar",
        Role::Minion => "this minion obeys any master that answers at its master's address",
    };
    let permissive = "files that a group can write may decide which keys are accepted";
    for (name, effect) in [("open_mode", open_mode), ("permissive_pki_access", permissive)] {
        if config.flag(name) {
            logging::insist(&format!("SECURITY WARNING: {name} is on: {effect}"));
        }
    }
}

/// As root, makes the missing folders and files that `user` will need and could not make.
fn prepare_places(config: &Config, user: &str, pid_file: &Path, log: &Path) -> Result<()> {
    let host = Host::default();
    let user = host.accounts().user_by_name(user);
    let Some(user) = user.filter(|user| user.uid != 0 && rustix::process::geteuid().is_root()) else {
        return Ok(());
    };
    let (writer, owner) =
        (Writer::new(&host), Access { user: Some(user.uid), group: Some(user.gid), mode: None });
    let log = Some(log).filter(|log| logging::is_file(log));
    let folders = ["pki_dir", "cachedir", "sock_dir"].map(|name| config.path(name));
    for folder in folders.iter().map(PathBuf::as_path).chain(log.and_then(Path::parent)) {
        if !folder.as_os_str().is_empty() && !folder.exists() {
            private::create_directory(folder)?;
            writer.set_access(folder, owner, Links::Keep)?;
        }
    }
    for (file, mode) in [(pid_file, 0o644)].into_iter().chain(log.map(|log| (log, 0o640))) {
        if file.symlink_metadata().is_err() {
            writer.create_directory(file.parent().unwrap_or(file), Access::mode(0o755))?;
            writer.draft(file, owner.or(Access::mode(mode)), Links::Keep)?.commit_unsynced()?;
        }
    }
    Ok(())
}

/// Waits until the daemon has started, so that a failure still reaches the terminal and the exit status.
fn start_in_background() -> Result<ExitCode> {
    let failed = |cause| Error::io("start in the background", cause);
    let mut args = std::env::args_os();
    let mut command = Command::new(OWN_BINARY);
    command.arg0(args.next().unwrap_or_default()).args(args).arg("--detached");
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().map_err(failed)?;
    if child.stdout.take().is_some_and(|mut said| said.read_exact(&mut [0]).is_ok()) {
        return Ok(ExitCode::SUCCESS);
    }
    child.wait().map_err(failed)?;
    Ok(ExitCode::FAILURE)
}

/// For `ps` and `top`, which would show a process started through [`OWN_BINARY`] as `exe`.
pub fn name_process(name: &str) {
    _ = CString::new(name).map(|name| rustix::thread::set_name(&name));
}

/// A master needs a descriptor for each minion. Where this fails, accepting one too many is logged.
pub fn raise_file_limit() {
    let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
    _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

/// Runs `work` to its end, leaving behind any blocking task that has not finished.
pub fn block_on<T>(mut builder: Builder, work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime: Runtime =
        builder.enable_all().build().map_err(|cause| Error::io("start the runtime", cause))?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}

/// Catches SIGTERM and Ctrl-C from this call on. The future is ready once either has come.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let catch = |kind| signal(kind).map_err(|cause| Error::io("catch signals", cause));
    let (mut terminate, mut interrupt) = (catch(SignalKind::terminate())?, catch(SignalKind::interrupt())?);
    Ok(async move {
        let name = tokio::select! {
            _ = terminate.recv() => "SIGTERM",
            _ = interrupt.recv() => "SIGINT",
        };
        log::info!("Received a {name}. Exiting.");
    })
}

/// It is locked while its daemon lives, so one left by a crash is no obstacle.
struct PidFile {
    path: PathBuf,
    locked: File,
}

impl PidFile {
    fn take(path: PathBuf) -> Result<Self> {
        let failed = |cause| Error::io(format_args!("write {}", path.display()), cause);
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::DirBuilder::new().recursive(true).mode(0o755).create(folder).map_err(failed)?;
        let mut file = File::options().append(true).create(true).mode(0o644).open(&path).map_err(failed)?;
        match file.try_lock() {
            Ok(()) if !names_salts_daemon(&path) => {}
            Ok(()) | Err(TryLockError::WouldBlock) => {
                bail!(Execution, "An instance is already running: see {}", path.display())
            }
            Err(TryLockError::Error(cause)) => return Err(failed(cause)),
        }
        file.set_len(0)
            .and_then(|()| file.write_all(std::process::id().to_string().as_bytes()))
            .map_err(failed)?;
        Ok(Self { path, locked: file })
    }
}

/// Salt's daemons use the same files, and take no lock.
fn names_salts_daemon(pid_file: &Path) -> bool {
    let is_salt = |pid: u32| {
        let program = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
        let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        Some(
            program.file_name()?.to_str()?.starts_with("python")
                && String::from_utf8_lossy(&line).contains("salt-"),
        )
    };
    fs::read_to_string(pid_file).ok().and_then(|text| is_salt(text.trim().parse().ok()?)) == Some(true)
}

impl Drop for PidFile {
    fn drop(&mut self) {
        // Another account may not own the folder, and a stale id must not be left to be signalled.
        _ = fs::remove_file(&self.path).or_else(|_| self.locked.set_len(0));
    }
}
