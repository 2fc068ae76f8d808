//! Running one call on the minions of a step.

use std::collections::BTreeMap;

use brine_config::Role;
use brine_runtime::prelude::*;
use brine_state::dialect::Dialect;
use brine_toolkit::arguments::CommaList;
use brine_value::FromValue;

use crate::progress::announce;

/// The arguments that `salt.state` and `salt.function` share.
#[derive(Params)]
pub struct Targets {
    pub tgt: Value,
    #[default(false)]
    pub ssh: bool,
    #[default("glob")]
    tgt_type: Str,
    #[default("")]
    ret: Value,
    ret_config: Option<Value>,
    ret_kwargs: Option<Value>,
    fail_minions: Option<Value>,
    timeout: Option<Value>,
    batch: Option<Value>,
    subset: Option<Value>,
    failhard: Option<bool>,
    roster: Option<Value>,
}

pub struct Reply {
    pub value: Value,
    pub retcode: i64,
}

#[derive(Default)]
pub struct Replies {
    pub jid: Option<Value>,
    /// `None` for a minion that was expected, and did not return.
    pub by_minion: BTreeMap<String, Option<Reply>>,
    /// Those that a stopped batch never reached.
    pub skipped: Vec<String>,
}

/// A call, and what the `args` event says of its step.
pub struct Step<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub function: &'a str,
    pub arg: Vec<Value>,
    pub kwarg: Dict,
    pub expect_minions: bool,
}

impl Targets {
    pub fn run(&self, context: &Context, step: Step) -> Result<Replies> {
        let options = self.options(context, &step);
        let told = dict! { "type" => step.kind, "tgt" => &self.tgt, "name" => step.name, "args" => &options };
        announce(context, "args", told);
        if self.batch.is_some() && !self.ssh {
            options.insert("show_skipped", true);
        }
        let returns =
            self.call(context, step.function, &options).map_err(|error| with_advice(context, error))?;
        let mut replies = Replies::default();
        for (id, entry) in Dict::from_value(returns)?.pairs() {
            let retcode = entry.get("retcode").and_then(|code| code.as_int()).unwrap_or_default();
            let reply = Reply { value: entry.get("ret").unwrap_or_default(), retcode };
            if entry.get("skipped").is_some() {
                replies.skipped.push(id.to_string());
            } else if entry.get("failed").is_none() {
                replies.jid = entry.get("jid");
                replies.by_minion.insert(id.to_string(), Some(reply));
            } else if step.expect_minions {
                replies.by_minion.insert(id.to_string(), None);
            }
        }
        Ok(replies)
    }

    /// Each minion's `ret`, `retcode` and `jid`, or its `failed` if it gave no return.
    fn call(&self, context: &Context, function: &str, options: &Dict) -> Result<Value> {
        let positional = vec![self.tgt.clone(), function.into()];
        context.call("saltutil.cmd", Args { positional, ..Args::from_dict(options) })
    }

    fn options(&self, view: &View, step: &Step) -> Dict {
        let options = dict! {
            "arg" => step.arg.clone(),
            "kwarg" => &step.kwarg,
            "ret" => &self.ret,
            "timeout" => self.timeout.clone(),
            "tgt_type" => &self.tgt_type,
            "ssh" => self.ssh,
            "expect_minions" => step.expect_minions,
        };
        let fails_hard = self.failhard == Some(true) || view.config().flag("failhard");
        let optional = [
            ("ret_config", self.ret_config.clone()),
            ("ret_kwargs", self.ret_kwargs.clone()),
            ("batch", self.batch.as_ref().map(|size| size.to_str().into())),
            ("subset", self.subset.clone()),
            ("roster", self.roster.clone()),
            ("failhard", fails_hard.then(|| true.into())),
        ];
        options.update(&optional.into_iter().filter(|(_, value)| value.is_some()).collect());
        options
    }

    /// The minions whose failure does not count.
    pub fn excused(&self, warnings: &mut Vec<String>) -> Vec<String> {
        let Some(given) = self.fail_minions.clone() else { return Vec::new() };
        CommaList::from_value(given).map(|names| names.0).unwrap_or_else(|_| {
            warnings.push("'fail_minions' needs to be a list or a comma separated string. Ignored.".into());
            Vec::new()
        })
    }
}

impl Replies {
    /// Names the job in a step's report, and the minions that a step which succeeded left out.
    pub fn sign(&self, mut outcome: Outcome) -> Outcome {
        outcome.extra.extend(self.jid.clone().map(|jid| ("__jid__", jid)));
        if outcome.result != Some(false) && !self.skipped.is_empty() {
            let skipped = self.skipped.join(", ");
            outcome.warnings.push(format!("failhard stopped the batch before it reached: {skipped}"));
        }
        outcome
    }
}

/// On a minion with no master beside it, the likely mistake is to have applied the file as a state.
pub fn with_advice(view: &View, error: Error) -> Error {
    let lacks_master = view.config().role() == Role::Minion && error.kind() == ErrorKind::Unavailable;
    match view.running_state().and_then(|state| state.low.get("__sls__")).filter(|_| lacks_master) {
        Some(sls) => Dialect::Orchestration.explain(Dialect::State, &sls.to_str(), error),
        None => error,
    }
}
