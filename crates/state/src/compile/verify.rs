//! Checks the shape of declarations.

use brine_value::{List, Value};

use super::findings::{Findings, Spot};
use super::first_entry;
use super::high::{Body, Declaration, High, Item, is_hidden};
use crate::keywords;

const LIST_HINT: &str = "put each item on a line of its own, after '- '";

pub fn check(high: &mut High) {
    for (id, body) in high.bodies.iter().filter(|(id, _)| !is_hidden(id)) {
        check_id(id, body, &mut high.findings);
        let mut checker = Checker { id, sls: body.home.sls_name(), findings: &mut high.findings };
        body.declarations.iter().for_each(|declaration| checker.declaration(declaration));
    }
}

/// As [`check`], also removing each declaration that has a mistake, so that later stages can go on.
pub fn set_aside_unsound(high: &mut High) {
    let findings = &mut high.findings;
    for (id, body) in high.bodies.iter_mut().filter(|(id, _)| !is_hidden(id)) {
        check_id(id, body, findings);
        body.declarations.retain(|declaration| {
            let before = findings.count();
            Checker { id, sls: body.home.sls_name(), findings }.declaration(declaration);
            let is_sound = findings.count() == before;
            if !is_sound {
                findings.set_aside(declaration.aliases(id, &body.home));
            }
            is_sound
        });
    }
}

fn check_id(id: &Value, body: &Body, findings: &mut Findings) {
    let sls = body.home.sls_name();
    if id.as_str().is_none() {
        let sentence = format!(
            "ID '{id}' in SLS '{sls}' is not formed as a string, but is type {}. It may need to be \
                 quoted.",
            id.type_name()
        );
        findings.mistake(body.spot, sentence, "put the ID in quotes");
    }
}

struct Checker<'a> {
    id: &'a Value,
    sls: &'a str,
    findings: &'a mut Findings,
}

impl Checker<'_> {
    fn declaration(&mut self, declaration: &Declaration) {
        let (Self { id, sls, .. }, Declaration { module, spot, .. }) = (&*self, declaration);
        let (sentence, hint) = match &declaration.malformed {
            None => return self.items(declaration),
            Some(Value::None) => (
                format!(
                    "ID '{id}' in SLS '{sls}' contains a short declaration ({module}) with a trailing colon. \
                     When not passing any arguments to a state, the colon must be omitted."
                ),
                format!("write '{module}: []', or indent its arguments under it"),
            ),
            Some(_) => (
                format!("State '{id}' in SLS '{sls}' is not formed as a list"),
                format!("start each argument of '{module}' with '- '"),
            ),
        };
        self.findings.mistake(*spot, sentence, hint);
    }

    fn items(&mut self, declaration: &Declaration) {
        let (id, sls) = (self.id, self.sls);
        declaration.check_size(id, self.findings);
        for item in &declaration.items {
            match &item.value {
                Value::Dict(_) => self.argument(item),
                Value::None => {}
                value => match value.as_str() {
                    Some(function) if function.trim().contains(' ') => {
                        let sentence = format!(
                            "The function \"{function}\" in state \"{id}\" in SLS \"{sls}\" has whitespace, \
                             a function with whitespace is not supported, perhaps this is an argument that \
                             is missing a \":\""
                        );
                        self.findings.mistake(item.spot, sentence, "write an argument as '- name: value'");
                    }
                    Some(_) => {}
                    None => {
                        let sentence = format!("State '{id}' ignores an item that is not '- name: value'");
                        self.findings.warn(item.spot, sentence);
                    }
                },
            }
        }

        let functions = || declaration.items.iter().filter(|item| item.value.as_str().is_some());
        let Some(first) = functions().next() else {
            let sentence = format!("No function declared in state '{id}' in SLS '{sls}'");
            let hint = format!("name one after a dot, as in '{}.function:'", declaration.module);
            return self.findings.mistake(declaration.spot, sentence, hint);
        };
        if functions().nth(1).is_some() {
            let names: Vec<_> = functions().map(|item| item.value.to_str()).collect();
            let sentence = format!(
                "Too many functions declared in state '{id}' in SLS '{sls}'. Please choose one of the \
                 following: {}",
                names.join(", ")
            );
            let hint = "an item without ': ' counts as a function; write an argument as '- name: value'";
            self.findings.mistake(first.spot, sentence, hint);
        }
    }

    fn argument(&mut self, item: &Item) {
        let (id, sls) = (self.id, self.sls);
        let Some((key, value)) = first_entry(&item.value) else { return };
        if key == "names" && value.as_list().is_none() {
            let sentence =
                format!("The 'names' argument in state '{id}' in SLS '{sls}' needs to be formed as a list");
            self.findings.mistake(item.spot, sentence, LIST_HINT);
        }
        if !key.as_str().is_some_and(keywords::is_requisite) {
            return;
        }
        match value.as_list() {
            Some(targets) => self.targets(targets, item),
            None => {
                let sentence = format!(
                    "The {key} statement in state '{id}' in SLS '{sls}' needs to be formed as a list"
                );
                self.findings.mistake(item.spot, sentence, LIST_HINT);
            }
        }
        if item.only_entry().is_none() {
            let sentence =
                format!("Multiple dictionaries defined in argument of state '{id}' in SLS '{sls}'");
            let hint = format!("indent the items of '{key}' further, and start the next argument with '- '");
            self.findings.mistake(item.spot, sentence, hint);
        }
    }

    fn targets(&mut self, targets: &List, item: &Item) {
        let (id, sls) = (self.id, self.sls);
        for (index, target) in targets.items().iter().enumerate().filter(|(_, it)| it.as_str().is_none()) {
            let mut report = |sentence, hint| {
                let spots = Spot::within(target).into_iter().chain([Spot::item(targets, index), item.spot]);
                self.findings.mistake(self.findings.sources.first_known(spots), sentence, hint);
            };
            let hint = "write each requisite as '- module: ID', such as '- pkg: vim'";
            let is_single = target.as_dict().is_some_and(|pair| pair.len() == 1);
            let Some((module, name)) = first_entry(target).filter(|_| is_single) else {
                let problem = "is not formed as a single key dictionary";
                report(format!("Requisite declaration {target} in state {id} in SLS {sls} {problem}"), hint);
                continue;
            };
            if let Some((stem, _)) = module.as_str().and_then(|module| module.split_once('.')) {
                let sentence = format!(
                    "Invalid requisite type '{module}' in state '{id}', in SLS '{sls}'. Requisite types must \
                     not contain dots, did you mean '{stem}'?"
                );
                report(sentence, hint);
            }
            if !name.is_hashable() {
                report(
                    format!("Illegal requisite \"{name}\" in SLS \"{sls}\", please check your syntax.\n"),
                    hint,
                );
            }
        }
    }
}
