//! `for`.

use std::rc::Rc;
use std::sync::Arc;

use brine_value::{Result, Value};

use super::Evaluator;
use super::frame::{Closure, Frame};
use super::loop_variable::LoopVariable;
use super::statements::Flow;
use crate::output::Output;
use crate::syntax::tree::Loop;
use crate::{Items, Runtime, iterate};

/// The items that pass a loop's test. Each is tested only when its turn comes, or when `loop` looks ahead.
pub struct Passes {
    items: Items,
    definition: Arc<Loop>,
    frame: Rc<Frame>,
}

impl Passes {
    pub fn next(&mut self, runtime: &Runtime) -> Result<Option<Value>> {
        let evaluator = Evaluator { runtime, frame: &self.frame };
        for item in &mut self.items {
            runtime.step()?;
            let item = item?;
            let Some((target, test)) = &self.definition.filter else { return Ok(Some(item)) };
            evaluator.assign(target, item.clone())?;
            if evaluator.holds(test)? {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }
}

/// What `loop(items)` runs again.
pub struct Recursion {
    definition: Arc<Loop>,
    closure: Closure,
    pub depth: usize,
}

impl Recursion {
    pub fn descend(&self, runtime: &Runtime, items: &Value) -> Result<Value> {
        let next = Self {
            definition: self.definition.clone(),
            closure: self.closure.clone(),
            depth: self.depth + 1,
        };
        Evaluator::capture(
            runtime,
            self.closure.new_frame(self.definition.frame_size),
            |evaluator, output| evaluator.passes(&self.definition, items, Some(next), output).map(drop),
        )
    }
}

impl Evaluator<'_> {
    pub(super) fn for_loop(
        &self,
        definition: &Arc<Loop>,
        items: &Value,
        output: &mut Output,
    ) -> Result<Flow> {
        if !definition.is_recursive {
            return self.passes(definition, items, None, output);
        }
        let recursion = Recursion { definition: definition.clone(), closure: self.closure(), depth: 0 };
        let frame = recursion.closure.new_frame(definition.frame_size);
        Evaluator::enter(self.runtime, frame, |evaluator| {
            evaluator.passes(definition, items, Some(recursion), output)
        })
    }

    fn passes(
        &self,
        definition: &Arc<Loop>,
        items: &Value,
        recursion: Option<Recursion>,
        output: &mut Output,
    ) -> Result<Flow> {
        let mut passes =
            Passes { items: iterate(items)?, definition: definition.clone(), frame: self.frame.clone() };
        let finished_a_pass = match definition.loop_slot {
            None => self.each(definition, output, &mut || passes.next(self.runtime)),
            Some(slot) => {
                let variable = LoopVariable::new(passes, recursion);
                self.frame.set(slot, Some(crate::dynamic(variable.clone())));
                let result = self.each(definition, output, &mut || variable.advance(self.runtime));
                variable.finish();
                result
            }
        };
        if finished_a_pass? { Ok(Flow::Finished) } else { self.scope(&definition.otherwise, output) }
    }

    /// Says whether any pass reached the end of the body: as in Jinja, `else` runs if none did.
    fn each(
        &self,
        definition: &Loop,
        output: &mut Output,
        next: &mut dyn FnMut() -> Result<Option<Value>>,
    ) -> Result<bool> {
        let mut finished_a_pass = false;
        while let Some(item) = next()? {
            self.assign(&definition.target, item)?;
            match self.scope(&definition.scope, output)? {
                Flow::Finished => finished_a_pass = true,
                Flow::Continue => {}
                Flow::Break => break,
            }
        }
        Ok(finished_a_pass)
    }
}
