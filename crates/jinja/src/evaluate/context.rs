//! The variables that templates share by name: with their blocks, their parents and their importers.

use std::cell::RefCell;
use std::rc::Rc;

use brine_value::{Str, Value};
use foldhash::HashMap;

use crate::runtime::{Cyclic, File};

pub type Variables = HashMap<Str, Value>;

#[derive(Default)]
pub struct Context {
    /// What was assigned at the top level, and whether an importer may have it.
    assigned: RefCell<HashMap<Str, (Value, bool)>>,
    inherited: RefCell<Variables>,
    /// The template that was asked for, and then each that it extends.
    pub lineage: RefCell<Vec<Rc<File>>>,
    /// Whether it was imported without context.
    pub is_isolated: bool,
}

impl Context {
    pub fn new(inherited: impl IntoIterator<Item = (Str, Value)>) -> Rc<Self> {
        Rc::new(Self { inherited: RefCell::new(inherited.into_iter().collect()), ..Self::default() })
    }

    pub fn isolated(variables: Vec<(Str, Value)>) -> Rc<Self> {
        let inherited = RefCell::new(variables.into_iter().collect());
        Rc::new(Self { inherited, is_isolated: true, ..Self::default() })
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        let assigned = self.assigned.borrow().get(name).map(|(value, _)| value.clone());
        assigned.or_else(|| self.inherited.borrow().get(name).cloned())
    }

    pub fn assign(&self, name: &Str, value: Value, is_exported: bool) {
        let is_exported = is_exported && !name.starts_with('_');
        self.assigned.borrow_mut().insert(name.clone(), (value, is_exported));
    }

    /// Every variable, as it is at this moment.
    pub fn snapshot(&self) -> Variables {
        let mut all = self.inherited.borrow().clone();
        all.extend(self.assigned.borrow().iter().map(|(name, (value, _))| (name.clone(), value.clone())));
        all
    }

    pub fn exports(&self) -> Variables {
        let assigned = self.assigned.borrow();
        let exported = assigned.iter().filter(|(_, (_, is_exported))| *is_exported);
        exported.map(|(name, (value, _))| (name.clone(), value.clone())).collect()
    }
}

impl Cyclic for Context {
    fn release(&self) {
        self.assigned.take();
        self.inherited.take();
    }
}
