//! The `match` module, which tries targets on this minion.

use brine_pillar::top::is_targeted;
use brine_runtime::prelude::*;

use crate::lookup_table::overlay;

pub static MODULE: Module = Module::new(
    "match",
    &[
        &COMPOUND,
        &GLOB,
        &LIST,
        &PCRE,
        &GRAIN,
        &GRAIN_PCRE,
        &PILLAR,
        &PILLAR_PCRE,
        &IPCIDR,
        &FILTER_BY,
        &SEARCH_BY,
        &IFELSE,
    ],
);

/// As in Salt, a target that does not parse is logged and does not match.
fn is_match(
    view: &View,
    kind: &str,
    target: &Value,
    minion_id: Option<&str>,
    delimiter: &str,
) -> Result<bool> {
    let id = minion_id.filter(|id| !id.is_empty()).unwrap_or(&view.node().id);
    match is_targeted(view, id, kind, target, delimiter) {
        Err(error) if error.kind() == ErrorKind::Invocation && brine_target::KINDS.contains(&kind) => {
            log::error!("{error}");
            Ok(false)
        }
        answer => answer,
    }
}

/// Tells whether the minion matches a compound target. `minion_id` stands in for its id.
///
///     salt '*' match.compound 'web* and G@os:Debian'
#[function]
fn compound(view: &View, tgt: Value, minion_id: Option<&str>) -> Result<bool> {
    is_match(view, "compound", &tgt, minion_id, ":")
}

/// Tells whether the minion's id, or `minion_id`, matches a glob.
///
///     salt '*' match.glob 'web*'
#[function]
fn glob(view: &View, tgt: Value, minion_id: Option<&str>) -> Result<bool> {
    is_match(view, "glob", &tgt, minion_id, ":")
}

/// Tells whether the minion's id, or `minion_id`, is in a list or among names separated by commas.
///
///     salt '*' match.list web1,web2
#[function]
fn list(view: &View, tgt: Value, minion_id: Option<&str>) -> Result<bool> {
    is_match(view, "list", &tgt, minion_id, ":")
}

/// Tells whether a regular expression matches at the start of the minion's id, or of `minion_id`.
///
///     salt '*' match.pcre 'web\d+'
#[function]
fn pcre(view: &View, tgt: Value, minion_id: Option<&str>) -> Result<bool> {
    is_match(view, "pcre", &tgt, minion_id, ":")
}

/// Tells whether a grain matches a glob, in any case.
///
///     salt '*' match.grain 'os:Deb*'
#[function]
fn grain(view: &View, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
    is_match(view, "grain", &tgt, None, delimiter)
}

/// Tells whether a grain matches a regular expression, in any case.
///
///     salt '*' match.grain_pcre 'os:(Debian|Ubuntu)'
#[function]
fn grain_pcre(view: &View, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
    is_match(view, "grain_pcre", &tgt, None, delimiter)
}

/// Tells whether a pillar value matches a glob, in any case.
///
///     salt '*' match.pillar 'role:web*'
#[function]
fn pillar(view: &View, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
    is_match(view, "pillar", &tgt, None, delimiter)
}

/// Tells whether a pillar value matches a regular expression, in any case.
///
///     salt '*' match.pillar_pcre 'role:(web|db)'
#[function]
fn pillar_pcre(view: &View, tgt: Value, #[default(":")] delimiter: &str) -> Result<bool> {
    is_match(view, "pillar_pcre", &tgt, None, delimiter)
}

/// Tells whether the minion has an address, or one in a network.
///
///     salt '*' match.ipcidr 10.0.0.0/8
#[function]
fn ipcidr(view: &View, tgt: Value) -> Result<bool> {
    is_match(view, "ipcidr", &tgt, None, ":")
}

/// How the targets of a table are read.
#[derive(Params)]
pub struct Matching {
    #[default("compound")]
    tgt_type: Str,
    minion_id: Option<Str>,
}

impl Matching {
    fn accepts(&self, view: &View, target: &Value) -> Result<bool> {
        is_match(view, self.tgt_type.trim_end_matches('_'), target, self.minion_id.as_deref(), ":")
    }
}

/// Returns the entry of `lookup` under the first target that the minion matches, with `merge` merged over it.
/// If there is none, it returns the entry that `default` names.
///
///     salt '*' match.filter_by '{web*: 80, default: 22}'
#[function]
fn filter_by(
    view: &View,
    lookup: Dict,
    #[group] matching: Matching,
    merge: Option<Value>,
    #[default(false)] merge_lists: bool,
    #[default("default")] default: Value,
) -> Result<Value> {
    for (target, entry) in lookup.pairs() {
        if matching.accepts(view, &target)? {
            return overlay(entry, merge.as_ref(), merge_lists);
        }
    }
    Ok(lookup.get(&default).unwrap_or_default())
}

/// Lists the keys of `lookup` that hold a target which the minion matches, or returns `None`.
///
///     salt '*' match.search_by '{web: [web1, web2], db: [db1]}'
#[function]
fn search_by(view: &View, lookup: Dict, #[group] matching: Matching) -> Result<Option<Vec<Value>>> {
    let mut found = Vec::new();
    for (key, targets) in lookup.pairs() {
        for target in targets.one_or_many() {
            if matching.accepts(view, &target)? {
                found.push(key.clone());
            }
        }
    }
    Ok((!found.is_empty()).then_some(found))
}

/// Takes pairs of a target and a value, then a default, and returns the value of the first target that
/// the minion matches. `True` and `False` can stand for targets.
///
///     salt '*' match.ifelse 'web*' 80 'db*' 5432 22
#[function]
fn ifelse(
    view: &View,
    args: Rest,
    #[group] matching: Matching,
    merge: Option<Value>,
    #[default(false)] merge_lists: bool,
) -> Result<Value> {
    let (pairs, [default]) = args.0.as_chunks::<2>() else {
        bail!(Execution, "The ifelse function must have an odd number of arguments!");
    };
    for [target, value] in pairs {
        if target.as_bool().map_or_else(|| matching.accepts(view, target), Ok)? {
            return overlay(value.clone(), merge.as_ref(), merge_lists);
        }
    }
    Ok(default.clone())
}
