//! Gathers entries into reports of a bounded size.

use brine_protocol::client::Answer;
use brine_protocol::frame;
use brine_protocol::syndic::{MAX_REPORTED, Report, Told};
use brine_value::Result;
use serde::Serialize;

use crate::commands::Answers;

/// A larger entry goes alone.
const PAGE_BYTES: usize = 1 << 20;

pub(super) struct Pages<'a, T> {
    answers: &'a Answers,
    report: fn(Vec<T>) -> Report,
    entries: Vec<T>,
    bytes: usize,
}

impl<'a, T: Serialize> Pages<'a, T> {
    pub fn new(answers: &'a Answers, report: fn(Vec<T>) -> Report) -> Self {
        Self { answers, report, entries: Vec::new(), bytes: 0 }
    }

    pub async fn add(&mut self, entry: T) -> Result<()> {
        let bytes = frame::packed_size(&entry)?;
        if self.bytes + bytes > PAGE_BYTES || self.entries.len() == MAX_REPORTED {
            self.flush().await?;
        }
        self.bytes += bytes;
        self.entries.push(entry);
        Ok(())
    }

    pub async fn finish(mut self, last: Vec<T>) -> Result<()> {
        for entry in last {
            self.add(entry).await?;
        }
        self.flush().await
    }

    async fn flush(&mut self) -> Result<()> {
        if self.entries.is_empty() {
            return Ok(());
        }
        self.bytes = 0;
        let report = (self.report)(std::mem::take(&mut self.entries));
        self.answers.give(Answer::Syndic(Told::Report(report))).await
    }
}
