//! Prints a job's returns.

use std::collections::BTreeMap;
use std::process::ExitCode;

use brine_protocol::client::{Absence, Submission};
use brine_protocol::{Jid, JobReturn, MinionId};
use brine_value::{Data, Dict, Result, Str, Value, dict};

use super::call::HELP_FUNCTION;
use super::flags::Flags;
use super::tally::Tally;
use crate::cli::live::Live;
use crate::cli::{self, Groups, Overview, Printer};

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    AsTheyCome,
    /// As they come, with each one's retcode and the start of each batch.
    Batches,
    AllAtOnce,
    /// The help pages of all the minions, each page once.
    Help,
    /// A count alone.
    Progress,
}

impl Layout {
    pub fn choose(flags: &Flags, job: &Submission) -> Self {
        match &*job.call.function {
            HELP_FUNCTION if flags.output.output.is_none() => Self::Help,
            _ if flags.all_at_once => Self::AllAtOnce,
            _ if flags.progress => Self::Progress,
            _ if job.batch.is_some() => Self::Batches,
            _ => Self::AsTheyCome,
        }
    }
}

pub struct Report<'a> {
    pub jid: Jid,
    printer: &'a Printer,
    layout: Layout,
    targets: usize,
    /// What is printed at the end: returns by minion, or help pages by function.
    held: BTreeMap<Str, Value>,
    groups: Option<Groups>,
    tally: Tally,
    pub overview: Overview,
    live: Option<Live>,
}

impl<'a> Report<'a> {
    pub fn new(printer: &'a Printer, layout: Layout, jid: Jid, targets: usize, flags: &Flags) -> Self {
        let (overview, groups) = (Overview::new(flags.overview()), flags.grouping.groups());
        let (live, held, tally) = (overview.show(targets), BTreeMap::new(), Tally::default());
        Self { jid, printer, layout, targets, held, groups, tally, overview, live }
    }

    pub fn add_start(&self, ids: &[MinionId]) -> Result<()> {
        if self.layout != Layout::Batches {
            return Ok(());
        }
        let mut ids: Vec<_> = ids.iter().map(MinionId::to_str).collect();
        ids.sort();
        self.say(format_args!("\nExecuting run on {}\n", Value::from(ids)))
    }

    pub fn add_return(&mut self, id: Str, result: &JobReturn) -> Result<()> {
        self.tally.returned += 1;
        self.overview.note_end(&id, &result.value, result.retcode != 0);
        if result.retcode != 0 {
            self.tally.failed.push(id.clone());
            self.tally.highest_retcode = self.tally.highest_retcode.max(result.retcode);
        }
        if self.layout != Layout::Batches || self.groups.is_some() {
            return self.show(id, result);
        }
        let shown = dict! { "retcode" => result.retcode, "jid" => self.jid.to_str(), id => &result.value };
        self.printer.queue(&shown.into(), result.outputter.as_deref())
    }

    pub fn add_absence(
        &mut self,
        id: Str,
        absence: Absence,
        last_seen: Option<i64>,
        syndic: Option<&str>,
    ) -> Result<()> {
        let list = match absence {
            Absence::NotConnected | Absence::Queued => &mut self.tally.not_connected,
            Absence::NoResponse | Absence::Lost => &mut self.tally.not_responding,
            Absence::Skipped => &mut self.tally.skipped,
        };
        list.push(id.clone());
        self.overview.note_end(&id, &Data::None, true);
        if self.layout == Layout::Batches && absence == Absence::NotConnected {
            return self.say(format_args!("Minion {id} did not respond. No job will be sent."));
        }
        self.show(id, &brine_runners::no_return(&self.jid, absence, last_seen, syndic))
    }

    fn show(&mut self, id: Str, result: &JobReturn) -> Result<()> {
        if let Some(groups) = &mut self.groups {
            groups.add(id, result);
            return Ok(());
        }
        match self.layout {
            Layout::AsTheyCome | Layout::Batches => {
                return self
                    .printer
                    .queue(&dict! { id => &result.value }.into(), result.outputter.as_deref());
            }
            Layout::AllAtOnce => drop(self.held.insert(id, result.value.thaw())),
            Layout::Help => {
                for (function, page) in result.value.as_map().unwrap_or_default() {
                    self.held.entry(function.to_string().into()).or_insert_with(|| page.thaw());
                }
            }
            Layout::Progress => {}
        }
        Ok(())
    }

    fn say(&self, line: std::fmt::Arguments) -> Result<()> {
        self.printer.flush().map(|()| cli::say(line))
    }

    /// Shows everything so far. Call it before waiting, and not after each return.
    pub fn catch_up(&self) -> Result<()> {
        if self.layout == Layout::Progress {
            self.tally.show_progress(self.targets);
        }
        self.printer.flush()
    }

    pub fn finish(mut self, with_summary: bool, with_names: bool) -> Result<ExitCode> {
        self.live = None;
        for (ids, result) in self.groups.take().map(Groups::into_returns).unwrap_or_default() {
            self.show(ids, &result)?;
        }
        let held = std::mem::take(&mut self.held).into_iter();
        match self.layout {
            Layout::AllAtOnce => self.printer.queue(&held.collect::<Dict>().into(), None)?,
            Layout::Help => {
                held.for_each(|(function, page)| cli::say(format_args!("{function}:\n\n{page}\n")))
            }
            _ => {}
        }
        self.catch_up()?;
        if with_summary {
            self.tally.summarize(with_names);
        }
        self.overview.list_slowest();
        Ok(self.exit_status())
    }

    /// As in Salt, batches end with the highest retcode, and pass over the minions that were not connected.
    fn exit_status(&self) -> ExitCode {
        let tally = &self.tally;
        if self.layout == Layout::Batches && tally.returned > 0 {
            let has_failed = !tally.failed.is_empty() || tally.missing() > tally.not_connected.len();
            return (tally.highest_retcode.clamp(has_failed.into(), u8::MAX.into()) as u8).into();
        }
        if tally.failed.is_empty() && tally.missing() == 0 {
            return ExitCode::SUCCESS;
        }
        cli::complain("ERROR: Minions returned with non-zero exit code");
        ExitCode::FAILURE
    }
}
