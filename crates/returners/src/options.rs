//! A returner's options, from wherever Salt looks for them.

use brine_runtime::prelude::*;

/// Those of `keys` that are set. Each is taken from the first of these that has it: the job's `ret_kwargs`, the
/// settings under its `ret_config`, and the usual settings. A setting is `NAME.KEY`, or `KEY` in the dict `NAME`.
pub fn read(view: &View, name: &str, keys: &[&str], job: &Dict) -> Result<Dict> {
    let alternative = job.get("ret_config").filter(Value::is_true).map(|config| format!("{config}.{name}"));
    let is_set = |value: &Value| !value.is_none() && *value != "";
    let options = Dict::new();
    for prefix in [name].into_iter().chain(alternative.as_deref()) {
        let section = view.query("config.option", args![prefix])?;
        for &key in keys {
            let flat = || view.query("config.option", args![format!("{prefix}.{key}")]);
            let value = section.get(key).map_or_else(flat, Ok)?;
            if is_set(&value) {
                options.insert(key, value);
            }
        }
    }
    job.get("ret_kwargs").iter().filter_map(Value::as_dict).for_each(|given| options.update(given));
    Ok(options)
}
