//! When a job runs.

use std::ops::RangeInclusive;

use brine_runtime::prelude::*;
use brine_text::random::Generator;

use crate::words::one_word;

pub const FIELDS: [&str; 5] = ["minute", "hour", "daymonth", "month", "dayweek"];

/// What `random` chooses from. Every month has 28 days.
const RANGES: [RangeInclusive<u32>; 5] = [0..=59, 0..=23, 1..=28, 1..=12, 0..=6];

#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    /// In the order of [`FIELDS`].
    Timed([String; 5]),
    /// Such as `@daily`.
    Special(String),
}

impl Schedule {
    pub fn timed(fields: [Value; 5]) -> Self {
        Self::Timed(fields.map(|field| field.to_str().to_lowercase()))
    }

    pub fn is_special(&self) -> bool {
        matches!(self, Self::Special(_))
    }

    pub fn words(&self) -> &[String] {
        match self {
            Self::Timed(fields) => fields,
            Self::Special(keyword) => std::slice::from_ref(keyword),
        }
    }

    /// Draws the fields that are left to chance. An earlier draw stands, so that a job does not wander.
    pub fn settle(mut self, old: Option<&Self>) -> Result<Self> {
        self.words().iter().try_for_each(|word| one_word(word).map(drop))?;
        let Self::Timed(fields) = &mut self else { return Ok(self) };
        let old = old.filter(|old| !old.is_special()).map_or(&[][..], Self::words);
        for (index, (field, whole)) in fields.iter_mut().zip(RANGES).enumerate() {
            let is_free = field == "random";
            let Some(range) = is_free.then_some(whole).or_else(|| written_range(field)) else { continue };
            let stands = |old: &&String| match is_free {
                true => *old != "*",
                false => old.parse().is_ok_and(|old| range.contains(&old)),
            };
            *field = old.get(index).filter(stands).cloned().map_or_else(|| draw(&range), Ok)?;
        }
        Ok(self)
    }
}

/// `10:20`.
fn written_range(field: &str) -> Option<RangeInclusive<u32>> {
    let (first, second) = field.split_once(':')?;
    let (first, second): (u32, u32) = (first.parse().ok()?, second.parse().ok()?);
    Some(first.min(second)..=first.max(second))
}

fn draw(range: &RangeInclusive<u32>) -> Result<String> {
    let (start, end) = (u64::from(*range.start()), u64::from(*range.end()));
    Ok((start + Generator::unpredictable()?.below(end - start + 1)).to_string())
}
