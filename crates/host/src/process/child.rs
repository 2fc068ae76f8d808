//! The steps that a child takes between `fork` and `exec`.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::process::CommandExt;

#[derive(Default)]
pub(super) struct Setup {
    pub umask: Option<u32>,
    pub groups: Option<Vec<u32>>,
    pub gid: Option<u32>,
    pub uid: Option<u32>,
    /// Forks again, so that init reaps the command, and writes its process id here.
    /// The caller keeps the descriptor open until `spawn` returns.
    pub detach: Option<RawFd>,
}

impl Setup {
    pub fn install(self, command: &mut std::process::Command) {
        // SAFETY: `apply` makes only async-signal-safe calls, and does not allocate.
        unsafe { command.pre_exec(move || self.apply()) };
    }

    fn apply(&self) -> io::Result<()> {
        if let Some(report) = self.detach {
            detach(report)?;
        }
        // In a session of its own, the command can be ended as a group, and cannot stall on a prompt.
        rustix::process::setsid()?;
        if let Some(umask) = self.umask {
            rustix::process::umask(rustix::fs::Mode::from_raw_mode(umask));
        }
        if let Some(groups) = &self.groups {
            // SAFETY: the pointer and the length describe one live vector.
            check(unsafe { libc::setgroups(groups.len(), groups.as_ptr()) })?;
        }
        if let Some(gid) = self.gid {
            // SAFETY: takes a plain number.
            check(unsafe { libc::setgid(gid) })?;
        }
        if let Some(uid) = self.uid {
            // SAFETY: takes a plain number.
            check(unsafe { libc::setuid(uid) })?;
        }
        Ok(())
    }
}

/// Returns only in the grandchild.
fn detach(report: RawFd) -> io::Result<()> {
    // SAFETY: a forked child has one thread.
    let pid = check(unsafe { libc::fork() })?;
    if pid == 0 {
        return Ok(());
    }
    // SAFETY: the descriptor was open in the parent at the fork.
    let written = rustix::io::write(unsafe { BorrowedFd::borrow_raw(report) }, &pid.to_ne_bytes());
    // SAFETY: ends the process without running anything of the parent's.
    unsafe { libc::_exit(written.is_err().into()) }
}

fn check(returned: i32) -> io::Result<i32> {
    if returned < 0 { Err(io::Error::last_os_error()) } else { Ok(returned) }
}
