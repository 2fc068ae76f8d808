//! The flags that `salt-ssh` and `brine bootstrap` share. A field has the name of Salt's setting and Saltfile key.

use std::path::PathBuf;

use brine_config::Config;
use brine_protocol::TargetSpec;
use brine_value::{Data, Result};
use clap::Args;

use crate::cli::{ConfigFlags, GroupFlag, LogFlags, OutputFlags, OverviewFlags, TargetFlags, secrets};

/// Salt's flags that Brine lacks.
pub const LACKING: &[&str] = &["--range -R", "--scan-ports", "--scan-timeout", "--update-roster"];

#[derive(Args)]
#[command(
    mut_arg("grain", |it| it.help("A grain that the roster sets, and a glob: role:web*")),
    mut_arg("grain_pcre", |it| it.help("A grain that the roster sets, and a regular expression")),
    mut_arg("nodegroup", |it| it.help("A name from ssh_list_nodegroups, or a group of Ansible's inventory"))
)]
pub struct HostFlags {
    #[command(flatten)]
    pub config: ConfigFlags,
    /// The kind of roster: flat, dir, sshconfig or ansible, or several with commas between [default: flat]
    #[arg(long, value_name = "KIND")]
    roster: Option<String>,
    /// The roster, or Ansible's inventory [default: roster, in the folder of configuration files]
    #[arg(long, value_name = "FILE")]
    roster_file: Option<String>,
    /// How many hosts to work on at once [default: 25]
    #[arg(long = "max-procs", value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    ssh_max_procs: Option<i64>,
    /// Print all the returns together, at the end
    #[arg(short = 's', long = "static", id = "static")]
    pub all_at_once: bool,
    /// Send a binary for this run alone, and remove it and its caches afterwards
    #[arg(short = 'w', long = "wipe")]
    ssh_wipe: bool,
    /// Use a new folder on each host, and remove it afterwards
    #[arg(short = 'W', long)]
    rand_thin_dir: bool,
    /// Run each host's ssh_pre_flight script, even if this is not the first visit
    #[arg(long = "pre-flight")]
    ssh_run_pre_flight: bool,
    /// The Saltfile's name for --log-file.
    #[arg(long, hide = true)]
    ssh_log_file: Option<PathBuf>,

    #[command(flatten)]
    kind: TargetFlags,
    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    transport: Transport,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub overview: OverviewFlags,
    #[command(flatten)]
    pub grouping: GroupFlag,
    #[command(flatten)]
    pub log: LogFlags,
    #[command(flatten)]
    _needless: Needless,
}

#[derive(Args)]
#[command(next_help_heading = "Logging in, where the roster does not say")]
struct Login {
    /// The account [default: root]
    #[arg(long = "user", value_name = "NAME")]
    ssh_user: Option<String>,
    /// The private key, or agent-forwarding to leave that to ssh [default: ssh/salt-ssh.rsa in pki_dir]
    #[arg(long = "priv", value_name = "FILE")]
    ssh_priv: Option<String>,
    /// The key's passphrase
    #[arg(long = "priv-passwd", value_name = "TEXT")]
    ssh_priv_passwd: Option<String>,
    /// The password, for the login and for sudo; --askpass keeps it out of the shell's history
    #[arg(long = "passwd", value_name = "TEXT")]
    ssh_passwd: Option<String>,
    /// Ask for the password
    #[arg(long = "askpass")]
    ssh_askpass: bool,
    /// Log in with the password, and add the key to authorized_keys
    #[arg(long = "key-deploy")]
    ssh_key_deploy: bool,
    /// Offer only the named key, and none of the agent's
    #[arg(long = "identities-only")]
    ssh_identities_only: bool,
    /// Run through sudo
    #[arg(long = "sudo")]
    ssh_sudo: bool,
}

#[derive(Args)]
#[command(next_help_heading = "SSH")]
struct Transport {
    /// Accept a host's key if it is not known yet, and even if it has changed
    #[arg(short, long)]
    ignore_host_keys: bool,
    /// Neither check host keys nor remember them
    #[arg(long)]
    no_host_keys: bool,
    /// An option for ssh, as in ssh_config; it may be repeated
    #[arg(long = "ssh-option", value_name = "NAME=VALUE")]
    ssh_options: Vec<String>,
    /// Forwards for ssh -R, with commas between
    #[arg(long = "remote-port-forwards", value_name = "LIST")]
    ssh_remote_port_forwards: Option<String>,
    /// Do not check that a silent host is still there
    #[arg(long)]
    disable_keepalive: bool,
    /// Seconds of silence before each check [default: 60]
    #[arg(long = "keepalive-interval", value_name = "SECONDS")]
    ssh_keepalive_interval: Option<i64>,
    /// How many checks may go unanswered [default: 3]
    #[arg(long = "keepalive-count-max", value_name = "N")]
    ssh_keepalive_count_max: Option<i64>,
}

/// These choose what goes into Salt's archive of Python and files, or renew it. Brine serves files on demand, and
/// its binary is known by its hash.
#[derive(Args)]
struct Needless {
    #[arg(long, hide = true)]
    extra_filerefs: Option<String>,
    #[arg(long = "min-extra-modules", hide = true)]
    min_extra_mods: Option<String>,
    #[arg(long, hide = true)]
    python2_bin: Option<String>,
    #[arg(long, hide = true)]
    python3_bin: Option<String>,
    #[arg(long = "refresh", alias = "refresh-cache", hide = true)]
    refresh_cache: bool,
    #[arg(short = 't', long, alias = "thin", hide = true)]
    regen_thin: bool,
    #[arg(long, hide = true)]
    relenv: bool,
    #[arg(long, hide = true)]
    thin_exclude_saltexts: bool,
    #[arg(long = "thin-extra-modules", hide = true)]
    thin_extra_mods: Option<String>,
}

impl HostFlags {
    pub fn target(&self, expression: &str) -> TargetSpec {
        let is_spaced = self.kind.list && !expression.contains(',');
        self.kind.spec(if is_spaced { expression.replace(' ', ",").into() } else { expression.into() }, &[])
    }

    pub fn hide_secrets(&self) {
        [&self.login.ssh_passwd, &self.login.ssh_priv_passwd]
            .into_iter()
            .flatten()
            .for_each(|it| secrets::hide(it));
    }

    /// `config` with the flags over it.
    pub fn settings(&self, config: &Config) -> Result<Config> {
        let (login, transport) = (&self.login, &self.transport);
        let text = |flag: &Option<String>| flag.as_deref().map(Data::from);
        let on = |flag: bool| flag.then_some(Data::Bool(true));
        let asked = login.ssh_askpass.then(|| secrets::ask("Password: ")).transpose()?;
        let given = [
            ("roster", text(&self.roster)),
            ("roster_file", text(&self.roster_file)),
            ("ssh_max_procs", self.ssh_max_procs.map(Data::from)),
            ("ssh_wipe", on(self.ssh_wipe)),
            ("rand_thin_dir", on(self.rand_thin_dir)),
            ("ssh_run_pre_flight", on(self.ssh_run_pre_flight)),
            ("ssh_log_file", self.ssh_log_file.as_ref().map(|file| file.display().to_string().into())),
            ("ssh_user", text(&login.ssh_user)),
            ("ssh_priv", text(&login.ssh_priv)),
            ("ssh_priv_passwd", text(&login.ssh_priv_passwd)),
            ("ssh_passwd", text(&asked).or(text(&login.ssh_passwd))),
            ("ssh_key_deploy", on(login.ssh_key_deploy)),
            ("ssh_identities_only", on(login.ssh_identities_only)),
            ("ssh_sudo", on(login.ssh_sudo)),
            ("ignore_host_keys", on(transport.ignore_host_keys)),
            ("no_host_keys", on(transport.no_host_keys)),
            ("ssh_options", Some(Data::list(transport.ssh_options.clone())).filter(Data::is_true)),
            ("ssh_remote_port_forwards", text(&transport.ssh_remote_port_forwards)),
            ("ssh_keepalive", transport.disable_keepalive.then_some(Data::Bool(false))),
            ("ssh_keepalive_interval", transport.ssh_keepalive_interval.map(Data::from)),
            ("ssh_keepalive_count_max", transport.ssh_keepalive_count_max.map(Data::from)),
        ];
        let mut settings = config.clone();
        given
            .into_iter()
            .for_each(|(name, value)| value.into_iter().for_each(|value| settings.set(name, value)));
        Ok(settings)
    }
}
