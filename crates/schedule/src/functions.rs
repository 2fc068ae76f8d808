//! The `schedule` execution module.

mod edit;
mod look;
mod runs;
mod transfer;

use brine_runtime::prelude::*;

use crate::book::{Book, Edit};
use crate::entry::SHARED;
use crate::errand::Errand;

pub static MODULE: Module = Module::new(
    "schedule",
    &[
        &edit::ADD,
        &edit::DELETE,
        &edit::DISABLE,
        &edit::DISABLE_JOB,
        &edit::ENABLE,
        &edit::ENABLE_JOB,
        &edit::MODIFY,
        &edit::PURGE,
        &look::BUILD_SCHEDULE_ITEM,
        &look::IS_ENABLED,
        &look::JOB_STATUS,
        &look::LIST,
        &look::SHOW_NEXT_FIRE_TIME,
        &runs::POSTPONE_JOB,
        &runs::RUN_JOB,
        &runs::SKIP_JOB,
        &transfer::COPY,
        &transfer::MOVE,
        &transfer::RELOAD,
        &transfer::SAVE,
    ],
);

/// How a change is to be made.
#[derive(Clone, Copy)]
pub(crate) struct Manner {
    pub is_test: bool,
    /// In the file, and not through the running minion.
    pub is_offline: bool,
    pub persists: bool,
}

impl Manner {
    pub const ONLINE: Self = Self { is_test: false, is_offline: false, persists: true };

    pub fn of(Keywords(arguments): &Keywords) -> Self {
        let flag = |name, usual| arguments.get(name).map_or(usual, |value: Value| value.is_true());
        Self {
            is_test: flag("test", false),
            is_offline: flag("offline", false),
            persists: flag("persist", true),
        }
    }

    /// For the functions that the `test` setting holds back too.
    fn or_setting(self, view: &View) -> Self {
        Self { is_test: self.is_test || view.opts().get("test").is_some_and(|test| test.is_true()), ..self }
    }

    pub fn read(self, view: &View) -> Result<Book> {
        if self.is_offline {
            return Book::saved(view.config());
        }
        let answer = Errand::Read {}.ask(view)?.unwrap_or_default();
        let part = |name| answer.get(name).cloned().unwrap_or_default();
        Ok(Book { own: part("own"), pillar: part("pillar") })
    }

    /// The entry with this key, and whether it is the pillar's.
    pub fn find(self, view: &View, key: &str) -> Result<Option<(Value, bool)>> {
        let book = self.read(view)?;
        let entry = book.all().get(key).filter(|_| !SHARED.contains(&key));
        Ok(entry.map(|entry| (entry, book.own.get(key).is_none())))
    }

    /// `false` if no minion is running to take it.
    fn change(self, context: &Context, edits: Vec<Edit>) -> Result<bool> {
        if self.is_offline {
            return self.read(context)?.edited(&edits)?.save(context).map(|()| true);
        }
        Ok(Errand::Edit { edits, persist: self.persists }.ask(context)?.is_some())
    }
}

fn answer(result: bool, comment: impl Into<Value>) -> Dict {
    dict! { "comment" => comment, "result" => result }
}

fn answer_with(changes: Dict, result: bool, comment: impl Into<Value>) -> Dict {
    let answer = answer(result, comment);
    answer.insert("changes", changes);
    answer
}

fn unchanged(result: bool, comment: impl Into<Value>) -> Dict {
    answer_with(Dict::new(), result, comment)
}

fn missing(name: &str) -> String {
    format!("Job {name} does not exist.")
}

pub(crate) fn in_pillar(failure: &str) -> String {
    format!("{failure} It is in the pillar, and can only be changed there.")
}
