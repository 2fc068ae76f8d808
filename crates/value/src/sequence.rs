//! Python's `list` and `tuple`.

use std::cell::{Ref, RefCell, RefMut};
use std::ops::Deref;
use std::rc::Rc;

use crate::{Value, teardown};

#[derive(Default)]
struct Items(Vec<Value>);

impl Drop for Items {
    fn drop(&mut self) {
        teardown::release(std::mem::take(&mut self.0));
    }
}

/// A shared, mutable list: a clone is another name for the same list.
#[derive(Clone, Default)]
pub struct List(Rc<RefCell<Items>>);

impl List {
    pub fn new() -> Self {
        Self::default()
    }

    /// Borrows the items. Hold it across nothing that could change this list; use [`Self::to_vec`] there.
    pub fn items(&self) -> Ref<'_, Vec<Value>> {
        Ref::map(self.0.borrow(), |items| &items.0)
    }

    pub fn items_mut(&self) -> RefMut<'_, Vec<Value>> {
        RefMut::map(self.0.borrow_mut(), |items| &mut items.0)
    }

    pub fn to_vec(&self) -> Vec<Value> {
        self.items().clone()
    }

    pub fn len(&self) -> usize {
        self.items().len()
    }

    pub fn is_empty(&self) -> bool {
        self.items().is_empty()
    }

    pub fn get(&self, index: usize) -> Option<Value> {
        self.items().get(index).cloned()
    }

    pub fn push(&self, item: impl Into<Value>) {
        let item = item.into();
        self.items_mut().push(item);
    }

    /// Python's `id`: equal for aliases, and unique while the list lives.
    pub fn id(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self(Rc::new(RefCell::new(Items(items))))
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}

#[derive(Clone, Default)]
pub struct Tuple(Rc<Items>);

impl Tuple {
    pub fn id(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }
}

impl Deref for Tuple {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.0
    }
}

impl From<Vec<Value>> for Tuple {
    fn from(items: Vec<Value>) -> Self {
        Self(Rc::new(Items(items)))
    }
}

impl<T: Into<Value>> FromIterator<T> for Tuple {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}
