//! Which returns count as the same, for `salt --group` and the console.

use brine_value::Data;

/// With keys in order, and without those that differ in every run of a state.
pub fn comparable(data: &Data) -> Data {
    without(data, &[])
}

fn without(data: &Data, left_out: &[&str]) -> Data {
    let Data::Map(entries) = data else {
        return data
            .as_list()
            .map_or_else(|| data.clone(), |all| Data::list(all.iter().map(|it| without(it, &[]))));
    };
    let is_report = data.get("__run_num__").is_some();
    let left_out = if is_report { &["duration", "start_time"] } else { left_out };
    let within = |key: &Data| if is_report && key.as_str() == Some("changes") { &["pid"][..] } else { &[] };
    let kept = entries.iter().filter(|(key, _)| !key.as_str().is_some_and(|key| left_out.contains(&key)));
    let mut kept: Vec<_> = kept.map(|(key, value)| (key.clone(), without(value, within(key)))).collect();
    kept.sort_by_cached_key(|(key, _)| key.to_string());
    Data::Map(kept.into())
}
