//! Names in a file's text, in the branches that did not run too. Those may never run, so they only warn.

use brine_runtime::{Function, Kind, ParamKind};
use brine_text::suggest;

use super::{TEMPLATE_SYNTAX, WRONG_DIALECT, functions};
use crate::finding::Finding;
use crate::names::{Names, Standing};
use crate::recorder::Tree;
use crate::scan::{Outline, Use};

/// Brine's, and the one that it runs in Python.
pub const RENDERERS: [&str; 6] = ["jinja", "yaml", "json", "toml", "gpg", "py"];

pub fn check(names: &Names, outline: &Outline, tree: Tree) -> Vec<Finding> {
    let at = |used: &Use, finding: Option<Finding>| finding.map(|it| it.at(Some(used.place.clone())));
    let mut found = Vec::new();
    for call in &outline.calls {
        found.extend(at(call, functions::of_name(names, Kind::MODULES, &call.name)));
        if let Standing::BuiltIn(function) = names.standing(Kind::MODULES, &call.name) {
            found.extend(refused_keywords(call, function));
        }
    }
    for declaration in &outline.declarations {
        let finding = if tree == Tree::States {
            of_declaration(names, declaration)
        } else {
            in_pillar(names, declaration)
        };
        found.extend(at(declaration, finding));
    }
    for filter in &outline.filters {
        let error = brine_render::check_filter(&filter.name).err();
        let finding = error.map(|error| TEMPLATE_SYNTAX.of_error(&error, "correct the filter's name"));
        found.extend(at(
            filter,
            finding.map(|it| Finding { message: format!("Jinja syntax error: {}", it.message), ..it }),
        ));
    }
    for renderer in outline.renderers.iter().filter(|used| !RENDERERS.contains(&&*used.name)) {
        let is_lacking = matches!(names.standing(Kind::RENDERERS, &renderer.name), Standing::SaltOnly);
        found.extend(at(renderer, is_lacking.then(|| functions::lacking(Kind::RENDERERS, &renderer.name))));
    }
    found.into_iter().map(|finding| finding.doubted_if(true)).collect()
}

/// The namespace and the function that a state or a reaction names.
pub fn resolve(declared: &str) -> (Kind, &str) {
    match declared.split_once('.') {
        Some(("local" | "caller" | "cmd", function)) if function.contains('.') => (Kind::MODULES, function),
        Some(("runner", function)) if function.contains('.') => (Kind::RUNNERS, function),
        Some(("wheel", function)) if function.contains('.') => (Kind::WHEEL, function),
        _ => (Kind::STATES, declared),
    }
}

/// Data has dotted keys too, so only a module that Salt has counts.
pub fn is_of_salts_module(names: &Names, kind: Kind, name: &str) -> bool {
    name.split_once('.')
        .is_some_and(|(module, function)| names.is_salts(kind.folder, module) && !function.contains('.'))
}

fn of_declaration(names: &Names, declaration: &Use) -> Option<Finding> {
    let (kind, name) = resolve(&declaration.name);
    is_of_salts_module(names, kind, name).then(|| functions::of_name(names, kind, name))?
}

fn in_pillar(names: &Names, declaration: &Use) -> Option<Finding> {
    names.built_in(Kind::STATES, &declaration.name)?;
    let message = format!("'{}' is a state, and in a pillar file it is only data", declaration.name);
    Some(WRONG_DIALECT.finding(message, "move it to a file under the roots of the states"))
}

fn refused_keywords(call: &Use, function: &'static Function) -> Vec<Finding> {
    let params = function.params();
    let takes = |key: &str| params.iter().any(|param| param.kind == ParamKind::Keywords || param.name == key);
    let refuse = |(key, place): &(String, brine_value::Place)| {
        let meant = suggest::closest(key, params.iter().map(|param| param.name));
        functions::stray(&call.name, key, meant, true).at(Some(place.clone()))
    };
    call.arguments.iter().filter(|(key, _)| !takes(key)).map(refuse).collect()
}
