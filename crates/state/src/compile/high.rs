//! High data: states as the user declared them, by ID.

use std::rc::Rc;

use brine_value::{Dict, List, Str, Value, dict};
use indexmap::IndexMap;

use super::findings::{Findings, Spot};
use super::{Mistakes, first_entry};

pub type Bodies = IndexMap<Value, Body, foldhash::fast::RandomState>;

/// Arguments of one state. Merging compares each new one with all that are there.
pub const MAX_ARGUMENTS: usize = 1000;

/// The declarations of a run, and the mistakes met while reading them.
#[derive(Default)]
pub struct High {
    pub(super) bodies: Bodies,
    pub(super) extensions: Vec<(Value, Body)>,
    pub(super) exclusions: Vec<Value>,
    pub(super) findings: Findings,
}

/// The SLS that a declaration stands in. Data given directly may have neither name.
#[derive(Clone, Default)]
pub struct Home {
    pub sls: Option<Str>,
    pub saltenv: Option<Str>,
    /// The files whose includes led here, nearest first.
    pub included_from: Vec<Str>,
}

/// What stands under one ID.
pub struct Body {
    pub home: Rc<Home>,
    pub declarations: Vec<Declaration>,
    pub spot: Spot,
}

/// One state module under an ID, with its function and arguments.
pub struct Declaration {
    pub module: Str,
    pub items: Vec<Item>,
    /// What was written in place of the list of items.
    pub malformed: Option<Value>,
    pub spot: Spot,
}

/// A function's name, or a dict that holds an argument.
#[derive(Clone)]
pub struct Item {
    pub value: Value,
    pub spot: Spot,
    /// Whether the compiler made this list of requisites, so that it may grow. One that the user wrote
    /// may be shared through a YAML alias.
    pub is_own_list: bool,
}

impl Home {
    /// The name for messages.
    pub fn sls_name(&self) -> &str {
        self.sls.as_deref().unwrap_or("None")
    }

    pub fn saltenv_name(&self) -> &str {
        self.saltenv.as_deref().unwrap_or("base")
    }

    pub fn describe_in(&self, data: &Dict) {
        if let Some(sls) = &self.sls {
            data.insert("__sls__", sls);
        }
        if let Some(saltenv) = &self.saltenv {
            data.insert("__env__", saltenv);
        }
        if !self.included_from.is_empty() {
            data.insert("__sls_included_from__", self.included_from.iter().collect::<List>());
        }
    }
}

impl Body {
    pub fn declaration(&self, module: &str) -> Option<&Declaration> {
        self.declarations.iter().find(|declaration| &*declaration.module == module)
    }

    fn to_dict(&self) -> Dict {
        let data: Dict = self
            .declarations
            .iter()
            .map(|declaration| (&declaration.module, declaration.to_value()))
            .collect();
        self.home.describe_in(&data);
        data
    }
}

impl Declaration {
    pub fn new(module: Str, items: Vec<Item>, spot: Spot) -> Self {
        Self { module, items, malformed: None, spot }
    }

    /// The first entry of each item that is a dict.
    pub fn arguments(&self) -> impl Iterator<Item = (Value, Value, &Item)> {
        self.items.iter().filter_map(|item| first_entry(&item.value).map(|(key, value)| (key, value, item)))
    }

    /// All that a requisite could know it by.
    pub(super) fn aliases(&self, id: &Value, home: &Home) -> Vec<Str> {
        let given = self.items.iter().map(|item| &item.value).chain(&self.malformed);
        let names = given.filter_map(|arguments| arguments.get("name")).map(|name| name.to_str());
        names.chain([id.to_str()]).chain(home.sls.clone()).collect()
    }

    /// Records a mistake if there are too many arguments.
    pub(super) fn check_size(&self, id: &Value, findings: &mut Findings) {
        if self.items.len() > MAX_ARGUMENTS {
            let sentence = format!("State '{id}' has more than {MAX_ARGUMENTS} arguments");
            findings.mistake(self.spot, sentence, "indent the items of a list under their argument");
        }
    }

    fn to_value(&self) -> Value {
        let items = || self.items.iter().map(|item| &item.value).collect::<List>().into();
        self.malformed.clone().unwrap_or_else(items)
    }
}

impl Item {
    pub fn new(value: impl Into<Value>, spot: Spot) -> Self {
        Self { value: value.into(), spot, is_own_list: false }
    }

    /// The key and value of a dict with exactly one entry.
    pub fn only_entry(&self) -> Option<(Value, Value)> {
        first_entry(&self.value).filter(|_| self.value.as_dict().is_some_and(|dict| dict.len() == 1))
    }
}

/// IDs that start with two underscores declare no state. They hold YAML anchors, for one.
pub fn is_hidden(id: &Value) -> bool {
    id.as_str().is_some_and(|id| id.starts_with("__"))
}

impl High {
    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty() && self.extensions.is_empty() && self.exclusions.is_empty()
    }

    /// Hands over the mistakes met so far.
    pub fn check(&mut self) -> Result<(), Mistakes> {
        self.findings.check()
    }

    /// Leaves out SLS names, `{sls: name}` and `{id: name}`.
    pub fn exclude(&mut self, exclusions: Vec<Value>) {
        self.exclusions.extend(exclusions);
    }

    /// What `state.show_highstate` prints, and [`Self::from_data`] reads.
    pub fn to_dict(&self) -> Dict {
        let data = Dict::new();
        if !self.extensions.is_empty() {
            let extensions = self.extensions.iter().map(|(id, body)| dict! { id => body.to_dict() });
            data.insert("__extend__", extensions.collect::<List>());
        }
        if !self.exclusions.is_empty() {
            data.insert("__exclude__", self.exclusions.clone());
        }
        self.bodies.iter().for_each(|(id, body)| data.insert(id, body.to_dict()));
        data
    }
}
