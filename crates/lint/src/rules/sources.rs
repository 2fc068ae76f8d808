//! The `salt://` files that a state takes: that they exist, and that those that are templates render.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use brine_runtime::{Kind, Listing, Source, Template};
use brine_state::compile::first_entry;
use brine_text::suggest;
use brine_value::{Dict, Str, Value, dict};

use super::{MISSING_SOURCE, NOT_JUDGED, State, TEMPLATE_SYNTAX, is_conditional, is_slot, rendering};
use crate::finding::Finding;
use crate::lint::Occasion;
use crate::names::Standing;

/// Of a list under `source`, one is enough. Of a list under the others, all are needed.
const ARGUMENTS: [&str; 5] = ["source", "sources", "source_hash", "key_url", "requirements"];

struct Address {
    saltenv: Str,
    path: String,
}

/// The files that have been rendered as templates.
#[derive(Default)]
pub struct Templates(pub RefCell<HashSet<PathBuf>>);

/// By environment and prefix.
#[derive(Default)]
struct Listings(RefCell<HashMap<(Str, String), Rc<Listing>>>);

fn listing(state: &State, saltenv: &Str, prefix: &str) -> Rc<Listing> {
    let context = &state.bench.context;
    let list = || Rc::new(context.files().list(saltenv, prefix).unwrap_or_default());
    context
        .cache::<Listings>()
        .0
        .borrow_mut()
        .entry((saltenv.clone(), prefix.into()))
        .or_insert_with(list)
        .clone()
}

pub fn check(state: &State) -> Vec<Finding> {
    let (low, site) = (&state.chunk.low, state.bench.site);
    if site.has_unread_files()
        || !matches!(site.names.standing(Kind::STATES, &state.function()), Standing::BuiltIn(_))
    {
        return Vec::new();
    }
    let is_script = state.function() == "cmd.script" && !low.contains("source");
    let mut found = Vec::new();
    for key in ARGUMENTS.into_iter().chain(is_script.then_some("name")) {
        let Some(given) = low.get(key) else { continue };
        let addresses: Vec<_> = given.one_or_many().iter().map(|entry| address(state, key, entry)).collect();
        let is_absent = |address: &&Address| !exists(state, address);
        let absent: Vec<_> = addresses.iter().flatten().filter(is_absent).collect();
        match absent.last() {
            Some(last) if key != "source" || absent.len() == addresses.len() => {
                found.push(missing(state, key, last, &given))
            }
            _ if key == "source" && state.function() == "file.recurse" => {
                let folder = addresses.iter().flatten().find(|it| exists(state, it));
                found.extend(folder.into_iter().flat_map(|folder| render_folder(state, folder)));
            }
            _ if key == "source" => found.extend(
                addresses
                    .iter()
                    .flatten()
                    .find_map(|it| Some((it, fetch(state, it)?)))
                    .and_then(|(it, path)| render(state, it, path)),
            ),
            _ => {}
        }
    }
    found
}

fn address(state: &State, key: &str, entry: &Value) -> Option<Address> {
    // A source may carry its hash, and a package its source.
    let url = match first_entry(entry) {
        Some((url, _)) if key == "source" => url,
        Some((_, url)) => url,
        None => entry.clone(),
    };
    let url = url.as_str()?.strip_prefix("salt://")?.trim_start_matches(['/', '|']);
    let url = if key == "name" { url.split(' ').next()? } else { url };
    let own = ["saltenv", "__env__"]
        .iter()
        .find_map(|key| state.chunk.low.get(*key).filter(Value::is_true))
        .filter(|own| !is_slot(own))?
        .to_str();
    let (path, saltenv) = url.rsplit_once("?saltenv=").unwrap_or((url.split('?').next()?, &own));
    Some(Address { saltenv: saltenv.into(), path: path.into() })
}

fn fetch(state: &State, address: &Address) -> Option<PathBuf> {
    Some(state.bench.context.files().fetch(&address.saltenv, &address.path).ok()??.local_path)
}

fn exists(state: &State, address: &Address) -> bool {
    let files = state.bench.context.files();
    let is_served = |name: &String| *name == *address.saltenv || name == "__env__";
    // An environment that lint was not given may well have it.
    if !state.bench.site.is_configured && !files.environments().is_ok_and(|all| all.iter().any(is_served)) {
        return true;
    }
    if state.function() != "file.recurse" {
        return fetch(state, address).is_some();
    }
    let folder = brine_text::path::normalize(&address.path);
    listing(state, &address.saltenv, &folder).directories.contains(&folder)
}

fn missing(state: &State, key: &str, address: &Address, given: &Value) -> Finding {
    let path = &address.path;
    let listing =
        listing(state, &address.saltenv, path.split('/').next().filter(|it| it != path).unwrap_or_default());
    let beside = format!("{}/{path}", state.chunk.sls_name().split('.').next().unwrap_or_default());
    let beside = Address { saltenv: address.saltenv.clone(), path: beside };
    let is_namesake = |known: &&String| known.rsplit('/').next() == path.rsplit('/').next();
    let meant = suggest::closest(path, &listing.files).or_else(|| listing.files.iter().find(is_namesake));
    let fix = match meant.or(exists(state, &beside).then_some(&beside.path)) {
        _ if listing.directories.contains(path) => {
            "that is a folder; copy a folder with 'file.recurse'".into()
        }
        Some(meant) if meant == path => "that is a file; copy a file with 'file.managed'".into(),
        Some(meant) => format!("did you mean salt://{meant}?"),
        None => format!("create {path} under a root; a salt:// path starts at the top of the tree"),
    };
    let place = state.place_of(key);
    let is_written_out =
        place.as_ref().and_then(|place| place.source.as_deref()).is_some_and(|line| line.contains(&**path));
    let message = match given.one_or_many().len() {
        count if count > 1 && key == "source" => {
            format!("None of the {count} sources exists, of which the last is salt://{path}")
        }
        _ => format!("There is no salt://{path}"),
    };
    // A name that comes from the pillar is often that of a file which only the site has.
    let is_in_doubt = is_conditional(state.chunk)
        || state.chunk.low.contains("replace")
        || (!is_written_out && !state.bench.is_reported);
    MISSING_SOURCE.finding(message, fix).at(place).doubted_if(is_in_doubt)
}

/// Only their syntax is judged, and so each file once.
fn render_folder(state: &State, folder: &Address) -> Vec<Finding> {
    if state.chunk.low.get("template").is_none_or(|engine| engine != "jinja") {
        return Vec::new();
    }
    let prefix = format!("{}/", brine_text::path::normalize(&folder.path));
    let rendered = state.bench.context.cache::<Templates>();
    let is_narrowed =
        ["include_pat", "exclude_pat", "maxdepth"].iter().any(|key| state.chunk.low.contains(*key));
    let judge = |name: &String| {
        let address = Address { saltenv: folder.saltenv.clone(), path: name.clone() };
        let path = fetch(state, &address).filter(|path| !rendered.0.borrow().contains(path))?;
        let finding = render(state, &address, path).filter(|it| *it.rule == TEMPLATE_SYNTAX)?;
        Some(finding.doubted_if(is_narrowed))
    };
    listing(state, &folder.saltenv, &prefix).files.iter().filter_map(judge).collect()
}

/// It renders during the run, after other states have, so only its syntax is beyond doubt.
fn render(state: &State, address: &Address, path: PathBuf) -> Option<Finding> {
    let low = &state.chunk.low;
    low.get("template").filter(|engine| engine == "jinja")?;
    state.bench.context.cache::<Templates>().0.borrow_mut().insert(path.clone());
    let variables =
        dict! { "user" => (), "group" => (), "mode" => (), "attrs" => (), "accumulator" => Dict::new() };
    variables.update(low);
    for layer in ["defaults", "context"].iter().filter_map(|key| low.get(*key)) {
        layer.as_dict().inspect(|layer| variables.update(&layer.deep_copy()));
    }
    let template = Template {
        name: &address.path,
        source: Source::File(&path),
        saltenv: &address.saltenv,
        sls: None,
        variables,
    };
    let error = state.bench.context.render_text(&template, "jinja").err();
    let visit = state.bench.recorder.take_visits().pop();
    // A file that is not text is copied as it is.
    error.filter(|error| !error.message().contains("not UTF-8"))?;
    let mut finding = rendering::of_visit(state.bench, &visit?, state.occasion)?
        .also(state.place_of("source"), "used as a template here");
    if *finding.rule != TEMPLATE_SYNTAX
        && ["defaults", "context"].iter().filter_map(|key| low.get(*key)).any(|it| has_slot(&it))
    {
        return None;
    }
    if finding.message.ends_with("is undefined")
        && *finding.rule != NOT_JUDGED
        && !finding.fix.starts_with("did you")
    {
        finding.fix =
            "a file's template does not see the variables of the SLS; pass it under '- context:'".into();
    }
    let is_sure =
        *finding.rule == TEMPLATE_SYNTAX || (state.occasion == Occasion::Applied && state.bench.is_reported);
    Some(finding.doubted_if(!is_sure || is_conditional(state.chunk)))
}

fn has_slot(layer: &Value) -> bool {
    is_slot(layer) || layer.as_dict().is_some_and(|layer| layer.values().iter().any(is_slot))
}
