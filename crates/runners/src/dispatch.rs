//! The keywords with which Salt's client says how a job is to be sent.

use brine_protocol::client::{Answer, Command, Submission};
use brine_protocol::{Batch, BatchSize, Handling, TargetSpec};
use brine_runtime::prelude::*;
use brine_value::{Data, FromValue};

use crate::ask;

#[derive(Default)]
pub struct Dispatch {
    pub batch: Option<Batch>,
    pub subset: Option<usize>,
    pub handling: Handling,
    /// Whether an id in a list counts as a target even if it has no key.
    pub expects_minions: bool,
    pub is_asynchronous: bool,
    pub shows_skipped: bool,
}

impl Dispatch {
    pub fn read(Keywords(keywords): &Keywords) -> Result<Self> {
        let take = |name: &str| keywords.remove(name).filter(Value::is_true);
        let max_failures = take("failhard").map(|_| 1);
        let wait_seconds = take("batch_wait").map_or(Ok(0.0), f64::from_value)?;
        let size = take("batch").map(|size| size.to_str().parse::<BatchSize>()).transpose()?;
        let dispatch = Self {
            batch: size.map(|size| Batch { size, wait_seconds, max_failures }),
            subset: take("subset").map(usize::from_value).transpose()?,
            handling: Handling {
                ret_config: take("ret_config").map(|name| name.to_str()),
                ret_kwargs: Value::from(take("ret_kwargs")).freeze()?,
                metadata: Value::from(take("metadata")).freeze()?,
                ..Handling::default()
            },
            expects_minions: take("expect_minions").is_some(),
            is_asynchronous: take("asynchronous").is_some(),
            shows_skipped: take("show_skipped").is_some(),
        };
        if let Some(name) = keywords.keys().first() {
            bail!(Invocation, "Brine does not support the argument '{name}'");
        }
        Ok(dispatch)
    }

    pub fn shape(&self, view: &View, job: Submission) -> Result<Submission> {
        Ok(Submission {
            target: match self.subset {
                Some(count) => {
                    subset(job.target.clone(), count, ask(view, Command::Presence { target: job.target })?)?
                }
                None => job.target,
            },
            patience: job.patience.filter(|_| !self.is_asynchronous),
            batch: self.batch.clone(),
            handling: Handling { returners: job.handling.returners, ..self.handling.clone() },
            ..job
        })
    }
}

/// So many of the connected minions, chosen at random from the answers to [`Command::Presence`].
pub fn subset(
    target: TargetSpec,
    count: usize,
    presence: impl Iterator<Item = Result<Answer>>,
) -> Result<TargetSpec> {
    let mut ids = Vec::new();
    for answer in presence {
        if let Answer::Presence { id, connected: true, .. } = answer? {
            ids.push(id.to_str());
        }
    }
    fastrand::shuffle(&mut ids);
    Ok(TargetSpec { kind: "list".into(), expression: Data::list(ids.into_iter().take(count)), ..target })
}
