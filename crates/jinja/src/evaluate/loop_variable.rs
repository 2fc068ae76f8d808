//! `loop`.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use brine_text::suggest;
use brine_value::{Args, Object, Result, Value, bail};

use super::loops::{Passes, Recursion};
use crate::{Dynamic, Runtime, bind, callable};

const ATTRIBUTES: &[&str] = &[
    "index",
    "index0",
    "revindex",
    "revindex0",
    "first",
    "last",
    "length",
    "depth",
    "depth0",
    "previtem",
    "nextitem",
    "cycle",
    "changed",
];

#[derive(Clone)]
pub struct LoopVariable(Rc<State>);

#[derive(Default)]
struct State {
    /// It is taken out while in use, as the loop's test could reach this very object.
    passes: Cell<Option<Passes>>,
    ahead: RefCell<VecDeque<Value>>,
    /// Counted from 1.
    index: Cell<usize>,
    previous: RefCell<Option<Value>>,
    current: RefCell<Option<Value>>,
    last_changed: RefCell<Option<Vec<Value>>>,
    recursion: Option<Recursion>,
}

impl LoopVariable {
    pub fn new(passes: Passes, recursion: Option<Recursion>) -> Self {
        Self(Rc::new(State { passes: Cell::new(Some(passes)), recursion, ..State::default() }))
    }

    pub fn advance(&self, runtime: &Runtime) -> Result<Option<Value>> {
        let seen = self.0.ahead.borrow_mut().pop_front();
        let item = if seen.is_some() { seen } else { self.pull(runtime)? };
        if item.is_some() {
            self.0.previous.replace(self.0.current.replace(item.clone()));
            self.0.index.set(self.0.index.get() + 1);
        }
        Ok(item)
    }

    /// Lets go of the frame, which holds this object in turn.
    pub fn finish(&self) {
        self.0.passes.take();
        self.0.last_changed.take();
    }

    fn pull(&self, runtime: &Runtime) -> Result<Option<Value>> {
        let Some(mut passes) = self.0.passes.take() else { return Ok(None) };
        let item = passes.next(runtime);
        self.0.passes.set(Some(passes));
        item
    }

    /// How many passes are still to come, counting no further than `enough`.
    fn remaining(&self, runtime: &Runtime, enough: usize) -> Result<usize> {
        while self.0.ahead.borrow().len() < enough {
            let Some(item) = self.pull(runtime)? else { break };
            self.0.ahead.borrow_mut().push_back(item);
        }
        Ok(self.0.ahead.borrow().len())
    }

    fn cycle(&self, choices: &[Value]) -> Result<Value> {
        let position = self.0.index.get().saturating_sub(1).checked_rem(choices.len());
        let Some(choice) = position.and_then(|position| choices.get(position)) else {
            bail!(Type, "no items for cycling given")
        };
        Ok(choice.clone())
    }

    fn changed(&self, values: Vec<Value>) -> bool {
        self.0.last_changed.replace(Some(values.clone())) != Some(values)
    }
}

impl Object for LoopVariable {
    fn type_name(&self) -> &'static str {
        "LoopContext"
    }
}

impl Dynamic for LoopVariable {
    fn attribute(&self, runtime: &Runtime, name: &str) -> Result<Option<Value>> {
        let (index, this) = (self.0.index.get(), self.clone());
        let depth = self.0.recursion.as_ref().map_or(0, |recursion| recursion.depth);
        let all_remaining = || self.remaining(runtime, usize::MAX);
        Ok(Some(match name {
            "index" => index.into(),
            "index0" => index.saturating_sub(1).into(),
            "first" => (index == 1).into(),
            "last" => (self.remaining(runtime, 1)? == 0).into(),
            "length" => (index + all_remaining()?).into(),
            "revindex" => (all_remaining()? + 1).into(),
            "revindex0" => all_remaining()?.into(),
            "depth" => (depth + 1).into(),
            "depth0" => depth.into(),
            "previtem" => self
                .0
                .previous
                .borrow()
                .clone()
                .unwrap_or_else(|| runtime.undefined("there is no previous item")),
            "nextitem" => {
                self.remaining(runtime, 1)?;
                self.0
                    .ahead
                    .borrow()
                    .front()
                    .cloned()
                    .unwrap_or_else(|| runtime.undefined("there is no next item"))
            }
            "cycle" => callable(name, move |_, args| this.cycle(&args.positional)),
            "changed" => callable(name, move |_, args| Ok(this.changed(args.positional).into())),
            _ => return Ok(None),
        }))
    }

    fn class_path(&self) -> &'static str {
        "jinja2.runtime.LoopContext"
    }

    fn hint(&self, name: &str) -> Option<String> {
        suggest::closest(name, ATTRIBUTES).map(|known| format!("did you mean '{known}'?"))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, runtime: &Runtime, args: Args) -> Result<Value> {
        let ([items], []) = bind("loop", args, ["iterable"], [])?;
        match &self.0.recursion {
            Some(recursion) => recursion.descend(runtime, &items),
            None => bail!(Type, "The loop must have the 'recursive' marker to be called recursively."),
        }
    }
}
