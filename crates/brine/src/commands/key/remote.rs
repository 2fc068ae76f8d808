//! `salt-key` for a user who cannot reach `pki_dir`: the master does the work, by its `key` wheel functions.

use std::process::ExitCode;

use brine_link::PkiDir;
use brine_link::keyring::{Change, LOCAL};
use brine_master::KeyStatus;
use brine_protocol::Call;
use brine_protocol::client::{Answer, Command, Library};
use brine_value::{Args, Dict, Result, Value, args, bail};

use super::flags::Action;
use super::{Session, past_tense};
use crate::cli::{self, Caller};
use crate::commands::exec::user_name;

impl Session<'_> {
    pub(super) fn through_master(&self, caller: &Caller, action: Action, subject: &str) -> Result<ExitCode> {
        let listing = match action {
            Action::List if subject == "all" => wheel(caller, "key.list_all", args![])?,
            Action::List => wheel(caller, "key.list", args![subject])?,
            Action::Print => wheel(caller, "key.print", args![subject])?,
            Action::Finger => wheel(caller, "key.finger", args![subject])?,
            Action::Change(change) if !self.flags.preserves_minions() => {
                return self.ask_for(caller, change, subject);
            }
            _ => bail!(
                Invocation,
                "--gen-signature, --allow-salt-link and --preserve-minions need the master's own account"
            ),
        };
        if matches!(action, Action::List) {
            listing.remove(LOCAL);
            if listing.is_empty() {
                bail!(Invocation, "'{subject}' is not a valid argument to '--list'");
            }
        }
        self.print(listing).map(|()| ExitCode::SUCCESS)
    }

    /// It names each id, so that a key that arrives during the question is not changed unseen.
    fn ask_for(&self, caller: &Caller, change: Change, globs: &str) -> Result<ExitCode> {
        let (chosen, included) =
            (wheel(caller, "key.glob_match", args![globs])?, self.flags.included(change));
        for (status, folder) in PkiDir::FOLDERS {
            if change != Change::Delete
                && status != KeyStatus::Pending
                && included.iter().all(|(it, _)| *it != status)
            {
                chosen.remove(folder);
            }
        }
        if !self.agree(change, globs, chosen.clone())? {
            return Ok(ExitCode::SUCCESS);
        }
        let mut arguments = args![chosen.clone()];
        if change != Change::Delete {
            included.iter().for_each(|(_, word)| arguments.set(&format!("include_{word}"), true));
        }
        let function = match change {
            Change::Accept => "key.accept_dict",
            Change::Reject => "key.reject_dict",
            Change::Delete => "key.delete_dict",
        };
        let (after, mut status) = (wheel(caller, function, arguments)?, ExitCode::SUCCESS);
        for (folder, ids) in chosen.pairs() {
            let left = after.get(&folder).and_then(|ids| ids.to_vec()).unwrap_or_default();
            for id in ids.to_vec().unwrap_or_default() {
                if left.contains(&id) {
                    cli::complain(format_args!(
                        "Key for minion {id} was not {}; see the master's log.",
                        past_tense(change)
                    ));
                    status = ExitCode::FAILURE;
                } else {
                    cli::say(format_args!("Key for minion {id} {}.", past_tense(change)));
                }
            }
        }
        Ok(status)
    }
}

fn wheel(caller: &Caller, function: &str, arguments: Args) -> Result<Dict> {
    let call = Call::new(function, &arguments)?;
    let mut client = caller.send(Command::Invoke {
        library: Library::Wheel,
        call,
        user: user_name(),
        is_awaited: true,
    })?;
    while let Some(answer) = client.next_answer()? {
        if let Answer::Return { result, .. } = answer {
            return match result.value.thaw() {
                Value::Dict(listing) => Ok(listing),
                message => bail!(Execution, "{message}"),
            };
        }
    }
    bail!(Execution, "The master gave no return for {function}")
}
