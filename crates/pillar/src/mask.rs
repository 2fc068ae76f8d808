//! Hiding values from whoever reads an answer.

pub use brine_secrets::MASK;
use brine_value::{Data, Result, Value};

/// A copy with the same keys, in which every value that is not empty is hidden.
pub fn masked(value: &Value) -> Result<Value> {
    Ok(map_scalars(&value.freeze()?, &|scalar| if scalar.is_true() { MASK.into() } else { scalar }))
}

pub fn map_scalars(data: &Data, change: &dyn Fn(Value) -> Value) -> Value {
    match data {
        Data::List(items) => Value::List(items.iter().map(|item| map_scalars(item, change)).collect()),
        Data::Map(entries) => {
            Value::Dict(entries.iter().map(|(key, value)| (key.thaw(), map_scalars(value, change))).collect())
        }
        scalar => change(scalar.thaw()),
    }
}
