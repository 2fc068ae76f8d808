//! Lets equal parts of two minions' data be one allocation.

use std::collections::HashMap;

use brine_value::Data;

/// Equal to `data`, and made of the parts of `model` wherever those are the same.
pub(crate) fn sharing(data: &Data, model: &Data) -> Data {
    if is_same(data, model) {
        return model.clone();
    }
    let (Some(entries), Some(known)) = (data.as_map(), model.as_map()) else { return data.clone() };
    let known: HashMap<_, _> = known.iter().filter_map(|entry| Some((entry.0.as_str()?, entry))).collect();
    Data::map(entries.iter().map(|(name, value)| match name.as_str().and_then(|name| known.get(name)) {
        Some((name, other)) => (name.clone(), sharing(value, other)),
        None => (name.clone(), value.clone()),
    }))
}

/// A dict is left to its entries, so that the work stays linear however deep they nest.
fn is_same(data: &Data, model: &Data) -> bool {
    data.as_map().is_none() && data == model
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_changes_but_where_the_equal_parts_lie() {
        let grains = |id: &str| Data::map([("id", id.into()), ("cpu_flags", Data::list(["sse", "avx"]))]);
        let (model, shared) = (grains("a"), sharing(&grains("b"), &grains("a")));
        assert_eq!(shared, grains("b"));
        let flags = |grains: &Data| grains.get("cpu_flags").unwrap().as_list().unwrap().as_ptr();
        assert_eq!(flags(&sharing(&shared, &model)), flags(&model));
    }
}
