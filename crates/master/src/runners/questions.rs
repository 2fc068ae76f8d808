//! A runner that only reads is not stored for a caller that waits: it would bury the jobs that it asks about.

use std::sync::Arc;

use brine_protocol::event::TRIMMED;
use brine_protocol::{Call, JobOrder, JobOrigin, JobReturn, frame};
use brine_runners::{Family, account};
use brine_runtime::{Body, Context, Job};
use brine_value::{Data, Result, Str};

use super::Run;
use crate::jobs::own_job;
use crate::pool::off_thread;
use crate::{Master, Operator};

/// A page that asks for a long listing every few seconds would push all other events out of the history.
const MAX_ANSWER_IN_EVENT: usize = 4 << 10;

/// The answer as its event carries it.
pub(super) fn in_brief(result: &JobReturn) -> JobReturn {
    match frame::packed_size(&result.value) {
        Ok(..=MAX_ANSWER_IN_EVENT) => result.clone(),
        _ => JobReturn { value: TRIMMED.into(), ..result.clone() },
    }
}

impl Master {
    pub(super) async fn only_reads(&self, runner: &Call) -> Result<bool> {
        let (node, name) = (self.node.clone(), runner.function.clone());
        off_thread(move || {
            let context = Context::new(node, Job::default());
            let function = context.registry().runners.get(&context, &name);
            Ok(function.is_some_and(|function| matches!(function.body, Body::Reads(_))))
        })
        .await
    }

    /// It still has its events and its line in the audit log. The store drops a return for a job that it lacks.
    pub(super) async fn begin_unstored(
        self: &Arc<Self>,
        operator: Operator,
        call: Call,
        user: Str,
    ) -> Result<Run> {
        let (family, tenure) = (Family::Runner, self.tenure());
        let order = JobOrder::new(self.jids.next()?, call.clone(), user);
        let finder = self.finder_for_run(&order, &Data::None);
        let (secrets, order) = (finder.found_in(&call.flat_arguments()), family.named(order.hidden(&finder)));
        self.audit_job(&operator, &own_job(&self.own_id()?, order.clone(), JobOrigin::Runner).0).await;
        self.fire(&operator, vec![account::begun(&order)]).await?;
        Ok(Run { master: self.clone(), operator, order, family, call, secrets, tenure, is_stored: false })
    }
}
