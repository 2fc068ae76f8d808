//! One state run at a time. The lock is a `flock`, so it ends with its process however that ends.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_host::Access;
use brine_runtime::{Context, View};
use brine_value::{Error, Result, Value};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::run::pause;
use crate::store;

/// The lock file's first word. The holder's pid, jid, function and starting time follow, with tabs between.
const FORMAT: &str = "1";

/// A lock with no name in it is being taken, dropped or probed, and is tried again this often.
const TRIES: u32 = 100;
const BETWEEN_TRIES: Duration = Duration::from_millis(5);

const NEEDS_CACHE: &str = "a state run writes to 'cachedir'; run as root, or choose a folder with --cachedir";

/// The right to run states, until it is dropped.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // A stale name misleads no one for long: whoever reads it also tries the lock.
        drop(self.0.set_len(0));
    }
}

/// The run that has the lock.
pub struct Holder {
    pid: String,
    pub jid: String,
    function: String,
    started: String,
}

impl Holder {
    /// Whether it is this very job, as when a state calls `state.apply`.
    pub fn is(&self, view: &View) -> bool {
        self.pid == std::process::id().to_string() && self.jid == *view.job().jid
    }

    pub fn describe(&self) -> String {
        let Self { pid, jid, function, started } = self;
        format!(
            "The function \"{function}\" is running as PID {pid} and was started at {started} with jid {jid}"
        )
    }

    fn read(mut file: &File) -> Option<Self> {
        let mut text = String::new();
        io::Seek::rewind(&mut file).and_then(|()| file.take(4096).read_to_string(&mut text)).ok()?;
        let [FORMAT, pid, jid, function, started] = text.lines().next()?.split('\t').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self { pid: pid.into(), jid: jid.into(), function: function.into(), started: started.into() })
    }
}

fn lock_path(view: &View) -> PathBuf {
    view.config().path("cachedir").join("state.lock")
}

pub fn holder(view: &View) -> Option<Holder> {
    let file = File::open(lock_path(view)).ok()?;
    Holder::read(&file).filter(|_| is_locked(&file))
}

fn is_locked(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

/// The lock; `None` to run beside its holder; or the sentence that names who stands in the way.
pub fn acquire(
    context: &Context,
    queue: Option<Value>,
    is_concurrent: bool,
) -> Result<Result<Option<Lock>, String>> {
    let queue = queue.or_else(|| context.opts().get("state_queue")).unwrap_or_default();
    let path = lock_path(context);
    let file = create(context, &path)?;
    let (mut ticket, mut tries) = (None::<Ticket>, 0);
    loop {
        let ahead = ticket.as_ref().map_or(Ok(0), |ticket| count_waiting(context, Some(&ticket.name)))?;
        if ahead == 0 && try_lock(&file, &path)? {
            return sign(context, file).map(|lock| Ok(Some(lock))).map_err(|error| failed(&path, error));
        }
        let holder = Holder::read(&file);
        if ticket.is_none() && (holder.is_some() || tries >= TRIES) {
            if is_concurrent || holder.as_ref().is_some_and(|holder| holder.is(context)) {
                return Ok(Ok(None));
            }
            if !may_wait(context, &queue)? {
                let unnamed = || format!("Another state run holds {}", path.display());
                return Ok(Err(holder.map_or_else(unnamed, |holder| holder.describe())));
            }
            log::info!("Waiting for another state run to end");
            ticket = Some(Ticket::take(context)?);
        }
        tries = tries.saturating_add(1);
        context.job().cancel.sleep(if ticket.is_some() { pause::NAP } else { BETWEEN_TRIES })?;
    }
}

/// A number lets a run wait only behind fewer runs than that, the holder included. 0 sets no limit.
fn may_wait(context: &Context, queue: &Value) -> Result<bool> {
    match queue {
        Value::Int(limit) => {
            Ok(*limit == 0 || (count_waiting(context, None)? as i64) < limit.saturating_sub(1))
        }
        flag => Ok(flag.is_true()),
    }
}

fn create(context: &Context, path: &Path) -> Result<File> {
    let open =
        || OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path);
    let opened = match (open(), path.parent()) {
        (Err(error), Some(directory)) if error.kind() == io::ErrorKind::NotFound => {
            context
                .writer()
                .create_directory(directory, Access::KEEP)
                .map_err(|error| error.with_hint(NEEDS_CACHE))?;
            open()
        }
        (opened, _) => opened,
    };
    opened.map_err(|error| failed(path, error))
}

fn try_lock(file: &File, path: &Path) -> Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(failed(path, error)),
    }
}

fn sign(view: &View, file: File) -> io::Result<Lock> {
    let (job, pid) = (view.job(), std::process::id());
    let now = TimeZone::UTC.to_datetime(Timestamp::now());
    let line = format!(
        "{FORMAT}\t{pid}\t{}\t{}\t{}\n",
        job.jid,
        job.function,
        now.strftime("%Y, %b %d %H:%M:%S.%6f")
    );
    match file.write_all_at(line.as_bytes(), 0) {
        // States may be what frees a full disk, so they run under a lock with no name.
        Err(error) if error.kind() != io::ErrorKind::StorageFull => Err(error),
        _ => Ok(Lock(file)),
    }
}

fn failed(path: &Path, error: io::Error) -> Error {
    Error::io(format_args!("lock {}", path.display()), error).with_hint(NEEDS_CACHE)
}

fn queue_directory(view: &View) -> PathBuf {
    view.config().path("cachedir").join("state_waiting")
}

/// A place in the queue: an empty file, locked by its owner and named so that earlier ones sort first.
struct Ticket {
    name: String,
    path: PathBuf,
    _file: File,
}

impl Ticket {
    /// It is locked under a hidden name first, or another run could clear it away as abandoned.
    fn take(context: &Context) -> Result<Self> {
        let name = format!("{:024}-{:08x}", Timestamp::now().as_nanosecond(), fastrand::u32(..));
        let [hidden, path] = [&format!(".{name}"), &name].map(|name| queue_directory(context).join(name));
        let file = create(context, &hidden)?;
        try_lock(&file, &hidden)?;
        context.writer().rename(&hidden, &path)?;
        Ok(Self { name, path, _file: file })
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // One left behind is no longer locked, and the next run to wait clears it.
        drop(std::fs::remove_file(&self.path));
    }
}

/// The runs that are waiting, or only those ahead of a ticket.
fn count_waiting(context: &Context, before: Option<&str>) -> Result<usize> {
    let (directory, mut count) = (queue_directory(context), 0);
    let is_counted = |name: &&String| !name.starts_with('.') && before.is_none_or(|own| name.as_str() < own);
    for path in store::names_in(&directory)?.iter().filter(is_counted).map(|name| directory.join(name)) {
        if File::open(&path).is_ok_and(|file| is_locked(&file)) {
            count += 1;
        } else {
            context.writer().remove(&path)?;
        }
    }
    Ok(count)
}
