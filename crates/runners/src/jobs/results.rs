//! What became of one job.

use brine_protocol::Jid;
use brine_protocol::client::{Answer, Command};
use brine_runtime::prelude::*;

use super::{Source, shown_as};
use crate::ask;

/// Returns what each minion returned for a job. `missing` adds the targets that have not returned, and
/// `returned=False` leaves out those that have.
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
    let (returns, mut outputter) = (Dict::new(), None);
    for answer in ask(view, Command::LookUpJob { jid: Jid::new(jid)? })? {
        match answer? {
            Answer::Return { id, result, .. } if returned => {
                returns.insert(id.to_str(), &result.value);
                outputter = outputter.or(result.outputter);
            }
            Answer::Missing { id, .. } if missing => returns.insert(id.to_str(), "Minion did not return"),
            _ => {}
        }
    }
    Ok(shown_as(outputter, returns))
}
