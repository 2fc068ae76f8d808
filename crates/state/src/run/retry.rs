//! `retry`: calling a state again until it gives the wanted result.

use std::time::Duration;

use brine_runtime::{Context, Outcome};
use brine_value::Value;

pub struct Retry {
    until: bool,
    attempts: u64,
    interval: u64,
    splay: u64,
}

impl Retry {
    const DEFAULT: Self = Self { until: true, attempts: 2, interval: 30, splay: 0 };

    /// As in Salt, a bad value gives way to the default, with a warning.
    pub fn read(setting: &Value) -> Self {
        let settings = match setting {
            Value::Dict(settings) => settings,
            Value::Bool(true) => return Self::DEFAULT,
            Value::Bool(false) => return Self { attempts: 0, ..Self::DEFAULT },
            _ => {
                log::warn!("'retry' takes True or a dict, not {setting:?}; using the defaults");
                return Self::DEFAULT;
            }
        };
        let mut retry = Self::DEFAULT;
        for (key, value) in settings.pairs() {
            match (&*key.to_str(), value.as_bool(), value.as_int().and_then(|int| u64::try_from(int).ok())) {
                ("until", Some(until), _) => retry.until = until,
                ("attempts", _, Some(attempts)) => retry.attempts = attempts,
                ("interval", _, Some(interval)) => retry.interval = interval,
                ("splay", _, Some(splay)) => retry.splay = splay,
                _ => log::warn!("An invalid value was passed for the retry {key}, using the default"),
            }
        }
        retry
    }

    /// The last outcome, with the comments of those before it, and the number of attempts.
    pub fn repeat(&self, context: &Context, mut attempt: impl FnMut() -> Outcome) -> (Outcome, usize) {
        let (mut history, mut count) = (String::new(), 1);
        loop {
            let outcome = attempt();
            let wait = Duration::from_secs(self.interval.saturating_add(fastrand::u64(0..=self.splay)));
            let is_last = outcome.result == Some(self.until) || count as u64 >= self.attempts;
            if is_last || context.job().cancel.sleep(wait).is_err() {
                return (Outcome { comment: history + &outcome.comment, ..outcome }, count);
            }
            history += &format!(
                "Attempt {count}: Returned a result of \"{}\", with the following comment: \"{}\"\n",
                Value::from(outcome.result),
                outcome.comment
            );
            count += 1;
        }
    }

    /// What a dry run adds to the comment.
    pub fn describe(&self) -> String {
        let Self { until, attempts, interval, splay } = self;
        format!(
            "  The state would be retried every {interval} seconds (with a splay of up to {splay} seconds) a \
             maximum of {attempts} times or until a result of {} is returned",
            Value::from(*until)
        )
    }
}
