//! Tells a Salt minion's own pillar from one that a job asked for with another `pillarenv`. Its requests do not say.

use brine_protocol::Environment;

#[derive(Default)]
pub(super) struct StandingEnvironment {
    /// Of the last request.
    latest: Option<Environment>,
    is_settled: bool,
}

impl StandingEnvironment {
    /// For when the minion may have restarted with other settings.
    pub fn unsettle(&mut self) {
        self.is_settled = false;
    }

    /// The last request was a probe's, which names no environment of its own.
    pub fn settle(&mut self) {
        self.is_settled = true;
    }

    /// Whether targets should go by a pillar of this environment.
    pub fn admits(&mut self, pillarenv: &Option<Environment>) -> bool {
        if !self.is_settled {
            self.latest.clone_from(pillarenv);
        }
        pillarenv.is_none() || *pillarenv == self.latest
    }
}
