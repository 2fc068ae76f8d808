//! Values of arguments that a state fails on, or passes over.

use brine_state::compile::first_entry;
use brine_text::suggest;
use brine_value::{Value, traverse};

use super::functions::CONTENT_ARGUMENTS;
use super::{INVALID_ARGUMENT, State, is_slot, known};
use crate::finding::Finding;
use crate::lint::Occasion;

const ENGINES: [&str; 6] = ["jinja", "mako", "py", "wempy", "genshi", "cheetah"];

pub fn check(state: &State) -> Vec<Finding> {
    // With these, a file's contents may never be asked for.
    let may_be_unused = ["replace", "create"].iter().any(|key| state.chunk.low.contains(*key));
    let judge = |key: &str| {
        let given = known(state.chunk, key)?;
        let finding = match (&*state.chunk.module, &*state.chunk.function, key) {
            ("file", "managed" | "recurse", "source") | ("archive", "extracted", "source") => source(&given),
            ("file", "managed" | "recurse", "template") => template(state, &given),
            ("file", "managed", "contents_pillar") => pillar_key(state, &given),
            ("pkg", _, "pkgs") => packages(state, &given),
            ("service", _, "enable") => enable(&given),
            _ => None,
        };
        Some(finding?.at(state.place_of(key)).doubted_if(may_be_unused))
    };
    ["source", "template", "contents_pillar", "pkgs", "enable"].into_iter().filter_map(judge).collect()
}

fn source(given: &Value) -> Option<Finding> {
    let entries = given.one_or_many();
    let meant = |entry: &Value| {
        let url = first_entry(entry).map_or_else(|| entry.clone(), |(url, _)| url);
        let url = url.as_str().filter(|url| !url.is_empty() && !url.starts_with("salt://"))?;
        let is_relative = !url.contains(':') && !url.starts_with(['/', '~', '\\']);
        let path = url.strip_prefix("salt:").or(is_relative.then_some(url))?;
        Some((url.to_owned(), path.trim_start_matches("./").trim_start_matches('/').to_owned()))
    };
    let wrong: Vec<_> = entries.iter().filter_map(meant).collect();
    let (url, path) = wrong.first()?;
    let message = format!("The source '{url}' is neither a URL nor an absolute path");
    let fix = format!("write salt://{path}, with the path from the top of the tree");
    // A list's items are on lines of their own, which Jinja may have written.
    Some(INVALID_ARGUMENT.finding(message, fix).doubted_if(given.as_list().is_some()))
}

fn template(state: &State, given: &Value) -> Option<Finding> {
    let engine = given.as_str().filter(|engine| !ENGINES.contains(engine))?;
    let fix = match suggest::closest(engine, ENGINES).or((engine == "j2").then_some("jinja")) {
        Some(meant) => format!("did you mean '{meant}'?"),
        None => "write 'jinja', or remove it".into(),
    };
    let is_used = CONTENT_ARGUMENTS.iter().any(|key| known(state.chunk, key).is_some());
    Some(
        INVALID_ARGUMENT.finding(format!("There is no template engine '{engine}'"), fix).doubted_if(!is_used),
    )
}

fn pillar_key(state: &State, given: &Value) -> Option<Finding> {
    let pillar = state.bench.context.pillar().ok().filter(|it| state.bench.knows_pillar && !it.is_empty())?;
    let delimiter = state.chunk.low.get("contents_delimiter").unwrap_or_else(|| ":".into());
    let delimiter = delimiter.as_str().filter(|_| !is_slot(&delimiter))?;
    let pillar = Value::from(pillar);
    let is_absent = |key: &Value| !is_slot(key) && traverse::get_by(&pillar, key, delimiter).is_none();
    let key = given.one_or_many().into_iter().find(is_absent)?;
    let fix = "add it to the pillar, or correct the key; `brine explain pillar` shows what is there";
    let finding = INVALID_ARGUMENT.finding(format!("The pillar has no '{key}'"), fix);
    Some(finding.doubted_if(state.occasion != Occasion::Applied))
}

/// Salt reads a text as YAML, and takes it if that gives a list.
fn packages(state: &State, given: &Value) -> Option<Finding> {
    let text =
        given.as_str().filter(|text| !brine_yaml::load(text).is_ok_and(|it| it.as_list().is_some()))?;
    let names: Vec<_> = text.split([',', ' ']).filter(|name| !name.is_empty()).collect();
    let message = format!("'pkgs' needs a list, and has the text '{text}'");
    let finding = INVALID_ARGUMENT.finding(message, format!("write '- pkgs: [{}]'", names.join(", ")));
    Some(finding.doubted_if(!matches!(&*state.chunk.function, "installed" | "latest")))
}

fn enable(given: &Value) -> Option<Finding> {
    let text = given.as_str().filter(|text| *text != "None")?;
    let message = format!("'enable' needs a boolean, and has the text '{text}'");
    Some(INVALID_ARGUMENT.finding(message, "write True or False, without quotes").doubted_if(true))
}
