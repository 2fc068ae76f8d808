//! The command line of the system's `ssh`.

use std::path::Path;
use std::process::Command;

use brine_host::Cancel;
use brine_text::shell;
use brine_value::{Data, Result};

use crate::askpass::Answers;
use crate::connection::Connection;
use crate::destination::Destination;

/// What to have the host's login shell run.
pub(crate) struct Remote<'a> {
    pub command: &'a str,
    pub has_terminal: bool,
}

impl Remote<'_> {
    /// Any login shell can start this one, which then reads its script from the connection.
    pub const SHELL: Self = Self { command: "/bin/sh", has_terminal: false };
}

pub(crate) fn connect(
    destination: &Destination,
    key: Option<&Path>,
    remote: &Remote,
    cancel: &Cancel,
) -> Result<Connection> {
    let settings = destination.settings;
    let answers = Answers {
        password: destination.secret("passwd")?,
        key_passphrase: destination.secret("priv_passwd")?,
        accepts_new_hosts: settings.flag("ignore_host_keys") || settings.flag("no_host_keys"),
    };
    let mut ssh = Command::new("ssh");
    ssh.args([if remote.has_terminal { "-tt" } else { "-T" }, "-e", "none"]);
    for field in ["ansible_ssh_common_args", "ansible_ssh_extra_args"] {
        ssh.args(shell::split(destination.own(field).and_then(Data::as_str).unwrap_or_default())?);
    }
    for option in options(destination, &answers)? {
        ssh.arg("-o").arg(option);
    }
    let valued = [
        ("-F", destination.own("ssh_config").filter(|file| file.is_true()).map(ToString::to_string)),
        ("-l", destination.user()?.map(|user| user.to_string())),
        ("-p", destination.port()?.map(|port| port.to_string())),
        ("-i", key.map(|key| key.display().to_string())),
    ];
    for (flag, value) in valued {
        ssh.args(value.iter().flat_map(|value| [flag, value]));
    }
    for forward in destination.texts("remote_port_forwards").iter().flat_map(|list| list.split(',')) {
        ssh.args(["-R", forward.trim()]);
    }
    ssh.args(["--", &destination.host()?, remote.command]);
    Connection::start(ssh, answers, cancel.clone())
}

/// `ssh` takes the first value that it is given for an option, so flags come first and Brine's defaults last.
fn options(destination: &Destination, answers: &Answers) -> Result<Vec<String>> {
    let mut options = Vec::new();
    if answers.accepts_new_hosts {
        options.push("StrictHostKeyChecking=no".into());
    }
    if destination.settings.flag("no_host_keys") {
        options.push("UserKnownHostsFile=/dev/null".into());
    }
    options.extend(destination.texts("ssh_options").into_iter().map(without_shell_quotes));
    if let Some(file) = destination.settings.text("known_hosts_file") {
        options.push(format!("UserKnownHostsFile=\"{file}\""));
    }
    let takes_password = if answers.password.is_some() { "yes" } else { "no" };
    options.push(format!("PasswordAuthentication={takes_password}"));
    options.push(format!("KbdInteractiveAuthentication={takes_password}"));
    options.extend(["NumberOfPasswordPrompts=1", "GSSAPIAuthentication=no"].map(String::from));
    options.extend(destination.timeout()?.map(|timeout| format!("ConnectTimeout={}", timeout.as_secs())));
    if destination.flag("keepalive") {
        for (option, field) in
            [("ServerAliveInterval", "keepalive_interval"), ("ServerAliveCountMax", "keepalive_count_max")]
        {
            options.extend(destination.number(field)?.map(|number| format!("{option}={number}")));
        }
    }
    if destination.flag("identities_only") {
        options.push("IdentitiesOnly=yes".into());
    }
    Ok(options)
}

/// Salt splits its command line as a shell does, so rosters quote as for one: `ProxyCommand="ssh -W %h:%p gate"`.
fn without_shell_quotes(option: String) -> String {
    shell::split(&option)
        .ok()
        .filter(|words| words.len() == 1)
        .and_then(|mut words| words.pop())
        .unwrap_or(option)
}
