//! The seam for a minion that stands for something else, as a proxy does for its device.

use std::pin::Pin;
use std::sync::Arc;

use brine_protocol::{Call, JobReturn};
use brine_runtime::{Context, Node};
use brine_value::Data;

/// The `saltutil` functions that must answer while another job has the turn.
const MANAGING_JOBS: [&str; 9] = [
    "find_cached_job",
    "find_job",
    "is_running",
    "kill_all_jobs",
    "kill_job",
    "running",
    "signal_job",
    "term_all_jobs",
    "term_job",
];

/// A minion with an `Arc<dyn Attendant>` among its node's attachments runs one job at a time.
pub trait Attendant: Send + Sync {
    /// It is awaited once the minion has a pillar. Jobs wait for it, and the grains may change meanwhile.
    fn prepared(&self) -> Pin<Box<dyn Future<Output = ()> + Send + '_>>;

    /// Runs a job in its turn, on its thread. `pillar` is the minion's copy.
    fn attend(
        &self,
        context: &Context,
        pillar: Option<Data>,
        job: Box<dyn FnOnce() -> JobReturn + '_>,
    ) -> JobReturn;
}

pub(crate) fn of(node: &Node) -> Option<&Arc<dyn Attendant>> {
    node.attachments.get()
}

/// As [`of`], unless the call only manages other jobs.
pub(crate) fn for_call<'a>(node: &'a Node, call: &Call) -> Option<&'a Arc<dyn Attendant>> {
    let manages =
        |name: &str| name.strip_prefix("saltutil.").is_some_and(|name| MANAGING_JOBS.contains(&name));
    of(node).filter(|_| !call.functions().all(manages))
}
