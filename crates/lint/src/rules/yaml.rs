//! What YAML reads otherwise than it looks.

use std::collections::{HashMap, HashSet};

use brine_runtime::{Origins, Rendered};
use brine_state::compile::first_entry;
use brine_value::{Dict, List, Place, Value};

use super::{NO_EFFECT, UNDER_INDENTED, YAML_TRAP};
use crate::finding::Finding;
use crate::recorder::Tree;

/// Arguments of states that take text, or a list or dict of texts.
#[rustfmt::skip]
const TEXT_ARGUMENTS: [&str; 17] = [
    "name", "names", "value", "contents", "content", "text", "repl", "user", "group", "password", "pkgs", "env",
    "sections", "key_values", "data", "C", "country",
];
/// In data, a key that holds one of these is taken to want a boolean.
#[rustfmt::skip]
const FLAG_WORDS: [&str; 16] = [
    "able", "use", "is_", "has_", "manage", "install", "allow", "force", "create", "remove", "purge", "auto", "debug",
    "active", "verify", "ssl",
];
/// ID, function, item, argument.
const ARGUMENT_DEPTH: usize = 3;

struct Walk<'a> {
    origins: &'a dyn Origins,
    tree: Tree,
    seen: HashSet<usize>,
    found: Vec<Finding>,
}

pub fn traps(rendered: &Rendered, tree: Tree) -> Vec<Finding> {
    let mut walk = Walk { origins: &*rendered.origins, tree, seen: HashSet::new(), found: Vec::new() };
    walk.container(&rendered.data, 0, "");
    walk.found
}

impl Walk<'_> {
    /// `argument` is the state's argument that it lies under.
    fn container(&mut self, container: &Value, depth: usize, argument: &str) {
        let (id, members) = match container {
            Value::Dict(dict) => (dict.id(), dict.pairs()),
            Value::List(list) => {
                (list.id(), list.to_vec().into_iter().map(|item| (Value::None, item)).collect())
            }
            _ => return,
        };
        if !self.seen.insert(id) || depth > brine_value::limits::MAX_DEPTH {
            return;
        }
        let is_argument = self.tree == Tree::States && depth == ARGUMENT_DEPTH;
        if let (true, Value::Dict(item)) = (is_argument, container) {
            self.found.extend(under_indented(item, self.origins));
        }
        if let (Tree::States, true, Value::List(items)) = (self.tree, depth + 1 == ARGUMENT_DEPTH, container)
        {
            self.found.extend(repeated_arguments(items, self.origins));
        }
        for (index, (key, value)) in members.iter().enumerate() {
            let name = key.as_str().unwrap_or_default();
            let argument = if is_argument { name } else { argument };
            let wants_text = value.as_bool().is_some()
                && (TEXT_ARGUMENTS.contains(&argument) || (!is_argument && !is_flag(name)));
            let place = || self.origins.place(id, index);
            let traps = [
                trap(key, "", true, place),
                trap(value, name, wants_text, place),
                no_break_space(name, place),
            ];
            self.found.extend(traps.into_iter().flatten());
            self.container(value, depth + 1, argument);
        }
    }
}

fn is_flag(key: &str) -> bool {
    // A capital marks a directive of another program, such as PermitRootLogin.
    !key.starts_with(char::is_uppercase) && FLAG_WORDS.iter().any(|word| key.contains(word))
}

fn trap(value: &Value, key: &str, wants_text: bool, place: impl Fn() -> Option<Place>) -> Option<Finding> {
    let is_suspect =
        matches!(value, Value::Int(_) | Value::Float(_)) || (wants_text && value.as_bool().is_some());
    if !is_suspect {
        return None;
    }
    let place = place()?;
    let line = place.source.as_deref()?.split(" #").next()?;
    let words = line.split([' ', ',', '[', ']', '{', '}']).map(|word| word.strip_suffix(':').unwrap_or(word));
    let (word, reading) =
        words.filter_map(|word| Some((word, misreading(word, value, key)?))).find(|(word, _)| {
            brine_yaml::load(word).is_ok_and(|read| read == *value && read.type_name() == value.type_name())
        })?;
    let or_flag =
        if value.as_bool().is_some() { format!(", or {value} if you mean that") } else { String::new() };
    let fix = format!("write '{word}' in quotes{or_flag}");
    Some(YAML_TRAP.finding(format!("YAML reads {word} as {reading}"), fix).at(Some(place.clone())))
}

fn misreading(word: &str, value: &Value, key: &str) -> Option<String> {
    let is_mode = ["mode", "mask", "perm"].iter().any(|part| key.contains(part));
    let decimals = word.split_once('.').map_or("", |(_, decimals)| decimals);
    match value {
        Value::Bool(_) if ["yes", "no", "on", "off"].contains(&&*word.to_lowercase()) => {
            Some(format!("the boolean {value}"))
        }
        Value::Bool(_) => None,
        _ if word.contains(':') => Some(format!("{value}, a number in base 60")),
        Value::Float(_) if decimals.len() > 1 && decimals.ends_with('0') => {
            Some(format!("the number {value}"))
        }
        Value::Int(_) if word.len() > 4 && word.starts_with('0') && !word.starts_with("0x") && !is_mode => {
            Some(format!("the number {value}"))
        }
        _ => None,
    }
}

fn no_break_space(key: &str, place: impl Fn() -> Option<Place>) -> Option<Finding> {
    let message = "This line has a no-break space (U+00A0), which YAML takes for a part of the key";
    key.contains('\u{a0}')
        .then(|| YAML_TRAP.finding(message, "type the spaces of this line again").at(place()))
}

/// Two spaces under `- context:` line up with `context` itself.
fn under_indented(item: &Dict, origins: &dyn Origins) -> Option<Finding> {
    let (argument, value) = first_entry(&item.into())?;
    let second = item.keys().into_iter().nth(1).filter(|_| value.is_none())?;
    let message = format!("'{second}' stands beside '{argument}', which is therefore empty");
    let finding =
        UNDER_INDENTED.finding(message, format!("indent the keys of '{argument}' by two more spaces"));
    Some(finding.at(origins.place(item.id(), 1)).also(origins.place(item.id(), 0), "this gets no value"))
}

/// The last one counts, except for those that the compiler gathers.
fn repeated_arguments(items: &List, origins: &dyn Origins) -> Vec<Finding> {
    let (mut seen, mut found) = (HashMap::new(), Vec::new());
    for item in items.to_vec() {
        let (Some(entry), Some((key, value))) = (item.as_dict(), first_entry(&item)) else { continue };
        let key = key.to_str();
        let is_gathered = key.ends_with("_in") || ["names", "use", "prereq"].contains(&&*key);
        let earlier = seen.insert(key.clone(), (entry.id(), value.clone()));
        if let Some((id, _)) = earlier.filter(|(_, earlier)| !is_gathered && *earlier != value) {
            let message = format!("'{key}' is given twice, and only the last counts");
            let fix = if &*key == "name" { "list both under '- names:'" } else { "merge the two into one" };
            let finding = NO_EFFECT.finding(message, fix).at(origins.place(entry.id(), 0));
            found.push(finding.also(origins.place(id, 0), "this is lost"));
        }
    }
    found
}
