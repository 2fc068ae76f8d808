//! Runs a function on minions, for a runner.

use std::collections::BTreeMap;

use brine_protocol::client::{Absence, Answer, Command, Submission};
use brine_protocol::{Call, Jid, JobReturn, TargetSpec};
use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;
use brine_value::FromValue;
use brine_yaml::argument;

use crate::dispatch::Dispatch;
use crate::{ask, carry_out, no_return};

/// Each target's return, or why it gave none.
pub(crate) type Returns = BTreeMap<Str, JobReturn>;

/// Salt's `tgt` and `tgt_type`.
pub fn target(expression: &Value, kind: &str) -> Result<TargetSpec> {
    Ok(TargetSpec { kind: kind.into(), expression: expression.freeze()?, delimiter: ":".into() })
}

pub(crate) fn everyone() -> Result<TargetSpec> {
    target(&"*".into(), "glob")
}

/// A job, in the parameters that Salt's functions give it.
#[derive(Params)]
pub(crate) struct Order {
    tgt: Value,
    fun: Str,
    arg: Option<Vec<Value>>,
    timeout: Option<u64>,
    #[default("glob")]
    tgt_type: Str,
    #[default("")]
    ret: CommaList,
    kwarg: Option<Dict>,
}

/// What came of a job.
#[derive(Default)]
pub(crate) struct Replies {
    /// `None` if no minion matched.
    pub jid: Option<Jid>,
    pub returns: Returns,
    pub absences: BTreeMap<Str, Absence>,
}

impl Order {
    pub(crate) fn submission(self, view: &View) -> Result<Submission> {
        let call = Call::new(&self.fun, &arguments(self.arg.unwrap_or_default(), self.kwarg))?;
        let mut job = submission(view, target(&self.tgt, &self.tgt_type)?, call);
        job.patience = self.timeout.filter(|&seconds| seconds > 0).or(job.patience);
        job.handling.returners = self.ret.0.into_iter().map(Str::from).collect();
        Ok(job)
    }

    pub(crate) fn run(self, view: &View, dispatch: &Dispatch) -> Result<Replies> {
        let job = dispatch.shape(view, self.submission(view)?)?;
        let is_listed = dispatch.expects_minions && &*job.target.kind == "list";
        let listed = is_listed.then(|| CommaList::from_value(job.target.expression.thaw())).transpose()?;
        let mut replies = collect(view, job)?;
        for id in listed.unwrap_or_default().0 {
            if !replies.returns.contains_key(&*id) {
                replies.note_absence(id.into(), Absence::NotConnected, None, None);
            }
        }
        Ok(replies)
    }
}

impl Replies {
    fn note_absence(&mut self, id: Str, absence: Absence, last_seen: Option<i64>, syndic: Option<&str>) {
        if let Some(jid) = &self.jid {
            self.returns.insert(id.clone(), no_return(jid, absence, last_seen, syndic));
            self.absences.insert(id, absence);
        }
    }
}

/// Salt's `arg` and `kwarg`. A word such as `test=True` in `arg` is a keyword too.
pub fn arguments(positional: Vec<Value>, named: Option<Dict>) -> Args {
    let mut args = Args::from_dict(&named.unwrap_or_default());
    for value in positional {
        match value.as_str().and_then(argument::split_keyword) {
            Some((name, text)) => args.set(name, argument::parse(text)),
            None => args.positional.push(value),
        }
    }
    args
}

pub(crate) fn run(view: &View, target: TargetSpec, call: Call) -> Result<Returns> {
    Ok(collect(view, submission(view, target, call))?.returns)
}

/// Runs a function without arguments on every minion.
pub(crate) fn run_everywhere(view: &View, function: &str) -> Result<Returns> {
    run(view, everyone()?, Call::new(function, &args![])?)
}

pub(crate) fn values(returns: Returns) -> Dict {
    returns.into_iter().map(|(id, result)| (id, result.value.thaw())).collect()
}

fn submission(view: &View, target: TargetSpec, call: Call) -> Submission {
    let patience = Some(view.config().seconds("timeout").unwrap_or_default().as_secs());
    let user = view.config().text("user").unwrap_or_default();
    Submission::new(target, call, user, patience)
}

fn collect(view: &View, mut job: Submission) -> Result<Replies> {
    job.handling.is_consumed = !view.answers_operator() && job.patience.is_some();
    let (mut replies, is_batch) = (Replies::default(), job.batch.is_some());
    for answer in ask(view, Command::Submit { job })? {
        // The master would carry a batch on without us.
        if let Some(jid) = replies.jid.clone().filter(|_| is_batch && view.job().cancel.check().is_err()) {
            carry_out(view, Command::StopJob { jid })?;
            view.job().cancel.check()?;
        }
        match answer? {
            Answer::Published { jid, .. } => replies.jid = Some(jid),
            Answer::Return { id, result } => {
                view.node().secrets().mark(&result.secrets);
                replies.returns.insert(id.to_str(), result);
            }
            Answer::Missing { id, absence, last_seen, syndic } => {
                replies.note_absence(id.to_str(), absence, last_seen, syndic.as_deref())
            }
            _ => {}
        }
    }
    Ok(replies)
}
