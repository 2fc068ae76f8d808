//! Python's equality, hashing and ordering.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};

use crate::limits::MAX_DEPTH;
use crate::{Dict, List, Result, Value, bail};

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        equal(self, other, 0)
    }
}

/// As in Python, a NaN can be stored in a dict though it equals nothing.
impl Eq for Value {}

impl PartialEq<str> for Value {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq for Dict {
    fn eq(&self, other: &Self) -> bool {
        equal_dicts(self, other, 0)
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        equal_items(&self.items(), &other.items(), 0)
    }
}

/// Two distinct cyclic values are unequal, where Python raises `RecursionError`.
fn equal(a: &Value, b: &Value, depth: usize) -> bool {
    match (a, b) {
        (Value::Str(a) | Value::Markup(a), Value::Str(b) | Value::Markup(b)) => a == b,
        (Value::None, Value::None) => true,
        (Value::Bytes(a), Value::Bytes(b)) => a == b,
        (Value::List(a), Value::List(b)) => a.id() == b.id() || equal_items(&a.items(), &b.items(), depth),
        (Value::Tuple(a), Value::Tuple(b)) => a.id() == b.id() || equal_items(a, b, depth),
        (Value::Dict(a), Value::Dict(b)) | (Value::Set(a), Value::Set(b)) => equal_dicts(a, b, depth),
        (Value::Object(a), Value::Object(b)) => Rc::ptr_eq(a, b),
        _ => order_numbers(a, b) == Some(Ordering::Equal),
    }
}

fn equal_items(a: &[Value], b: &[Value], depth: usize) -> bool {
    depth < MAX_DEPTH && a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b, depth + 1))
}

fn equal_dicts(a: &Dict, b: &Dict, depth: usize) -> bool {
    if a.id() == b.id() {
        return true;
    }
    let (a, b) = (a.entries(), b.entries());
    depth < MAX_DEPTH
        && a.len() == b.len()
        && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b, depth + 1)))
}

/// Exact, even between a float and an integer that no float can hold. `None` for NaN and non-numbers.
fn order_numbers(a: &Value, b: &Value) -> Option<Ordering> {
    if let (Some(a), Some(b)) = (a.as_int(), b.as_int()) {
        return Some(a.cmp(&b));
    }
    match a.as_float()?.partial_cmp(&b.as_float()?)? {
        Ordering::Equal => {}
        unequal => return Some(unequal),
    }
    let exact = |number: &Value| match number {
        Value::BigInt(big) => Some((**big).clone()),
        Value::Float(float) => BigInt::from_f64(*float),
        _ => number.as_int().map(BigInt::from),
    };
    Some(exact(a).cmp(&exact(b)))
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Tuple(items) => items.iter().for_each(|item| hash_shallow(item, state)),
            _ => hash_shallow(self, state),
        }
    }
}

fn hash_shallow<H: Hasher>(value: &Value, state: &mut H) {
    // Equal numbers of different types must hash alike, so all go through a float.
    let number = |float: f64| (float + 0.0).to_bits();
    match value {
        Value::Str(text) | Value::Markup(text) => text.hash(state),
        Value::Bytes(bytes) => bytes.hash(state),
        Value::Bool(flag) => number(f64::from(*flag)).hash(state),
        Value::Int(int) => number(*int as f64).hash(state),
        Value::BigInt(big) => big.to_f64().map_or(0, number).hash(state),
        Value::Float(float) => number(*float).hash(state),
        _ => state.write_u8(0),
    }
}

impl Value {
    /// Python's ordering. `None` means unordered (a NaN, or sets neither of which holds the other).
    /// `operator`, such as `"<"`, names the comparison in the error for types that have no order.
    pub fn compare(&self, other: &Self, operator: &str) -> Result<Option<Ordering>> {
        order(self, other, operator, 0)
    }

    /// Python's stable `sorted`, which unlike `slice::sort_by` tolerates an order that is not total.
    pub fn sort_by_key<T>(mut items: Vec<T>, key: fn(&T) -> &Value) -> Result<Vec<T>> {
        if items.len() < 2 {
            return Ok(items);
        }
        let right = items.split_off(items.len() / 2);
        let mut merged = Vec::with_capacity(items.len() + right.len());
        let mut left = Self::sort_by_key(items, key)?.into_iter().peekable();
        let mut right = Self::sort_by_key(right, key)?.into_iter().peekable();
        while let (Some(a), Some(b)) = (left.peek(), right.peek()) {
            let right_first = key(b).compare(key(a), "<")? == Some(Ordering::Less);
            merged.extend(if right_first { right.next() } else { left.next() });
        }
        merged.extend(left.chain(right));
        Ok(merged)
    }
}

fn order(a: &Value, b: &Value, operator: &str, depth: usize) -> Result<Option<Ordering>> {
    Ok(match (a, b) {
        (Value::Str(a) | Value::Markup(a), Value::Str(b) | Value::Markup(b)) => Some(a.cmp(b)),
        (Value::Bytes(a), Value::Bytes(b)) => Some(a.cmp(b)),
        (Value::List(a), Value::List(b)) => order_items(&a.items(), &b.items(), operator, depth)?,
        (Value::Tuple(a), Value::Tuple(b)) => order_items(a, b, operator, depth)?,
        (Value::Set(a), Value::Set(b)) => {
            let by_size = a.len().cmp(&b.len());
            let (small, large) = if by_size.is_le() { (a, b) } else { (b, a) };
            small.entries().keys().all(|member| large.contains(member)).then_some(by_size)
        }
        _ if a.as_float().is_some() && b.as_float().is_some() => order_numbers(a, b),
        _ => {
            let (a, b) = (a.type_name(), b.type_name());
            bail!(Type, "'{operator}' not supported between instances of '{a}' and '{b}'")
        }
    })
}

fn order_items(a: &[Value], b: &[Value], operator: &str, depth: usize) -> Result<Option<Ordering>> {
    if depth >= MAX_DEPTH {
        bail!(Limit, "Cannot compare values nested more than {MAX_DEPTH} levels deep");
    }
    match a.iter().zip(b).find(|(a, b)| a != b) {
        Some((a, b)) => order(a, b, operator, depth + 1),
        None => Ok(Some(a.len().cmp(&b.len()))),
    }
}
