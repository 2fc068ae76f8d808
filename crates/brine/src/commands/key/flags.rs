//! The command line of `salt-key`.

use std::path::PathBuf;

use brine_link::keyring::Change;
use brine_master::KeyStatus;
use clap::Parser;

use crate::cli::{ConfigFlags, LogFlags, LoginFlags, OutputFlags};

/// Lists, accepts, rejects and deletes minions' keys. A GLOB may be several, separated by commas.
#[derive(Parser)]
#[command(mut_arg("log_level", |level| level.short(None)), mut_arg("eauth", |eauth| eauth.short(None)))]
pub struct Flags {
    #[command(flatten)]
    pub config: ConfigFlags,
    /// Run as this account
    #[arg(short, long)]
    pub user: Option<String>,
    /// Answer yes to every question
    #[arg(short, long)]
    pub yes: bool,
    /// With --gen-keys, do not print the fingerprint
    #[arg(short, long)]
    pub quiet: bool,
    /// Let accept and reject take keys of any other status but denied
    #[arg(long)]
    include_all: bool,
    /// Let reject take accepted keys
    #[arg(long)]
    include_accepted: bool,
    /// Let accept take rejected keys
    #[arg(long)]
    include_rejected: bool,
    /// Let accept and reject take denied keys
    #[arg(long)]
    include_denied: bool,
    /// Where --gen-keys writes
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub gen_keys_dir: PathBuf,
    /// The size of a new key, in bits [default: 2048]
    #[arg(long, value_name = "BITS")]
    pub keysize: Option<i64>,
    /// With True, delete keeps the minions' grains, pillar and mine for the same keys' return
    #[arg(long, value_name = "BOOL", ignore_case = true, value_parser = ["true", "false"])]
    preserve_minions: Option<String>,
    /// The private key that --gen-signature signs with [default: master_sign.pem]
    #[arg(long, value_name = "FILE")]
    pub r#priv: Option<PathBuf>,
    /// The public key that --gen-signature signs [default: master.pub]
    #[arg(long, value_name = "FILE")]
    pub r#pub: Option<PathBuf>,
    /// Where --gen-signature writes [default: the pki_dir]
    #[arg(long, value_name = "DIR")]
    pub signature_path: Option<PathBuf>,
    /// Let --gen-signature make a signing key if there is none
    #[arg(long)]
    pub auto_create: bool,
    /// The master's setting of this name decides.
    #[arg(long, hide = true)]
    pub rotate_aes_key: Option<String>,

    #[command(flatten)]
    action: ActionFlags,
    #[command(flatten)]
    pub login: LoginFlags,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub log: LogFlags,
}

#[derive(clap::Args)]
#[group(multiple = false)]
#[command(next_help_heading = "What to do")]
struct ActionFlags {
    /// List one kind of key: accepted, unaccepted, rejected, denied or all
    #[arg(short, long, value_name = "KIND")]
    list: Option<String>,
    /// List all keys; this is the default
    #[arg(short = 'L', long)]
    list_all: bool,
    /// Accept pending keys
    #[arg(short, long, value_name = "GLOB")]
    accept: Option<String>,
    /// Accept all pending keys
    #[arg(short = 'A', long)]
    accept_all: bool,
    /// Reject pending keys
    #[arg(short, long, value_name = "GLOB")]
    reject: Option<String>,
    /// Reject all pending keys
    #[arg(short = 'R', long)]
    reject_all: bool,
    /// Delete keys, and what the master knows of their minions
    #[arg(short, long, value_name = "GLOB")]
    delete: Option<String>,
    /// Delete all keys
    #[arg(short = 'D', long)]
    delete_all: bool,
    /// Print public keys
    #[arg(short, long, value_name = "GLOB")]
    print: Option<String>,
    /// Print all public keys
    #[arg(short = 'P', long)]
    print_all: bool,
    /// Print fingerprints
    #[arg(short, long, value_name = "GLOB")]
    finger: Option<String>,
    /// Print all fingerprints, the master's own too
    #[arg(short = 'F', long)]
    finger_all: bool,
    /// Make a key pair, NAME.pem and NAME.pub
    #[arg(long, value_name = "NAME")]
    gen_keys: Option<String>,
    /// Sign the master's public key, for Salt's master_use_pubkey_signature
    #[arg(long)]
    gen_signature: bool,
    /// Let minions that were rolled back from Brine to Salt use Salt's protocol again
    #[arg(long, value_name = "GLOB")]
    allow_salt_link: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Action {
    List,
    Print,
    Finger,
    Generate,
    Sign,
    AllowSaltLink,
    Change(Change),
}

impl Flags {
    /// What to do, and to what.
    pub fn action(&self) -> (Action, &str) {
        let given = &self.action;
        let actions = [
            (Action::Generate, &given.gen_keys, false),
            (Action::Sign, &None, given.gen_signature),
            (Action::AllowSaltLink, &given.allow_salt_link, false),
            (Action::List, &given.list, false),
            (Action::Print, &given.print, given.print_all),
            (Action::Finger, &given.finger, given.finger_all),
            (Action::Change(Change::Accept), &given.accept, given.accept_all),
            (Action::Change(Change::Reject), &given.reject, given.reject_all),
            (Action::Change(Change::Delete), &given.delete, given.delete_all),
        ];
        let mut chosen = actions
            .into_iter()
            .filter_map(|(action, named, all)| Some((action, named.as_deref().or(all.then_some("*"))?)));
        chosen.next().unwrap_or((Action::List, "all"))
    }

    pub fn preserves_minions(&self) -> bool {
        self.preserve_minions.as_ref().is_some_and(|word| word.eq_ignore_ascii_case("true"))
    }

    /// The statuses that the flags add to pending, with Salt's word for each.
    pub fn included(&self, change: Change) -> Vec<(KeyStatus, &'static str)> {
        let statuses = [
            (
                KeyStatus::Accepted,
                "accepted",
                change == Change::Reject && (self.include_accepted || self.include_all),
            ),
            (
                KeyStatus::Rejected,
                "rejected",
                change == Change::Accept && (self.include_rejected || self.include_all),
            ),
            (KeyStatus::Denied, "denied", self.include_denied),
        ];
        statuses
            .into_iter()
            .filter_map(|(status, word, included)| included.then_some((status, word)))
            .collect()
    }
}
