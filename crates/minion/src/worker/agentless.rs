//! A worker on a machine with no minion, whose parent is `salt-ssh` at the other end of a connection.

use std::fs::File;
use std::sync::Arc;
use std::thread::JoinHandle;

use brine_host::Cancel;
use brine_protocol::frame::{Decoder, MAX_FRAME};
use brine_protocol::worker::{FromWorker, Visit};
use brine_protocol::{JobReturn, Protocol, Reply, Request};
use brine_runtime::{Answer, Context, Job, Node};
use brine_value::{ErrorKind, Result};

use super::child::{Parent, greet, work_while_listening};
use crate::cache::Cache;
use crate::pillar::GrainsOnDemand;
use crate::progress::Reporter;
use crate::{Upstream, execute, served_node};

/// Cancels the job once a request finds the connection gone, so that no later state runs.
struct Tether {
    parent: Arc<Parent>,
    cancel: Cancel,
}

impl Upstream for Tether {
    fn ask(&self, request: Request) -> Result<Reply> {
        self.parent.ask(request).inspect_err(|error| {
            if error.kind() == ErrorKind::Unavailable {
                self.cancel.cancel();
            }
        })
    }
}

/// Is the whole life of the process, as [`super::serve`] is. `run` does the job, on the node from `build`.
pub fn serve_visit(
    mut input: File,
    mut output: File,
    build: impl FnOnce(&Visit) -> Result<Node>,
    run: impl FnOnce(&Context, &Visit) -> Answer + Send + 'static,
) -> Result<()> {
    let mut decoder = Decoder::new(MAX_FRAME);
    let visit: Visit = greet(Protocol::AGENTLESS, &mut decoder, &mut input, &mut output)?;
    let parent = Parent::taking_the_log(output, &visit.log_level);
    let node = build(&visit)?;
    let attachments = node.attachments.with(GrainsOnDemand);
    let tether = Tether { parent: parent.clone(), cancel: Cancel::on_interrupt() };
    let node = served_node(Node { attachments, ..node }, Arc::new(tether), Arc::default());

    work_while_listening(input, decoder, parent.clone(), node.grains.clone(), move |cancel| {
        let job = Job { jid: visit.order.jid.to_str(), function: visit.order.call.function.clone(), cancel };
        let (secrets, listener) = (node.secrets(), parent.clone());
        visit.order.mark_secrets(&secrets);
        let reporter = Reporter::start(&visit.order, move |activity| {
            listener.send(&FromWorker::Activity { activity }).is_ok()
        });
        let context = Context::new(Reporter::attach(&reporter, node), job);
        let result = execute::job_return(&run(&context, &visit))
            .and_then(execute::sendable)
            .unwrap_or_else(|error| JobReturn::failure(format!("ERROR: {error}")));
        let result = if visit.order.call.unmasks() { result } else { execute::hidden(&result, &secrets) };
        // Nothing may follow the return.
        drop(reporter.and_then(Reporter::finish).map(JoinHandle::join));
        Cache::new(context.config()).prune().unwrap_or_else(|error| log::warn!("{error}"));
        parent.send(&FromWorker::Return { result })
    })
}
