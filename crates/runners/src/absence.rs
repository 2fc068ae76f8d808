//! What stands in for a return that did not come.

use brine_protocol::client::Absence;
use brine_protocol::{Jid, JobReturn};
use jiff::Timestamp;

const LOST: &str = "The minion restarted, lost its connection or had its key removed. \
                    The job may have run in whole, in part or not at all.";

/// Salt's sentence, and then what the master knows. `last_seen` is in seconds since 1970.
pub fn no_return(jid: &Jid, absence: Absence, last_seen: Option<i64>, syndic: Option<&str>) -> JobReturn {
    let cause = syndic
        .map(|id| format!("\nIt is behind the syndic {id}, which is not connected."))
        .unwrap_or_default();
    let seen = last_seen
        .and_then(clock_time)
        .map(|time| format!("\nIt was last seen at {time}."))
        .unwrap_or_default();
    let why = match absence {
        Absence::NotConnected => format!("[Not connected]{cause}{seen}"),
        Absence::Queued => {
            format!(
                "[Not connected]{cause}{seen}\nThe job is queued for it: see `salt-run jobs.status {jid}`."
            )
        }
        Absence::NoResponse => format!("[No response]{cause}\n{}", look_up_later(jid)),
        Absence::Lost => format!("[Lost]\n{LOST}"),
        Absence::Skipped => "[Skipped]\nThe job was stopped before its turn.".into(),
    };
    JobReturn {
        outputter: Some("no_return".into()),
        ..JobReturn::failure(format!("Minion did not return. {why}"))
    }
}

/// Salt's advice on a job that is still running.
pub fn look_up_later(jid: &Jid) -> String {
    format!(
        "The minions may not have all finished running and any remaining minions will return upon \
         completion. To look up the return data for this job later, run the following command:\n\n\
         salt-run jobs.lookup_jid {jid}"
    )
}

pub(crate) fn clock_time(seconds: i64) -> Option<String> {
    Timestamp::from_second(seconds).ok().map(|time| time.to_string())
}
