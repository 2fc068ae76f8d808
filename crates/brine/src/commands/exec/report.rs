//! Prints a job's returns, and keeps count for the summary and the exit status.

use std::process::ExitCode;

use brine_protocol::client::Absence;
use brine_protocol::{Jid, JobReturn};
use brine_value::{Dict, Result, Str, Value, dict};

use crate::cli::{self, Printer};

const RULE: &str = "-------------------------------------------";

pub struct Report<'a> {
    printer: &'a Printer,
    /// With `--static`, the returns so far.
    held: Option<Vec<(Str, Value)>>,
    returned: usize,
    failed: Vec<Str>,
    not_connected: Vec<Str>,
    not_responding: Vec<Str>,
}

impl<'a> Report<'a> {
    pub fn new(printer: &'a Printer, all_at_once: bool) -> Self {
        let held = all_at_once.then(Vec::new);
        Self {
            printer,
            held,
            returned: 0,
            failed: Vec::new(),
            not_connected: Vec::new(),
            not_responding: Vec::new(),
        }
    }

    pub fn add_return(&mut self, id: Str, result: &JobReturn) -> Result<()> {
        self.returned += 1;
        if result.retcode != 0 {
            self.failed.push(id.clone());
        }
        self.show(id, result.value.thaw(), result.outputter.as_deref())
    }

    pub fn add_absence(&mut self, id: Str, absence: Absence, jid: &Jid) -> Result<()> {
        let (list, why) = match absence {
            Absence::NotConnected | Absence::Queued | Absence::Skipped => {
                (&mut self.not_connected, "[Not connected]".into())
            }
            Absence::NoResponse => {
                (&mut self.not_responding, format!("[No response]\n{}", look_up_later(jid)))
            }
            Absence::Lost => (&mut self.not_responding, format!("[Lost]\n{LOST}")),
        };
        list.push(id.clone());
        self.show(id, format!("Minion did not return. {why}").into(), Some("no_return"))
    }

    fn show(&mut self, id: Str, value: Value, outputter: Option<&str>) -> Result<()> {
        match &mut self.held {
            Some(held) => held.push((id, value)),
            None => self.printer.print(&dict! { id => value }.into(), outputter)?,
        }
        Ok(())
    }

    /// Prints what `--static` held back.
    pub fn finish(&mut self) -> Result<()> {
        let Some(mut held) = self.held.take() else { return Ok(()) };
        held.sort_by(|a, b| a.0.cmp(&b.0));
        self.printer.print(&held.into_iter().collect::<Dict>().into(), None)
    }

    pub fn summarize(&self, with_names: bool) {
        let missing = self.not_connected.len() + self.not_responding.len();
        cli::say(format_args!("\n\n{RULE}\nSummary\n{RULE}"));
        cli::say(format_args!("# of minions targeted: {}", self.returned + missing));
        cli::say(format_args!("# of minions returned: {}", self.returned));
        cli::say(format_args!("# of minions that did not return: {missing}"));
        cli::say(format_args!("# of minions with errors: {}", self.failed.len()));
        let lists = [
            ("not connected", &self.not_connected),
            ("not responding", &self.not_responding),
            ("with failures", &self.failed),
        ];
        for (what, ids) in lists.into_iter().filter(|(_, ids)| with_names && !ids.is_empty()) {
            cli::say(format_args!("Minions {what}: {}", ids.join(" ")));
        }
        cli::say(RULE);
    }

    pub fn exit_status(&self) -> ExitCode {
        if self.failed.is_empty() && self.not_connected.is_empty() && self.not_responding.is_empty() {
            return ExitCode::SUCCESS;
        }
        cli::complain("ERROR: Minions returned with non-zero exit code");
        ExitCode::FAILURE
    }
}

const LOST: &str = "The minion restarted, lost its connection or had its key removed. \
                    The job may have run in whole, in part or not at all.";

pub fn look_up_later(jid: &Jid) -> String {
    format!(
        "The minions may not have all finished running and any remaining minions will return upon \
         completion. To look up the return data for this job later, run the following command:\n\n\
         salt-run jobs.lookup_jid {jid}"
    )
}
