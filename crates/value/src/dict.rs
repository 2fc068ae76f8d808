//! Python's `dict`: shared, mutable and ordered, with keys of any hashable type.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use indexmap::{Equivalent, IndexMap};

use crate::{Str, Value, teardown};

pub type Entries = IndexMap<Value, Value, foldhash::fast::RandomState>;

/// Among so few keys, comparing lengths finds a text sooner than hashing it does.
const QUICKER_TO_SCAN: usize = 16;

/// Entries that cost something to work out, such as grains. A dict asks for them only when a
/// lookup misses or when it is read whole, and they never replace what it already holds.
pub trait LazyEntries {
    /// The entry for `key`, with any others that come from the same work. Empty if there is none.
    fn load(&self, key: &str) -> Vec<(Str, Value)>;

    /// Every entry that [`Self::load`] has not yet given.
    fn load_rest(&self) -> Vec<(Str, Value)>;
}

#[derive(Default)]
struct Shared {
    entries: RefCell<Entries>,
    lazy: RefCell<Option<Rc<dyn LazyEntries>>>,
    is_ordered_dict: Cell<bool>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        teardown::release(std::mem::take(self.entries.get_mut()));
    }
}

/// A clone is another name for the same dict; see [`Self::copy`] and [`Value::deep_copy`].
#[derive(Clone, Default)]
pub struct Dict(Rc<Shared>);

impl Dict {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(entries: usize) -> Self {
        Entries::with_capacity_and_hasher(entries, Default::default()).into()
    }

    /// Makes this dict fall back on `source` for the keys that it lacks.
    pub fn with_lazy(self, source: Rc<dyn LazyEntries>) -> Self {
        self.0.lazy.replace(Some(source));
        self
    }

    /// Makes this Python's `OrderedDict`, which differs only in how it is printed and dumped as YAML.
    pub fn into_ordered_dict(self) -> Self {
        self.0.is_ordered_dict.set(true);
        self
    }

    pub fn is_ordered_dict(&self) -> bool {
        self.0.is_ordered_dict.get()
    }

    pub fn get<K: Key + ?Sized>(&self, key: &K) -> Option<Value> {
        self.look_up(key.as_key())
    }

    // This and `store` are not generic, so that every crate shares one optimised copy.
    fn look_up(&self, key: KeyRef) -> Option<Value> {
        let found = key.find_in(&self.0.entries.borrow()).cloned();
        found.or_else(|| {
            let source = self.0.lazy.borrow().clone()?;
            self.add_missing(source.load(key.as_str()?));
            key.find_in(&self.0.entries.borrow()).cloned()
        })
    }

    pub fn contains<K: Key + ?Sized>(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    /// Sets an entry. One that exists keeps its position.
    pub fn insert(&self, key: impl Into<Value>, value: impl Into<Value>) {
        self.store(key.into(), value.into());
    }

    fn store(&self, key: Value, value: Value) {
        self.0.entries.borrow_mut().insert(key, value);
    }

    /// Removes an entry, keeping the order of the others.
    pub fn remove<K: Key + ?Sized>(&self, key: &K) -> Option<Value> {
        self.take(key.as_key())
    }

    fn take(&self, key: KeyRef) -> Option<Value> {
        self.entries_mut().shift_remove(&key)
    }

    /// The position of an entry.
    pub fn index_of<K: Key + ?Sized>(&self, key: &K) -> Option<usize> {
        self.entries().get_index_of(&key.as_key())
    }

    /// Borrows every entry. Hold it across nothing that could change this dict; use [`Self::pairs`] there.
    pub fn entries(&self) -> Ref<'_, Entries> {
        self.load_all();
        self.0.entries.borrow()
    }

    pub fn entries_mut(&self) -> RefMut<'_, Entries> {
        self.load_all();
        self.0.entries.borrow_mut()
    }

    pub fn pairs(&self) -> Vec<(Value, Value)> {
        self.entries().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub fn keys(&self) -> Vec<Value> {
        self.entries().keys().cloned().collect()
    }

    /// The keys so far, without asking for the entries that are worked out on demand.
    pub fn loaded_keys(&self) -> Vec<Value> {
        self.0.entries.borrow().keys().cloned().collect()
    }

    pub fn values(&self) -> Vec<Value> {
        self.entries().values().cloned().collect()
    }

    pub fn len(&self) -> usize {
        self.entries().len()
    }

    pub fn is_empty(&self) -> bool {
        let holds_none = self.0.entries.borrow().is_empty();
        holds_none && self.entries().is_empty()
    }

    /// Python's `dict.update`.
    pub fn update(&self, other: &Dict) {
        if other.is_empty() {
            return;
        }
        let pairs = other.pairs();
        self.0.entries.borrow_mut().extend(pairs);
    }

    /// A new dict of the same values.
    pub fn copy(&self) -> Self {
        self.of_same_class(self.entries().clone())
    }

    pub(crate) fn of_same_class(&self, entries: Entries) -> Self {
        let dict = Self::from(entries);
        dict.0.is_ordered_dict.set(self.is_ordered_dict());
        dict
    }

    /// A copy that shares nothing mutable with this dict.
    pub fn deep_copy(&self) -> Self {
        Value::Dict(self.clone()).deep_copy().as_dict().cloned().unwrap_or_default()
    }

    /// Python's `id`: equal for aliases, and unique while the dict lives.
    pub fn id(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    fn load_all(&self) {
        if let Some(source) = self.0.lazy.take() {
            self.add_missing(source.load_rest());
        }
    }

    fn add_missing(&self, loaded: Vec<(Str, Value)>) {
        for (key, value) in loaded {
            self.0.entries.borrow_mut().entry(Value::Str(key)).or_insert(value);
        }
    }
}

impl From<Entries> for Dict {
    fn from(entries: Entries) -> Self {
        Self(Rc::new(Shared {
            entries: RefCell::new(entries),
            lazy: RefCell::new(None),
            is_ordered_dict: Cell::new(false),
        }))
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Dict {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect::<Entries>().into()
    }
}

/// What a dict can be asked for: text, without allocating, or any value.
pub trait Key {
    #[doc(hidden)]
    fn as_key(&self) -> KeyRef<'_>;
}

#[derive(Clone, Copy)]
pub enum KeyRef<'a> {
    Text(&'a str),
    Any(&'a Value),
}

impl<'a> KeyRef<'a> {
    fn as_str(self) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Any(value) => value.as_str(),
        }
    }

    fn find_in(self, entries: &Entries) -> Option<&Value> {
        match self {
            Self::Text(_) if entries.len() <= QUICKER_TO_SCAN => {
                entries.iter().find(|(key, _)| self.equivalent(*key)).map(|(_, value)| value)
            }
            _ => entries.get(&self),
        }
    }
}

impl Hash for KeyRef<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) => text.hash(state),
            Self::Any(value) => value.hash(state),
        }
    }
}

impl Equivalent<Value> for KeyRef<'_> {
    fn equivalent(&self, key: &Value) -> bool {
        match *self {
            Self::Text(text) => key.as_str() == Some(text),
            Self::Any(value) => value == key,
        }
    }
}

impl Key for Value {
    fn as_key(&self) -> KeyRef<'_> {
        KeyRef::Any(self)
    }
}

impl<T: Key + ?Sized> Key for &T {
    fn as_key(&self) -> KeyRef<'_> {
        (**self).as_key()
    }
}

macro_rules! text_keys {
    ($($text:ty),*) => {$(
        impl Key for $text {
            fn as_key(&self) -> KeyRef<'_> {
                KeyRef::Text(self)
            }
        }
    )*};
}
text_keys!(str, String, Str);
