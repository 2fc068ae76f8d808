//! What a state function answers. It never learns whether the run is dry: the runner either
//! reports the preview or runs the action.

use std::path::PathBuf;
use std::rc::Rc;

use brine_value::{Dict, Result, Value};

use crate::Context;

/// The shape in which every state reports.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// `None` means that a real run would change something.
    pub result: Option<bool>,
    pub comment: String,
    pub changes: Dict,
    /// Replaces the state's own `name` in the report.
    pub name: Option<Value>,
    pub warnings: Vec<String>,
    /// Further keys of the report, such as `skip_watch`.
    pub extra: Vec<(&'static str, Value)>,
}

impl Outcome {
    pub fn new(result: Option<bool>, comment: impl Into<String>) -> Self {
        Self { result, comment: comment.into(), ..Self::default() }
    }

    pub fn succeeded(comment: impl Into<String>) -> Self {
        Self::new(Some(true), comment)
    }

    pub fn failed(comment: impl Into<String>) -> Self {
        Self::new(Some(false), comment)
    }

    pub fn pending(comment: impl Into<String>) -> Self {
        Self::new(None, comment)
    }

    pub fn with_changes(self, changes: Dict) -> Self {
        Self { changes, ..self }
    }
}

/// Something that a pending state would bring about. A dry run remembers these, so that later
/// states on a fresh machine show as pending and not as failed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expected {
    File(PathBuf),
    Directory(PathBuf),
    User(String),
    Group(String),
    Package(String),
    /// A package or command would run, and may create anything.
    Unknown,
}

pub type Action = Box<dyn FnOnce(&Context) -> Result<Outcome>>;

pub enum Plan {
    /// Nothing to do, or nothing that can be done.
    Settled {
        outcome: Outcome,
        /// Where Salt words the same finding differently in a dry run.
        dry_run_comment: Option<String>,
    },
    Change {
        /// What a dry run reports.
        preview: Outcome,
        expected: Vec<Expected>,
        action: Action,
        /// See [`Plan::rehearsed_by`].
        rehearsal: Option<Action>,
    },
}

impl Plan {
    pub fn satisfied(comment: impl Into<String>) -> Self {
        Outcome::succeeded(comment).into()
    }

    pub fn failed(comment: impl Into<String>) -> Self {
        Outcome::failed(comment).into()
    }

    pub fn change(preview: Outcome, action: impl FnOnce(&Context) -> Result<Outcome> + 'static) -> Self {
        Self::Change { preview, expected: Vec::new(), action: Box::new(action), rehearsal: None }
    }

    /// Sets the comment that a dry run shows.
    pub fn in_dry_run(mut self, comment: impl Into<String>) -> Self {
        match &mut self {
            Self::Settled { dry_run_comment, .. } => *dry_run_comment = Some(comment.into()),
            Self::Change { preview, .. } => preview.comment = comment.into(),
        }
        self
    }

    /// Says what the change would bring about.
    pub fn creating(mut self, more: impl IntoIterator<Item = Expected>) -> Self {
        if let Self::Change { expected, .. } = &mut self {
            expected.extend(more);
        }
        self
    }

    /// Has a dry run ask a command that the user wrote for that purpose. Like a guard, it is trusted.
    pub fn rehearsed_by(mut self, ask: impl FnOnce(&Context) -> Result<Outcome> + 'static) -> Self {
        if let Self::Change { rehearsal, .. } = &mut self {
            *rehearsal = Some(Box::new(ask));
        }
        self
    }

    /// Amends what the state reports, in dry and real runs alike.
    pub fn amended(self, amend: impl Fn(Outcome) -> Outcome + 'static) -> Self {
        let amend = Rc::new(amend);
        let after = |action: Action| -> Action {
            let amend = amend.clone();
            Box::new(move |context| action(context).map(&*amend))
        };
        match self {
            Self::Settled { outcome, dry_run_comment } => {
                Self::Settled { outcome: amend(outcome), dry_run_comment }
            }
            Self::Change { preview, expected, action, rehearsal } => Self::Change {
                preview: amend(preview),
                expected,
                action: after(action),
                rehearsal: rehearsal.map(after),
            },
        }
    }

    /// Replaces the preview by the rehearsal's answer, if there is a rehearsal.
    pub fn rehearse(mut self, context: &Context) -> Result<Self> {
        if let Self::Change { preview, rehearsal, .. } = &mut self
            && let Some(ask) = rehearsal.take()
        {
            *preview = ask(context)?;
        }
        Ok(self)
    }

    /// What a dry run reports, and what later states may then count on.
    pub fn preview(self) -> (Outcome, Vec<Expected>) {
        match self {
            Self::Settled { outcome, dry_run_comment: Some(comment) } => {
                (Outcome { comment, ..outcome }, Vec::new())
            }
            Self::Settled { outcome, .. } => (outcome, Vec::new()),
            Self::Change { preview, expected, .. } => (preview, expected),
        }
    }

    pub fn apply(self, context: &Context) -> Result<Outcome> {
        match self {
            Self::Settled { outcome, .. } => Ok(outcome),
            Self::Change { action, .. } => action(context),
        }
    }
}

impl From<Outcome> for Plan {
    fn from(outcome: Outcome) -> Self {
        Self::Settled { outcome, dry_run_comment: None }
    }
}
