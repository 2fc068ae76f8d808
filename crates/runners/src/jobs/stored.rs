//! One job as the master has it.

use brine_protocol::client::{Answer, Command, Progress};
use brine_protocol::{Jid, JobRecord, JobReturn};
use brine_runtime::prelude::*;

use super::{describe, start_time};
use crate::ask;

pub struct StoredJob {
    jid: Jid,
    /// `None` for a job that is unknown, or has been pruned.
    pub record: Option<JobRecord>,
    pub targets: Vec<Target>,
}

pub struct Target {
    pub id: Str,
    pub progress: Progress,
    pub result: Option<JobReturn>,
}

impl StoredJob {
    pub fn read(view: &View, jid: &str) -> Result<Self> {
        let mut job = Self { jid: Jid::new(jid)?, record: None, targets: Vec::new() };
        for answer in ask(view, Command::DescribeJob { jid: job.jid.clone() })? {
            match answer? {
                Answer::Job { record } => job.record = Some(*record),
                Answer::Target { id, progress, result } => {
                    job.targets.push(Target { id: id.to_str(), progress, result })
                }
                _ => {}
            }
        }
        Ok(job)
    }

    /// The job with its targets and their returns, in Salt's shape.
    pub fn in_full(&self) -> Dict {
        let report = self.record.as_ref().map_or_else(Dict::new, describe);
        match self.record {
            Some(_) => {
                report.insert("Minions", self.targets.iter().map(|target| &target.id).collect::<List>())
            }
            None => report.insert("Error", "Cannot contact returner or no job with this jid"),
        }
        report.insert("StartTime", start_time(&self.jid));
        let results = self
            .targets
            .iter()
            .filter_map(|target| Some((&target.id, describe_return(target.result.as_ref()?))));
        report.insert("Result", results.collect::<Dict>());
        report
    }
}

fn describe_return(result: &JobReturn) -> Dict {
    let report =
        dict! { "return" => &result.value, "retcode" => result.retcode, "success" => result.retcode == 0 };
    if let Some(outputter) = &result.outputter {
        report.insert("out", outputter);
    }
    report
}
