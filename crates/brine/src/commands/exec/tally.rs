//! The count of a job's outcomes, for the summary, the progress bar and the exit status.

use std::io::{self, IsTerminal, Write};

use brine_value::Str;

use crate::cli;

const RULE: &str = "-------------------------------------------";
const BAR_WIDTH: usize = 40;

#[derive(Default)]
pub struct Tally {
    pub returned: usize,
    pub highest_retcode: i32,
    pub failed: Vec<Str>,
    pub not_connected: Vec<Str>,
    pub not_responding: Vec<Str>,
    pub skipped: Vec<Str>,
}

impl Tally {
    pub fn missing(&self) -> usize {
        self.not_connected.len() + self.not_responding.len() + self.skipped.len()
    }

    /// Draws over the last bar, on a terminal only.
    pub fn show_progress(&self, targets: usize) {
        if io::stderr().is_terminal() {
            let targets = targets.max(self.returned).max(1);
            let (percent, bar) =
                (self.returned * 100 / targets, "#".repeat(self.returned * BAR_WIDTH / targets));
            _ = write!(
                io::stderr(),
                "\r{percent:3}% |{bar:BAR_WIDTH$}| Returns: [{}/{targets}]",
                self.returned
            );
        }
    }

    pub fn summarize(&self, with_names: bool) {
        cli::say(format_args!("\n\n{RULE}\nSummary\n{RULE}"));
        cli::say(format_args!("# of minions targeted: {}", self.returned + self.missing()));
        cli::say(format_args!("# of minions returned: {}", self.returned));
        cli::say(format_args!("# of minions that did not return: {}", self.missing()));
        cli::say(format_args!("# of minions with errors: {}", self.failed.len()));
        let lists = [
            ("not connected", &self.not_connected),
            ("not responding", &self.not_responding),
            ("skipped", &self.skipped),
            ("with failures", &self.failed),
        ];
        for (what, ids) in lists.into_iter().filter(|(_, ids)| with_names && !ids.is_empty()) {
            cli::say(format_args!("Minions {what}: {}", ids.join(" ")));
        }
        cli::say(RULE);
    }
}
