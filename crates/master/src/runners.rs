//! Runs runners inside the master, where their commands need no socket.

use std::sync::Arc;

use brine_protocol::client::{Answer, Command};
use brine_protocol::{Call, JobOrder, JobReturn, MinionId};
use brine_runners::{Answers, MasterChannel};
use brine_runtime::{Context, JOB_STACK_BYTES, Job};
use brine_value::{Data, Error, ErrorKind, Result, Str};
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use crate::pool::Pool;
use crate::{Master, Operator, commands};

/// Runners at work at once. The rest wait their turn.
const MAX_RUNNING: usize = 64;
/// Answers on their way to one runner.
const QUEUE: usize = 64;

pub(crate) fn pool() -> Pool {
    Pool::new("runner", MAX_RUNNING, JOB_STACK_BYTES)
}

struct InProcess {
    master: Arc<Master>,
    operator: Operator,
    runtime: Handle,
}

impl MasterChannel for InProcess {
    fn send(&self, command: Command, _: &Job) -> Result<Answers> {
        let (sender, mut answers) = mpsc::channel(QUEUE);
        let (master, operator) = (self.master.clone(), self.operator.clone());
        self.runtime.spawn(async move { master.execute(&operator, command, sender).await });
        Ok(Box::new(std::iter::from_fn(move || match answers.blocking_recv()? {
            Answer::Done {} => None,
            Answer::Failed { message } => Some(Err(Error::new(ErrorKind::Execution, message))),
            answer => Some(Ok(answer)),
        })))
    }
}

impl Master {
    /// Gives a jid at once, and stores the return under it as Salt does: as the master's own, with the call.
    pub(crate) async fn start_runner(
        self: &Arc<Self>,
        operator: &Operator,
        call: Call,
        user: Str,
        answers: &commands::Answers,
    ) -> Result<()> {
        let (id, function) = (MinionId::new(&self.node.id)?, format!("runner.{}", call.function).into());
        let order = JobOrder::new(self.jids.next()?, Call { function, ..call.clone() }, user);
        answers.give(Answer::Published { jid: order.jid.clone(), targets: 1 }).await?;
        let result = self.run_runner(operator.clone(), call).await;
        let value = Data::map([
            ("fun", Data::from(order.call.function.clone())),
            ("jid", order.jid.to_str().into()),
            ("user", order.user.clone().into()),
            ("fun_args", order.call.flat_arguments()),
            ("return", result.value),
            ("success", Data::Bool(result.retcode == 0)),
        ]);
        let kept = self
            .keep_finished(&id, order, JobReturn { value, retcode: result.retcode, outputter: None })
            .await;
        kept.map(drop).inspect_err(|error| log::error!("A runner's return was not stored: {error}"))
    }

    /// Runs a runner to its end, with all of an operator's rights. Its failure is a return too.
    pub async fn run_runner(self: &Arc<Self>, operator: Operator, call: Call) -> JobReturn {
        let channel = InProcess { master: self.clone(), operator, runtime: Handle::current() };
        let node = brine_runners::attach(self.node.clone(), channel);
        let run = move || {
            let context = Context::new(node, Job { function: call.function.clone(), ..Job::default() });
            Ok(match context.call_in(&context.registry().runners, &call.function, call.args()) {
                Ok(value) => JobReturn { value: value.freeze()?, retcode: 0, outputter: None },
                Err(error) => JobReturn::failure(brine_runners::explain(&context, &call.function, &error)),
            })
        };
        self.runner_pool.run(run).await.unwrap_or_else(|error| JobReturn::failure(error.to_string()))
    }
}
