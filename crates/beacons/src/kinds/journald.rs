//! `journald`: new entries of the systemd journal that have certain fields, as `journalctl` follows them.

use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use brine_runtime::prelude::*;
use brine_text::number;
use brine_value::json;

use super::lines::Lines;
use crate::beacon::Beacon;
use crate::settings::Settings;

/// The fields that systemd's Python library gives as integers.
const NUMBERS: &str = "PRIORITY LEADER USERSPACE_USEC INITRD_USEC KERNEL_USEC _UID _GID _PID SYSLOG_FACILITY \
    SYSLOG_PID _AUDIT_SESSION _AUDIT_LOGINUID _SYSTEMD_OWNER_UID CODE_LINE ERRNO EXIT_STATUS COREDUMP_PID \
    COREDUMP_UID COREDUMP_GID COREDUMP_SIGNAL";
const PAUSE_BEFORE_RESTART: Duration = Duration::from_secs(1);

struct Journal {
    /// Each tag, with the fields that an entry must have.
    services: Vec<(Str, Dict)>,
    follower: Option<Follower>,
    /// The last entry read, after which a new `journalctl` carries on.
    cursor: Option<Value>,
    has_failed: bool,
}

struct Follower {
    process: Child,
    output: ChildStdout,
    lines: Lines,
}

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    let services = settings
        .sections("services", "Services configuration for journald beacon must be a list of dictionaries.")?;
    settings.expect(&["services"]);
    Ok(Box::new(Journal { services, follower: None, cursor: None, has_failed: false }))
}

impl Follower {
    fn start(context: &Context, cursor: Option<&Value>) -> Result<Self> {
        let Some(program) = context.host().which("journalctl") else {
            bail!(Unavailable, "journalctl is not installed");
        };
        let start = cursor.map_or_else(|| "--lines=0".into(), |cursor| format!("--after-cursor={cursor}"));
        let mut command = Command::new(program);
        command.args(["--follow", "--all", "--quiet", "--output=json", &start]);
        let failed = |cause: std::io::Error| Error::io("run journalctl", cause);
        let mut process = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().map_err(failed)?;
        let output = process.stdout.take().ok_or_else(|| failed(std::io::ErrorKind::BrokenPipe.into()))?;
        let follower = Self { process, output, lines: Lines::default() };
        rustix::io::ioctl_fionbio(&follower.output, true).map_err(|cause| failed(cause.into()))?;
        Ok(follower)
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn event(tag: &str, entry: &Dict) -> Dict {
    let data = entry.copy();
    for field in NUMBERS.split_whitespace() {
        if let Some(number) = entry.get(field).and_then(|text| number::parse_int(text.as_str()?, 10)) {
            data.insert(field, number);
        }
    }
    data.insert("tag", tag);
    data
}

impl Beacon for Journal {
    fn prompt(&mut self, context: &Context) -> Result<Option<BorrowedFd<'_>>> {
        if std::mem::take(&mut self.has_failed) {
            context.job().cancel.sleep(PAUSE_BEFORE_RESTART)?;
        }
        if self.follower.is_none() {
            self.follower = Some(Follower::start(context, self.cursor.as_ref())?);
        }
        Ok(self.follower.as_ref().map(|follower| follower.output.as_fd()))
    }

    fn check(&mut self, _: &Context) -> Result<Vec<Dict>> {
        let (Some(follower), mut events) = (&mut self.follower, Vec::new()) else { return Ok(Vec::new()) };
        let has_ended = follower.lines.read(&mut follower.output, |line| {
            let Ok(Value::Dict(entry)) = json::load(line) else {
                return log::warn!("The journald beacon skipped an entry that is too long or not JSON");
            };
            self.cursor = entry.get("__CURSOR");
            let has = |(field, wanted): &(Value, Value)| {
                entry.get(field).is_some_and(|it| it.to_str() == wanted.to_str())
            };
            let matching = self.services.iter().filter(|(_, fields)| fields.pairs().iter().all(has));
            events.extend(matching.map(|(tag, _)| event(tag, &entry)));
        });
        // With events in hand, the end is left for the next check to find.
        if has_ended.unwrap_or(true) && events.is_empty() {
            (self.follower, self.has_failed) = (None, true);
            bail!(Execution, "journalctl has ended");
        }
        Ok(events)
    }
}
