//! `salt-key`: works on `pki_dir` itself, so that it needs no running master, and tells one that is running.

mod flags;

use std::io::{self, Write};
use std::process::ExitCode;

use brine_config::{Config, Role};
use brine_link::local::Client;
use brine_link::{Identity, PkiDir, pem};
use brine_master::{KeyStatus, KeyStore, move_key};
use brine_protocol::client::Command;
use brine_protocol::{MinionId, PublicKey};
use brine_text::glob;
use brine_value::{Dict, Error, ErrorKind, Result, Value, dict};

use self::flags::{Action, Change, Flags};
use crate::cli::{self, Invocation, Printer};
use crate::privileges;

/// The keys of one status that a glob matches.
struct Group {
    status: KeyStatus,
    name: &'static str,
    keys: Vec<(MinionId, PublicKey)>,
}

struct Session {
    config: Config,
    store: PkiDir,
    printer: Printer,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse_refusing(flags::LACKING)?;
    let config = flags.config.load(Role::Master)?;
    let (action, subject) = flags.action();
    // What root wrote, a master under another account could not read.
    let configured =
        config.given("user").and_then(|user| user.as_str()).filter(|_| !matches!(action, Action::Generate));
    if let Some(user) = flags.user.as_deref().or(configured) {
        privileges::become_user(user)?;
    }
    flags.log.start_quietly(&config);
    let session =
        Session { store: PkiDir::new(&config), printer: Printer::new(&flags.output, &config)?, config };
    match action {
        Action::List => match listed_statuses(subject) {
            Some(statuses) => session.list(&statuses)?,
            None => invocation.refuse(format_args!("'{subject}' is not a valid argument to '--list'")),
        },
        Action::Print => session.show(Dict::new(), subject, |key| Ok(pem::encode_public(key)))?,
        Action::Finger => session.finger(subject)?,
        Action::Generate => session.generate(subject, &flags)?,
        Action::Change(change) => return session.change(change, subject, &flags),
    }
    Ok(ExitCode::SUCCESS)
}

/// Salt goes by the first letters.
fn listed_statuses(kind: &str) -> Option<Vec<KeyStatus>> {
    use KeyStatus::{Accepted, Denied, Pending, Rejected};
    let kinds: [(&str, &[KeyStatus]); 6] = [
        ("acc", &[Accepted]),
        ("pre", &[Pending]),
        ("un", &[Pending]),
        ("rej", &[Rejected]),
        ("den", &[Denied]),
        ("all", &[Accepted, Pending, Rejected, Denied]),
    ];
    kinds.into_iter().find(|(start, _)| kind.starts_with(start)).map(|(_, statuses)| statuses.into())
}

fn matches_any(globs: &str, name: &str) -> bool {
    globs.split(',').any(|pattern| glob::matches(pattern, name))
}

impl Session {
    fn ids(&self, status: KeyStatus) -> Result<Vec<MinionId>> {
        let mut ids = self.store.list(status)?;
        ids.sort_by_cached_key(|id| (id.to_lowercase(), id.clone()));
        Ok(ids)
    }

    /// Leaves out the statuses with no match.
    fn matching(&self, globs: &str) -> Result<Vec<Group>> {
        let mut groups = Vec::new();
        for (status, name) in PkiDir::FOLDERS {
            let mut keys = Vec::new();
            for id in self.ids(status)?.into_iter().filter(|id| matches_any(globs, id)) {
                keys.extend(self.store.get(status, &id)?.map(|key| (id, key)));
            }
            groups.extend((!keys.is_empty()).then_some(Group { status, name, keys }));
        }
        Ok(groups)
    }

    fn print(&self, listing: Dict) -> Result<()> {
        self.printer.print(&listing.into(), Some("key"))
    }

    fn list(&self, statuses: &[KeyStatus]) -> Result<()> {
        let listing = Dict::new();
        for (status, name) in PkiDir::FOLDERS.into_iter().filter(|(status, _)| statuses.contains(status)) {
            listing.insert(name, names(&self.ids(status)?));
        }
        self.print(listing)
    }

    fn show(
        &self,
        listing: Dict,
        globs: &str,
        describe: impl Fn(&PublicKey) -> Result<String>,
    ) -> Result<()> {
        for group in self.matching(globs)? {
            let described = group.keys.iter().map(|(id, key)| match key.der() {
                [] => Ok((id.to_str(), "not a public key".to_owned())),
                _ => Ok((id.to_str(), describe(key)?)),
            });
            listing.insert(group.name, described.collect::<Result<Dict>>()?);
        }
        self.print(listing)
    }

    fn finger(&self, globs: &str) -> Result<()> {
        let own = Dict::new();
        for name in ["master.pem", "master.pub"] {
            let path = self.config.path("pki_dir").join(name);
            if matches_any(globs, name) && path.exists() {
                let text = brine_host::read_regular(&path)?;
                own.insert(name, pem::fingerprint(&String::from_utf8_lossy(&text), &self.config)?);
            }
        }
        let listing = if own.is_empty() {
            Dict::new()
        } else {
            dict! { "local" => own }
        };
        self.show(listing, globs, |key| self.fingerprint(key))
    }

    fn fingerprint(&self, key: &PublicKey) -> Result<String> {
        pem::fingerprint(&pem::encode_public(key), &self.config)
    }

    fn generate(&self, name: &str, flags: &Flags) -> Result<()> {
        let bits = flags.keysize.or_else(|| self.config.int("keysize")).unwrap_or_default();
        let identity = Identity::load_or_create(&flags.gen_keys_dir, &MinionId::new(name)?, bits)?;
        if !flags.quiet {
            cli::say(self.fingerprint(identity.public_key())?);
        }
        Ok(())
    }

    fn change(&self, change: Change, globs: &str, flags: &Flags) -> Result<ExitCode> {
        let (mut groups, included) = (self.matching(globs)?, flags.included(change));
        let is_included =
            |status| status == KeyStatus::Pending || included.iter().any(|(it, _)| *it == status);
        groups.retain(|group| change == Change::Delete || is_included(group.status));
        if groups.is_empty() {
            let words: Vec<_> =
                ["unaccepted"].into_iter().chain(included.iter().map(|(_, word)| *word)).collect();
            cli::say(format_args!("The key glob '{globs}' does not match any {} keys.", either(&words)));
            return Ok(ExitCode::SUCCESS);
        }
        cli::say(format_args!("The following keys are going to be {}:", past_tense(change)));
        self.print(
            groups.iter().map(|group| (group.name, names(group.keys.iter().map(|(id, _)| id)))).collect(),
        )?;
        if !flags.yes && !confirm(change)? {
            return Ok(ExitCode::SUCCESS);
        }
        let mut status = ExitCode::SUCCESS;
        for (group, (id, key)) in
            groups.iter().flat_map(|group| group.keys.iter().map(move |key| (group, key)))
        {
            match self.apply(change, group.status, id, key) {
                Ok(()) => cli::say(format_args!("Key for minion {id} {}.", past_tense(change))),
                Err(error) => {
                    cli::complain(error);
                    status = ExitCode::FAILURE;
                }
            }
        }
        self.tell_master()?;
        Ok(status)
    }

    fn apply(&self, change: Change, from: KeyStatus, id: &MinionId, shown: &PublicKey) -> Result<()> {
        match change {
            Change::Accept => move_key(&self.store, id, shown, from, KeyStatus::Accepted),
            Change::Reject => move_key(&self.store, id, shown, from, KeyStatus::Rejected),
            Change::Delete => self.store.remove(from, id),
        }
    }

    /// Returns once the master has acted. One that is not running does so when it starts.
    fn tell_master(&self) -> Result<()> {
        match Client::send(&self.config, &Command::RefreshKeys {}) {
            Err(error) if error.kind() == ErrorKind::Unavailable => Ok(()),
            client => client?.next_answer().map(drop),
        }
    }
}

fn names<'a>(ids: impl IntoIterator<Item = &'a MinionId>) -> Value {
    ids.into_iter().map(MinionId::to_str).collect::<Vec<_>>().into()
}

/// `a`, `a or b`, `a, b or c`.
fn either(words: &[&str]) -> String {
    match words {
        [rest @ .., last] if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

fn past_tense(change: Change) -> &'static str {
    match change {
        Change::Accept => "accepted",
        Change::Reject => "rejected",
        Change::Delete => "deleted",
    }
}

/// An empty line takes the default. No line at all is never a yes.
fn confirm(change: Change) -> Result<bool> {
    let by_default = change != Change::Delete;
    let mut out = io::stdout();
    _ = write!(out, "Proceed? [{}] ", if by_default { "n/Y" } else { "N/y" }).and_then(|()| out.flush());
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer).map_err(|cause| Error::io("read the answer", cause))? == 0 {
        return Err(Error::new(ErrorKind::Cancelled, "\nNo answer was given, and no key was changed")
            .with_hint("pass -y"));
    }
    Ok(answer.trim().chars().next().map_or(by_default, |first| first.eq_ignore_ascii_case(&'y')))
}
