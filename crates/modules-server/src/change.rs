//! The course that most states here share: look, then make one change and report it in fixed words.

use brine_host::Output;
use brine_runtime::prelude::*;
use brine_toolkit::tool;

/// What a state says about one change.
pub struct Change {
    pub pending: String,
    pub done: String,
    pub failed: String,
    pub changes: Dict,
}

impl Change {
    /// If `action` fails, its error becomes the hint below the state's own sentence.
    pub fn by(self, action: impl FnOnce(&Context) -> Result<()> + 'static) -> Plan {
        self.explaining(action, |sentence, cause| {
            Error::new(ErrorKind::Execution, sentence).with_hint(cause.message()).to_string()
        })
    }

    pub fn explaining(
        self,
        action: impl FnOnce(&Context) -> Result<()> + 'static,
        explain: fn(String, &Error) -> String,
    ) -> Plan {
        Plan::change(Outcome::pending(self.pending), move |context| {
            Ok(match action(context) {
                Ok(()) => Outcome::succeeded(self.done).with_changes(self.changes),
                Err(cause) => Outcome::failed(explain(self.failed, &cause)),
            })
        })
    }
}

/// Turns a tool's failure into an error in its own words, on one line.
pub fn checked(output: Output) -> Result<Output> {
    if output.timed_out {
        bail!(Timeout, "The command timed out");
    }
    if !output.succeeded() {
        bail!(Execution, "{}", tool::complaint(&output).split_whitespace().collect::<Vec<_>>().join(" "));
    }
    Ok(output)
}

/// Salt's database functions log a failure and answer with something empty, which templates rely on.
pub fn or_empty<T: Default>(answer: Result<T>) -> T {
    answer.unwrap_or_else(|error| {
        log::error!("{error}");
        T::default()
    })
}

/// Whether a change worked. The cause of a failure goes to the log.
pub fn worked<T>(result: Result<T>) -> bool {
    or_empty(result.map(|_| true))
}

/// A setting from the configuration, grains or pillar, unless it is empty.
pub fn setting(view: &View, name: &str) -> Result<Option<String>> {
    let value = view.query("config.option", args![name])?;
    Ok(value.is_true().then(|| value.to_string()))
}

/// An optional argument, unless it is empty.
pub fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.is_empty())
}

/// The text under a key, or nothing.
pub fn field(record: &Dict, key: &str) -> String {
    record.get(key).filter(|value| !value.is_none()).map(|value| value.to_string()).unwrap_or_default()
}
