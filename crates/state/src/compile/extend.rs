//! `extend`: changing a declaration from elsewhere. The `_in` requisites and `use` work through it too.

use std::collections::BTreeSet;

use brine_text::suggest;
use brine_value::{List, Str, Value, dict};
use foldhash::HashMap;

use super::exclude::excluded_files;
use super::findings::Spot;
use super::high::{Bodies, Declaration, High, Home, Item, MAX_ARGUMENTS};
use super::{Fault, Reference, first_entry};
use crate::keywords;

pub fn apply(high: &mut High) {
    let excluded = excluded_files(&high.exclusions);
    let mut finder = Finder::default();
    for (id, extension) in std::mem::take(&mut high.extensions) {
        let Some(first) = extension.declarations.first() else { continue };
        if extension.home.sls.as_ref().is_some_and(|sls| excluded.contains(sls)) {
            continue;
        }
        let by_id = high.bodies.get_index_of(&id);
        let Some(target) = by_id.or_else(|| finder.only(&high.bodies, &first.module, &id)) else {
            cannot_extend(high, ("extend", "id".into()), &id, &extension.home, extension.spot);
            continue;
        };
        for declaration in extension.declarations {
            finder.learn(target, &declaration);
            let declarations = &mut high.bodies[target].declarations;
            match declarations.iter_mut().find(|existing| existing.module == declaration.module) {
                Some(existing) if declaration.malformed.is_none() => merge(existing, declaration.items),
                Some(existing) => *existing = declaration,
                None => declarations.push(declaration),
            }
        }
    }
}

pub fn cannot_extend(
    high: &mut High,
    (keyword, kind): (&'static str, Str),
    id: &Value,
    home: &Home,
    spot: Spot,
) {
    let (saltenv, sls) = (home.saltenv_name(), home.sls.as_deref().unwrap_or("base"));
    let sentence = format!(
        "Cannot extend ID '{id}' in '{saltenv}:{sls}'. It is not part of the high state.\nThis is likely due \
         to a missing include statement or an incorrectly typed ID.\nEnsure that a state with an ID of \
         '{id}' is available\nin environment '{saltenv}' and to SLS '{sls}'"
    );
    let ids = high.bodies.keys().filter_map(Value::as_str);
    let hint = high.findings.advise(|| match (high.bodies.get(id), suggest::closest(&id.to_str(), ids)) {
        (Some(body), _) => {
            let modules: Vec<_> = body.declarations.iter().map(|it| it.module.clone()).collect();
            format!("'{id}' exists, but its state module is '{}'", modules.join("', '"))
        }
        (None, Some(known)) => format!("did you mean '{known}'?"),
        (None, None) => "name a state by its ID, or by a name that only one state has".into(),
    });
    let fault = Fault::MissingTarget(Reference { keyword, kind, name: id.to_str() });
    high.findings.fault(fault, spot, sentence, hint);
}

/// Lays items over a declaration: requisites add up, and anything else replaces what is there.
/// It gives up on one with too many arguments, which is refused before it could run.
pub fn merge(declaration: &mut Declaration, items: Vec<Item>) {
    for item in items {
        if declaration.items.len() > MAX_ARGUMENTS {
            return;
        }
        let mut is_merged = false;
        let entry = first_entry(&item.value);
        for existing in &mut declaration.items {
            match (&entry, first_entry(&existing.value)) {
                (Some((key, added)), Some((old_key, old))) if *key == old_key => {
                    match (key.as_str().is_some_and(keywords::is_requisite), old.as_list(), added.as_list()) {
                        (true, Some(old), Some(added)) => append(existing, key, old, added),
                        _ => *existing = item.clone(),
                    }
                    is_merged = true;
                }
                (Some((key, _)), Some((old_key, _))) if key == "name" && old_key == "names" => {
                    *existing = item.clone();
                }
                _ if item.value.as_str().is_some() && existing.value.as_str().is_some() => {
                    *existing = item.clone();
                    is_merged = true;
                }
                _ => {}
            }
        }
        if !is_merged {
            declaration.items.push(item);
        }
    }
}

fn append(item: &mut Item, key: &Value, old: &List, added: &List) {
    let added = added.to_vec();
    if item.is_own_list {
        return old.items_mut().extend(added);
    }
    let joined: List = old.to_vec().into_iter().chain(added).collect();
    *item = Item { value: dict! { key => joined }.into(), spot: item.spot, is_own_list: true };
}

/// Finds the states of a module that have some text as the value of an argument, `name` or any other.
/// The index is built on first use, and may hold states that no longer qualify.
#[derive(Default)]
pub struct Finder(Option<HashMap<(Str, Str), BTreeSet<usize>>>);

impl Finder {
    /// Positions in `bodies`, once for each argument that matches.
    pub fn all(&mut self, bodies: &Bodies, module: &Str, name: &Value) -> Vec<usize> {
        if self.0.is_none() {
            self.0 = Some(HashMap::default());
            for (position, body) in bodies.values().enumerate() {
                body.declarations.iter().for_each(|declaration| self.learn(position, declaration));
            }
        }
        let candidates = self.0.as_ref().and_then(|index| index.get(&(module.clone(), name.to_str())));
        let matches = |&position: &usize| {
            let items = bodies[position].declaration(module).into_iter().flat_map(|it| &it.items);
            items.filter_map(Item::only_entry).filter(|(_, value)| value == name).map(move |_| position)
        };
        candidates.into_iter().flatten().flat_map(matches).collect()
    }

    pub fn only(&mut self, bodies: &Bodies, module: &Str, name: &Value) -> Option<usize> {
        if let [only] = self.all(bodies, module, name)[..] { Some(only) } else { None }
    }

    fn learn(&mut self, position: usize, declaration: &Declaration) {
        let Some(index) = &mut self.0 else { return };
        for (_, value, _) in declaration.arguments().filter(|(_, value, _)| value.as_str().is_some()) {
            index.entry((declaration.module.clone(), value.to_str())).or_default().insert(position);
        }
    }
}
