//! Searching the stored jobs.

use std::collections::VecDeque;

use brine_protocol::JobRecord;
use brine_protocol::client::{Answer, Command};
use brine_runtime::prelude::*;
use brine_text::{date, glob};
use brine_toolkit::arguments::CommaList;
use brine_value::{Data, FromValue};
use jiff::civil::DateTime;

use super::results::print_job;
use super::{START_TIME, Source, describe, shown_as, started};
use crate::ask;

/// A job must meet each condition that is given.
#[derive(Params)]
pub struct Search {
    search_metadata: Option<Dict>,
    search_function: Option<CommaList>,
    search_target: Option<CommaList>,
    start_time: Option<Moment>,
    end_time: Option<Moment>,
}

impl Search {
    fn admits(&self, job: &JobRecord) -> bool {
        let names = |patterns: &Option<CommaList>, name: &str| {
            patterns
                .as_ref()
                .is_none_or(|patterns| patterns.0.iter().any(|pattern| glob::matches(pattern, name)))
        };
        let shares_entry = |wanted: &Dict| {
            let metadata = describe(job).get("Metadata");
            wanted
                .pairs()
                .into_iter()
                .any(|(key, value)| metadata.as_ref().and_then(|it| it.get(&key)) == Some(value))
        };
        let expression = &job.target.expression;
        let mut targets = expression.one_or_many().iter().map(Data::to_string);
        let start = || started(&job.order.jid);
        job.order.call.functions().any(|function| names(&self.search_function, function))
            && (self.search_target.is_none() || targets.any(|target| names(&self.search_target, &target)))
            && self.search_metadata.as_ref().is_none_or(shares_entry)
            && self.start_time.as_ref().is_none_or(|earliest| start() >= Some(earliest.0))
            && self.end_time.as_ref().is_none_or(|latest| start() <= Some(latest.0))
    }
}

/// A date as a job's `StartTime` shows it, or in a common notation.
struct Moment(DateTime);

impl FromValue for Moment {
    fn from_value(value: Value) -> Result<Self> {
        let exact = format!("{START_TIME}%.f");
        let formats = [exact.as_str(), "%Y, %b %d %H:%M", "%Y, %b %d"];
        match formats.iter().find_map(|format| DateTime::strptime(format, &*value.to_str()).ok()) {
            Some(time) => Ok(Self(time)),
            None => date::read(&value).map(|time| Self(time.datetime())),
        }
    }
}

/// The newest `count` of the stored jobs that are wanted, oldest first.
fn newest(view: &View, count: usize, is_wanted: impl Fn(&JobRecord) -> bool) -> Result<VecDeque<JobRecord>> {
    let mut jobs = VecDeque::new();
    for answer in ask(view, Command::ListJobs {})? {
        if let Answer::Job { record } = answer?
            && is_wanted(&record)
        {
            jobs.push_back(*record);
            if jobs.len() > count {
                jobs.pop_front();
            }
        }
    }
    Ok(jobs)
}

/// Describes the stored jobs, by jid. `search_function` and `search_target` are globs, with commas between.
/// `start_time` and `end_time` bound the job's `StartTime`, which is in UTC.
///
///     salt-run jobs.list_jobs search_function='state.*' start_time='2030-12-25 18:00'
#[function]
pub fn list_jobs(
    view: &View,
    #[group] source: Source,
    outputter: Option<Str>,
    #[group] search: Search,
    #[default(false)] _display_progress: bool,
) -> Result<Value> {
    source.check()?;
    let jobs = newest(view, usize::MAX, |job| search.admits(job))?;
    Ok(shown_as(outputter, jobs.iter().map(|job| (job.order.jid.to_str(), describe(job))).collect::<Dict>()))
}

/// Lists the newest `count` jobs, oldest first. `filter_find_job` leaves out `saltutil.find_job`.
///
///     salt-run jobs.list_jobs_filter 20
#[function]
pub fn list_jobs_filter(
    view: &View,
    count: usize,
    #[default(true)] filter_find_job: bool,
    #[group] source: Source,
    outputter: Option<Str>,
    #[default(false)] _display_progress: bool,
) -> Result<Value> {
    source.check()?;
    let jobs =
        newest(view, count, |job| !filter_find_job || &*job.order.call.function != "saltutil.find_job")?;
    let with_jid = |job: &JobRecord| {
        let description = describe(job);
        description.insert("JID", job.order.jid.to_str());
        description
    };
    Ok(shown_as(outputter, jobs.iter().map(with_jid).collect::<List>()))
}

/// As `jobs.print_job`, for the newest job that matches as in `jobs.list_jobs`. If none does, it gives `False`.
///
///     salt-run jobs.last_run function=state.apply target='web*'
#[function]
pub fn last_run(
    view: &View,
    #[group] source: Source,
    outputter: Option<Str>,
    metadata: Option<Dict>,
    function: Option<CommaList>,
    target: Option<CommaList>,
    #[default(false)] _display_progress: bool,
) -> Result<Value> {
    source.check()?;
    let search = Search {
        search_metadata: metadata,
        search_function: function,
        search_target: target,
        start_time: None,
        end_time: None,
    };
    match newest(view, 1, |job| search.admits(job))?.back() {
        Some(job) => Ok(shown_as(outputter, print_job(view, &job.order.jid, source)?)),
        None => Ok(false.into()),
    }
}
