//! `salt-key`: works on the keys themselves, so that it needs no running master, and tells one that is running.

mod flags;
mod remote;

use std::io::{self, Write};
use std::process::ExitCode;

use brine_config::Config;
use brine_link::keyring::{Change, Keyring, Patterns};
use brine_link::signature::Signing;
use brine_link::{Identity, pem};
use brine_protocol::MinionId;
use brine_value::{Dict, Error, ErrorKind, Result, Value, dict};

use self::flags::{Action, Flags};
use crate::cli::{self, Invocation, Printer};
use crate::privileges;

struct Session<'a> {
    flags: &'a Flags,
    config: &'a Config,
    keyring: Keyring<'a>,
    printer: Printer,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    match flags.keysize {
        Some(..2048) => invocation.refuse("The minimum value for keysize is 2048"),
        Some(32769..) => invocation.refuse("The maximum value for keysize is 32768"),
        _ => {}
    }
    let config = flags.config.load_as_client()?;
    let (action, subject) = flags.action();
    let is_shut_out = || cli::is_guest(&config) && config.path("pki_dir").read_dir().is_err();
    let is_remote = !matches!(action, Action::Generate) && (flags.login.eauth.is_some() || is_shut_out());
    // What root wrote, a master under another account could not read.
    let configured =
        config.given("user").and_then(|user| user.as_str()).filter(|_| !matches!(action, Action::Generate));
    if let Some(user) = flags.user.as_deref().or(configured.filter(|_| !is_remote)) {
        privileges::become_user(user)?;
    }
    flags.log.start_in(&config, "key_logfile");
    if flags.rotate_aes_key.is_some() {
        log::warn!("--rotate-aes-key has no effect: the master goes by its setting rotate_aes_key");
    }
    let (keyring, printer) = (Keyring::new(&config), Printer::new(&flags.output, &config)?);
    let session = Session { flags: &flags, config: &config, keyring, printer };
    if is_remote {
        return session.through_master(&flags.login.log_in(&config)?, action, subject);
    }
    match action {
        Action::List => match session.keyring.list(subject)? {
            Some(listing) => session.print(listing)?,
            None => invocation.refuse(format_args!("'{subject}' is not a valid argument to '--list'")),
        },
        Action::Print => session.print(session.keyring.texts(&Patterns::parse(subject))?)?,
        Action::Finger => session.print(session.keyring.fingerprints(&Patterns::parse(subject), None)?)?,
        Action::Generate => session.generate(subject)?,
        Action::Sign => return session.sign(),
        Action::AllowSaltLink => return session.allow_salt_link(subject),
        Action::Change(change) => return session.change(change, subject),
    }
    Ok(ExitCode::SUCCESS)
}

impl Session<'_> {
    fn print(&self, listing: Dict) -> Result<()> {
        self.printer.print(&listing.into(), Some("key"))
    }

    fn generate(&self, name: &str) -> Result<()> {
        let bits = self.flags.keysize.or_else(|| self.config.int("keysize")).unwrap_or_default();
        let identity = Identity::load_or_create(&self.flags.gen_keys_dir, &MinionId::new(name)?, bits)?;
        if !self.flags.quiet {
            cli::say(pem::fingerprint(identity.public_key(), self.config)?);
        }
        Ok(())
    }

    fn sign(&self) -> Result<ExitCode> {
        let signing = Signing {
            private: self.flags.r#priv.as_deref(),
            public: self.flags.r#pub.as_deref(),
            folder: self.flags.signature_path.as_deref(),
            auto_create: self.flags.auto_create,
            keysize: self.flags.keysize,
        };
        let outcome = signing.run(self.config)?;
        let status = if matches!(outcome, Value::Bool(true)) { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        self.printer.print(&dict! { "return" => outcome }.into(), None)?;
        Ok(status)
    }

    fn allow_salt_link(&self, globs: &str) -> Result<ExitCode> {
        let ids = self.keyring.allow_salt_link(&Patterns::parse(globs))?;
        if ids.is_empty() {
            cli::complain(format_args!("The key glob '{globs}' does not match any accepted keys."));
            return Ok(ExitCode::FAILURE);
        }
        ids.iter().for_each(|id| cli::say(format_args!("Minion {id} may use Salt's protocol again.")));
        Ok(ExitCode::SUCCESS)
    }

    /// Shows the chosen keys, and gives whether to go on.
    fn agree(&self, change: Change, globs: &str, chosen: Dict) -> Result<bool> {
        if chosen.is_empty() {
            let words: Vec<_> = self.flags.included(change).into_iter().map(|(_, word)| word).collect();
            let kinds = either(&[&["unaccepted"][..], &words[..]].concat());
            cli::say(format_args!("The key glob '{globs}' does not match any {kinds} keys."));
            return Ok(false);
        }
        cli::say(format_args!("The following keys are going to be {}:", past_tense(change)));
        self.print(chosen)?;
        Ok(self.flags.yes || confirm(change)?)
    }

    fn change(&self, change: Change, globs: &str) -> Result<ExitCode> {
        let statuses: Vec<_> = self.flags.included(change).into_iter().map(|(status, _)| status).collect();
        let chosen = self.keyring.select(&Patterns::parse(globs))?.open_to(change, &statuses);
        if !self.agree(change, globs, chosen.names())? {
            return Ok(ExitCode::SUCCESS);
        }
        if change == Change::Delete && self.flags.preserves_minions() {
            self.keyring.preserve(&chosen)?;
        }
        let mut status = ExitCode::SUCCESS;
        self.keyring.change(change, &chosen, &mut |id, outcome| match outcome {
            Ok(()) => cli::say(format_args!("Key for minion {id} {}.", past_tense(change))),
            Err(error) => {
                cli::complain(error);
                status = ExitCode::FAILURE;
            }
        })?;
        Ok(status)
    }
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
