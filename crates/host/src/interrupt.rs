//! Turns Ctrl-C and its relatives into a cancellation. Children have sessions of their own, so the
//! terminal's signals do not reach them, and they would run on if Brine simply died.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use crate::Cancel;

/// A signal handler can reach nothing but a static.
static FOREGROUND_JOB: OnceLock<Cancel> = OnceLock::new();

extern "C" fn cancel_job(_signal: libc::c_int) {
    FOREGROUND_JOB.get().inspect(|job| job.cancel());
}

impl Cancel {
    /// For the one job of a command-line process. A second signal ends the process at once.
    pub fn on_interrupt() -> Self {
        let cancel = FOREGROUND_JOB.get_or_init(Self::default).clone();
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            // SAFETY: all zeros is a valid `sigaction`, and the handler only stores a flag and calls `write`.
            unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &raw mut action);
                // What `nohup` ignores stays ignored.
                if action.sa_sigaction != libc::SIG_IGN {
                    action.sa_sigaction = cancel_job as extern "C" fn(libc::c_int) as libc::sighandler_t;
                    action.sa_flags = libc::SA_RESETHAND | libc::SA_RESTART;
                    libc::sigaction(signal, &raw const action, std::ptr::null_mut());
                }
            }
        }
        cancel
    }
}
