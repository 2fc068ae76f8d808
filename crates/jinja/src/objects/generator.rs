//! Python's one-shot iterators.

use std::cell::RefCell;
use std::collections::VecDeque;

use brine_value::limits::MAX_ITEMS;
use brine_value::{Error, List, Object, Result, Value};

use crate::iteration::too_many_items;

/// A value that is always true, has no length, and gives its items once.
///
/// The items are worked out at once. A failure waits its turn, so a reader that stops early never meets it.
pub fn generator(type_name: &'static str, source: impl IntoIterator<Item = Result<Value>>) -> Value {
    let mut items = VecDeque::new();
    let failure = source.into_iter().try_for_each(|item| {
        if items.len() >= MAX_ITEMS {
            return Err(too_many_items());
        }
        items.push_back(item?);
        Ok(())
    });
    Value::object(Generator { type_name, items: RefCell::new(items), failure: failure.err() })
}

pub(crate) struct Generator {
    type_name: &'static str,
    items: RefCell<VecDeque<Value>>,
    pub(crate) failure: Option<Error>,
}

impl Generator {
    pub(crate) fn next(&self) -> Option<Result<Value>> {
        let item = self.items.borrow_mut().pop_front();
        item.map(Ok).or_else(|| self.failure.clone().map(Err))
    }

    fn drain(&self) -> List {
        Vec::from(self.items.take()).into()
    }
}

impl Object for Generator {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn to_plain(&self) -> Option<Value> {
        self.failure.is_none().then(|| self.drain().into())
    }
}

impl Drop for Generator {
    /// A list frees deeply nested items without recursion.
    fn drop(&mut self) {
        self.drain();
    }
}
