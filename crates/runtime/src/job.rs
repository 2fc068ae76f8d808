//! Running the function that an operator asked for.

use brine_value::{Args, Dict, Result, Value, bail};

use crate::{Body, Context};

/// The stack for a thread that runs jobs. The limits on nesting are set to fit it; unused pages cost nothing.
pub const JOB_STACK_BYTES: usize = 256 << 20;

pub struct Answer {
    pub value: Value,
    pub retcode: i32,
    /// The outputter that the function asks for.
    pub outputter: Option<&'static str>,
}

impl Context {
    /// Calls the job's function, and judges from its answer whether it succeeded.
    ///
    /// A user's function that takes `**kwargs` also gets the job's `fun` and `jid`,
    /// and each entry of `publication`, as `__pub_NAME`.
    pub fn run_job(&self, mut args: Args, publication: &Dict) -> Result<Answer> {
        let name = &self.job().function;
        let function = self.registry().functions.find(self, name)?;
        let params = function.params();
        if !function.takes_any() {
            let unknown: Vec<_> = (args.named.iter())
                .filter(|(key, _)| !params.iter().any(|param| param.name == &**key))
                .map(|(key, value)| format!("{key}={value}"))
                .collect();
            if !unknown.is_empty() {
                bail!(
                    UnknownKeyword,
                    "The following keyword arguments are not valid: {}",
                    unknown.join(", ")
                );
            }
        } else if matches!(function.body, Body::Extension) {
            args.set("__pub_fun", name);
            args.set("__pub_jid", &self.job().jid);
            for (key, value) in publication.pairs() {
                args.set(&format!("__pub_{key}"), value);
            }
        }
        let value = self.call_with(function, name, args)?;
        let says_failed = |key| value.get(key).is_some_and(|verdict| !verdict.is_true());
        let retcode = match self.retcode() {
            0 => i32::from(says_failed("result") || says_failed("success")),
            set => set,
        };
        Ok(Answer { value, retcode, outputter: function.outputter })
    }
}
