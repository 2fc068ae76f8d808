//! Reads one rendered file into high data, spelling out the short forms.

use std::rc::Rc;

use brine_runtime::Rendered;
use brine_value::{Dict, Str, Value};

use super::Fault;
use super::findings::Spot;
use super::high::{Body, Declaration, High, Home, Item, is_hidden};

/// One item of an `include` list.
pub struct Include {
    pub entry: Value,
    pub spot: Spot,
}

impl High {
    /// Reads data that names its own files, such as the output of [`Self::to_dict`].
    pub fn from_data(data: &Value) -> Self {
        let mut high = Self::default();
        let Some(data) = data.as_dict() else {
            let sentence = "High data is not a dictionary and is invalid".into();
            high.findings.mistake(Spot::default(), sentence, "pass a dict of IDs");
            return high;
        };
        let home = Rc::default();
        for (id, value) in data.pairs() {
            match id.as_str() {
                Some("__exclude__") => high.exclusions.extend(value.one_or_many()),
                Some("__extend__") => {
                    value
                        .one_or_many()
                        .iter()
                        .for_each(|each| high.read_extend(each, &home, Spot::default()));
                }
                _ => high.read_id(id, &value, &home, Spot::default()),
            }
        }
        high
    }

    /// Reads a template that stands alone, with no name and no other files.
    pub fn from_template(rendered: Rendered) -> Self {
        let (mut high, data) = (Self::default(), rendered.data.clone());
        high.findings.sources.add(rendered, Spot::default());
        let Some(data) = data.as_dict() else {
            if data.is_true() {
                let sentence = "Template <template-str> does not render to a dictionary".into();
                high.findings.mistake(Spot::default(), sentence, "start each state with 'ID:'");
            }
            return high;
        };
        for keyword in ["include", "exclude"] {
            if let Some(index) = data.index_of(keyword) {
                let sentence = format!(
                    "The '{keyword}' declaration found on '<template-str>' is invalid when rendering single \
                     templates"
                );
                high.findings.mistake(Spot::entry(data, index), sentence, "use state.apply with an SLS file");
                return high;
            }
        }
        high.read(data, &Rc::default());
        high
    }

    /// Adds what a file declares, and returns what it includes.
    pub(super) fn read(&mut self, data: &Dict, home: &Rc<Home>) -> Vec<Include> {
        let mut includes = Vec::new();
        for (index, (id, value)) in data.pairs().into_iter().enumerate() {
            let spot = Spot::entry(data, index);
            match (id.as_str(), value.as_list()) {
                (Some("include"), Some(list)) => {
                    let entries = list.to_vec().into_iter().enumerate();
                    includes.extend(entries.map(|(at, entry)| Include { entry, spot: Spot::item(list, at) }));
                }
                (Some("exclude"), Some(list)) => self.exclusions.extend(list.to_vec()),
                (Some("include"), None) => self.not_a_list("Include", home, spot),
                (Some("exclude"), None) => self.not_a_list("Exclude", home, spot),
                (Some("extend"), _) => self.read_extend(&value, home, spot),
                _ => self.read_id(id, &value, home, spot),
            }
        }
        includes
    }

    fn not_a_list(&mut self, keyword: &str, home: &Home, spot: Spot) {
        let sentence = format!("{keyword} Declaration in SLS {} is not formed as a list", home.sls_name());
        self.findings.mistake(spot, sentence, "put each name on a line of its own, after '- '");
    }

    fn read_id(&mut self, id: Value, value: &Value, home: &Rc<Home>, spot: Spot) {
        let body = match (value.as_dict(), value.as_str().and_then(split_function)) {
            (Some(data), _) => self.read_body(&id, data, home, spot),
            (_, Some((module, function))) => {
                let declaration = Declaration::new(module, vec![Item::new(function, spot)], spot);
                Body { home: home.clone(), declarations: vec![declaration], spot }
            }
            _ => {
                let sentence = format!("ID {id} in SLS {} is not a dictionary", home.sls_name());
                let hint = "indent a state function under the ID, such as 'pkg.installed:', with no '- '";
                self.findings.set_aside(home.sls.iter().cloned().chain([id.to_str()]));
                return self.findings.mistake(spot, sentence, hint);
            }
        };
        if let Some(earlier) = self.bodies.insert(id.clone(), body).filter(|_| !is_hidden(&id)) {
            let sentence = format!(
                "Detected conflicting IDs, SLS IDs need to be globally unique.\n    The conflicting ID is \
                 '{id}' and is found in SLS '{}:{}' and SLS '{}:{}'",
                earlier.home.saltenv_name(),
                earlier.home.sls_name(),
                home.saltenv_name(),
                home.sls_name(),
            );
            let first = self.findings.sources.place(earlier.spot);
            let fault = Fault::DuplicateId(id.to_str(), first.clone());
            self.findings
                .set_aside(earlier.declarations.iter().flat_map(|it| it.aliases(&id, &earlier.home)));
            let first = first.map(|place| format!("it is first declared at {place}; ")).unwrap_or_default();
            self.findings.fault(
                fault,
                spot,
                sentence,
                format!("{first}rename one, or change it with 'extend'"),
            );
        }
    }

    fn read_extend(&mut self, value: &Value, home: &Rc<Home>, spot: Spot) {
        let sls = home.sls_name();
        let Some(extensions) = value.as_dict() else {
            let sentence = format!("Extension value in SLS '{sls}' is not a dictionary");
            return self.findings.mistake(spot, sentence, "indent IDs under 'extend:', with no '- '");
        };
        for (index, (id, value)) in extensions.pairs().into_iter().enumerate() {
            let spot = Spot::entry(extensions, index);
            let Some(data) = value.as_dict() else {
                let sentence = format!("Extension name '{id}' in SLS '{sls}' is not a dictionary");
                self.findings.mistake(spot, sentence, "indent a state module under the ID, such as 'file:'");
                continue;
            };
            let body = self.read_body(&id, data, home, spot);
            self.extensions.push((id, body));
        }
    }

    /// Declarations written as `module.function` come after the others, which decides their order.
    fn read_body(&mut self, id: &Value, data: &Dict, home: &Rc<Home>, spot: Spot) -> Body {
        let (mut declarations, mut dotted) = (Vec::new(), Vec::new());
        let mut modules = foldhash::HashSet::default();
        for (index, (key, value)) in data.entries().iter().enumerate().filter(|(_, (key, _))| !is_hidden(key))
        {
            let spot = Spot::entry(data, index);
            let mut declaration = Declaration::new(key.to_str(), Vec::new(), spot);
            let Some(list) = value.as_list() else {
                declarations.push(Declaration { malformed: Some(value.clone()), ..declaration });
                continue;
            };
            let items = list.items();
            declaration.items.reserve_exact(items.len() + 2);
            let items = items.iter().enumerate().map(|(at, item)| Item::new(item, Spot::item(list, at)));
            declaration.items.extend(items);
            let mut group = &mut declarations;
            if let Some((module, function)) = split_function(&declaration.module) {
                declaration.module = module;
                declaration.items.push(Item::new(function, spot));
                group = &mut dotted;
            }
            if data.len() > 1 && !modules.insert(declaration.module.clone()) {
                let sentence = format!(
                    "ID '{id}' in SLS '{}' contains multiple state declarations of the same type",
                    home.sls_name()
                );
                let hint = format!("give each '{}' state an ID of its own", declaration.module);
                self.findings.mistake(spot, sentence, hint);
                continue;
            }
            group.push(declaration);
        }
        declarations.append(&mut dotted);
        declarations.shrink_to_fit();
        Body { home: stated_home(data, home), declarations, spot }
    }
}

fn split_function(name: &str) -> Option<(Str, Str)> {
    let mut parts = name.split('.');
    Some((parts.next()?.into(), parts.next()?.into()))
}

/// A body may say for itself where it comes from.
fn stated_home(data: &Dict, home: &Rc<Home>) -> Rc<Home> {
    let stated = |key: &str| data.get(key).map(|name| name.to_str());
    let (sls, saltenv) = (stated("__sls__"), stated("__env__"));
    if sls.is_none() && saltenv.is_none() {
        return home.clone();
    }
    let includers = data.get("__sls_included_from__").into_iter().flat_map(|names| names.one_or_many());
    Rc::new(Home {
        sls: sls.or_else(|| home.sls.clone()),
        saltenv: saltenv.or_else(|| home.saltenv.clone()),
        included_from: includers.map(|name| name.to_str()).chain(home.included_from.clone()).collect(),
    })
}
