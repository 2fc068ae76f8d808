//! Running as the account that the `user` setting names.

use std::os::unix::process::CommandExt;

use brine_host::Host;
use brine_value::{Error, Result, bail};
use rustix::process::{Gid, Uid};

/// Starts this command again as `name`, unless it already runs as that account.
/// Starting again, and not merely switching ids, also gives it the account's `HOME`.
pub fn become_user(name: &str) -> Result<()> {
    let (host, current) = (Host::default(), rustix::process::geteuid());
    if current.is_root() && name == "root" {
        return Ok(());
    }
    let Some(user) = host.accounts().user_by_name(name) else { bail!(Config, "User not found: \"{name}\"") };
    if current.as_raw() == user.uid {
        return Ok(());
    }
    let groups: Vec<_> = host.accounts().group_ids_of(&user).into_iter().map(Gid::from_raw).collect();
    // These calls change one thread, which is then the only one that `exec` keeps.
    let switched = rustix::thread::set_thread_groups(&groups)
        .and_then(|()| rustix::thread::set_thread_gid(Gid::from_raw(user.gid)))
        .and_then(|()| rustix::thread::set_thread_uid(Uid::from_raw(user.uid)));
    let mut args = std::env::args_os();
    let cause = switched.map_or_else(Into::into, |()| {
        let mut again = std::process::Command::new("/proc/self/exe");
        again.arg0(args.next().unwrap_or_default()).args(args);
        again.env("HOME", &*user.home).env("USER", name).env("LOGNAME", name).exec()
    });
    Err(Error::io(format_args!("run as the user '{name}'"), cause))
}
