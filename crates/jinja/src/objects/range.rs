//! Python's `range`.

use brine_value::{Object, Result, Value};

use crate::access::position;
use crate::{Dynamic, Runtime};

pub struct Range {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
    pub length: usize,
}

impl Range {
    /// The step is not zero.
    pub fn new(start: i64, stop: i64, step: i64) -> Self {
        let is_empty = if step > 0 { start >= stop } else { start <= stop };
        let length = if is_empty { 0 } else { start.abs_diff(stop).div_ceil(step.unsigned_abs()) as usize };
        Self { start, stop, step, length }
    }

    /// The product may wrap, but the sum lies between the ends and so comes out right.
    fn nth(&self, index: usize) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(index as i64))
    }
}

impl Object for Range {
    fn type_name(&self) -> &'static str {
        "range"
    }

    fn repr(&self) -> String {
        match self.step {
            1 => format!("range({}, {})", self.start, self.stop),
            step => format!("range({}, {}, {step})", self.start, self.stop),
        }
    }

    fn is_true(&self) -> bool {
        self.length > 0
    }

    fn to_plain(&self) -> Option<Value> {
        Some(Value::List((0..self.length).map(|index| self.nth(index)).collect()))
    }
}

impl Dynamic for Range {
    fn attribute(&self, _: &Runtime, name: &str) -> Result<Option<Value>> {
        let bounds = [("start", self.start), ("stop", self.stop), ("step", self.step)];
        Ok(bounds.into_iter().find(|(known, _)| *known == name).map(|(_, bound)| bound.into()))
    }

    fn item(&self, _: &Runtime, key: &Value) -> Result<Option<Value>> {
        Ok(position(key, self.length).map(|index| self.nth(index).into()))
    }

    fn contains(&self, _: &Runtime, key: &Value) -> Option<bool> {
        let index = (i128::from(key.as_int()?) - i128::from(self.start)) / i128::from(self.step);
        Some(
            usize::try_from(index)
                .is_ok_and(|index| index < self.length && key.as_int() == Some(self.nth(index))),
        )
    }
}
