//! A job for hosts of the roster, which needs no running master.

use brine_protocol::client::Submission;
use brine_protocol::{Jid, JobReturn};
use brine_runtime::prelude::*;

use crate::dispatch::Dispatch;
use crate::fleet::{Order, Replies};

/// Takes the kind of roster and the size of a subset, and gives each host's return.
type Run = fn(&Context, Submission, Option<Str>, Option<usize>) -> Result<(Jid, Vec<(Str, JobReturn)>)>;

/// An attachment that leads to the SSH client, which lies above this crate.
pub struct OverSsh(pub Run);

pub(crate) fn run(
    master: &Context,
    order: Order,
    dispatch: &Dispatch,
    roster: Option<Str>,
) -> Result<Replies> {
    let Some(OverSsh(run)) = master.node().attachments.get::<OverSsh>() else {
        bail!(Execution, "Hosts cannot be reached over SSH from here");
    };
    let job = Submission { batch: dispatch.batch.clone(), ..order.submission(master)? };
    let for_minions = [
        ("ret", !job.handling.returners.is_empty()),
        ("ret_config", dispatch.handling.ret_config.is_some()),
        ("ret_kwargs", dispatch.handling.ret_kwargs.is_true()),
        ("metadata", dispatch.handling.metadata.is_true()),
        ("asynchronous", dispatch.is_asynchronous),
    ];
    if let Some((name, _)) = for_minions.into_iter().find(|(_, is_given)| *is_given) {
        bail!(Invocation, "Brine does not support the argument '{name}' together with ssh=True");
    }
    let (jid, returns) = run(master, job, roster, dispatch.subset)?;
    Ok(Replies { jid: Some(jid), returns: returns.into_iter().collect(), ..Replies::default() })
}
