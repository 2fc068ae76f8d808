//! The `grains` module: the functions that read.

mod change;

use brine_runtime::prelude::*;
use brine_value::traverse;

use self::change::{APPEND, DELKEY, DELVAL, REMOVE, SET, SETVAL, SETVALS};
use crate::lookup_table::{self, Layers};

pub static MODULE: Module = Module::new(
    "grains",
    &[
        &GET, &HAS_VALUE, &EQUALS, &ITEMS, &ITEM, &LS, &FILTER_BY, &SETVALS, &SETVAL, &SET, &APPEND, &REMOVE,
        &DELVAL, &DELKEY,
    ],
)
.aliases(&[("fetch", &GET)]);

fn lookup(view: &View, key: &Value, delimiter: &str) -> Option<Value> {
    traverse::get_by(&view.grains().into(), key, delimiter)
}

/// Returns the grain at a path such as `ip4_interfaces:eth0:0`, or `default` if there is none.
/// With `ordered=False` it is a copy, which can be changed freely.
///
///     salt '*' grains.get os_family
#[function]
fn get(
    view: &View,
    key: Value,
    #[default("")] default: Value,
    #[default(":")] delimiter: &str,
    #[default(true)] ordered: bool,
) -> Result<Value> {
    let found = lookup(view, &key, delimiter).map(|grain| if ordered { grain } else { grain.deep_copy() });
    Ok(found.unwrap_or(default))
}

/// Tells whether there is a grain at a path.
///
///     salt '*' grains.has_value roles
#[function]
fn has_value(view: &View, key: Value) -> Result<bool> {
    Ok(lookup(view, &key, ":").is_some())
}

/// Tells whether the grain at a path and a value are the same when written as text.
///
///     salt '*' grains.equals osmajorrelease 12
#[function]
fn equals(view: &View, key: Value, value: Value) -> Result<bool> {
    Ok(lookup(view, &key, ":").unwrap_or_else(|| "".into()).to_str() == value.to_str())
}

/// Returns every grain. `sanitize` hides the machine's names and the end of its serial number.
///
///     salt '*' grains.items sanitize=True
#[function]
fn items(view: &View, #[default(false)] sanitize: Value) -> Result<Dict> {
    Ok(sanitized(view.grains().copy(), &sanitize))
}

/// Returns a dict of the grains at the given paths. It takes `default`, `delimiter` and `sanitize`.
///
///     salt '*' grains.item os osrelease
#[function]
fn item(view: &View, args: Rest, kwargs: Keywords) -> Result<Dict> {
    let option = |name, default: &str| kwargs.0.get(name).unwrap_or_else(|| default.into());
    let (default, delimiter) = (option("default", ""), option("delimiter", ":").to_str());
    let found =
        args.0.iter().map(|key| (key, lookup(view, key, &delimiter).unwrap_or_else(|| default.clone())));
    Ok(sanitized(found.collect(), &option("sanitize", "")))
}

fn sanitized(grains: Dict, sanitize: &Value) -> Dict {
    if !sanitize.as_str().map_or(sanitize.is_true(), |text| text.eq_ignore_ascii_case("true")) {
        return grains;
    }
    for (name, value) in grains.pairs() {
        let stand_in = match name.as_str() {
            Some("fqdn" | "id") => "MINION.DOMAINNAME".into(),
            Some("host" | "localhost" | "nodename") => "MINION".into(),
            Some("domain") => "DOMAINNAME".into(),
            Some("serialnumber") => {
                let serial = value.to_str();
                let kept = serial.chars().count() * 3 / 4;
                serial
                    .chars()
                    .enumerate()
                    .map(|(index, c)| if index < kept { c } else { 'X' })
                    .collect::<String>()
            }
            _ => continue,
        };
        grains.insert(name, stand_in);
    }
    grains
}

/// Lists the names of all grains.
///
///     salt '*' grains.ls
#[function]
fn ls(view: &View) -> Result<Vec<Value>> {
    let mut names = view.grains().keys();
    names.sort_by_key(Value::to_str);
    Ok(names)
}

/// Picks the entry of `lookup_dict` whose key, a glob, matches a grain.
///
/// `default` names the entry to use when none matches, `base` names one that the result is merged over,
/// and `merge` is a dict to merge over the result.
///
///     salt '*' grains.filter_by '{Debian: apache2, RedHat: httpd}'
#[function]
fn filter_by(
    view: &View,
    lookup_dict: Dict,
    #[default("os_family")] grain: Value,
    #[group] layers: Layers,
) -> Result<Value> {
    lookup_table::choose(&lookup_dict, view.grains(), &grain, &layers)
}
