//! What `salt-call`, `salt` and `salt-ssh` show besides the returns: live progress, and the slowest parts.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use brine_protocol::{Activity, Handling};
use brine_runtime::Observer;
use brine_value::{Data, Str};
use parking_lot::{Mutex, MutexGuard};

use super::live::{self, Live};
use super::slowest::Slowest;

/// The master lengthens it for a large fleet.
const MILLISECONDS_BETWEEN_STEPS: u64 = 250;
const MINIONS_SHOWN: usize = 8;

#[derive(clap::Args, Clone, Copy)]
#[command(next_help_heading = "Output")]
pub struct OverviewFlags {
    /// On a terminal, do not show what is running
    #[arg(long)]
    no_progress: bool,
    /// End with the slowest states and templates, on standard error [default: 10 of each]
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "10")]
    slowest: Option<NonZeroUsize>,
}

impl OverviewFlags {
    pub fn without_progress_if(self, is_unwanted: bool) -> Self {
        Self { no_progress: self.no_progress || is_unwanted, ..self }
    }

    pub fn lists_slowest(self) -> bool {
        self.slowest.is_some()
    }

    fn is_live(self) -> bool {
        !self.no_progress && live::is_possible()
    }

    /// `handling`, asking a state run for the reports that these flags need.
    pub fn asking(self, runs_states: bool, handling: Handling) -> Handling {
        Handling {
            progress: (runs_states && self.is_live()).then_some(MILLISECONDS_BETWEEN_STEPS),
            times_renders: runs_states && self.slowest.is_some(),
            ..handling
        }
    }

    /// For a job in this process, if anything is to be shown of it.
    pub fn observer(self) -> Option<Observer> {
        (self.is_live() || self.slowest.is_some()).then(Observer::default)
    }
}

/// Clones share what they are told.
#[derive(Clone)]
pub struct Overview {
    flags: OverviewFlags,
    standing: Arc<Mutex<Standing>>,
}

#[derive(Default)]
struct Standing {
    done: usize,
    failed: usize,
    steps: BTreeMap<Str, Str>,
    slowest: Slowest,
}

impl Overview {
    pub fn new(flags: OverviewFlags) -> Self {
        Self { flags, standing: Arc::default() }
    }

    /// Shows how many of so many `targets` are done, until the result is dropped.
    pub fn show(&self, targets: usize) -> Option<Live> {
        let overview = self.clone();
        self.flags.is_live().then(|| Live::start(move || overview.standing().lines(targets)))
    }

    /// As [`Self::show`], for a job in this process.
    pub fn show_own(&self, observer: Observer) -> Option<Live> {
        let latest = Mutex::new(String::new());
        let lines = move || {
            let mut latest = latest.lock();
            observer.take_step().into_iter().for_each(|step| *latest = step);
            vec![latest.clone()]
        };
        self.flags.is_live().then(|| Live::start(lines))
    }

    pub fn note(&self, id: &str, activity: Activity) {
        match activity {
            Activity::Step { text } => drop(self.standing().steps.insert(id.into(), text)),
            Activity::Renders { times } => self.standing().slowest.add_renders(id, times),
        }
    }

    /// A target with no return has failed, and answers with `None`.
    pub fn note_end(&self, id: &str, answer: &Data, has_failed: bool) {
        let mut standing = self.standing();
        standing.done += 1;
        standing.failed += usize::from(has_failed);
        standing.steps.remove(id);
        if self.flags.slowest.is_some() {
            standing.slowest.add_states(id, answer);
        }
    }

    pub fn list_slowest(&self) {
        if let Some(count) = self.flags.slowest {
            let text = self.standing().slowest.describe(count.get());
            super::complain(text);
        }
    }

    fn standing(&self) -> MutexGuard<'_, Standing> {
        self.standing.lock()
    }
}

impl Standing {
    fn lines(&self, targets: usize) -> Vec<String> {
        let failed = if self.failed > 0 { format!(", {} failed", self.failed) } else { String::new() };
        let shown = || self.steps.iter().take(MINIONS_SHOWN);
        let width = shown().map(|(id, _)| id.chars().count()).max().unwrap_or_default();
        let mut lines = vec![format!("{} of {targets} done{failed}", self.done)];
        lines.extend(shown().map(|(id, step)| format!("{id:width$}  {step}")));
        if self.steps.len() > MINIONS_SHOWN {
            lines.push(format!("and {} more", self.steps.len() - MINIONS_SHOWN));
        }
        lines
    }
}
