//! The `syslog` returner, and the way to this machine's syslog.

use std::io::{self, Write};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::time::Duration;

use brine_runtime::prelude::*;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::encoding::as_json;
use crate::options;

pub(crate) static MODULE: Module = Module::new("syslog", &[&RETURNER]);

/// Each by its number.
const FACILITIES: &str = "KERN USER MAIL DAEMON AUTH SYSLOG LPR NEWS UUCP CRON AUTHPRIV FTP NTP SECURITY CONSOLE \
                          SOLCRON LOCAL0 LOCAL1 LOCAL2 LOCAL3 LOCAL4 LOCAL5 LOCAL6 LOCAL7";
const LEVELS: &str = "EMERG ALERT CRIT ERR WARNING NOTICE INFO DEBUG";
/// All but the first two are about a connection that is kept, which this is not.
const OPTIONS: &str = "PID PERROR CONS NDELAY NOWAIT ODELAY";

const SOCKET: &str = "/dev/log";
const MAX_TAG: usize = 32;
pub const TIME_LIMIT: Duration = Duration::from_secs(1);

pub type Sender = Box<dyn FnMut(&[u8]) -> io::Result<()> + Send>;

/// The number of a facility such as `LOG_LOCAL0`.
pub fn facility(name: &str) -> Option<usize> {
    number_in(FACILITIES, name)
}

fn number_in(names: &str, name: &str) -> Option<usize> {
    names.split(' ').position(|known| name.strip_prefix("LOG_") == Some(known))
}

/// To a socket of either kind.
pub fn connect_local(path: &str) -> io::Result<Sender> {
    let socket = UnixDatagram::unbound()?;
    if socket.connect(path).is_ok() {
        socket.set_write_timeout(Some(TIME_LIMIT))?;
        return Ok(Box::new(move |bytes: &[u8]| socket.send(datagram(bytes)).map(drop)));
    }
    let mut stream = UnixStream::connect(path)?;
    stream.set_write_timeout(Some(TIME_LIMIT))?;
    Ok(Box::new(move |bytes: &[u8]| stream.write_all(bytes)))
}

/// As much as one datagram holds.
pub fn datagram(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(65_000)]
}

/// Sends a job's return to the syslog as JSON, by the settings `syslog.level`, `syslog.facility`,
/// `syslog.tag` and `syslog.options`.
///
///     salt '*' test.ping --return syslog --return_kwargs '{"level": "LOG_NOTICE"}'
#[function]
fn returner(context: &Context, ret: Dict) -> Result<()> {
    let given = options::read(context, MODULE.name, &["level", "facility", "tag", "options"], &ret)?;
    let setting = |key: &str, default: &str| given.get(key).unwrap_or_else(|| default.into());
    let number = |names: &str, name: &Value| match number_in(names, &name.to_str()) {
        Some(number) => Ok(number),
        None => bail!(Config, "syslog has no attribute {name}"),
    };
    let priority = number(FACILITIES, &setting("facility", "LOG_USER"))? * 8
        + number(LEVELS, &setting("level", "LOG_INFO"))?;
    let flags: Vec<Value> = given.get("options").and_then(|flags| flags.to_vec()).unwrap_or_default();
    flags.iter().try_for_each(|flag| number(OPTIONS, flag).map(drop))?;

    let program = context
        .config()
        .text("__cli")
        .unwrap_or_else(|| format!("salt-{}", context.config().role().name()).into());
    let tag = setting("tag", &program).to_str();
    if tag.chars().count() > MAX_TAG {
        bail!(Config, "tag size is limited to {MAX_TAG} characters");
    }
    let process =
        if flags.contains(&"LOG_PID".into()) { format!("[{}]", std::process::id()) } else { String::new() };
    let line = format!("{tag}{process}: {}", as_json(&ret.into())?);
    if flags.contains(&"LOG_PERROR".into()) {
        drop(writeln!(io::stderr(), "{line}"));
    }
    let now = TimeZone::system().to_datetime(Timestamp::now());
    let message = format!("<{priority}>{} {line}", now.strftime("%b %e %H:%M:%S"));
    let sent = connect_local(SOCKET).and_then(|mut send| send(message.as_bytes()));
    sent.map_err(|cause| Error::io(format_args!("write to {SOCKET}"), cause))
}
