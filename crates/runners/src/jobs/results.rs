//! What became of one job.

use brine_protocol::client::{Absence, Answer, Command};
use brine_protocol::{Jid, JobReturn};
use brine_runtime::prelude::*;

use super::stored::StoredJob;
use super::{Source, shown_as};
use crate::ask;

/// Returns what each minion returned for a job. `missing` adds the targets that have not returned, and
/// `returned=False` leaves out those that have. It warns of targets that have lost the job.
///
///     salt-run jobs.lookup_jid 20301225180000000000 missing=True
#[function]
pub fn lookup_jid(
    view: &View,
    jid: &str,
    #[group] source: Source,
    #[default(true)] returned: bool,
    #[default(false)] missing: bool,
    #[default(false)] _display_progress: bool,
) -> Result<Value> {
    source.check()?;
    let (returns, mut outputter, mut lost) = (Dict::new(), None, 0_usize);
    for answer in ask(view, Command::LookUpJob { jid: Jid::new(jid)? })? {
        match answer? {
            Answer::Return { id, result, .. } if returned => {
                returns.insert(id.to_str(), &result.value);
                outputter = outputter.or(result.outputter);
            }
            Answer::Missing { id, absence, .. } => {
                lost += usize::from(absence == Absence::Lost);
                if missing {
                    returns.insert(id.to_str(), "Minion did not return");
                }
            }
            _ => {}
        }
    }
    if lost > 0 {
        log::warn!(
            "{lost} of the targets lost this job, and will not return: see `salt-run jobs.status {jid}`"
        );
    }
    Ok(shown_as(outputter, returns))
}

/// Describes a job, with its targets and what they returned.
///
///     salt-run jobs.list_job 20301225180000000000
#[function]
pub fn list_job(
    view: &View,
    jid: &str,
    #[group] source: Source,
    #[default(false)] _display_progress: bool,
) -> Result<Dict> {
    source.check()?;
    let report = dict! { "jid" => jid };
    report.update(&StoredJob::read(view, jid)?.in_full());
    Ok(report)
}

/// As `jobs.list_job`, under the jid.
///
///     salt-run jobs.print_job 20301225180000000000
#[function]
pub fn print_job(view: &View, jid: &str, #[group] source: Source) -> Result<Dict> {
    source.check()?;
    Ok(dict! { jid => StoredJob::read(view, jid)?.in_full() })
}

/// Says of each target whether it has returned, with a retcode of 0 and anything but `False`.
///
///     salt-run jobs.exit_success 20301225180000000000
#[function]
pub fn exit_success(view: &View, jid: &str, #[group] source: Source) -> Result<Dict> {
    source.check()?;
    let succeeded = |result: JobReturn| result.retcode == 0 && result.value.as_bool() != Some(false);
    let targets = StoredJob::read(view, jid)?.targets.into_iter();
    Ok(targets.map(|target| (target.id, target.result.is_some_and(succeeded))).collect())
}
