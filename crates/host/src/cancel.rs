//! Stopping a job from another thread.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering, fence};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use brine_value::{Error, Result, bail};
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::Errno;

/// Asks a job to stop. Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    cancelled: AtomicBool,
    alarm: OnceLock<OwnedFd>,
}

impl Cancel {
    /// Also ends the command that the job is waiting for. A signal handler may call it.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        if let Some(alarm) = self.0.alarm.get() {
            // Fails only if the counter is full, and then the alarm is ringing already.
            let _ = rustix::io::write(alarm, &1u64.to_ne_bytes());
        }
    }

    /// Fails once the job has been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.0.cancelled.load(Ordering::Relaxed) {
            bail!(Cancelled, "The job was cancelled");
        }
        Ok(())
    }

    /// Waits, and fails at once if the job is cancelled meanwhile.
    pub fn sleep(&self, length: Duration) -> Result<()> {
        let (start, failure) = (Instant::now(), |cause| Error::io("wait", cause));
        let alarm = self.alarm().map_err(failure)?;
        loop {
            self.check()?;
            let Some(left) = length.checked_sub(start.elapsed()) else { return Ok(()) };
            wait_for(&[(alarm, PollFlags::IN)], Some(left)).map_err(failure)?;
        }
    }

    /// Becomes readable on cancellation. Call [`Self::check`] after this and before waiting on it.
    pub(crate) fn alarm(&self) -> io::Result<BorrowedFd<'_>> {
        let alarm = match self.0.alarm.get() {
            Some(alarm) => alarm,
            None => {
                let fresh = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
                self.0.alarm.get_or_init(|| fresh)
            }
        };
        fence(Ordering::SeqCst);
        Ok(alarm.as_fd())
    }
}

/// Returns when a source is ready, patience runs out or a signal arrives.
pub(crate) fn wait_for(sources: &[(BorrowedFd, PollFlags)], patience: Option<Duration>) -> io::Result<()> {
    let mut sources: Vec<_> =
        sources.iter().map(|&(fd, flags)| PollFd::from_borrowed_fd(fd, flags)).collect();
    let patience = patience.and_then(|patience| Timespec::try_from(patience).ok());
    match poll(&mut sources, patience.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(cause) => Err(cause.into()),
    }
}
